"""`ingest progress`: the best active score to date, by day of submission."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import NamedTuple, TypedDict

import orjson

from adapters.common.scoring import Metric
from ingest.errors import UsageError
from ingest.grouping import grouped
from ingest.questions.answers import Author, ChosenPlace, Provenance, closing_lines, name_of, scoring_in, title
from ingest.questions.boards.board import spots_with_boards
from ingest.questions.competitors.standings import FoundCollection, Relative, find_collection
from ingest.questions.competitors.targets import passed_over_lines, targets_on
from ingest.questions.doubts import Doubt, Doubted, with_doubts
from ingest.questions.lookup import FoundBenchmark, find_author, find_benchmark, provenance_of
from ingest.questions.people import Person, authors_of, keys_of
from ingest.questions.ranks import contests_of, points, require_boards
from ingest.questions.results import Result, doubtful_among
from ingest.questions.view import View
from ingest.questions.where import Chosen, Spot, Where
from ingest.render import svg, words
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.svg import ACCENT, FAINT, Plot, scaled, svg_text
from ingest.render.words import amount, count
from manifests.canonical import Json
from manifests.instants import instant
from store import records
from store.records import Figures

_MOST_DOTS = 40


class ProgressRow(TypedDict):
    """A day on which the best score improved, with the last result that improved it."""

    date: str
    score: float
    key: str
    author: Author
    doubts: list[Doubt]
    """It has any only if all of its benchmark's results have."""


class Progress(ChosenPlace, Provenance, Relative):
    """What `progress` prints. `subject` is the benchmark or the collection."""

    source: str
    subject: str
    benchmarks: int
    user: Author | None
    rows: list[ProgressRow]
    doubtful: list[Doubted]
    """The doubtful results that would have improved a best score, and were passed over."""


class _Step(NamedTuple):
    """A result as it was submitted. Steps sort by time."""

    at: str
    key: str
    score: float
    benchmark_id: str
    place: tuple[str, str]
    """Its GPU and stack."""
    is_active: bool


def _submitted(fields: Json, name: str | None) -> str | None:
    try:
        return instant(fields[name]) if name else None
    except (KeyError, ValueError, TypeError):
        return None


def _figures_by(view: View, user: Person) -> list[Figures]:
    return records.figures_of(view.store, keys_of(view, user), view.upto)


def _steps(view: View, targets: list[FoundBenchmark], user: Person | None) -> Iterator[_Step]:
    """Yield the active and the removed results that have a score, on any stack."""
    owned = {(partition, target.id) for target in targets for partition in target.partitions}
    found: Iterable[Figures]
    if user:
        found = view.cached(_figures_by, size=1)(user)
    else:
        found = (
            each for part in {part for part, _ in owned} for each in records.figures_in(view.store, part, view.upto)
        )
    scoring = view.scoring(targets[0].source)
    score_field, time_field = scoring.ranks_by.field, scoring.formulas.submitted_field
    for key, partition, benchmark_id, gpu, stack, state, observed_at, fields_json in found:
        if (partition, benchmark_id) in owned and state in ("active", "removed"):
            fields = orjson.loads(fields_json)
            if isinstance(score := fields.get(score_field), int | float):
                at = _submitted(fields, time_field) or observed_at
                yield _Step(at, key, score, benchmark_id, (gpu, stack), state == "active")


def _leaders(view: View, targets: list[FoundBenchmark], chosen: Chosen) -> dict[str, float]:
    """Return the leading score of each benchmark that has one, by the benchmark's id."""
    contests = (contest for contest in contests_of(view, targets) if contest.spot in chosen)
    return {contest.id.benchmark_id: targets_on(view, contest).rows[0].score for contest in contests if contest.rows}


def _improvements(steps: Iterable[_Step], metric: Metric, aside: Container[str] = ()) -> Iterator[_Step]:
    """Yield each step that beats its benchmark's best so far. Those that are set `aside` don't raise that best."""
    best: dict[str, float] = {}
    for step in steps:
        if step.benchmark_id not in best or metric.beats(step.score, best[step.benchmark_id]):
            yield step
            if step.key not in aside:
                best[step.benchmark_id] = step.score


def _set_aside(view: View, source: str, active: list[_Step]) -> dict[str, Result]:
    """Return the doubtful results by key, except on a benchmark that has no others."""
    doubtful = doubtful_among(view, source, (step.key for step in active))
    with_others = {step.benchmark_id for step in active if step.key not in doubtful}
    return {key: result for key, result in doubtful.items() if result.record.benchmark_id in with_others}


