"""`ingest progress`: the best active score to date, by day of submission."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import TypedDict

from adapters.common.scoring import Metric
from ingest.errors import UsageError
from ingest.questions.answers import Author, Place, Provenance, closing_lines, name_of, title
from ingest.questions.boards.board import spots_with_boards
from ingest.questions.competitors.standings import FoundCollection, Relative, find_collection
from ingest.questions.lookup import FoundBenchmark, find_author, find_benchmark, provenance_of, records_by, records_of
from ingest.questions.people import Person
from ingest.questions.ranks import contests_of, points, require_boards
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


class Progress(Place, Provenance, Relative):
    """What `progress` prints. `subject` is the benchmark or the collection."""

    source: str
    subject: str
    benchmarks: int
    user: Author | None
    rows: list[ProgressRow]


def _submitted(record: Record, field: str | None) -> str:
    try:
        return instant(record.fields[field]) if field else record.observed_at
    except (KeyError, ValueError, TypeError):
        return record.observed_at


def _counted(view: View, targets: list[FoundBenchmark], chosen: Chosen, user: Person | None) -> Iterator[Record]:
    versions: Iterable[Version] = (version for target in targets for version in records_of(view, target))
    if user:
        owned = {(partition, target.id) for target in targets for partition in target.partitions}
        theirs = view.cached(records_by, size=1)(user)
        versions = (version for version in theirs if (version.partition_id, version.record.benchmark_id) in owned)
    active = (version.record for version in versions if version.state == "active")
    return (r for r in active if Spot(targets[0].source, r.benchmark_id, r.gpu, r.stack) in chosen)


def _leaders(view: View, targets: list[FoundBenchmark], chosen: Chosen) -> dict[str, float]:
    """Return the leading score of each benchmark that has one, by the benchmark's id."""
    contests = (contest for contest in contests_of(view, targets) if contest.spot in chosen)
    return {contest.id.benchmark_id: contest.rows[0].score for contest in contests if contest.rows}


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
    scoring = view.scoring(subject.source)
    metric = scoring.ranks_by
    steps = sorted(
        (
            _submitted(record, scoring.formulas.submitted_field),
            record.key,
            record.benchmark_id,
            score,
            author_of(record),
        )
        for record in _counted(view, targets, chosen, user)
        if isinstance(score := record.fields.get(metric.field), int | float)
    )
    relative: Relative = subject.relative() if isinstance(subject, FoundCollection) else {}
    leaders = _leaders(view, targets, chosen) if relative else {}
    best: dict[str, float] = {}
    earned: dict[str, float] = {}
    days: dict[str, ProgressRow] = {}
    for at, key, benchmark_id, score, author in steps:
        if benchmark_id in best and not metric.beats(score, best[benchmark_id]):
            continue
        best[benchmark_id] = score
        if isinstance(subject, FoundCollection):
            leader = leaders.get(benchmark_id, score)
            if metric.beats(score, leader):  # a result is added at once, though its board may be held
                leader = score
            earned[benchmark_id] = points(subject.formula, score, leader)
            score = subject.formula(sorted(earned.values()), len(targets))
        days[at[:10]] = {"date": at[:10], "score": score, "key": key, "author": author}
    return {
        "source": subject.source,
        "subject": subject.name,
        "benchmarks": len(targets),
        "user": user.as_json() if user else None,
        **chosen.as_json(),
        **relative,
        "rows": list(days.values()),
        **provenance_of(view, subject.source, targets),
    }


def progress_subject(answer: Progress) -> str:
    whose = f"{name_of(answer['user'])} on " if answer["user"] else ""
    size = f" ({count(answer['benchmarks'], 'benchmark')})" if answer["benchmarks"] > 1 else ""
    return f"{whose}{answer['subject']}{size}"


def _metric(answer: Progress) -> Metric:
    """Read the metric from the answer's plain data, since a figure can be drawn from an answer that was saved."""
    meaning = answer["scoring"][answer["source"]]
    metric = Metric(**(meaning["score"] or meaning["measure"]))
    return replace(metric, label=answer["relative_score"], unit="") if "relative_score" in answer else metric


def progress_report(answer: Progress) -> list[Block]:
    metric = _metric(answer)
    lines = [[row["date"], amount(metric, row["score"]), name_of(row["author"]), row["key"]] for row in answer["rows"]]
    days = (
        table(["Date", f">{metric.label}", "Last improved by", "Record"], lines) if lines else Paragraph("No results.")
    )
    blocks = [title(answer, f"Best to date: {progress_subject(answer)}"), days]
    if "relative_score" in answer:
        blocks.append(Paragraph("Each day is measured against the boards' present leaders.", "quiet"))
    return [*blocks, *closing_lines(answer)]


def progress_plot(answer: Progress, width: int, height: int, *, top: int = 12, below: int = 0) -> Plot:
    """Draw progress as a step line, which continues to the day on which the source was read."""
    rows, metric = answer["rows"], _metric(answer)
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
            plot.dot(day.toordinal(), score, f"{row['date']}: {amount(metric, row['score'])}, {name_of(row['author'])}")
    return plot


def progress_in_words(answer: Progress) -> str:
    metric, rows = _metric(answer), answer["rows"]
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
    credit = words.joined(
        f"Data: {answer['credit']}", answer["gpu"], answer["stack"], read, "active results only", by=", "
    )
    plot.parts.append(svg_text(plot.right, plot.height - 5, credit, "end", f' font-size="9.5" fill="{FAINT}"'))
    return plot.svg(f"{heading}. {progress_in_words(answer)}", ' width="150mm" height="90mm"') + "\n"
