"""The best active score to date, by day of submission."""

from collections.abc import Iterable, Iterator

from ingest.answers.about_competing import Progress, ProgressRow
from ingest.errors import UsageError
from ingest.queries.groups import records_of
from ingest.questions.boards.board import places_with_boards, require_boards
from ingest.questions.competitors.standings import FoundCollection, provenance_of
from ingest.questions.lookup import FoundAuthor, FoundBenchmark
from ingest.questions.ranks import keys_of
from ingest.questions.view import View, author_of
from ingest.questions.where import Where
from manifests.instants import instant
from manifests.record import Record
from store import records
from store.versions import Version


def _submitted(record: Record, field: str | None) -> str:
    try:
        return instant(record.fields[field]) if field else record.observed_at
    except (KeyError, ValueError, TypeError):
        return record.observed_at


def _counted(view: View, targets: list[FoundBenchmark], where: Where, user: FoundAuthor | None) -> Iterator[Record]:
    versions: Iterable[Version] = (version for target in targets for version in records_of(view, target))
    if user:
        owned = {(partition, target.id) for target in targets for partition in target.partitions}
        theirs = view.remembered(_records_by, most=1)(user)
        versions = (version for version in theirs if (version.partition_id, version.record.benchmark_id) in owned)
    return (v.record for v in versions if v.state == "active" and where.has(v.record.gpu, v.record.stack))


def _records_by(view: View, user: FoundAuthor) -> list[Version]:
    return list(records.with_keys(view.store, sorted(keys_of(view, user)), view.upto).values())


def progress(
    view: View, subject: FoundBenchmark | FoundCollection, where: Where, user: FoundAuthor | None = None
) -> Progress:
    """For a collection it is the source's formula over each benchmark's best, where one with no result counts 0."""
    require_boards(view, subject.source, "progress")
    targets = subject.benchmarks if isinstance(subject, FoundCollection) else [subject]
    places = places_with_boards(view, targets)
    where = where.with_defaults(places, subject.name)
    if len(gpus := sorted({gpu for gpu, stack in places if where.has(gpu, stack)})) > 1:
        raise UsageError(f"{subject.name} has boards for {', '.join(gpus)}: choose with --gpu")
    scoring = view.scoring(subject.source)
    metric = scoring.ranks_by
    steps = sorted(
        (_submitted(record, scoring.submitted_field), record.key, record.benchmark_id, score, author_of(record))
        for record in _counted(view, targets, where, user)
        if isinstance(score := record.fields.get(metric.field), int | float)
    )
    best: dict[str, float] = {}
    days: dict[str, ProgressRow] = {}
    for at, key, benchmark_id, score, author in steps:
        if benchmark_id in best and not metric.beats(score, best[benchmark_id]):
            continue
        best[benchmark_id] = score
        if isinstance(subject, FoundCollection):
            score = subject.formula(sorted(best.values()), len(targets))
        days[at[:10]] = {"date": at[:10], "score": score, "key": key, "author": author}
    return {
        "source": subject.source,
        "subject": subject.name,
        "benchmarks": len(targets),
        "user": user.as_json() if user else None,
        **where.as_json(),
        "rows": list(days.values()),
        **provenance_of(view, subject.source, targets),
    }