def _days(
    view: View, steps: Iterable[_Step], subject: FoundBenchmark | FoundCollection, leaders: dict[str, float]
) -> list[ProgressRow]:
    earned: dict[str, float] = {}
    days: list[tuple[str, float, str]] = []
    for own in grouped(steps, lambda step: step.at[:10]):
        score = own[-1].score
        if isinstance(subject, FoundCollection):
            for step in own:
                leader = leaders.get(step.benchmark_id, step.score)
                if subject.metric.beats(step.score, leader):  # a result is added at once, though its board may be held
                    leader = step.score
                earned[step.benchmark_id] = points(subject.formula, step.score, leader)
            score = subject.formula(sorted(earned.values()), len(subject.benchmarks))
        days.append((own[-1].at[:10], score, own[-1].key))
    keys = [key for *_, key in days]
    authors, doubtful = authors_of(view, keys), doubtful_among(view, subject.source, keys)
    doubts = {key: result.doubts for key, result in doubtful.items()}
    return [
        {"date": day, "score": score, "key": key, "author": authors[key], "doubts": doubts.get(key, [])}
        for day, score, key in days
    ]


def _removals_warning(removed: int) -> list[str]:
    were = "has" if removed == 1 else "have"
    text = f"{count(removed, 'result')} that would have improved on these {were} been removed, with no verdict given."
    return [text] if removed else []


def progress(
    view: View, benchmark: str | None, collection: str | None, user: str | None, source: str | None, where: Where
) -> Progress:
    subject: FoundBenchmark | FoundCollection
    if benchmark is not None and collection is None:
        subject = find_benchmark(view, benchmark, source)
    elif collection is not None and benchmark is None:
        subject = find_collection(view, collection, source)
    else:
        raise UsageError("say whose progress: a benchmark's, or --collection C")
    return progress_of(view, subject, where, None if user is None else find_author(view, user, subject.source))


def progress_of(
    view: View, subject: FoundBenchmark | FoundCollection, where: Where, user: Person | None = None
) -> Progress:
    """List the days on which a best score improved. A collection's score is its formula over each benchmark's best.

    A relative formula measures every day against today's leaders, so that a rival's result never lowers the line.
    """
    require_boards(view, subject.source, "progress")
    targets = subject.benchmarks if isinstance(subject, FoundCollection) else [subject]
    chosen = where.choose(view, spots_with_boards(view, targets), subject.name).with_one_gpu(subject.name)
    metric = view.scoring(subject.source, (target.id for target in targets)).ranks_by
    by_spot = {
        Spot(subject.source, same[0].benchmark_id, *same[0].place): same
        for same in grouped(_steps(view, targets, user), lambda step: (step.benchmark_id, step.place))
    }
    chosen = chosen.with_results_at(spot for spot, same in by_spot.items() if any(step.is_active for step in same))
    steps = sorted(step for spot, same in by_spot.items() if spot in chosen for step in same)
    doubtful = _set_aside(view, subject.source, [step for step in steps if step.is_active])
    removed = {step.key for step in steps if not step.is_active}
    better = list(_improvements(steps, metric, aside := doubtful.keys() | removed))
    relative: Relative = subject.relative() if isinstance(subject, FoundCollection) else {}
    leaders = _leaders(view, targets, chosen) if relative else {}
    provenance = provenance_of(view, subject.source, targets)
    provenance["warnings"] += _removals_warning(sum(step.key in removed for step in better))
    return {
        "source": subject.source,
        "subject": subject.name,
        "benchmarks": len(targets),
        "user": user.as_json() if user else None,
        **chosen.as_json(),
        "other_stacks": chosen.other_stacks,
        **relative,
        "rows": _days(view, (step for step in better if step.key not in aside), subject, leaders),
        "doubtful": [doubtful[step.key].as_doubted() for step in better if step.key in doubtful],
        **provenance,
    }


def progress_subject(answer: Progress) -> str:
    whose = f"{name_of(answer['user'])} on " if answer["user"] else ""
    size = f" ({count(answer['benchmarks'], 'benchmark')})" if answer["benchmarks"] > 1 else ""
    return f"{whose}{answer['subject']}{size}"


def progress_metric(answer: Progress) -> Metric:
    """Read the metric from the answer's plain data, since a figure can be drawn from an answer that was saved."""
    meaning = answer["scoring"][answer["source"]]
    metric = Metric(**(meaning["score"] or meaning["measure"]))
    return replace(metric, label=answer["relative_score"], unit="") if "relative_score" in answer else metric


