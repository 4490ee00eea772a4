"""Users against each other: standings, who led when, and comparisons."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ingest.errors import NotFound, UsageError, ambiguous, suggestion
from ingest.queries.board_rankings import active_rows, boards_of, places_of, require_boards
from ingest.queries.diffs import author_json, lead_json
from ingest.queries.lookup import (
    Author,
    FoundBenchmark,
    every_benchmark,
    find_author,
    find_record,
    matching_authors,
    matching_records,
)
from ingest.queries.showing import show
from ingest.queries.twins import twin_of
from ingest.queries.view import View
from ingest.queries.where import Where
from manifests.board import Board
from manifests.canonical import Json
from store import boards, records
from store.boards import LoggedLead
from store.versions import Version


def _current(view: View, source: str | None) -> list[FoundBenchmark]:
    return [target for target in every_benchmark(view, source) if not target.withdrawn]


def _chosen_boards(
    view: View, targets: list[FoundBenchmark], where: Where, subject: str
) -> tuple[Where, list[tuple[FoundBenchmark, Board]]]:
    """One stack for all, since scores from two stacks must never be mixed."""
    every = [(target, board) for target in targets for board in boards_of(view, target)]
    where = where.with_defaults(places_of(board for _, board in every), subject)
    return where, [(target, board) for target, board in every if where.has(board.id.gpu, board.id.stack)]


def _provenance(view: View, source: str, targets: Iterable[FoundBenchmark]) -> Json:
    return view.provenance([source], (part for target in targets for part in target.partitions))


@dataclass
class _Entrant:
    author: Json = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    wins: int = 0


def standings(view: View, collection: str, where: Where, source: str | None = None) -> Json:
    if source and view.scoring(source).standing is None:
        view.check_source(source)
        raise UsageError(f"{source} has no collections, so it has no standings: try `ingest board`")
    targets = _current(view, source)
    names = {name.lower(): name for target in targets for name in target.parts[-1].collections}
    if collection.lower() not in names:
        remedy = f"choose from {', '.join(sorted(names.values()))}" if names else "no source in this store has any"
        raise NotFound(f"there is no collection {collection!r}: {suggestion(collection, names.values(), remedy)}")
    collection = names[collection.lower()]
    targets = [target for target in targets if collection in target.parts[-1].collections]
    if len(sources := sorted({target.source for target in targets})) > 1:
        raise ambiguous(collection, sources, "choose with --source")
    formula = view.scoring(sources[0]).standing
    if formula is None:
        raise UsageError(f"{sources[0]} has no formula for standings: try `ingest board`")
    where, chosen = _chosen_boards(view, targets, where, collection)
    if len(gpus := sorted({board.id.gpu for _, board in chosen})) > 1:
        raise UsageError(f"{collection} has boards for {', '.join(gpus)}: choose with --gpu")
    entrants: dict[str | None, _Entrant] = defaultdict(_Entrant)
    for target, board in chosen:
        for position, (row, version) in enumerate(active_rows(view, board)):
            entrant = entrants[row.entrant or row.key]
            entrant.author = author_json(version.record)
            entrant.scores.setdefault(target.id, row.score)
            entrant.wins += position == 0
    scored = [(formula(sorted(e.scores.values()), len(targets)), e) for e in entrants.values()]
    scored.sort(key=lambda pair: (-pair[0], -pair[1].wins))
    ranks = {score: rank for rank, (score, _) in reversed(list(enumerate(scored, 1)))}
    return {
        "source": sources[0],
        "collection": collection,
        "benchmarks": len(targets),
        **Where(gpus[0] if gpus else None, where.stack).as_json(),
        "rows": [
            {"rank": ranks[score], "author": e.author, "score": score, "entered": len(e.scores), "wins": e.wins}
            for score, e in scored
        ],
        **_provenance(view, sources[0], targets),
    }


def _leads(view: View, chosen: list[tuple[FoundBenchmark, Board]]) -> list[LoggedLead]:
    leads = [
        logged
        for target, board in chosen
        for part in target.partitions
        for logged in boards.leads_of_partition(view.store, part, view.upto)
        if logged.lead.board == board.id
    ]
    return sorted(leads, key=lambda logged: logged.commit)


def benchmark_history(view: View, target: FoundBenchmark, where: Where) -> Json:
    require_boards(view, target.source, "history")
    where, chosen = _chosen_boards(view, [target], where, target.name)
    rows = [lead_json(view, logged) for logged in _leads(view, chosen)]
    return {**target.as_json(), **where.as_json(), "rows": rows, **_provenance(view, target.source, [target])}


def user_history(view: View, author: Author, where: Where) -> Json:
    """Each time that the user took, kept or lost a lead."""
    require_boards(view, author.source, "history")
    targets = every_benchmark(view, author.source)
    where, chosen = _chosen_boards(view, targets, where, author.source)
    leads = _leads(view, chosen)
    keys = {key for logged in leads for key in (logged.lead.old, logged.lead.new) if key}
    theirs = {
        key for key, version in records.with_keys(view.store, keys, view.upto).items() if author.wrote(version.record)
    }
    rows = []
    for logged in leads:
        had, has = logged.lead.old in theirs, logged.lead.new in theirs
        if had or has:
            rows.append({"event": "kept" if had and has else "took" if has else "lost", **lead_json(view, logged)})
    provenance = _provenance(view, author.source, targets)
    return {"source": author.source, "user": author.as_json(), **where.as_json(), "rows": rows, **provenance}


def _could_be(
    view: View, names: Iterable[str], source: str | None, *, first_hand: bool
) -> tuple[list[bool], list[bool]]:
    """Whether each name is a record's, and whether it is a user's."""

    def any_of(found: Iterable[Version | Author]) -> bool:
        return any(not (first_hand and view.is_second_hand(each.source)) for each in found)

    as_records = [any_of(matching_records(view, name, source)) for name in names]
    return as_records, [any_of(matching_authors(view, name, source, exact=any(as_records))) for name in names]


def compare(
    view: View, first: str, second: str, where: Where, source: str | None = None, kind: str | None = None
) -> Json:
    """Two users or two records. `kind` settles it where the names could be either."""
    view.check_source(source)
    names = (first, second)
    if kind is None:
        as_records, as_users = _could_be(view, names, source, first_hand=True)
        if not all(as_records) and not all(as_users):
            as_records, as_users = _could_be(view, names, source, first_hand=False)
        if all(as_records) and all(as_users):
            raise UsageError(f"{first} and {second} are both users and records: add --users or --records")
        if not all(as_records) and not all(as_users) and as_records == as_users[::-1] and any(as_users):
            raise UsageError(f"one of {first} and {second} is a user and the other a record: give two of a kind")
        looks_like_keys = any("/" in name or name.startswith("sha256:") for name in names) and not any(as_users)
        kind = "records" if not all(as_users) and (any(as_records) or looks_like_keys) else "users"
    if kind == "records":
        return _compare_records(view, find_record(view, first, source), find_record(view, second, source))
    return _compare_users(view, find_author(view, first, source), find_author(view, second, source), where)


def _compare_records(view: View, a: Version, b: Version) -> Json:
    one, other = a.record.value, b.record.value
    refusal = None
    if a.record.comparison_key != b.record.comparison_key:
        refusal = "their comparison keys differ: they were not measured on the same problem in the same way"
    elif one is None or other is None:
        refusal = "one of them has no measurement"
    elif twin := twin_of(view, a) or twin_of(view, b):
        refusal = f"one of them is a catalog's copy of {twin.record.key}, which stands for it"
    elif a.state != "active" or b.state != "active":
        refusal = f"one of them is {a.state if a.state != 'active' else b.state}"
    winner = None
    if refusal is None and one is not None and other is not None and one != other:
        winner = (a if view.scoring(a.source).measure_of(a.record).beats(one, other) else b).record.key
    provenance = view.provenance([a.source, b.source], [a.partition_id, b.partition_id], [a.record, b.record])
    ranking = {"comparable": refusal is None, "refusal": refusal, "winner": winner}
    return {"kind": "records", **ranking, "rows": [show(view, a), show(view, b)], **provenance}


def _compare_users(view: View, a: Author, b: Author, where: Where) -> Json:
    if a.source != b.source:
        raise UsageError(f"{a.name} is a user of {a.source} and {b.name} of {b.source}: their scores don't compare")
    require_boards(view, a.source, "comparing users")
    metric = view.scoring(a.source).ranks_by
    targets = _current(view, a.source)
    where, chosen = _chosen_boards(view, targets, where, a.source)
    rows = []
    for target, board in chosen:
        active = active_rows(view, board)
        one, other = (next((row for row, version in active if user.wrote(version.record)), None) for user in (a, b))
        if one or other:
            ahead = None
            if one and other and one.score != other.score:
                ahead = "a" if metric.beats(one.score, other.score) else "b"
            sides = {
                side: row and {"rank": row.rank, "key": row.key, "score": row.score}
                for side, row in (("a", one), ("b", other))
            }
            rows.append({**target.as_json(), "gpu": board.id.gpu or None, **sides, "ahead": ahead})
    wins = {side: sum(row["ahead"] == side for row in rows) for side in "ab"}
    users = {"a": a.as_json(), "b": b.as_json()}
    provenance = _provenance(view, a.source, targets)
    return {"kind": "users", "source": a.source, **users, **where.as_json(), "ahead": wins, "rows": rows, **provenance}
