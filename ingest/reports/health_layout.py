"""Reports on the mirror itself: runs, holds, status and sources."""

from collections.abc import Callable, Iterator, Sequence

from ingest.answers.about_changes import Diff, FindingRow, HoldRow, Summary
from ingest.answers.about_competing import Brief
from ingest.answers.about_upkeep import Demonstrated, Jobs, Probes, Rebuilt, Sources, SourceStatus, Status
from ingest.durations import format_age
from ingest.errors import UsageError
from ingest.reports.blocks import Block, Bullets, Code, Facts, Heading, Paragraph, table
from ingest.reports.competitor_layout import brief_report
from ingest.reports.diff_layout import SHOWN, TONES, changes_in_words, diff_report, finding_line
from ingest.reports.words import count, joined, moment
from manifests.instants import parse_instant


def runs_table(runs: Sequence[Summary]) -> Block:
    rows = [
        [
            str(run["run"]),
            moment(run["started_at"]),
            run["source"],
            run["mode"],
            run["outcome"],
            f"{run['requests']:,}",
            changes_in_words(run),
            joined(
                *(f"{code} ×{number}" for code, number in run["findings"].items()), run["actor"], run["reason"], by=", "
            ),
        ]
        for run in runs
    ]
    headers = [">Run", "Started", "Source", "Mode", "Outcome", ">Requests", "Changes", "Notes"]
    return table(headers, rows) if rows else Paragraph("No runs.")


def holds_table(holds: Sequence[HoldRow]) -> Block:
    rows = [
        [str(h["id"]), moment(h["opened_at"]), h["source"], h["partition"], str(h["changes"]), h["reason"]]
        for h in holds
    ]
    headers = [">Hold", "Since", "Source", "Partition", ">Changes", "Why"]
    return table(headers, rows) if rows else Paragraph("Nothing is held for review.")


def findings_table(findings: Sequence[FindingRow]) -> Block:
    rows = [[str(f["run"]), f["code"], f["partition"] or "", f["subject"] or "", f["message"]] for f in findings]
    return table([">Run", "Code", "Partition", "Where", "Message"], rows) if rows else Paragraph("No findings.")


def freshness(row: SourceStatus) -> str:
    """In a word. A source whose last success is recent is still not fresh if its last run went wrong."""
    if not row["enabled"] or row["stale"]:
        return "stale" if row["enabled"] else "disabled"
    outcome = row["last_run"]["outcome"] if row["last_run"] else None
    if outcome in ("failed", "interrupted"):
        return "failing"
    return "partial" if outcome == "partial" or row["failing_partitions"] else "fresh"


def webhook_warnings(status: Status) -> Iterator[str]:
    if waiting := status["undelivered_notifications"]:
        yield f"{count(waiting, 'notification')} could not be delivered yet."
    if refusal := status["webhook_refusal"]:
        yield (
            f"The webhook refused a message with HTTP {refusal['status']} on {moment(refusal['at'])}, "
            "so it was dropped: check the address with `ingest notify --test`."
        )


def status_report(status: Status) -> list[Block]:
    blocks: list[Block] = []
    for row in status["sources"]:
        last, failing = row["last_run"], row["failing_partitions"]
        age = "" if row["age_seconds"] is None else f", {format_age(row['age_seconds'])} ago"
        facts = [
            (
                "Last success",
                f"{moment(row['last_success'])}{age} (stale after {format_age(row['stale_after_seconds'])})",
            ),
            ("Last run", joined(f"{last['run']}, {last['outcome']}", last["error"], by=": ") if last else "none"),
            ("Last change", moment(row["last_change"])),
            ("Active records", f"{row['records']:,}"),
            ("Open holds", f"{row['open_holds']}{' (see `ingest review`)' if row['open_holds'] else ''}"),
            ("Boards kept back", f"{row['boards_kept_back']:,}"),
            ("Failing", count(len(failing), "partition") if failing else "none"),
            *(("", f"{partition['partition']}: {partition['error']}") for partition in failing[:SHOWN]),
        ]
        blocks += [Heading(f"{row['source']}: {freshness(row)}"), Facts(facts)]
        if row["stale"] and last and last["filtered"]:
            blocks.append(
                Paragraph("Its last run read only some benchmarks, which is not counted as a success.", "warning")
            )
        if row["dated_in_the_future"]:
            blocks.append(Paragraph("Its last run is dated in the future: check the clock.", "warning"))
    blocks += [Paragraph(text, "warning") for text in webhook_warnings(status)]
    return blocks or [Paragraph("No source has been read yet: run `ingest backfill`.", "bad")]


