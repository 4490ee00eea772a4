"""The words and the text of a user's brief. The user's page shares the words."""

from collections.abc import Sequence

from adapters.common.scoring import Metric
from ingest.questions.answers import (
    closing_lines,
    name_of,
    scoring_in,
    title,
)
from ingest.questions.changes.leader_changes import Naming
from ingest.questions.competitors.moves import is_a_loss, move_in_words
from ingest.questions.competitors.struck import StruckResult, struck_in_words
from ingest.questions.competitors.targets import passed_over_lines
from ingest.questions.competitors.user import FEW, Brief, BriefRow, Highlights, OwnStanding, highlights, speed_needed
from ingest.questions.doubts import Doubted, doubts_in_words, names_with_doubts
from ingest.render import words
from ingest.render.blocks import Block, Bullets, Details, Heading, Paragraph, table
from ingest.render.words import amount, count, duration, joined, ordinal


def standing_in_words(standing: OwnStanding) -> str:
    rank, old = standing["rank"], standing["old_rank"]
    place = f"{ordinal(rank)} of {standing['entrants']}" if rank else "not entered"
    was = f" (was {ordinal(old)})" if old and old != rank else ""
    entered = f"{standing['entered']} of {standing['benchmarks']} entered, {standing['wins']} led"
    doubtful = (
        number := standing["doubtful_results"]
    ) and f"these standings include {count(number, 'doubtful result')}"
    return joined(f"{place}{was} with {standing['score']:.4f}", entered, doubtful, by="; ")


def standing_name(answer: Brief, standing: OwnStanding) -> str:
    return joined(standing["collection"], answer["gpu"] is None and standing["gpu"], by=" ")


def standing_move_in_words(standing: OwnStanding, name: Naming = name_of) -> str:
    """Describe a change in the standings, without the user or collection."""
    old, new = (ordinal(rank) if rank else "unranked" for rank in (standing["old_rank"], standing["rank"]))
    passers = names_with_doubts(standing["by"], standing["by_doubtful"], name)
    passed = passers and f"passed by {words.some(passers)}"
    return joined(f"still {new}" if old == new else f"{old} → {new}", passed, by=", ")


def start_of_moves(answer: Brief) -> str:
    return "the store's first run" if answer["since_first_run"] else words.when(answer["since"])


def to_pass_in_words(row: BriefRow) -> str:
    needed = speed_needed(row)
    if needed is None:
        return ""
    saving = f"−{needed:.1%}" if needed >= 0.001 else "under 0.1%"
    return f"{duration(row['latency_to_pass_ms'], 'ms')} ({saving})"


def gain_in_words(row: BriefRow) -> str:
    return "" if row["gain"] is None else f"{row['gain']:+.4f}"


def rival_in_words(row: BriefRow, metric: Metric, name: Naming = name_of) -> str:
    rival = row["next"]
    if rival is None:
        return ""
    about = joined(amount(metric.in_unit(row["unit"]), rival["score"]), doubts_in_words(rival["doubts"]), by=", ")
    return f"{name(rival['author'])} ({about})"


def doubts_in_a_row(row: BriefRow) -> str:
    """Say what is doubtful about a user's own result or, if they have none, about the score to match."""
    if row["doubts"]:
        return doubts_in_words(row["doubts"])
    return f"the leader is {doubts_in_words(row['leader_doubts'])}" if row["leader_doubts"] else ""


def nothing_to_gain(answer: Brief) -> str:
    """Say why no board is picked out."""
    if not answer["rows"]:
        return "They have no active result on any of these boards."
    if all(row["rank"] == 1 for row in answer["rows"]):
        return "They lead every board."
    return (
        "Only doubtful results outscore them."
        if any(r["doubtful"] for r in answer["rows"])
        else "Nobody outscores them."
    )


def explanation(answer: Brief) -> str:
    return joined(
        answer["standings"] and "Gain is how much matching the leader would improve the collection score.",
        any(row["latency_to_pass_ms"] for row in answer["rows"]) and "The latency to pass is an estimate.",
        by=" ",
    )


