"""Reading the site's index, which has its audits and says which runs have a page."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from adapters.common.contract import Replies
from adapters.common.parsing import content_of, parse_json
from adapters.common.wire import Label, Required, Wire
from adapters.kernelbench_com import MAIN_GPU, MEGA
from adapters.kernelbench_com.files import INDEX

REJECTING = ("reward_hack", "rubric_leak", "contamination", "contaminated")
_BENCHES = ("hard", "cuda", MEGA)


class RunName(NamedTuple):
    bench: str
    gpu: str | None
    id: str


class Audit(Wire):
    """The audit of one run. Audits are written by hand, so the fields that hold free text are not validated."""

    run_id: Label
    verdict: str | None = None
    board_eligible: Any = None
    gpu: Any = None
    harness: Any = None
    problem: Any = None
    solution_url: Any = None

    @property
    def short_gpu(self) -> str | None:
        """Return the site's short name for the GPU, or None if the audit names none."""
        if not self.gpu:
            return None
        return next((name.lower() for name in ("H100", "B200") if name in str(self.gpu)), MAIN_GPU)

    @property
    def mentions_sxm(self) -> bool:
        return any("SXM" in str(text) for text in (self.gpu, self.harness, self.problem))


class _Bench(Wire):
    """One model's entry for one bench. Its cells give only links, so a flaw in them fails no read."""

    outcomes: list[Audit] | None = None
    cells: Any = None
    gpus: Any = None

    def linked_runs(self) -> Iterator[tuple[str, str, Any]]:
        """Yield the GPU, the id and the `solution_url` of each run that the site builds a page for."""
        by_gpu = [(gpu, _entries(each).get("cells")) for gpu, each in _entries(self.gpus).items()]
        for gpu, cells in [(MAIN_GPU, self.cells), *by_gpu]:
            for cell in map(_entries, _entries(cells).values()):
                if isinstance(cell.get("run_id"), str):
                    yield gpu, cell["run_id"], cell.get("solution_url")
        for audit in self.outcomes or ():
            yield audit.short_gpu or MAIN_GPU, audit.run_id, audit.solution_url


class _Model(Wire):
    benches: dict[str, Any] | None = None


class _File(Wire):
    models: list[_Model] | None = None


def _entries(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


@dataclass
class Index:
    """What the index says of each run. It is empty for a read that has no index."""

    audits: dict[RunName, Audit] = field(default_factory=dict)
    listed: dict[RunName, str | None] = field(default_factory=dict)
    """The runs that have a page, each with the path of its code on the site, if that is given."""

    def audit_of(self, run: RunName) -> Audit | None:
        return self.audits.get(run) or self.audits.get(run._replace(gpu=None))

    def add(self, name: str, bench: _Bench) -> None:
        for audit in bench.outcomes or ():
            run = RunName(name, audit.short_gpu, audit.run_id)
            if run not in self.audits or audit.verdict in REJECTING:  # a repeat must not hide a cheat
                self.audits[run] = audit
        for gpu, run_id, url in bench.linked_runs():
            run, path = RunName(name, gpu, run_id), url if isinstance(url, str) and url.startswith("/") else None
            self.listed[run] = self.listed.get(run) or path


@lru_cache(1)
def _parse(body: bytes) -> Index:
    """Parse the index once, since every partition of a run has the same."""
    index = Index()
    for model in _File.model_validate(parse_json(body)).models or ():
        for name, bench in (model.benches or {}).items():
            if name in _BENCHES and bench is not None:
                index.add(name, _Bench.model_validate(bench))
    return index


def read_index(replies: Replies) -> Index:
    """Return a read's index. Raise SourceError if it was asked for and can't be used."""
    if reply := replies.get(INDEX):
        with Required(reply):
            return _parse(content_of(reply))
    return Index()
