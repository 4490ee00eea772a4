"""Turning one file of timings into records.

A module equals the table's if only its line ends differ. Where a folder or commit has no module for an entry, the
table's is used, with a finding if other modules are there. An entry with no module that is not in the table either is a
bad row.
"""

from adapters.common.contract import NOW_FAILS, Known, Normalised, Replies, SourceError
from adapters.common.parsing import content_of
from adapters.common.wire import ReplyGuard, Required, RowGuard
from adapters.kernelbench import SOURCE, files
from adapters.kernelbench.mapping import Entry, Module, add_result, module_of
from manifests.board import Benchmark, Case
from manifests.canonical import digest_of
from manifests.record import Record
from manifests.source import Partition

_DEFAULT_DATE = files.TABLE["observedAt"]
_DATE_ASSUMED = (
    "timings or modules that are not the pinned commit's were given its date: import their folder with --at, "
    "or set `date` under [sources.kernelbench] for new results"
)
_PINNED_MEANS = {
    "H100_Modal/baseline_time_torch.json": "c05aa0a6a752a89b",
    "H100_Modal/baseline_time_torch_compile_inductor_default.json": "afb659dac31989bc",
    "H100_PCIe_LambdaLabs/baseline_time_torch.json": "3c946fe78aa75bb8",
    "H100_PCIe_LambdaLabs/baseline_time_torch_compile_inductor_default.json": "58117875ff0fdb86",
}
"""For each file of the table's commit, the start of the digest of its means by problem."""


class _Reader:
    """Adds one file's entries to `out`."""

    def __init__(self, partition: Partition, replies: Replies, known: Known, out: Normalised) -> None:
        self.partition, self.replies, self.known, self.out = partition, replies, known, out
        self.has_modules = sum(reply.ok for reply in replies.values()) > 1
        self.means: dict[str, float] = {}

    def key_of(self, problem: str) -> str:
        host, _, file = self.partition.id.partition("/")
        return f"{SOURCE}/{host}/{files.mode_of(file)}/{problem}"

    def take(self, problem: str, entry: Entry) -> None:
        key = self.key_of(problem)
        old = self.known.records.get(key)
        module = self._module_seen_before(problem, entry, old) or self._module(problem)
        if module is None:
            return
        record = add_result(self.out, key, self.partition.id, module, entry, self._date(module, entry, old))
        record.reply = files.timings_path(self.partition)
        if old and entry.dtype and "precision" not in old.fields and self._is_unchanged(module, entry, old):
            self.out.detail_only.add(key)
        self.means[problem] = entry.mean
        cases = [Case(module.facts["axes"])] if module.facts["axes"] else []
        self.out.benchmarks.append(Benchmark(record.benchmark_id, record.benchmark, [problem.partition("/")[0]], cases))
        if not module.is_listed:
            self.out.report(
                "unknown-problem", "a module differs from the adapter's table, so its shapes are unknown", problem
            )

    def _module(self, problem: str) -> Module | None:
        """Describe a problem's module. Return None if its code was needed and did not arrive."""
        if not self.partition.data["hash_modules"]:
            return module_of(problem, None)
        reply = self.replies.get(files.module_path(self.partition, problem))
        if reply is None:  # the fetching stopped at failures, which are reported
            self.out.whole = False
            return None
        if reply.status != 404:
            with ReplyGuard(self.out, reply):
                content_of(reply)
                return module_of(problem, reply.body)
            return None
        if not files.is_local(self.partition):
            raise ValueError("the commit has no module of that name to hash")
        module = module_of(problem, None)
        if self.has_modules:
            self.out.report("module-missing", "a timing has no module, so the adapter's table was used", problem)
        return module

    def _module_seen_before(self, problem: str, entry: Entry, old: Record | None) -> Module | None:
        """Return the module that an unchanged entry already has, if this is a stored read of a folder without modules.

        Earlier releases made such reads. They must not undo what a new import of the same commits has found.
        """
        if self.partition.data["hash_modules"] or not files.is_local(self.partition):
            return None
        if old is None or not (other := old.details.get("other_module")):
            return None
        module = Module(problem, other["sha256"], other["bytes"], is_listed=False)
        return module if self._is_unchanged(module, entry, old) else None

    def _is_unchanged(self, module: Module, entry: Entry, old: Record) -> bool:
        """Tell whether a record is of this module and entry. Older releases stored it without its precision."""
        if "precision" not in old.fields:
            entry = entry.model_copy(update={"precision": None})
        return add_result(Normalised(), old.key, self.partition.id, module, entry, old.observed_at).digest == old.digest

    def _date(self, module: Module, entry: Entry, old: Record | None) -> str:
        """Return a result's date. It keeps its earlier one unless its entry or its module has changed."""
        date: str = self.partition.data["date"]
        if old is None or old.observed_at == date:
            return date
        if self.partition.data.get("imported") and date < old.observed_at == _DEFAULT_DATE:
            return date  # the import proves that the default date is too late
        return old.observed_at if self._is_unchanged(module, entry, old) else date

    def has_assumed_a_date(self) -> bool:
        """Tell whether a result has the date of the table's commit, though it may not come from that commit."""
        data = self.partition.data
        if data["date"] != _DEFAULT_DATE or data.get("imported") or data["root"] == f"{files.TABLE['commit']}/":
            return False
        dated = [record for record in self.out.records if record.observed_at == _DEFAULT_DATE]
        is_pinned = digest_of(self.means)[7:23] == _PINNED_MEANS.get(self.partition.id)
        return any(not is_pinned or "other_module" in record.details for record in dated)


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
        entries = list(files.entries_of(timings))
        if not entries and (known.records or not files.is_local(partition)):
            raise SourceError("it has no entries")
    if not entries:
        out.report("unrecognised-file", "a file was skipped because it has no entries", timings.path)
    reader = _Reader(partition, replies, known, out)
    for problem, raw in entries:
        if raw is None:
            out.ignored["no timing"] += 1
            continue
        with RowGuard(out, f"{timings.path}, {problem}", raw):
            reader.take(problem, Entry.read(raw, out))
    if out.whole and reader.has_assumed_a_date():
        out.report("date-assumed", _DATE_ASSUMED)
        for record in out.records:
            record.details.pop("file_committed_on", None)
    out.remove_the_rest(known, "its entry is no longer in the file")
    failed = {reader.key_of(problem) for problem, raw in entries if raw is None}
    out.gone |= dict.fromkeys(sorted(out.gone.keys() & failed), NOW_FAILS)
    return out
