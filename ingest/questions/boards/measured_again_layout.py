"""The text of `ingest history` for a source that is no contest. It has a line for each mode, so none hides another."""

import shlex

from ingest.grouping import grouped
from ingest.questions.answers import closing_lines, title
from ingest.questions.boards.measured_again import MeasurementHistory, ModeChange, worsening
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import count, joined, some
from store.hints import hint

_MOST_LINES = 40


def _is_no_change(ratio: float | None) -> bool:
    return ratio is None or round(ratio, 3) == 1


def is_news(line: ModeChange) -> bool:
    """Tell whether a line shows anything. A mean of no change can still hide a result that got worse."""
    return bool(line["lost"]) or not (_is_no_change(line["ratio"]) and _is_no_change(line["worst_ratio"]))


def change_in_words(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return "same" if _is_no_change(ratio) else f"{ratio - 1:+,.1%}"


def _worsening(line: ModeChange) -> float:
    return worsening(line["ratio"] or 1, higher_wins=line["higher_wins"])


def verdict_of(line: ModeChange) -> str:
    if _is_no_change(line["ratio"]):
        return ""
    if line["metric"] in ("latency", "throughput"):
        return "slower" if _worsening(line) > 1 else "faster"
    return "worse" if _worsening(line) > 1 else "better"


def what_was_measured(line: ModeChange) -> str:
    return joined(line["mode"], (line["metric"] or "").replace("_", " "), by=" ")


def commits_of(line: ModeChange) -> str:
    return joined((line["first_revision"] or "")[:10], (line["revision"] or "")[:10], by=" to ")


def date_of(line: ModeChange) -> str:
    """Return the date of a line's commit. With no commit, the source's own date for the timings says more."""
    return (line["at"] if line["revision"] else line["observed_at"] or line["at"])[:10]


def _changes(lines: list[ModeChange], *, name_benchmarks: bool) -> list[Block]:
    cells = [
        [
            line["implementation"],
            line["gpu"] or "",
            what_was_measured(line),
            f"{line['results']:,}",
            f"{line['lost']:,}" if line["lost"] else "",
            change_in_words(line["ratio"]),
            verdict_of(line),
            change_in_words(line["others"]),
            change_in_words(line["worst_ratio"]) if line["results"] > 1 else "",
            date_of(line),
            str(line["run"]),
            commits_of(line),
            line["benchmark"] if name_benchmarks else line["worst"],
        ]
        for line in lines
    ]
    what = ["Implementation", "GPU", "Measured", ">Results", ">Lost"]
    last = "Benchmark" if name_benchmarks else "Worst result"  # either can be long
    explained = joined(
        name_benchmarks and "The worst come first.",
        "Change is the geometric mean of new value over old.",
        any(line["others"] for line in lines)
        and "Others is the other implementations' change: if all moved alike, suspect the machine or the test.",
        any(line["lost"] for line in lines) and "Lost counts the cases that had a value, and now fail or are gone.",
        any(line["first_revision"] for line in lines) and "A range of commits was held, and then applied as one.",
        by=" ",
    )
    headers = [*what, ">Change", "", ">Others", ">Worst", "Date", ">Run", "Commit", last]
    return [table(headers, cells), Paragraph(explained, "quiet")]


def _losses(lines: list[ModeChange], *, name_benchmarks: bool) -> list[Block]:
    """Lay out losses, newest first, with one line for all that a run or commit took from a GPU."""
    groups = grouped(reversed(lines), lambda line: (line["run"], line["revision"], line["gpu"]))
    cells = [
        [
            f"{sum(line['lost'] for line in own):,}",
            some(sorted({line["implementation"] for line in own})),
            own[0]["gpu"] or "",
            some(sorted({line["mode"] for line in own if line["mode"]})),
            own[0]["at"][:10],
            str(own[0]["run"]),
            (own[0]["revision"] or "")[:10],
            some(sorted({line["benchmark"] for line in own})) if name_benchmarks else "",
        ]
        for own in groups[: _MOST_LINES if name_benchmarks else None]
    ]
    headers = [">Lost", "Implementations", "GPU", "Modes", "Date", ">Run", "Commit", "Benchmarks"]
    blocks: list[Block] = [Heading("Lost: cases that had a value, and now fail or are gone"), table(headers, cells)]
    if rest := sum(line["lost"] for own in groups[len(cells) :] for line in own):
        blocks.append(Paragraph(f"{rest:,} more were lost; --format json has them all.", "hint"))
    return blocks


def _worst_held(lines: list[ModeChange]) -> str:
    worst = max((line for line in lines if line["results"]), key=_worsening, default=None)
    if worst is None:
        return ""
    what = joined(worst["benchmark"], worst["gpu"], what_was_measured(worst), commits_of(worst), by=", ")
    change = joined(change_in_words(worst["ratio"]), verdict_of(worst), by=" ")
    extreme = change_in_words(worst["worst_ratio"])
    one = worst["results"] > 1 and f"over {worst['results']:,} results, one of them {extreme}"
    return f"The worst is {worst['implementation']} ({what}): {joined(change, one, by=' ')}."


def held_in_words(answer: MeasurementHistory) -> str:
    """Say how many changes are held, and what the worst of them is. Return "" if none is."""
    held, lines = answer["held"], answer["held_by_mode"]
    lost = sum(line["lost"] for line in lines)
    return joined(
        held and f"{count(held, 'change')} {'is' if held == 1 else 'are'} held for review, and not counted here.",
        _worst_held(lines),
        lost and f"{count(lost, 'case')} would be lost.",
        by=" ",
    )


def _left_out(answer: MeasurementHistory) -> list[Block]:
    unchanged = sum(line["results"] for line in answer["by_mode"] if not is_news(line))
    other = answer["incomparable"]
    reasons = joined(
        unchanged and f"{count(unchanged, 'result')} measured again with no change",
        other and f"{count(other, 'result')} measured again on another problem, GPU or software, or with a value of 0",
        by="; ",
    )
    return [Paragraph(f"Left out: {reasons}.")] if reasons else []


def _tables(answer: MeasurementHistory) -> list[Block]:
    """Lay out the changes, and then any losses that are not beside one of them."""
    is_whole_source = answer["benchmark"] is None
    shown = changed = [line for line in answer["by_mode"] if line["results"] and is_news(line)]
    if is_whole_source:
        shown = sorted(changed, key=_worsening, reverse=True)[:_MOST_LINES]
    blocks = _changes(shown, name_benchmarks=is_whole_source) if shown else []
    if len(shown) < len(changed):
        more = count(len(changed) - len(shown), "more line")
        blocks.append(Paragraph(f"{more} fared no worse than these on average; --format csv has them all.", "hint"))
    if is_whole_source and shown:
        one = shlex.join(["history", shown[0]["benchmark_id"], "--source", answer["source"]])
        blocks.append(Paragraph(f"{hint(one)} has one benchmark's, with the key of each worst result.", "hint"))
    if losses := [line for line in answer["by_mode"] if line["lost"] and line not in shown]:
        blocks += _losses(losses, name_benchmarks=is_whole_source)
    return blocks


def measurement_report(answer: MeasurementHistory) -> list[Block]:
    heading = title(answer, f"Results of {answer['benchmark'] or answer['source']} that were measured again")
    blocks = [*_tables(answer), *_left_out(answer)]
    if answer["held"]:
        blocks.insert(0, Paragraph(f"{held_in_words(answer)} See {hint('review')}.", "warning"))
    return [heading, *(blocks or [Paragraph("None was measured again.")]), *closing_lines(answer)]
