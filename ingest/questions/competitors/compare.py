"""`ingest compare`: two users, two records or two implementations, side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypedDict

from adapters.common.scoring import Metric
from ingest.errors import UsageError
from ingest.questions.answers import (
    Author,
    BenchmarkName,
    ChosenPlace,
    Provenance,
    closing_lines,
    name_of,
    scoring_in,
    title,
)
from ingest.questions.caveats import pair_caveats
from ingest.questions.competitors.implementations import (
    ImplementationsCompared,
    compare_implementations,
    implementations_report,
    matching_implementations,
)
from ingest.questions.competitors.targets import Targets, passed_over_lines, targets_on
from ingest.questions.copies import first_hand
from ingest.questions.doubts import Doubt, Doubted, doubts_in_words
from ingest.questions.lookup import (
    find_author,
    find_record,
    listed_benchmarks,
    matching_authors,
    matching_records,
    provenance_of,
)
from ingest.questions.people import Person, keys_of
from ingest.questions.ranks import Contest, active_rank, contests_of, on_one_stack
from ingest.questions.records.show import Shown, describe_record
from ingest.questions.results import Result, best_first, pick_best
from ingest.questions.view import View
from ingest.questions.where import Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import amount, count, joined, moment, some
from store.versions import Version


class Entry(TypedDict):
    """A user's best result on a board. It has a doubt only if all of theirs there have."""

    rank: int | None
    """The source's rank, or None if the board shows a doubtful result of theirs in its place."""
    active_rank: int | None
    """Its rank among the board's active rows."""
    key: str
    score: float
    doubts: list[Doubt]


class ComparedBoard(BenchmarkName):
    """Two users on one board. `ahead` is `a`, `b` or None. A result with no doubt is ahead of any that has one."""

    gpu: str | None
    a: Entry | None
    b: Entry | None
    unit: str
    """The unit of their scores."""
    ahead: str | None
    doubtful: list[Doubted]
    """Their doubtful results that were passed over."""


class UsersCompared(ChosenPlace, Provenance):
    """What `compare` prints for two users."""

    kind: Literal["users"]
    source: str
    a: Author
    b: Author
    ahead: dict[str, int]
    rows: list[ComparedBoard]


class RecordsCompared(Provenance):
    """What `compare` prints for two records. `winner` is a key."""

    kind: Literal["records"]
    comparable: bool
    refusal: str | None
    winner: str | None
    doubtful: list[Doubted]
    """The better of the two, if it was passed over for its doubt."""
    rows: list[Shown]


def _could_be(view: View, names: Iterable[str], source: str | None, *, catalogs: bool) -> tuple[list[bool], list[bool]]:
    """Return whether each name fits a record, and whether each fits a user. `catalogs` lets theirs count too."""

    def any_of(found: Sequence[Version | Person]) -> bool:
        return bool(found if catalogs else first_hand(view, found))

    as_records = [any_of(matching_records(view, name, source)) for name in names]
    return as_records, [any_of(matching_authors(view, name, source, exact=any(as_records))) for name in names]


def _are_implementations(view: View, names: Sequence[str], source: str | None) -> bool:
    """Tell whether two names mean implementations. Two records, or two users of a contest, come first."""
    has_no_users = source is not None and view.scoring(source).people is None
    if not has_no_users and not any(matching_implementations(view, name, source) for name in names):
        return False
    if all(matching_records(view, name, source) for name in names):
        return False
    if has_no_users:
        return not any("/" in name or name.startswith("sha256:") for name in names)
    is_exact = [bool(matching_implementations(view, name, source, exact=True)) for name in names]
    users = [matching_authors(view, name, source, exact=all(is_exact)) for name in names]
    in_contests = [any(view.scoring(user.source).has_boards for user in found) for found in users]
    if all(in_contests):
        return False
    is_partial = all(matching_implementations(view, name, source) for name in names)
    return any(is_exact) or (is_partial and not any(in_contests))


