"""The text of `ingest board`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from adapters.common.scoring import Metric, Scoring
from ingest.questions.answers import closing_lines, scoring_in, title
from ingest.questions.boards.advantage import advantage_in_words, ratio_in_words
from ingest.questions.boards.board import RankedRow, Ranking, ReferenceRow, command_for, maker_of
from ingest.questions.boards.sweep import Shape, SweepTable, misleading_columns, sweep_tables
from ingest.questions.doubts import doubts_in_words
from ingest.render import words
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import amount, count, joined

_MOST_COLUMNS = 6
"""How many implementations stand side by side. Any more continue in a table below."""


def _who(row: RankedRow, source: str) -> str:
    """Name a row's author, with the implementation wherever the columns of the board's source don't give it."""
    author, implementation = maker_of(row), row["facts"]["implementation"]
    is_apart = row["second_hand"] or row["source"] != source
    return f"{author} ({implementation})" if is_apart and implementation not in (None, author) else author


def _headers(metrics: tuple[Metric, ...], rows: list[RankedRow]) -> list[str]:
    is_text = [any(isinstance(row["metrics"].get(metric.field), str) for row in rows) for metric in metrics]
    return [metric.label if text else f">{metric.label}" for metric, text in zip(metrics, is_text, strict=True)]


def _board_table(rows: list[RankedRow], references: list[ReferenceRow], scoring: Scoring, source: str) -> Block:
    figures = (row["metrics"].get(metric.field) for row in rows for metric in scoring.columns)
    # The value has a column of its own unless the source's columns have figures.
    measures = [] if any(isinstance(each, int | float) for each in figures) else [scoring.measure_in(rows[0]["unit"])]

    def cells(row: RankedRow | ReferenceRow) -> list[str]:
        own = [amount(measure, row.get("value", row["score"])) for measure in measures]
        return [*own, *(amount(metric, row["metrics"].get(metric.field)) for metric in scoring.columns)]

    def result(row: RankedRow) -> list[str]:
        inactive = row["state"] != "active" and f"{row['state']} ({words.ordinal(row['rank'])} at the source)"
        user_id = row["author"]["id"] or ""
        who = [str(row["active_rank"] or "–"), _who(row, source), "" if user_id == row["author"]["name"] else user_id]
        flags = (flag for flag in row["flags"] if all(flag != doubt["code"] for doubt in row["doubts"]))
        notes = joined(inactive, *flags, doubts_in_words(row["doubts"]), by=", ")
        return [*who, *cells(row), row["observed_at"][:10], row["key"], notes]

    lines = [result(row) for row in rows]
    for reference in references:  # each goes above the first row that it beats
        beaten = (row for row in rows if scoring.ranks_by.beats(reference["score"] or 0, row["score"] or 0))
        place = next((lines.index(result(row)) for row in beaten), len(lines))
        lines.insert(place, ["", f"({reference['name']})", "", *cells(reference), "", "", "reference"])
    headers = _headers((*measures, *scoring.columns), rows)
    return table([">Rank", scoring.author_label, ">Id", *headers, "Date", "Record", "Notes"], lines, ["Id", "Record"])


def _board_tables(answer: Ranking) -> list[Block]:
    scoring, official = scoring_in(answer, answer["source"]), answer["official"]
    left_out = misleading_columns(answer)
    scoring = replace(scoring, columns=tuple(column for column in scoring.columns if column not in left_out))
    blocks: list[Block] = []
    groups = [list(rows) for _, rows in groupby(answer["rows"], itemgetter("gpu" if official else "group_id"))]
    for rows in groups:
        if not official:
            blocks.append(Heading(joined(rows[0]["group"], f"key {rows[0]['comparison_key'][:19]}")))
        elif answer["gpu"] is None and rows[0]["gpu"]:
            blocks.append(Heading(rows[0]["gpu"]))
        references = [line for line in answer["references"] if official and line["gpu"] == rows[0]["gpu"]]
        blocks.append(_board_table(rows, references, scoring, answer["source"]))
    if not groups:
        blocks.append(Paragraph("No ranked results."))
    for column in left_out:
        why = "each result has its own timing of the reference, so those figures don't compare"
        blocks.append(Paragraph(f"The source's {words.in_a_sentence(column.label)} is left out: {why}."))
    return blocks


