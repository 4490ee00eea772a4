"""A competitor's brief, progress and estimates."""

from collections.abc import Sequence

from adapters.common.scoring import Metric
from ingest.answers.about_competing import Brief, BriefRow, OwnStanding, Progress
from ingest.answers.about_rankings import ScoreEstimate, StandingEffect
from ingest.render import words
from ingest.render.blocks import Block, Bullets, Facts, Heading, Paragraph, table
from ingest.render.words import amount, count, duration, joined, name_of, ordinal, provenance, scoring_in
from ingest.reports.diff_layout import is_a_loss, move_in_words
from ingest.reports.ranking_layout import cases_table, title

_FEW = 4


def standing_in_words(standing: OwnStanding) -> str:
    rank, old = standing["rank"], standing["old_rank"]
    place = f"{ordinal(rank)} of {standing['entrants']}" if rank else "not entered"
    was = f" (was {ordinal(old)})" if old and old != rank else ""
    entered = f"{standing['entered']} of {standing['benchmarks']} entered, {standing['wins']} led"
    return f"{place}{was} with {standing['score']:.4f}; {entered}"


def start_of_moves(answer: Brief) -> str:
    return "the store's first run" if answer["since_first_run"] else words.when(answer["since"])


def speed_needed(row: BriefRow) -> float | None:
    """The share of their latency that a user must lose to pass the next rival."""
    latency, to_pass = row["latency_ms"], row["latency_to_pass_ms"]
    return 1 - to_pass / latency if latency and to_pass else None


def saving(share: float) -> str:
    return f"−{share:.1%}" if share >= 0.001 else "under 0.1%"


def _boards(rows: Sequence[BriefRow], metric: Metric, *, name_gpus: bool) -> Block:
    name_collections = len({row["collection"] for row in rows}) > 1

    def cells(row: BriefRow) -> list[str]:
        rival, needed = row["next"], speed_needed(row)
        return [
            row["benchmark"],
            (row["collection"] or "") if name_collections else "",
            (row["gpu"] or "") if name_gpus else "",
            str(row["rank"] or "–"),
            amount(metric, row["score"]) or "–",
            "" if row["gain"] is None else f"{row['gain']:+.4f}",
            f"{name_of(rival['author'])} ({amount(metric, rival['score'])})" if rival else "",
            "" if needed is None else f"{duration(row['latency_to_pass_ms'], 'ms')} ({saving(needed)})",
        ]

    return table(["Benchmark", "In", "GPU", ">Rank", ">Score", ">Gain", "Next", ">To pass"], list(map(cells, rows)))


def _most_to_gain(rows: Sequence[BriefRow]) -> list[BriefRow]:
    """Boards that the user has not entered nearly always gain most, so they get only some of the places."""
    open_to_gain = [row for row in rows if row["rank"] != 1 and row["gain"] != 0]
    entered = [row for row in open_to_gain if row["rank"]]
    others = [row for row in open_to_gain if not row["rank"]][: max(2, _FEW + 1 - len(entered))]
    return sorted([*entered, *others], key=lambda row: -(row["gain"] or 0))[: _FEW + 1]


def brief_report(answer: Brief, *, everything: bool = False) -> list[Block]:
    """What to do comes first. Unless `everything` is asked for, it fits one screen."""
    metric, rows, limit = scoring_in(answer, answer["source"]).ranks_by, answer["rows"], None if everything else _FEW
    name_gpus, author = answer["gpu"] is None, answer["author"]
    blocks: list[Block] = [title(answer, joined(name_of(author), author["id"] and f"(id {author['id']})", by=" "))]
    shown = rows if everything else _most_to_gain(rows)
    if shown:
        blocks += [
            Heading("Boards" if shown[0]["gain"] is None else "Most to gain"),
            _boards(shown, metric, name_gpus=name_gpus),
        ]
    near = sorted(
        (row for row in rows if speed_needed(row) is not None and row not in shown), key=lambda r: speed_needed(r) or 0
    )
    if near:
        blocks += [Heading("Closest to passing someone"), _boards(near[: _FEW - 1], metric, name_gpus=name_gpus)]
    if not shown:
        blocks.append(Paragraph("They lead every board." if rows else "They have no row on a board of this stack."))
    moves = sorted(answer["moves"], key=is_a_loss, reverse=True)
    lines = [f"{move['benchmark']}: {move_in_words(move)}" for move in moves[:limit]]
    if len(lines) < len(moves):
        lines.append(
            f"… and {len(moves) - len(lines)} more; {sum(map(is_a_loss, moves))} of all {len(moves)} are losses"
        )
    blocks += [Heading(f"Moves since {start_of_moves(answer)}"), Bullets(lines or ["None"])]
    if answer["standings"]:
        places = [
            (joined(s["collection"], name_gpus and s["gpu"], by=" "), standing_in_words(s)) for s in answer["standings"]
        ]
        blocks += [Heading("Standings"), Facts(places)]
    notes = joined(
        answer["standings"] and "Gain is what matching the leader would add to the collection score.",
        any(row["latency_to_pass_ms"] for row in rows) and "The latency to pass is an estimate.",
        len(shown) < len(rows) and f"--all lists {count(len(rows), 'board')}.",
        by=" ",
    )
    return [*blocks, *([Paragraph(notes, "quiet")] if notes else []), *provenance(answer)]


