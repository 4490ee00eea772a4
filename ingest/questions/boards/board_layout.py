"""The text of `ingest board`."""

from itertools import groupby
from operator import itemgetter

from adapters.common.scoring import Metric, Scoring
from ingest.questions.answers import closing_lines, name_of, scoring_in, title
from ingest.questions.boards.board import RankedRow, Ranking, ReferenceRow
from ingest.render import words
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import amount, count, joined


def _who(row: RankedRow) -> str:
    """Name a row's author. A catalog's author is a project, which can have several implementations."""
    author, implementation = name_of(row["author"]), row["facts"]["implementation"]
    is_copy = "from-kernelindex" in row["flags"]
    return f"{author} ({implementation})" if is_copy and implementation not in (None, author) else author


def _headers(metrics: tuple[Metric, ...], rows: list[RankedRow]) -> list[str]:
    is_text = [any(isinstance(row["metrics"].get(metric.field), str) for row in rows) for metric in metrics]
    return [metric.label if text else f">{metric.label}" for metric, text in zip(metrics, is_text, strict=True)]


def _board_table(rows: list[RankedRow], references: list[ReferenceRow], scoring: Scoring) -> Block:
    figures = (row["metrics"].get(metric.field) for row in rows for metric in scoring.columns)
    # The value has a column of its own unless the source's columns have figures.
    measures = [] if any(isinstance(each, int | float) for each in figures) else [scoring.measure_in(rows[0]["unit"])]

    def cells(row: RankedRow | ReferenceRow) -> list[str]:
        own = [amount(measure, row.get("value", row["score"])) for measure in measures]
        return [*own, *(amount(metric, row["metrics"].get(metric.field)) for metric in scoring.columns)]

    def result(row: RankedRow) -> list[str]:
        inactive = row["state"] != "active" and f"{row['state']} ({words.ordinal(row['rank'])} at the source)"
        who = [str(row["active_rank"] or "–"), _who(row), row["author"]["id"] or ""]
        return [*who, *cells(row), row["observed_at"][:10], row["key"], joined(inactive, *row["flags"], by=", ")]

    lines = [result(row) for row in rows]
    for reference in references:  # each goes above the first row that it beats
        beaten = (row for row in rows if scoring.ranks_by.beats(reference["score"] or 0, row["score"] or 0))
        place = next((lines.index(result(row)) for row in beaten), len(lines))
        lines.insert(place, ["", f"({reference['name']})", "", *cells(reference), "", "", "reference"])
    headers = _headers((*measures, *scoring.columns), rows)
    return table([">Rank", scoring.author_label, ">Id", *headers, "Date", "Record", "Notes"], lines)


def _board_tables(answer: Ranking) -> list[Block]:
    scoring, official = scoring_in(answer, answer["source"]), answer["official"]
    blocks: list[Block] = []
    groups = [list(rows) for _, rows in groupby(answer["rows"], itemgetter("gpu" if official else "comparison_key"))]
    for rows in groups:
        if not official:
            blocks.append(Heading(joined(rows[0]["group"], f"key {rows[0]['comparison_key'][:19]}")))
        elif answer["gpu"] is None and rows[0]["gpu"]:
            blocks.append(Heading(rows[0]["gpu"]))
        references = [line for line in answer["references"] if official and line["gpu"] == rows[0]["gpu"]]
        blocks.append(_board_table(rows, references, scoring))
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
    blocks = [title(answer, answer["benchmark"]), *_board_tables(answer)]
    how = (
        f"The official board, {direction}."
        if answer["official"]
        else f"Active results {direction}, within each comparison key."
    )
    blocks.append(Paragraph(how, "quiet"))
    if answer["other_stacks"]:
        blocks.append(Paragraph(f"There are also results for --stack {' and '.join(answer['other_stacks'])}.", "hint"))
    return [*blocks, *closing_lines(answer)]