def compare(
    view: View, first: str, second: str, where: Where, source: str | None = None, kind: str | None = None
) -> UsersCompared | RecordsCompared | ImplementationsCompared:
    """Compare two users, records or implementations. `kind` decides when the names could be of several kinds."""
    view.check_source(source)
    names = (first, second)
    if kind == "implementations" or (kind is None and _are_implementations(view, names, source)):
        return compare_implementations(view, first, second, where, source)
    if kind is None:
        as_records, as_users = _could_be(view, names, source, catalogs=False)
        if not all(as_records) and not all(as_users):
            as_records, as_users = _could_be(view, names, source, catalogs=True)
        if all(as_records) and all(as_users):
            raise UsageError(f"{first} and {second} are both users and records: add --users or --records")
        if not all(as_records) and not all(as_users) and as_records == as_users[::-1] and any(as_users):
            raise UsageError(f"one of {first} and {second} is a user and the other a record: give two of a kind")
        looks_like_keys = any("/" in name or name.startswith("sha256:") for name in names) and not any(as_users)
        kind = "records" if not all(as_users) and (any(as_records) or looks_like_keys) else "users"
    if kind == "records":
        return _compare_records(view, find_record(view, first, source), find_record(view, second, source))
    return _compare_users(view, find_author(view, first, source), find_author(view, second, source), where)


def _compare_records(view: View, a: Version, b: Version) -> RecordsCompared:
    one, other = a.record.value, b.record.value
    refusal = None
    if a.record.comparison_key != b.record.comparison_key:
        refusal = "their comparison keys differ: they were not measured on the same problem in the same way"
    elif Result(view, a).group.settings_json != Result(view, b).group.settings_json:
        refusal = "their settings differ: they were not measured on the same problem"
    elif one is None or other is None:
        refusal = "one of them has no measurement"
    elif original := Result(view, a).copy_of or Result(view, b).copy_of:
        refusal = f"one of them is a copy of {original}, which is ranked in its place"
    elif a.state != "active" or b.state != "active":
        refusal = f"one of them is {a.state if a.state != 'active' else b.state}"
    is_decided = refusal is None and one != other
    winner, passed_over = pick_best(best_first([Result(view, a), Result(view, b)]) if is_decided else [])
    provenance = view.provenance([a.source, b.source], [a.partition_id, b.partition_id], [a.record, b.record])
    provenance["warnings"] += [] if refusal else pair_caveats(view, [(a, b)])
    if a.record.key == b.record.key:
        provenance["warnings"].append(f"Both names are of the same record, {a.record.key}.")
    return {
        "kind": "records",
        "comparable": refusal is None,
        "refusal": refusal,
        "winner": winner.key if winner else None,
        "doubtful": [result.as_doubted() for result in passed_over],
        "rows": [describe_record(view, a), describe_record(view, b)],
        **provenance,
    }


def _entry(contest: Contest, targets: Targets, keys: set[str]) -> Entry | None:
    listed = contest.row_among(keys)
    if listed is None:
        return None
    row = next((row for row in targets.rows if row.key in keys), listed)
    return {
        "rank": row.rank if row == listed else None,
        "active_rank": active_rank(row.rank, contest.rows) if row == listed else None,
        "key": row.key,
        "score": row.score,
        "doubts": targets.doubts_on(row),
    }


def _ahead(a: Entry | None, b: Entry | None, metric: Metric) -> str | None:
    if not a or not b:
        return None
    if bool(a["doubts"]) != bool(b["doubts"]):
        return "b" if a["doubts"] else "a"
    return None if a["score"] == b["score"] else "a" if metric.beats(a["score"], b["score"]) else "b"


def _compared_board(view: View, contest: Contest, keys: Sequence[set[str]]) -> ComparedBoard:
    metric = view.scoring(contest.benchmark.source, [contest.benchmark.id]).ranks_by
    targets = targets_on(view, contest)
    a, b = (_entry(contest, targets, theirs) for theirs in keys)
    sound = [entry["score"] for entry in (a, b) if entry and not entry["doubts"]]
    listed = filter(None, map(contest.row_among, keys))
    better = (row for row in listed if any(metric.beats(row.score, score) for score in sound))
    return {
        **contest.benchmark.as_json(),
        "gpu": contest.id.gpu or None,
        "a": a,
        "b": b,
        "unit": metric.unit,
        "ahead": _ahead(a, b, metric),
        "doubtful": [targets.doubtful[row.key].as_doubted() for row in better if targets.doubts_on(row)],
    }