def progress_report(answer: Progress) -> list[Block]:
    metric = progress_metric(answer)
    lines = [
        [row["date"], amount(metric, row["score"]), with_doubts(name_of(row["author"]), row["doubts"]), row["key"]]
        for row in answer["rows"]
    ]
    days = (
        table(["Date", f">{metric.label}", "Last improved by", "Record"], lines) if lines else Paragraph("No results.")
    )
    blocks = [title(answer, f"Best to date: {progress_subject(answer)}"), days]
    blocks += passed_over_lines(answer["doubtful"], scoring_in(answer, answer["source"]).ranks_by)
    if "relative_score" in answer:
        blocks.append(Paragraph("Each day is measured against the boards' present leaders.", "quiet"))
    return [*blocks, *closing_lines(answer)]


def progress_plot(answer: Progress, width: int, height: int, *, top: int = 12, below: int = 0) -> Plot:
    """Draw progress as a step line, which continues to the day on which the source was read."""
    rows, metric = answer["rows"], progress_metric(answer)
    factor, label = scaled(metric, [row["score"] for row in rows] or [1])
    scores = [row["score"] * factor for row in rows]
    read = (answer["read_at"] or "2000-01-01")[:10]
    dates = [row["date"] for row in rows]
    days = [date.fromisoformat(day) for day in (*dates, max([read, *dates]))]
    years = "–".join(dict.fromkeys(str(day.year) for day in (days[0], days[-1])))
    if "relative_score" not in answer:
        label = f"{'Mean best' if answer['benchmarks'] > 1 else 'Best'} {words.in_a_sentence(label)}"
    plot = Plot(
        width,
        height,
        (days[0].toordinal(), days[-1].toordinal()),
        svg.round_dates(days[0], days[-1], width // 85),
        svg.labelled(svg.round_values(min(scores, default=0), max(scores, default=1))),
        f"Day of submission, {years} (UTC)",
        label,
        top,
        below,
    )
    turns = [(plot.x(day.toordinal()), plot.y(score)) for day, score in zip(days, scores, strict=False)]
    if turns:
        corners = "".join(f"H{x}V{y}" for x, y in turns[1:])
        steps = f"M{turns[0][0]} {turns[0][1]}{corners}H{plot.x(days[-1].toordinal())}"
        plot.parts.append(f'<path class="line" fill="none" stroke="{ACCENT}" stroke-width="1.8" d="{steps}"/>')
    if len(rows) <= _MOST_DOTS:
        for row, day, score in zip(rows, days, scores, strict=False):
            by = with_doubts(name_of(row["author"]), row.get("doubts", []))
            plot.dot(day.toordinal(), score, f"{row['date']}: {amount(metric, row['score'])}, last improved by {by}")
    return plot


def progress_in_words(answer: Progress) -> str:
    metric, rows = progress_metric(answer), answer["rows"]
    if not rows:
        return "No results."
    first, last = (f"{amount(metric, row['score'])} on {row['date']}" for row in (rows[0], rows[-1]))
    return f"From {first}{f' to {last}' if len(rows) > 1 else ''}, counting active results."


def progress_figure(answer: Progress) -> str:
    """Draw progress as a standalone SVG file, as wide as the text of a paper."""
    plot = progress_plot(answer, 600, 360, top=40, below=18)
    heading = progress_subject(answer)
    size = min(14, (plot.width - 16) / (0.6 * len(heading)))
    plot.parts.insert(0, f'<rect width="{plot.width}" height="{plot.height}" fill="#fff"/>')
    plot.parts.append(svg_text(plot.width / 2, 20, heading, more=f' font-size="{size:.1f}" font-weight="bold"'))
    read = answer["read_at"] and f"read {answer['read_at'][:10]}"
    left_out = len(answer.get("doubtful", ()))  # an answer that an earlier release saved has no such key
    which = words.joined("active results only", left_out and f"{left_out:,} doubtful left out", by=", ")
    credit = words.joined(f"Data: {answer['credit']}", answer["gpu"], answer["stack"], read, which, by=", ")
    plot.parts.append(svg_text(plot.right, plot.height - 5, credit, "end", f' font-size="9.5" fill="{FAINT}"'))
    return plot.svg(f"{heading}. {progress_in_words(answer)}", ' width="150mm" height="90mm"') + "\n"
