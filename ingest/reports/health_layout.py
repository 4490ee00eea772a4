"""Reports on the mirror itself: runs, holds, status and sources."""

from collections.abc import Callable, Iterator, Sequence

from ingest.answers.about_changes import Diff, FindingRow, HoldRow, Summary
from ingest.answers.about_competing import Brief
from ingest.answers.about_upkeep import (
    Demonstrated,
    Jobs,
    JobTimes,
    KeptBackBoard,
    Probes,
    Rebuilt,
    Sources,
    SourceStatus,
    Status,
)
from ingest.errors import UsageError
from ingest.render.blocks import Block, Bullets, Code, Facts, Heading, Paragraph, table
from ingest.render.words import count, joined, moment
from ingest.reports.competitor_layout import brief_report
from ingest.reports.diff_layout import SHOWN, TONES, changes_in_words, diff_report, finding_line
from ingest.times import format_age
from manifests.instants import parse_instant

BOARDS_ONLY = "It reads boards only, so it sees each user's best and no disqualifications."
_WHY_KEPT_BACK = {
    "held": "a newer one awaits review",
    "rejected": "a newer one was rejected",
    "unreadable": "a newer one can't all be read",
}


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


def kept_back_line(board: KeptBackBoard) -> str:
    name = joined(board["benchmark"], board["gpu"], board["stack"], by=" ")
    return f"{name}, since {moment(board['since'])}: {_WHY_KEPT_BACK[board['why']]}"


def webhook_warnings(status: Status) -> Iterator[str]:
    if waiting := status["undelivered_notifications"]:
        yield f"{count(waiting, 'notification')} could not be delivered yet."
    if refusal := status["webhook_refusal"]:
        yield (
            f"The webhook refused a message with HTTP {refusal['status']} on {moment(refusal['at'])}, "
            "so it was dropped: check the address with `ingest notify --test`."
        )


def _moment_and_age(at: str | None, age: float | None) -> str:
    return moment(at) if age is None else f"{moment(at)}, {format_age(age)} ago"


def _first_few(lines: list[str]) -> list[tuple[str, str]]:
    """Lay out the lines that go under a count, and say how many more there are."""
    facts = [("", line) for line in lines[:SHOWN]]
    if len(lines) > SHOWN:
        facts.append(("", f"and {len(lines) - SHOWN:,} more (`ingest status --format json` lists them)"))
    return facts


def _source_facts(row: SourceStatus) -> Facts:
    last, newest, failing = row["last_finished"], row["last_run"], row["failing_partitions"]
    success = _moment_and_age(row["last_success"], row["age_seconds"])
    last_run = joined(f"{last['run']}, {last['outcome']}", last["error"], by=": ") if last else "none"
    if last and last["outcome"] == "partial":
        last_run += f" (see `ingest findings {last['run']}`)"
    facts = [
        ("Last success", f"{success} (stale after {format_age(row['stale_after_seconds'])})"),
        ("Last run", last_run),
    ]
    if newest and newest["outcome"] == "running":
        facts.append(("In progress", f"run {newest['run']}"))
    return Facts(
        [
            *facts,
            ("Last change", moment(row["last_change"])),
            ("Oldest read", _moment_and_age(row["oldest_read"], row["oldest_read_age_seconds"])),
            ("Active records", f"{row['records']:,}"),
            ("Open holds", f"{row['open_holds']}{' (see `ingest review`)' if row['open_holds'] else ''}"),
            ("Boards kept back", f"{row['boards_kept_back']:,}"),
            *_first_few([kept_back_line(board) for board in row["kept_back"]]),
            ("Failing", count(len(failing), "partition") if failing else "none"),
            *_first_few([f"{partition['partition']}: {partition['error']}" for partition in failing]),
        ]
    )


def status_report(status: Status) -> list[Block]:
    blocks: list[Block] = []
    for row in status["sources"]:
        last = row["last_finished"]
        blocks += [Heading(f"{row['source']}: {row['state']}"), _source_facts(row)]
        if row["boards_only"]:
            blocks.append(Paragraph(BOARDS_ONLY))
        if row["stale"] and last and last["filtered"]:
            blocks.append(
                Paragraph("Its last run read only some benchmarks, which is not counted as a success.", "warning")
            )
        if row["dated_in_the_future"]:
            blocks.append(Paragraph("Its last run is dated in the future: check the clock.", "warning"))
    blocks += [Paragraph(text, "warning") for text in webhook_warnings(status)]
    return blocks or [Paragraph("No source has been read yet: run `ingest backfill`.", "bad")]


def _ended_well(row: SourceStatus) -> bool:
    return row["last_finished"] is not None and row["last_finished"]["outcome"] in ("ok", "held")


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
        "last_finished_ok": ("1 if the last backfill or sync to end was ok or held.", _ended_well),
        "oldest_read_timestamp_seconds": (
            "When the partition that has waited longest was last read.",
            lambda row: seconds(row["oldest_read"]),
        ),
        "boards_only": ("1 if only the source's boards are read.", lambda row: row["boards_only"]),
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


def _subject(job: JobTimes) -> str:
    return job["source"] or ("(backup)" if job["mode"] == "backup" else "(every source)")


def jobs_report(answer: Jobs) -> list[Block]:
    lines = [
        [*([job["name"], _subject(job), job["cron"], job["timezone"]] if at == 0 else [""] * 4), slot]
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