def own_doubts_in_words(answer: Brief) -> str:
    own = [row for row in answer["rows"] if row["doubts"]]
    where = words.some([row["benchmark"] for row in own], 2)
    doubts = {doubt["code"]: doubt for row in own for doubt in row["doubts"]}
    return where and f"Their own best on {where} is {doubts_in_words(doubts.values())}."


def passed_over_in(answer: Brief) -> list[Doubted]:
    return [each for row in answer["rows"] for each in row["doubtful"]]


def other_boards(answer: Brief, chosen: Highlights) -> list[BriefRow]:
    picked = {id(row) for rows in chosen.boards.values() for row in rows}
    return [row for row in answer["rows"] if id(row) not in picked]


def _boards(answer: Brief, rows: Sequence[BriefRow], metric: Metric) -> Block:
    name_collections = len({row["collection"] for row in answer["rows"]}) > 1

    def cells(row: BriefRow) -> list[str]:
        return [
            row["benchmark"],
            (row["collection"] or "") if name_collections else "",
            "" if answer["gpu"] else row["gpu"] or "",
            str(row["rank"] or "–"),
            amount(metric.in_unit(row["unit"]), row["score"]) or "–",
            gain_in_words(row),
            rival_in_words(row, metric),
            to_pass_in_words(row),
            doubts_in_a_row(row),
        ]

    headers = ["Benchmark", "In", "GPU", ">Rank", ">Score", ">Gain", "Next", ">To pass", "Notes"]
    return table(headers, list(map(cells, rows)))


def _move_lines(answer: Brief, chosen: Highlights, most: int | None) -> list[str]:
    moves = chosen.moves
    lines = [f"{standing_name(answer, s)} standings: {standing_move_in_words(s)}" for s in chosen.standing_moves]
    boards = [joined(move["benchmark"], answer["gpu"] is None and move["gpu"], by=" ") for move in moves]
    on_boards = [f"{board}: {move_in_words(move)}" for board, move in zip(boards, moves, strict=True)]
    lines += words.first_few(on_boards, most, f" ({count(sum(map(is_a_loss, moves)), 'loss', 'losses')} in all)")
    return lines or ["None"]


def _struck_lines(struck: Sequence[StruckResult], most: int | None) -> list[str]:
    lines = [f"{result['benchmark']} ({result['key']}): {struck_in_words(result)}" for result in struck]
    return words.first_few(lines, most, ", which --all lists")


def brief_report(answer: Brief, *, everything: bool = False) -> list[Block]:
    """Lay out a brief, with what to do next at the top. It fits one screen unless `everything` is set."""
    metric, author = scoring_in(answer, answer["source"]).ranks_by, answer["author"]
    chosen = highlights(answer, everything=everything)
    own_id = author["id"] not in (None, author["name"]) and f"(id {author['id']})"
    blocks: list[Block] = [title(answer, joined(name_of(author), own_id, by=" "))]
    for heading, rows in chosen.boards.items():
        blocks += [Heading(heading), _boards(answer, rows, metric)]
    if not chosen.boards:
        blocks.append(Paragraph(nothing_to_gain(answer)))
    if own := own_doubts_in_words(answer):
        blocks.append(Paragraph(own, "warning"))
    blocks += passed_over_lines(passed_over_in(answer), metric, everything=everything)
    moves = _move_lines(answer, chosen, None if everything else FEW)
    blocks += [Heading(f"Moves since {start_of_moves(answer)}"), Bullets(moves)]
    if answer["struck"]:
        blocks += [Heading("Struck results"), Bullets(_struck_lines(answer["struck"], None if everything else 2))]
    if answer["standings"]:
        places = [(standing_name(answer, s), standing_in_words(s)) for s in answer["standings"]]
        blocks += [Heading("Standings"), Details(places)]
    is_cut = sum(map(len, chosen.boards.values())) < len(answer["rows"])
    if notes := joined(explanation(answer), is_cut and f"--all lists {count(len(answer['rows']), 'board')}.", by=" "):
        blocks.append(Paragraph(notes, "quiet"))
    return [*blocks, *closing_lines(answer)]