def circumstances_of(sweep: SweepTable, answer: Ranking) -> Iterator[str]:
    """Say when each implementation was measured, with the source's text columns, any flags, and any other source."""
    scoring = scoring_in(answer, answer["source"])
    described: dict[str, list[str]] = {}
    for name in sweep.implementations:
        rows = [shape.best[name] for shape in sweep.shapes if name in shape.best]
        days = sorted({row["observed_at"][:10] for row in rows})
        parts = [days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"]
        for column in scoring.columns:
            texts = {text for row in rows if isinstance(text := row["metrics"].get(column.field), str)} - {name}
            if texts:
                parts.append(f"{column.label} {words.some(sorted(texts))}")
        for flag, flagged in sorted(Counter(flag for row in rows for flag in row["flags"]).items()):
            parts.append(flag if flagged == len(rows) else f"{flag} ({flagged} of {len(rows)})")
        others = (row["source"] for row in rows if row["source"] != answer["source"] and not row["second_hand"])
        for source, taken in sorted(Counter(others).items()):  # a catalog's copy has a flag that says so
            parts.append(f"read from {source}" if taken == len(rows) else f"{taken} of {len(rows)} read from {source}")
        described.setdefault(", ".join(parts), []).append(name)
    for text, names in described.items():
        yield f"{', '.join(names)}: measured {text}." if len(described) > 1 else f"Measured {text}."


def _sweep_table(sweep: SweepTable, answer: Ranking) -> Iterator[Block]:
    def value(shape: Shape, name: str) -> str:
        return amount(sweep.measure, shape.best[name]["value"]) if name in shape.best else "–"

    def verdict(shape: Shape) -> list[str]:
        is_open = len(sweep.implementations) > 2 and len(shape.best) > 1
        return [ratio_in_words(shape.ratio) if shape.ratio else "", words.some(shape.leaders, 2) if is_open else ""]

    def notes(shape: Shape, names: list[str]) -> str:
        doubtful = (name for name in names if name in shape.best and shape.best[name]["doubts"])
        return "; ".join(f"{name} is {doubts_in_words(shape.best[name]['doubts'])}" for name in doubtful)

    yield Heading(joined(sweep.title, words.axes(sweep.fixed)))
    for start in range(0, len(sweep.implementations), _MOST_COLUMNS):
        names = sweep.implementations[start : start + _MOST_COLUMNS]
        lines = [
            [
                *(words.size(shape.settings.get(name, "")) for name in sweep.varying),
                *(value(shape, name) for name in names),
                *(verdict(shape) if start == 0 else ["", ""]),
                notes(shape, names),
            ]
            for shape in sweep.shapes
        ]
        yield table([*(f">{name}" for name in (*sweep.varying, *names)), ">Ratio", "Best", "Notes"], lines)
    if sweep.advantage and len(sweep.shapes) > 1:
        yield Paragraph(advantage_in_words(sweep.advantage, len(sweep.shapes)))
    yield from (Paragraph(line, "quiet") for line in circumstances_of(sweep, answer))


def _how_to_read(sweeps: list[SweepTable]) -> str:
    shapes = [shape for sweep in sweeps for shape in sweep.shapes]
    parts = ["Values compare only within a row."]
    if any(shape.ratio for shape in shapes):
        parts.append("Ratio is how many times better a table's best implementation is than its next best.")
    if any(shape.results > len(shape.best) for shape in shapes):
        parts.append("Where one was measured several times, its best result is shown.")
    if any("key" in sweep.varying for sweep in sweeps):
        parts.append("Rows with a key have the same sizes, but differ in their inputs, software or method.")
    return " ".join(parts)


def doubtful_in_a_ranking(number: int, *, is_sweep: bool) -> str:
    aside = " The tables show one only where its implementation has no other." if is_sweep else ""
    return f"This ranking includes {count(number, 'doubtful result')}.{aside}"


def board_report(answer: Ranking, *, each_result: bool = False) -> list[Block]:
    """Lay out a ranking. A sweep becomes tables of shapes by implementations, unless `each_result` is set."""
    scoring = scoring_in(answer, answer["source"])
    sweeps = [] if each_result else sweep_tables(answer)
    blocks: list[Block] = [title(answer, answer["benchmark"])]
    blocks += [block for sweep in sweeps for block in _sweep_table(sweep, answer)] or _board_tables(answer)
    if answer["unranked"]:
        blocks.append(
            Paragraph(f"{count(answer['unranked'], 'run')} failed or gave no measurement, and can't be ranked.")
        )
    if doubtful := answer["doubtful_results"]:
        blocks.append(Paragraph(doubtful_in_a_ranking(doubtful, is_sweep=bool(sweeps)), "warning"))
    own = dict.fromkeys(scoring.measure_in(row["unit"], row["higher_wins"]) for row in answer["rows"])
    orders = [scoring.ranks_by] if answer["official"] else own or [scoring.measure]
    direction = " or ".join(
        f"by {words.in_a_sentence(order.label)} ({'higher' if order.higher_wins else 'lower'} is better)"
        for order in orders
    )
    if answer["official"]:
        blocks.append(Paragraph(f"This is the source's own board, ranked {direction}.", "quiet"))
    elif sweeps:
        blocks.append(Paragraph(f"Active results are ranked {direction}. {_how_to_read(sweeps)}", "quiet"))
        blocks.append(Paragraph(f"{command_for('board', answer, '--all')} lists each result, with its key.", "hint"))
    else:
        blocks.append(Paragraph(f"Active results are ranked {direction}, within each table.", "quiet"))
    return [*blocks, *closing_lines(answer)]