def progress_subject(answer: Progress) -> str:
    whose = f"{name_of(answer['user'])} on " if answer["user"] else ""
    size = f" ({count(answer['benchmarks'], 'benchmark')})" if answer["benchmarks"] > 1 else ""
    return f"{whose}{answer['subject']}{size}"


def progress_report(answer: Progress) -> list[Block]:
    metric = scoring_in(answer, answer["source"]).ranks_by
    lines = [[row["date"], amount(metric, row["score"]), name_of(row["author"]), row["key"]] for row in answer["rows"]]
    days = (
        table(["Date", f">{metric.label}", "Last improved by", "Record"], lines) if lines else Paragraph("No results.")
    )
    return [title(answer, f"Best to date: {progress_subject(answer)}"), days, *provenance(answer)]


def _effect(effect: StandingEffect) -> str:
    now = f"{ordinal(effect['rank'])} with {effect['score']:.4f}" if effect["rank"] else "not entered"
    return f"{now} → {ordinal(effect['new_rank'])} with {effect['new_score']:.4f}"


def _figures(answer: ScoreEstimate, metric: Metric) -> dict[str, str]:
    best = answer["most_to_gain"]
    return {
        metric.label: amount(metric, answer["score"]),
        "Latency": duration(answer["latency_ms"], "ms"),
        "Speed-up": f"{answer['speedup']:.2f}×" if answer["speedup"] else "",
        "Cases faster": "" if answer["cases_faster"] is None else f"{answer['cases_faster']}/{len(answer['rows'])}",
        "Would rank": f"{answer['rank']} of {answer['entrants'] + 1}",
        "The leader": amount(metric, answer["leader_score"]),
        **{f"{name_of(each['author'])} in {each['collection']}": _effect(each) for each in answer["standings"]},
        "Most to gain": f"case {best['case']}, worth up to {best['gain']:+.4f}" if best else "",
    }


def score_report(answers: Sequence[ScoreEstimate]) -> list[Block]:
    """Of one file, or of several side by side."""
    first = answers[0]
    metric = scoring_in(first, first["source"]).ranks_by
    figures = [_figures(answer, metric) for answer in answers]
    files = tuple(f">{answer['file']}" for answer in answers)

    def timings(case: int) -> list[str]:
        return [duration(answer["rows"][case - 1]["latency_ms"], "ms") or "failed" for answer in answers]

    if len(answers) == 1:
        summary: Block = Facts([(label, value) for label, value in figures[0].items() if value])
        cases = cases_table(
            first["rows"],
            (">Yours", ">Score", ">To gain"),
            lambda row: [*timings(row["case"]), amount(metric, row["score"]), f"{row['gain']:.4f}"],
        )
    else:
        summary = table(["", *files], [[label, *(each[label] for each in figures)] for label in figures[0]])
        cases = cases_table(first["rows"], files, lambda row: timings(row["case"]))
    shared = set.intersection(*(set(answer["warnings"]) for answer in answers))
    warnings = [text if text in shared else f"{a['file']}: {text}" for a in answers for text in a["warnings"]]
    closing = first.copy()
    closing["warnings"] = list(dict.fromkeys(warnings))
    note = Paragraph("This is an estimate: the source times on its own machines, with its own harness.", "quiet")
    return [title(first, f"Estimate for {first['benchmark']}"), summary, *cases, note, *provenance(closing)]
