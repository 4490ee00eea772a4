"""The first release's example adapter, which must keep working. It reads one made-up HTML table."""

import ingest
from ingest import kernel


def partitions(get: ingest.Get) -> ingest.Listing:
    return ingest.Listing(partitions=[ingest.Partition("sort", "sort")])


def fetch(get: ingest.Get, partition: ingest.Partition) -> None:
    get("results.html")


def normalise(partition: ingest.Partition, replies: ingest.Replies, known: ingest.Known) -> ingest.Normalised:
    out, correctness = ingest.Normalised(), kernel.Correctness(comparator="exact")
    spec = kernel.OperationSpec(family="sort", axes={}, inputs=[], outputs=[], semantics=kernel.Semantics())
    operation = out.keep(spec.seal(name="sort"))
    case = kernel.WorkloadCase(operation_spec_digest=operation, axes={}, tensors={}, correctness=correctness)
    gpu = kernel.Hardware(vendor="toy", product="T1", architecture="t1")
    harness, method = kernel.Harness(name="toy"), kernel.Method(primary_statistic="mean")
    workload = out.keep(case.seal(name="sort"))
    protocol = out.keep(kernel.BenchmarkProtocol(harness=harness, measurement=method).seal(name="toy"))
    environment = out.keep(kernel.ExecutionEnvironment(hardware=gpu, software=kernel.Software()).seal(name="t1"))
    key = kernel.comparison_key(
        operation=operation, workload=workload, protocol=protocol, environment=environment, correctness=correctness
    )
    for row in ingest.select(replies["results.html"], "table#results tbody tr"):
        with ingest.RowGuard(out, "results.html", row.html):  # a bad row is set aside, and the others go on
            number, team, micros, date = map(ingest.text_of, ingest.select(row, "td", least=4, most=4))
            nanoseconds, metrics = round(float(micros) * 1000), {"micros": float(micros)}
            implementation = kernel.ImplementationRevision(
                project_revision=kernel.ProjectRevision(version=number),
                operation=kernel.OperationLink(spec_digest=operation),
                callable=kernel.EntryPoint(language="unknown"),
                support=kernel.Support(hardware_architectures=["t1"], products_tested=["T1"], dtypes=[]),
                licensing=kernel.Licensing(),
            )
            run = kernel.BenchmarkRun(
                implementation_digest=out.keep(implementation.seal(name=number)),
                workload_digest=workload,
                protocol_digest=protocol,
                environment_digest=environment,
                status="passed",
                timing=kernel.Timing(latency_ns=kernel.Latency(mean=nanoseconds)),
                source_native=ingest.SourceNative(source="toy-board", benchmark="sort", metrics={**metrics}),
                observed_at=ingest.instant(date),
            )
            record = ingest.Record(
                key=f"toy-board/{number}",
                external_id=number,
                benchmark="sort",
                benchmark_id="sort",
                digest=out.keep(run.seal()),
                comparison_key=key,
                observed_at=run.observed_at,
                value=nanoseconds,
                author_name=team,
                fields=metrics,
                reply="results.html",
            )
            out.records.append(record)
    return out


ADAPTER = ingest.Adapter(
    name="toy-board",
    title="A made-up board",
    base_url="https://toy-board.invalid",
    credit="Nobody: it is made up",
    terms="None",
    scoring=ingest.Scoring(measure=ingest.Metric("latency", "Latency", "ns")),
    partitions=partitions,
    fetch=fetch,
    normalise=normalise,
)
