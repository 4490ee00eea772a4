"""The best active score to date, by day of submission."""

from collections.abc import Iterator

from ingest.answers.about_competing import Progress, ProgressRow
from ingest.errors import UsageError
from ingest.queries.board_rankings import boards_of, places_of, require_boards
from ingest.queries.collection_standings import FoundCollection, provenance_of
from ingest.queries.groups import records_of
from ingest.queries.lookup import FoundAuthor, FoundBenchmark
from ingest.queries.view import View, author_of
from ingest.queries.where import Where
from manifests.instants import instant
from manifests.record import Record


def _submitted(record: Record) -> str:
    try:
        return instant(record.fields["submitted_at"])
    except (KeyError, ValueError, TypeError):
        return record.observed_at


def _improvements(
    view: View, target: FoundBenchmark, where: Where, user: FoundAuthor | None
) -> Iterator[tuple[str, Record, float]]:
    metric, best = view.scoring(target.source).ranks_by, None
    active = (version.record for version in records_of(view, target) if version.state == "active")
    counted = (r for r in active if where.has(r.gpu, r.stack) and (user is None or user.wrote(r)))
    for at, record in sorted(((_submitted(record), record) for record in counted), key=lambda pair: pair[0]):
        score = record.fields.get(metric.field)
        if isinstance(score, int | float) and (best is None or metric.beats(score, best)):
            best = score
            yield at, record, score


def progress(
    view: View, subject: FoundBenchmark | FoundCollection, where: Where, user: FoundAuthor | None = None
) -> Progress:
    """For a collection it is the source's formula over each benchmark's best, where one with no result counts 0."""
    require_boards(view, subject.source, "progress")
    targets = subject.benchmarks if isinstance(subject, FoundCollection) else [subject]
    places = places_of(board for target in targets for board in boards_of(view, target))
    where = where.with_defaults(places, subject.name)
    if len(gpus := sorted({gpu for gpu, stack in places if where.has(gpu, stack)})) > 1:
        raise UsageError(f"{subject.name} has boards for {', '.join(gpus)}: choose with --gpu")
    steps = [step for target in targets for step in _improvements(view, target, where, user)]
    best: dict[str, float] = {}
    days: dict[str, ProgressRow] = {}
    for at, record, score in sorted(steps, key=lambda step: step[0]):
        best[record.benchmark_id] = score
        if isinstance(subject, FoundCollection):
            score = subject.formula(sorted(best.values()), len(targets))
        days[at[:10]] = {"date": at[:10], "score": score, "key": record.key, "author": author_of(record)}
    return {
        "source": subject.source,
        "subject": subject.name,
        "benchmarks": len(targets),
        "user": user.as_json() if user else None,
        **where.as_json(),
        "rows": list(days.values()),
        **provenance_of(view, subject.source, targets),
    }