def _compare_users(view: View, a: Person, b: Person, where: Where) -> UsersCompared:
    if a.source != b.source:
        raise UsageError(f"{a.name} is a user of {a.source} and {b.name} of {b.source}: their scores don't compare")
    if not view.scoring(a.source).has_boards:
        known = matching_implementations(view, "", a.source)
        remedy = (
            f"compare two of its implementations ({some(known)}), or two records" if known else "compare two records"
        )
        raise UsageError(f"comparing users needs an official ranking, and {a.source} publishes none: {remedy}")
    targets = listed_benchmarks(view, a.source)
    chosen, contests = on_one_stack(view, contests_of(view, targets), where, a.source)
    keys = [keys_of(view, a), keys_of(view, b)]
    rows = [_compared_board(view, contest, keys) for contest in contests if any(map(contest.row_among, keys))]
    provenance = provenance_of(view, a.source, targets)
    if a == b:
        provenance["warnings"].append(f"Both names are of the same user, {a.name}.")
    return {
        "kind": "users",
        "source": a.source,
        "a": a.as_json(),
        "b": b.as_json(),
        **chosen.as_json(),
        "other_stacks": chosen.other_stacks,
        "ahead": {side: sum(row["ahead"] == side for row in rows) for side in "ab"},
        "rows": rows,
        **provenance,
    }


def compare_report(answer: UsersCompared | RecordsCompared | ImplementationsCompared) -> list[Block]:
    if answer["kind"] == "implementations":
        return [*implementations_report(answer), *closing_lines(answer)]
    return [*(_users(answer) if answer["kind"] == "users" else _records(answer)), *closing_lines(answer)]


def _users(answer: UsersCompared) -> list[Block]:
    names = {"a": name_of(answer["a"]), "b": name_of(answer["b"])}
    metric = scoring_in(answer, answer["source"]).ranks_by

    def entry(side: Entry | None, unit: str) -> str:
        if side is None:
            return "–"
        about = joined(side["active_rank"] and f"#{side['active_rank']}", doubts_in_words(side["doubts"]), by=", ")
        return f"{amount(replace(metric, unit=unit), side['score'])} ({about or 'off the board'})"

    lines = [
        [
            row["benchmark"],
            row["gpu"] or "",
            entry(row["a"], row["unit"]),
            entry(row["b"], row["unit"]),
            names.get(row["ahead"] or "", ""),
        ]
        for row in answer["rows"]
    ]
    both = sum(bool(row["a"] and row["b"]) for row in answer["rows"])
    ahead = f"{names['a']} is ahead on {answer['ahead']['a']} and {names['b']} on {answer['ahead']['b']}"
    return [
        title(answer, f"{names['a']} against {names['b']}", metric.label),
        table(["Benchmark", "GPU", f">{names['a']}", f">{names['b']}", "Ahead"], lines),
        Paragraph(f"Of the {count(both, 'board')} that both entered, {ahead}."),
        *passed_over_lines((each for row in answer["rows"] for each in row["doubtful"]), metric),
    ]


def _records(answer: RecordsCompared) -> list[Block]:
    def column(shown: Shown) -> dict[str, str]:
        scoring = scoring_in(answer, shown["source"])
        measure = scoring.measure_in(shown["unit"])
        return {
            scoring.author_label: name_of(shown["author"]),
            "Benchmark": shown["benchmark"],
            "Measured on": joined(shown["gpu"], shown["stack"]),
            "State": joined(shown["state"], doubts_in_words(shown["doubts"]), by=", "),
            **{metric.label: amount(metric, shown["fields"].get(metric.field)) for metric in scoring.columns},
            measure.label: amount(measure, shown["value"]),
            "Observed": moment(shown["observed_at"]),
            "Comparison key": shown["comparison_key"][:19],
        }

    a, b = answer["rows"]
    left, right = column(a), column(b)
    sides = table(["", a["key"], b["key"]], [[name, left.get(name, ""), right.get(name, "")] for name in left | right])
    if not answer["comparable"]:
        return [sides, Paragraph(f"These can't be ranked, because {answer['refusal']}.", "warning")]
    measure = scoring_in(answer, a["source"]).measure_in(a["unit"])
    for passed in answer["doubtful"]:
        why = f"{passed['key']} has the better {measure.label.lower()}, but is {doubts_in_words(passed['doubts'])}"
        return [sides, Paragraph(f"{why}. So {answer['winner']} is ahead.", "warning")]
    low, high = sorted((a["value"] or 0, b["value"] or 0))
    ratio = f", by {high / low:.3f}×" if low > 0 else ""
    verdict = (
        f"{answer['winner']} is ahead on {measure.label.lower()}{ratio}." if answer["winner"] else "They are level."
    )
    return [sides, Paragraph(verdict)]
