"""Turning one file of timings into records."""

from adapters.common.contract import Known, Normalised, Replies, SourceError
from adapters.common.parsing import content_of
from adapters.common.wire import ReplyGuard, Required, RowGuard
from adapters.kernelbench import SOURCE, files
from adapters.kernelbench.mapping import Entry, Module, add_result, mode_of, module_of
from manifests.board import Benchmark, Case
from manifests.source import Partition


def _module(partition: Partition, problem: str, replies: Replies, out: Normalised) -> Module | None:
    """Describe a problem's module. Return None if its code was needed and did not arrive."""
    if not partition.data["hash_modules"]:
        return module_of(problem, None)
    reply = replies.get(files.module_path(partition, problem))
    if reply is None:  # the fetching stopped at failures, which are reported
        out.whole = False
        return None
    if reply.status == 404:
        raise ValueError("the commit has no module of that name to hash")
    with ReplyGuard(out, reply):
        content_of(reply)
        return module_of(problem, reply.body)
    return None


def _add(out: Normalised, partition: Partition, module: Module, entry: Entry, known: Known) -> None:
    """Add a result. It keeps its earlier date unless its entry or its module has changed."""
    host, _, file = partition.id.partition("/")
    key = f"{SOURCE}/{host}/{mode_of(file)}/{module.problem}"
    old, date = known.records.get(key), partition.data["date"]
    if old and old.observed_at != date:
        unchanged = add_result(Normalised(), key, partition.id, module, entry, old.observed_at).digest == old.digest
        date = old.observed_at if unchanged else date
    record = add_result(out, key, partition.id, module, entry, date)
    record.reply = files.timings_path(partition)
    cases = [Case(module.facts["axes"])] if module.facts["axes"] else []
    out.benchmarks.append(Benchmark(record.benchmark_id, record.benchmark, [module.problem.partition("/")[0]], cases))
    if not module.is_listed:
        out.report(
            "unknown-problem", "a module differs from the adapter's table, so its shapes are unknown", module.problem
        )


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out, timings = Normalised(), replies[files.timings_path(partition)]
    if timings.status == 404 and (licence := replies.get(files.licence_path(partition))):
        with Required(timings):
            if not licence.ok:
                raise SourceError("HTTP 404, and the commit's LICENSE can't be fetched either: check the revision")
            content_of(licence)
        out.remove_the_rest(known, "its file has been deleted")
        return out
    with Required(timings):
        entries = files.entries_of(timings)
    for problem, raw in entries:
        if raw is None:
            out.ignored["no timing"] += 1
            continue
        with RowGuard(out, f"{timings.path}, {problem}", raw):
            entry = Entry.read(raw, out)
            if module := _module(partition, problem, replies, out):
                _add(out, partition, module, entry, known)
    out.remove_the_rest(known, "its entry is no longer in the file, or is null")
    return out