def status_metrics(status: Status) -> bytes:
    """In Prometheus's text format. A time that has never come is 0."""
    try:
        from prometheus_client import CollectorRegistry, Gauge, generate_latest
    except ImportError:
        raise UsageError(
            "this format needs prometheus-client: install the `prometheus` extra, or `pip install` it"
        ) from None

    def seconds(instant: str | None) -> float:
        return parse_instant(instant).timestamp() if instant else 0

    registry = CollectorRegistry()
    gauges: dict[str, tuple[str, Callable[[SourceStatus], float]]] = {
        "last_success_timestamp_seconds": (
            "When a read last ended ok or held.",
            lambda row: seconds(row["last_success"]),
        ),
        "last_change_timestamp_seconds": ("When a record last changed.", lambda row: seconds(row["last_change"])),
        "stale": ("1 if the last success is too old.", lambda row: row["stale"]),
        "active_records": ("Active records.", lambda row: row["records"]),
        "open_holds": ("Holds that await review.", lambda row: row["open_holds"]),
        "boards_kept_back": ("Boards that are not the source's latest.", lambda row: row["boards_kept_back"]),
        "failing_partitions": ("Partitions whose last read was not whole.", lambda row: len(row["failing_partitions"])),
    }
    for name, (meaning, value) in gauges.items():
        gauge = Gauge(f"ingest_{name}", meaning, ["source"], registry=registry)
        for row in status["sources"]:
            gauge.labels(row["source"]).set(value(row))
    waiting = Gauge("ingest_undelivered_notifications", "Notifications that await the webhook.", registry=registry)
    waiting.set(status["undelivered_notifications"])
    return generate_latest(registry)


def sources_report(described: Sources) -> list[Block]:
    blocks: list[Block] = []
    for source in described["sources"]:
        reads = f"{source['base_url']}, at most {source['rate']:g} a second"
        facts = [
            ("Reads", reads + (", or a folder (--from)" if source["reads_folders"] else "")),
            ("Credit", source["credit"]),
            ("Terms", source["terms"]),
            ("Checked", source["checked"]),
        ]
        blocks += [Heading(f"{source['name']}: {source['title']}"), Facts(facts)]
    if described["broken"]:
        blocks += [
            Heading("Adapters that failed to load"),
            Bullets([f"{b['name']}: {b['error']}" for b in described["broken"]]),
        ]
    return blocks


def probes_report(answer: Probes) -> list[Block]:
    blocks: list[Block] = []
    for row in answer["sources"]:
        read = row["partition"] and f"{row['partition']} gave {count(row['results'], 'result')}"
        said = joined(f"{count(row['partitions'], 'partition')} listed", read, count(row["requests"], "request"))
        blocks += [Heading(f"{row['source']}: {row['outcome']}"), Paragraph(said, TONES[row["outcome"]])]
        blocks += [Bullets(list(map(finding_line, row["findings"])))] if row["findings"] else []
    return blocks


def rebuilt_report(rebuilt: Rebuilt) -> list[Block]:
    wrote = f"Wrote {rebuilt['into']}: {count(rebuilt['records'], 'record')}, from {count(rebuilt['runs'], 'run')}."
    if not rebuilt["lost"]:
        return [Paragraph(f"{wrote} Every record, verdict and note carried over.", "good")]
    lost = [f"{each['kind']} {each['subject']}: {each['why']}" for each in rebuilt["lost"]]
    return [Paragraph(wrote), Heading(f"{len(lost):,} did not carry over"), Bullets(lost)]


def jobs_report(answer: Jobs) -> list[Block]:
    lines = [
        [*([job["name"], job["source"] or "(backup)", job["cron"], job["timezone"]] if at == 0 else [""] * 4), slot]
        for job in answer["jobs"]
        for at, slot in enumerate(job["next"])
    ]
    if not lines:
        return [Paragraph("Nothing is scheduled: add [[jobs]] to ingest.toml (`ingest init` writes one).")]
    return [table(["Job", "Source", "Cron", "Zone", "Next"], lines)]


def demo_report(played: Demonstrated, last: Diff, brief: Brief) -> list[Block]:
    days = zip(played["days"], played["runs"], strict=True)
    width = max(map(len, played["things_to_try"]))
    return [
        Heading(f"{len(played['days'])} days of a made-up leaderboard, now in {played['db']}", 1),
        Facts([(f"Day {n}", f"{what} ({changes_in_words(run)})") for n, (what, run) in enumerate(days, 1)]),
        *diff_report(last),
        *brief_report(brief),
        Heading("Try next"),
        Code("\n".join(f"{command:<{width}}  # {why}" for command, why in played["things_to_try"].items())),
    ]
