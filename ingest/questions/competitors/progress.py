"""`ingest progress`: the best active score to date, by day of submission."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import NamedTuple, TypedDict

from adapters.common.scoring import Metric
from ingest.errors import UsageError
from ingest.questions.answers import Author, ChosenPlace, Provenance, closing_lines, name_of, scoring_in, title
from ingest.questions.boards.board import spots_with_boards
from ingest.questions.competitors.standings import FoundCollection, Relative, find_collection
from ingest.questions.competitors.targets import passed_over_lines, targets_on
from ingest.questions.doubts import Doubt, Doubted, with_doubts
from ingest.questions.lookup import FoundBenchmark, find_author, find_benchmark, provenance_of, records_by, records_of
from ingest.questions.people import Person
from ingest.questions.ranks import contests_of, points, require_boards
from ingest.questions.results import Result, doubtful_among
from ingest.questions.view import View, author_of
from ingest.questions.where import Chosen, Spot, Where
from ingest.render import svg, words
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.svg import ACCENT, FAINT, Plot, scaled, svg_text
from ingest.render.words import amount, count
from manifests.instants import instant
from manifests.record import Record
from store.versions import Version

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


def _submitted(record: Record, field: str | None) -> str:
    try:
        return instant(record.fields[field]) if field else record.observed_at
    except (KeyError, ValueError, TypeError):
        return record.observed_at


def _results(view: View, targets: list[FoundBenchmark], user: Person | None) -> list[Result]:
    """Return the results that have a score, in any state and on any stack."""
    versions: Iterable[Version] = (version for target in targets for version in records_of(view, target))
    if user:
        owned = {(partition, target.id) for target in targets for partition in target.partitions}
        theirs = view.cached(records_by, size=1)(user)
        versions = (version for version in theirs if (version.partition_id, version.record.benchmark_id) in owned)
    field = view.scoring(targets[0].source).ranks_by.field
    return [Result(view, each) for each in versions if isinstance(each.record.fields.get(field), int | float)]


def _spot(result: Result) -> Spot:
    return Spot(result.source, result.record.benchmark_id, result.record.gpu, result.record.stack)


def _leaders(view: View, targets: list[FoundBenchmark], chosen: Chosen) -> dict[str, float]:
    """Return the leading score of each benchmark that has one, by the benchmark's id."""
    contests = (contest for contest in contests_of(view, targets) if contest.spot in chosen)
    return {contest.id.benchmark_id: targets_on(view, contest).rows[0].score for contest in contests if contest.rows}


class _Step(NamedTuple):
    """A result as it was submitted. Steps sort by time."""

    at: str
    key: str
    score: float
    result: Result


def _improvements(steps: Iterable[_Step], metric: Metric, aside: Container[str] = ()) -> Iterator[_Step]:
    """Yield each step that beats its benchmark's best so far. Those that are set `aside` don't raise that best."""
    best: dict[str, float] = {}
    for step in steps:
        benchmark_id = step.result.record.benchmark_id
        if benchmark_id not in best or metric.beats(step.score, best[benchmark_id]):
            yield step
            if step.key not in aside:
                best[benchmark_id] = step.score


def _set_aside(view: View, source: str, active: list[Result]) -> set[str]:
    """Return the keys of the doubtful results, except on a benchmark that has no others."""
    doubtful = doubtful_among(view, source, (result.key for result in active))
    with_others = {result.record.benchmark_id for result in active if result.key not in doubtful}
    return {key for key, result in doubtful.items() if result.record.benchmark_id in with_others}


def _days(
    steps: Iterable[_Step], subject: FoundBenchmark | FoundCollection, leaders: dict[str, float]
) -> list[ProgressRow]:
    earned: dict[str, float] = {}
    days: dict[str, ProgressRow] = {}
    for at, key, score, result in steps:
        if isinstance(subject, FoundCollection):
            leader = leaders.get(result.record.benchmark_id, score)
            if subject.metric.beats(score, leader):  # a result is added at once, though its board may be held
                leader = score
            earned[result.record.benchmark_id] = points(subject.formula, score, leader)
            score = subject.formula(sorted(earned.values()), len(subject.benchmarks))
        author = author_of(result.record)
        days[at[:10]] = {"date": at[:10], "score": score, "key": key, "author": author, "doubts": result.doubts}
    return list(days.values())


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
    scoring, results = view.scoring(subject.source, (target.id for target in targets)), _results(view, targets, user)
    metric, submitted = scoring.ranks_by, scoring.formulas.submitted_field
    chosen = chosen.with_results_at(_spot(result) for result in results if result.is_active)
    steps = sorted(
        _Step(_submitted(result.record, submitted), result.key, result.record.fields[metric.field], result)
        for result in results
        if result.version.state in ("active", "removed") and _spot(result) in chosen
    )
    doubtful = _set_aside(view, subject.source, [step.result for step in steps if step.result.is_active])
    removed = {step.key for step in steps if not step.result.is_active}
    better = list(_improvements(steps, metric, aside := doubtful | removed))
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
        "rows": _days((step for step in better if step.key not in aside), subject, leaders),
        "doubtful": [step.result.as_doubted() for step in better if step.key in doubtful],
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
