"""Turning one definition's files into records.

The dataset has flaws that no user can mend, so a missing solution or definition, a latency of zero or less, a repeated
line or name, and an invalid file that no trace needs are only findings. None of them removes a stored result. A trace's
solution is looked up by its definition and name. A speed-up of 0 means that the reference was not timed.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from adapters.common.contract import Known, Normalised, Replies, SourceError
from adapters.common.kernels import kebab, measured, vendor_of
from adapters.common.parsing import json_of, lines_of, parse_json
from adapters.common.scoring import present
from adapters.common.wire import ReplyGuard, Required, RowGuard, explain
from adapters.flashinfer_bench import SOURCE, mapping
from adapters.flashinfer_bench.files import check_size
from adapters.flashinfer_bench.formats import Definition, Evaluation, Solution, Trace
from manifests import kernel
from manifests.board import Benchmark, Case
from manifests.canonical import Json, Manifest, digest_of
from manifests.instants import instant
from manifests.record import Record
from manifests.source import Finding, Partition, Reply

_NO_SOLUTION = "its solution is missing"
_DEFINED_TWICE = "two files define one name differently, and the first was used"


@dataclass
class _Program:
    """A solution, the hashes of its files, and its implementation manifest at each revision."""

    solution: Solution
    files: dict[str, kernel.SourceFile]
    sealed: dict[str | None, Manifest] = field(default_factory=dict)


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    data, out = partition.data, Normalised()
    definitions = [replies[data["root"] + path] for path in data["definitions"]]
    try:
        definition, operation = _definition(definitions, out)
    except SourceError as error:
        if data["traces"] or known.records or not all(map(_is_json, definitions)):
            raise
        out = Normalised(memory=known.memory)
        out.report("unrecognised-file", f"a definition that has no traces was skipped ({error.why})", error.path)
        return out
    reader = _Reader(partition, definition, out.keep(operation), known, out)
    for path in data["solutions"]:
        with ReplyGuard(out, replies[data["root"] + path]):
            reader.take_solution(replies[data["root"] + path])
    for path in data["traces"]:
        with ReplyGuard(out, replies[data["root"] + path]):
            check_size(replies[data["root"] + path], data.get("sizes", {}).get(path, 0))
        with ReplyGuard(out, replies[data["root"] + path]):
            reader.take_traces(replies[data["root"] + path])
    reader.report_invalid_solutions()
    reader.keep_solutions()
    if not (out.whole and reader.listed_whole):
        out.memory = known.memory | out.memory
    out.records = list(reader.records.values())
    timed = {**known.records, **reader.records}.values()
    cases = {record.details["workload"]: Case(record.details["axes"]) for record in sorted(timed, key=lambda r: r.key)}
    in_order = sorted(cases.values(), key=lambda case: sorted(case.axes.items()))
    out.benchmarks = [Benchmark(partition.id, partition.name, cases=in_order, tags=definition.usable_tags())]
    return out


def _is_json(reply: Reply) -> bool:
    try:
        json_of(reply)
    except SourceError:
        return False
    return True


def _definition(files: list[Reply], out: Normalised) -> tuple[Definition, Manifest]:
    """Read the first usable definition file. A stray copy may exist beside the real one."""
    usable: list[tuple[Definition, Manifest]] = []
    for reply in files:
        with ReplyGuard(out, reply) if usable or reply is not files[-1] else Required(reply):
            definition = Definition.read(json_of(reply), out)
            spec = mapping.operation_from_definition(definition)
            usable.append((definition, spec.seal(name=kebab(definition.name), title=definition.name)))
            if usable[-1][1].digest != usable[0][1].digest:
                out.report("duplicate-definition", _DEFINED_TWICE, reply.path)
    return usable[0]


class _Reader:
    """Collects one definition's solutions, and then the records in its traces."""

    def __init__(
        self, partition: Partition, definition: Definition, operation: str, known: Known, out: Normalised
    ) -> None:
        self.partition, self.definition, self.operation = partition, definition, operation
        self.known, self.out, self.listed_whole = known, out, partition.data.get("listed_whole", True)
        self.revision: str | None = partition.data["revision"]
        self.protocol = mapping.protocol().seal(name="flashinfer-bench-trace", title="FlashInfer-Bench trace")
        self.programs: dict[str, _Program] = {}
        self.records: dict[str, Record] = {}
        self.invalid_solutions: dict[str, str] = {}
        """Why each solution file that parsed could not be used, by path."""

    def take_solution(self, reply: Reply) -> None:
        document = json_of(reply)
        try:
            solution = Solution.read(document, self.out)
            if not self._is_ours(solution.definition, reply):
                return
            program = _Program(solution, mapping.source_files(solution))
            self._implementation(program, None)
        except ValueError as error:
            self.invalid_solutions[reply.path] = explain(error)
            return
        first = self.programs.setdefault(solution.name, program)
        if (first.solution.spec, first.files) != (solution.spec, program.files):
            self.out.report("duplicate-definition", _DEFINED_TWICE, reply.path)

    def _is_ours(self, definition: str, reply: Reply) -> bool:
        """Tell whether a solution or line belongs to this definition. Report one that no other partition will read."""
        if definition == self.definition.name:
            return True
        if not definition.isprintable():
            raise ValueError("definition: it is not a printable name")
        data = self.partition.data
        if reply.path.removeprefix(data["root"]) in data.get("placed_by_path", ()):
            self.out.fault("fetch-failed", "it arrived too late for its other definitions to be read", reply.path)
        return False

    def report_invalid_solutions(self) -> None:
        """Report the solution files that are JSON but no solution. They are faults only if a trace may need one."""
        for path, why in self.invalid_solutions.items():
            if self.out.ignored[_NO_SOLUTION]:
                self.out.fault("fetch-failed", why, path)
            else:
                self.out.report("unrecognised-file", f"a solution that no trace needs was skipped ({why})", path)

    def _implementation(self, program: _Program, revision: str | None) -> str:
        if revision not in program.sealed:
            solution = program.solution
            spec = mapping.implementation_from_solution(
                solution, program.files, self.definition, self.operation, revision
            )
            program.sealed[revision] = spec.seal(name=kebab(solution.name), title=solution.name)
        return program.sealed[revision].digest

    def _first_seen(self, name: str, content: str) -> str | None:
        """Return the revision that first had this content, so that a held change stays the same across commits."""
        before = self.known.memory.get(name)
        self.out.memory[name] = before if before and before[0] == content else [content, self.revision]
        revision: str | None = self.out.memory[name][1]
        return revision

    def keep_solutions(self) -> None:
        """Store every solution's manifest, including those that no record uses."""
        for name, program in self.programs.items():
            revision = self._first_seen(name, self._implementation(program, None))
            self._implementation(program, revision)
            self.out.keep(program.sealed[revision])

    def take_traces(self, reply: Reply) -> None:
        for number, line in lines_of(reply):
            where = f"{reply.path}, line {number}"
            with RowGuard(self.out, where, line):
                trace = Trace.read(parse_json(line, number), self.out)
                if self._is_ours(trace.definition, reply):  # a file may have the lines of several definitions
                    self._take_trace(trace, reply, where, line)

    def _take_trace(self, trace: Trace, reply: Reply, where: str, line: bytes) -> None:
        out, evaluation = self.out, trace.evaluation
        if trace.solution is None or evaluation is None:
            out.ignored["only a workload"] += 1
        elif trace.solution not in self.programs and not self.listed_whole:
            out.ignored["its solution may be in the part of the listing that was cut off"] += 1
        elif trace.solution not in self.programs:  # another definition's solutions don't count
            out.ignored[_NO_SOLUTION] += 1
            out.add(Finding("solution-missing", f"the definition has no solution {trace.solution}", where, line))
        elif evaluation.performance and evaluation.performance.latency_ms <= 0:
            out.ignored["a latency of zero or less"] += 1
            out.add(Finding("impossible-score", "a line was skipped because its time is zero or less", where, line))
        else:
            record = self._record(trace, evaluation, self.programs[trace.solution], self._workload(trace))
            record.reply = reply.path
            if self.records.setdefault(record.key, record).digest != record.digest:
                why = "two lines have the same solution, workload and timestamp, and the first was kept"
                out.add(Finding("duplicate-row", why, where, line))
            return
        with suppress(ValueError):  # no result depends on this workload
            self._workload(trace)

    def _workload(self, trace: Trace) -> str:
        case = mapping.case_from_workload(trace.workload, self.definition, self.operation)
        return self.out.keep(case.seal(name=kebab(f"{self.definition.name}-{trace.workload.uuid}")))

    def _notes(self, old: Record | None) -> Json:
        """Note that a result from a folder has turned up on the hub. That gives it a new version, with a licence."""
        if old is None:
            return {}
        is_new_there = self.partition.data["root"] and old.reply and not old.reply.startswith("datasets/")
        return {"on_the_hub": True} if is_new_there else old.memory

    def _record(self, trace: Trace, evaluation: Evaluation, program: _Program, workload: str) -> Record:
        solution, uuid, name = program.solution, trace.workload.uuid, self.partition.id
        external_id = f"{solution.name}/{uuid}/{instant(evaluation.timestamp)}"
        key = f"{SOURCE}/{name}/{external_id}"
        machine = evaluation.environment.hardware
        environment = self.out.keep(
            mapping.environment_from_trace(evaluation.environment).seal(name=kebab(f"flashinfer-{machine}"))
        )
        shared = {"workload": workload, "protocol": self.out.keep(self.protocol), "environment": environment}

        def run_at(revision: str | None) -> kernel.BenchmarkRun:
            implementation = self._implementation(program, revision)
            return mapping.run_from_evaluation(
                evaluation, self.definition.name, implementation=implementation, **shared
            )

        # The dataset's commit is hashed into the run, so a record keeps its first until its own content changes.
        old = self.known.records.get(key)
        revision = old.details.get("revision") if old else self.revision
        run = run_at(revision)
        sealed = run.seal()
        if old and sealed.digest != old.digest and revision != self.revision:
            revision = self._first_seen(key, sealed.digest)
            run = run_at(revision)
            sealed = run.seal()
        self.out.keep(program.sealed[revision])
        errors = evaluation.correctness
        flags = ["machine-written"] if solution.is_machine_written else []
        if run.status != "passed":
            flags.append("failed")
        return Record(
            key=key,
            external_id=external_id,
            aliases=[uuid],
            benchmark=self.partition.name,
            benchmark_id=name,
            digest=self.out.keep(sealed),
            comparison_key=kernel.comparison_key(operation=self.operation, correctness=mapping.CORRECTNESS, **shared),
            observed_at=run.observed_at,
            value=run.timing.latency_ns.mean if run.timing and run.status == "passed" else None,
            author_name=solution.author,
            gpu=re.sub(r"^NVIDIA ", "", machine.replace("_", " ")),
            fields={"solution": solution.name, "status": evaluation.status}
            | measured(mapping.metrics_of(evaluation))
            | present(
                max_absolute_error=errors and errors.max_absolute_error,
                max_relative_error=errors and errors.max_relative_error,
            ),
            metadata={"name": kebab(f"flashinfer-{solution.name}-{uuid}"), "title": f"{solution.name} · {name}"},
            flags=flags,
            memory=self._notes(old),
            details=present(
                solution=solution.name,
                workload=uuid,
                axes=trace.workload.axes,
                revision=revision,
                vendor=vendor if (vendor := vendor_of(machine.replace("_", " "))) != "nvidia" else None,
                # Only the entry file is in the digest, so two solutions can share one. This tells them apart.
                all_sources=digest_of({path: file.content_digest for path, file in program.files.items()})
                if program.files
                else None,
            ),
        )
