"""Boards, standings and the other answers about a competition."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TypeVar, cast

from adapters.common.scoring import Metric, Scoring
from ingest.answers.about_changes import LeaderChange
from ingest.answers.about_rankings import (
    BenchmarkHistory,
    Benchmarks,
    CaseRow,
    Entry,
    RankedRow,
    Ranking,
    RecordsCompared,
    ReferenceRow,
    Standings,
    UserHistory,
    UsersCompared,
    Workloads,
)
from ingest.answers.about_records import Audit, Shown
from ingest.questions.answers import Explained, Place
from ingest.render import words
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import amount, count, duration, joined, moment, name_of, provenance, scoring_in
from ingest.reports.diff_layout import since_rescored, why_leader_changed
from manifests.canonical import Json

Row = TypeVar("Row", bound=CaseRow)


def title(answer: Place, *parts: object) -> Heading:
    return Heading(joined(*parts, answer["gpu"], answer["stack"]), 1)


def _headers(metrics: tuple[Metric, ...], rows: list[RankedRow]) -> list[str]:
    is_text = [any(isinstance(row["metrics"].get(metric.field), str) for row in rows) for metric in metrics]
    return [metric.label if text else f">{metric.label}" for metric, text in zip(metrics, is_text, strict=True)]


def _board_table(rows: list[RankedRow], references: list[ReferenceRow], scoring: Scoring, official: bool) -> Block:
    figures = (row["metrics"].get(metric.field) for row in rows for metric in scoring.columns)
    # The value has a column of its own unless the source's columns have figures.
    measures = [] if any(isinstance(each, int | float) for each in figures) else [scoring.measure_in(rows[0]["unit"])]

    def cells(row: RankedRow | ReferenceRow) -> list[str]:
        own = [amount(measure, row.get("value", row["score"])) for measure in measures]
        return [*own, *(amount(metric, row["metrics"].get(metric.field)) for metric in scoring.columns)]

    def result(row: RankedRow) -> list[str]:
        notes = joined(row["state"] != "active" and row["state"], *row["flags"], by=", ")
        who = [str(row["rank"]), name_of(row["author"]), row["author"]["id"] or ""]
        return [*who, *cells(row), row["observed_at"][:10], row["key"], notes]

    lines = [result(row) for row in rows]
    metric = scoring.ranks_by
    for reference in references if official else ():  # each goes where its score would rank
        ahead = [
            at
            for at, row in enumerate(rows)
            if metric.beats(reference["score"] or 0, row["metrics"].get(metric.field, 0))
        ]
        place = lines.index(result(rows[ahead[0]])) if ahead else len(lines)
        lines.insert(place, ["", f"({reference['name']})", "", *cells(reference), "", "", "reference"])
    headers = _headers((*measures, *scoring.columns), rows)
    return table([">Rank", "Author", ">Id", *headers, "Date", "Record", "Notes"], lines)


def board_tables(answer: Ranking, level: int = 2) -> list[Block]:
    scoring = scoring_in(answer, answer["source"])
    blocks: list[Block] = []
    official = answer["official"]
    groups = [
        list(rows) for _, rows in groupby(answer["rows"], lambda r: r["gpu"] if official else r["comparison_key"])
    ]
    for rows in groups:
        if not official:
            blocks.append(Heading(joined(rows[0]["group"], f"key {rows[0]['comparison_key'][:19]}"), level))
        elif answer["gpu"] is None and rows[0]["gpu"]:
            blocks.append(Heading(rows[0]["gpu"], level))
        references = [line for line in answer["references"] if line["gpu"] == rows[0]["gpu"]]
        blocks.append(_board_table(rows, references, scoring, official))
    if not groups:
        blocks.append(Paragraph("No ranked results."))
    if answer["unranked"]:
        blocks.append(
            Paragraph(f"{count(answer['unranked'], 'run')} failed or gave no measurement, and can't be ranked.")
        )
    return blocks


def board_report(answer: Ranking) -> list[Block]:
    scoring = scoring_in(answer, answer["source"])
    own = dict.fromkeys(scoring.measure_in(row["unit"], row["higher_wins"]) for row in answer["rows"])
    orders = [scoring.ranks_by] if answer["official"] else own or [scoring.measure]
    direction = "; ".join(f"by {order.label}, {'higher' if order.higher_wins else 'lower'} wins" for order in orders)
    blocks = [title(answer, answer["benchmark"]), *board_tables(answer)]
    how = (
        f"The official board, {direction}."
        if answer["official"]
        else f"Active records {direction}, within each comparison key."
    )
    blocks.append(Paragraph(how, "quiet"))
    if answer["other_stacks"]:
        blocks.append(Paragraph(f"There are also results for --stack {' and '.join(answer['other_stacks'])}.", "hint"))
    return [*blocks, *provenance(answer)]


def benchmarks_table(answer: Benchmarks) -> Block:
    rows = answer["rows"]
    several = len({row["source"] for row in rows}) > 1
    lines = [
        [
            row["source"] if several else "",
            row["benchmark_id"] if row["benchmark_id"] != row["benchmark"] else "",
            row["benchmark"],
            ", ".join(row["collections"]),
            row["gpu"] or "",
            row["stack"] or "",
            f"{row['entrants']:,}",
            f"{row['results']:,}",
            amount(scoring_in(answer, row["source"]).ranks_by, row["score"]),
            name_of(row["author"]) if row["leader"] else "",
        ]
        for row in rows
    ]
    headers = ["Source", ">Id", "Benchmark", "Collection", "GPU", "Stack", ">Entrants", ">Results", ">Best", "Leader"]
    return table(headers, lines) if rows else Paragraph("No benchmarks.")


def benchmarks_report(answer: Benchmarks) -> list[Block]:
    return [benchmarks_table(answer), *provenance(answer)]


def shared_axes(rows: Sequence[CaseRow]) -> Json:
    first = rows[0]["axes"] if rows else {}
    return {name: size for name, size in first.items() if all(row["axes"].get(name) == size for row in rows)}


def cases_table(
    rows: Sequence[Row], headers: tuple[str, ...] = (), more: Callable[[Row], list[str]] = lambda _: []
) -> list[Block]:
    """Axes that are the same in every case are stated once."""
    fixed = shared_axes(rows)
    varying = list(dict.fromkeys(name for row in rows for name in row["axes"] if name not in fixed))
    lines = [
        [
            str(row["case"]),
            *(words.size(row["axes"].get(name, "")) for name in varying),
            duration(row["baseline_ms"], "ms"),
            duration(row["bound_ms"], "ms"),
            *more(row),
        ]
        for row in rows
    ]
    cases = table([">Case", *(f">{name}" for name in varying), ">Baseline", ">Bound", *headers], lines)
    return [cases, Paragraph(f"In every case: {words.axes(fixed)}")] if fixed else [cases]


def workloads_report(answer: Workloads) -> list[Block]:
    return [Heading(answer["benchmark"], 1), *cases_table(answer["rows"]), *provenance(answer)]


def standings_report(answer: Standings) -> list[Block]:
    lines = [
        [
            str(r["rank"]),
            name_of(r["author"]),
            r["author"]["id"] or "",
            f"{r['score']:.4f}",
            str(r["entered"]),
            str(r["wins"]),
        ]
        for r in answer["rows"]
    ]
    return [
        title(answer, f"{answer['collection']} standings", count(answer["benchmarks"], "benchmark")),
        table([">Rank", "Author", ">Id", ">Score", ">Entered", ">Wins"], lines) if lines else Paragraph("No entrants."),
        *provenance(answer),
    ]


def history_table(rows: Sequence[LeaderChange], answer: Explained, *, name_benchmarks: bool) -> Block:
    lines: list[list[str]] = []
    for row in rows:
        metric = scoring_in(answer, row["source"]).ranks_by
        lines.append(
            [
                moment(row["at"]),
                str(row["run"]),
                str(row.get("event", "")),
                row["benchmark"] if name_benchmarks else "",
                joined(row["gpu"], row["stack"], by=" "),
                name_of(row["new_author"]) if row["new"] else "nobody",
                joined(amount(metric, row["new_score"]), since_rescored(row, metric), by=", "),
                why_leader_changed(row, metric),
            ]
        )
    headers = ["Seen", ">Run", "Lead", "Benchmark", "Board", "Leader", ">Score", "Why"]
    return table(headers, lines) if lines else Paragraph("No changes of leader.")


def history_report(answer: BenchmarkHistory | UserHistory) -> list[Block]:
    user = cast(UserHistory, answer)["user"] if "user" in answer else None
    subject = f"Leads of {name_of(user)}" if user else f"Leaders of {answer.get('benchmark')}"
    return [
        title(answer, subject),
        history_table(answer["rows"], answer, name_benchmarks=bool(user)),
        *provenance(answer),
    ]


def compare_report(answer: UsersCompared | RecordsCompared) -> list[Block]:
    return [*(_users(answer) if answer["kind"] == "users" else _records(answer)), *provenance(answer)]


def _users(answer: UsersCompared) -> list[Block]:
    names, metric = (
        {"a": name_of(answer["a"]), "b": name_of(answer["b"])},
        scoring_in(answer, answer["source"]).ranks_by,
    )

    def entry(side: Entry | None) -> str:
        return f"{amount(metric, side['score'])} (#{side['rank']})" if side else "–"

    lines = [
        [
            row["benchmark"],
            row["gpu"] or "",
            entry(row["a"]),
            entry(row["b"]),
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
    ]


def _records(answer: RecordsCompared) -> list[Block]:
    def column(shown: Shown) -> dict[str, str]:
        scoring = scoring_in(answer, shown["source"])
        measure = scoring.measure_in(shown["unit"])
        return {
            "Author": name_of(shown["author"]),
            "Benchmark": shown["benchmark"],
            "Measured on": joined(shown["gpu"], shown["stack"]),
            "State": shown["state"],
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
    measure, (low, high) = (
        scoring_in(answer, a["source"]).measure_in(a["unit"]),
        sorted((a["value"] or 0, b["value"] or 0)),
    )
    ratio = f", by {high / low:.3f}×" if low > 0 else ""
    verdict = (
        f"{answer['winner']} is ahead on {measure.label.lower()}{ratio}." if answer["winner"] else "They are level."
    )
    return [sides, Paragraph(verdict)]


def audit_report(answer: Audit) -> list[Block]:
    lines: list[list[str]] = []
    for row in answer["rows"]:
        measure = scoring_in(answer, row["key"].partition("/")[0]).measure_in(row["unit"])
        values = [amount(measure, row["value"]), amount(measure, row["twin_value"])]
        why = joined(row["why"], row["reason"], by=": ")
        lines.append([row["key"], row["twin"], row["benchmark"], *values, why])
    if not answer["credit"]:
        return [Paragraph("There is no catalog to audit: load it with `ingest backfill --source kernelindex`.")]
    summary = (
        f"{len(lines):,} of {count(answer['compared'], 'run')} that this store has also read first-hand now differ."
    )
    listed = [table(["Catalog's run", "Twin", "Benchmark", ">Catalog", ">Source", "Why"], lines)] if lines else []
    return [*listed, Paragraph(summary), *provenance(answer)]
