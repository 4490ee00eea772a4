import json
import shutil
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from schedules.cron import Job, Schedule, five_fields
from schedules.daemon import CronTrigger, Daemon
from schedules.exports import calendars, crontab
from tests.support.tool import Tool, wait_for

NEW_YORK = "America/New_York"


@pytest.mark.parametrize(
    "cron, zone, after, expected",
    [
        ("0 3 * * 7", "UTC", "2027-01-01T00:00", ["2027-01-03T03:00", "2027-01-10T03:00"]),
        ("0 3 13 * fri", "UTC", "2027-01-07T00:00", ["2027-01-08T03:00", "2027-01-13T03:00"]),
        ("0 3 */2 * fri", "UTC", "2027-01-02T00:00", ["2027-01-15T03:00", "2027-01-29T03:00"]),
        ("@monthly", "Asia/Kolkata", "2027-01-01T00:00", ["2027-01-31T18:30", "2027-02-28T18:30"]),
        ("30 1 * * *", NEW_YORK, "2027-11-07T00:00", ["2027-11-07T05:30", "2027-11-08T06:30"]),
        ("30 1 * * *", NEW_YORK, "2027-11-07T06:10", ["2027-11-08T06:30", "2027-11-09T06:30"]),
        ("30 * * * *", NEW_YORK, "2027-11-07T05:00", ["2027-11-07T05:30", "2027-11-07T06:30"]),
        ("30 2 * * *", NEW_YORK, "2027-03-14T00:00", ["2027-03-14T07:00", "2027-03-15T06:30"]),
    ],
)
def test_times_are_crons(cron, zone, after, expected):
    schedule, start = Schedule(five_fields(cron), zone), datetime.fromisoformat(f"{after}Z")
    slots = list(islice(schedule.slots(start), 2))
    assert [f"{slot:%Y-%m-%dT%H:%M}" for slot in slots] == expected
    assert CronTrigger(schedule).get_next_fire_time(slots[0], slots[0]) == slots[1]


def job(code="pass", name="a", deadline=60):
    return Job(name, Schedule("0 * * * *"), (sys.executable, "-c", code), deadline, "one source")


def test_missed_slots_give_one_catch_up_run(tmp_path):
    start, file = datetime(2020, 1, 1, 0, 30, tzinfo=UTC), tmp_path / "coverage.json"
    assert Daemon([job()], file, {}).first_run(job(), start) == start + timedelta(minutes=30)
    later = start + timedelta(days=3)
    assert Daemon([job()], file, {"a": later}).first_run(job(), later) == later + timedelta(minutes=30)
    daemon = Daemon([job()], file, {})
    assert daemon.first_run(job(), later) == later
    daemon.run_job(job())
    assert Daemon([job()], file, {}).first_run(job(), later) > later


def test_a_job_is_stopped_at_its_deadline(tmp_path):
    slow = job("import time; time.sleep(600)", deadline=0.2)
    assert Daemon([slow], tmp_path / "coverage.json", {}).run_job(slow) == -signal.SIGTERM


def test_jobs_of_one_source_never_overlap(tmp_path):
    code = "import os, time; os.mkdir('busy'); time.sleep(0.3); os.rmdir('busy')"
    jobs, codes = [job(code, name) for name in "ab"], []
    daemon = Daemon(jobs, tmp_path / "coverage.json", {})
    threads = [threading.Thread(target=lambda one=one: codes.append(daemon.run_job(one))) for one in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert codes == [0, 0]


@pytest.fixture
def scheduled(tool, tmp_path):
    folder = tmp_path / "100% it's $HOME"
    folder.mkdir()
    (folder / "ingest.toml").write_text(
        f'[sources.sol-execbench]\nbase_url = "{tool.url}"\nrate = 0\n'
        '[[jobs]]\nname = "sol"\nsource = "sol-execbench"\ncron = "17 3 1 * sun"\ntimezone = "Europe/Oslo"\n'
    )
    return Tool(folder / "store.db"), ("--config", folder / "ingest.toml")


def test_the_daemon_catches_up_once_and_stops_cleanly(scheduled, site):
    tool, config = scheduled
    coverage = tool.db.with_name("store.db.locks") / "schedule.json"
    coverage.parent.mkdir()
    coverage.write_text('{"sol": "2020-01-01T00:00:00+00:00"}')
    with tool.start("schedule", "run", *config) as daemon:
        try:
            wait_for(lambda: "2020" not in coverage.read_text())
            assert f"pid {daemon.pid}" in tool("schedule", "run", *config, expect=5).err
        finally:
            daemon.terminate()
        daemon.communicate()
    assert daemon.returncode == 0 and len(tool.json("runs")["runs"]) == 1 and len(tool.records()) == 20


@pytest.mark.parametrize("as_cron_would", [False, True])
def test_the_cron_line_runs_with_no_environment_from_another_folder(scheduled, tmp_path, as_cron_would):
    tool, config = scheduled
    lines = tool("schedule", "export", "--to", "cron", *config).out.splitlines()
    assert "CRON_TZ=Europe/Oslo" in lines and lines[-1].startswith("17 3 1 * sun /")
    command = lines[-1].split(maxsplit=5)[5]
    assert "%" not in command.replace("\\%", "")
    (tmp_path / "elsewhere/store").mkdir(parents=True)
    (tmp_path / "elsewhere/store/__init__.py").write_text("raise SystemExit('not this one')")
    command = command.replace("\\%", "%") if as_cron_would else command
    subprocess.run(["env", "-i", "/bin/sh", "-c", command], cwd=tmp_path / "elsewhere", check=True, capture_output=True)
    assert len(tool.records()) == 20


@pytest.mark.parametrize("odd", ['it\'s "100%" $HOME `x` \\  a', "é" * 600, "x" * 2500])
def test_a_long_command_is_spread_over_lines_that_cron_accepts(odd):
    hosts = ",".join(f"host-{number}.invalid" for number in range(100))
    arguments = [odd, *(f"--only={number}" for number in range(200))]
    echo = "import json, os, sys; print(json.dumps([os.environ['NO_PROXY'], *sys.argv[1:]]))"
    long = Job("long", Schedule("0 * * * *"), (sys.executable, "-c", echo, *arguments), 60, "")
    lines = crontab([long], {"NO_PROXY": hosts}, shutil.which("timeout")).splitlines()
    assert max(len(line.encode()) for line in lines) < 999
    quoted = dict(line.split("=", 1) for line in lines if line.startswith("INGEST_"))
    assert {value.count('"') for value in quoted.values()} == {2}
    variables = {name: value[1:-1] for name, value in quoted.items()}
    printed = subprocess.check_output(["/bin/sh", "-c", lines[-1].split(maxsplit=5)[5]], env=variables)
    assert json.loads(printed) == [hosts, *arguments]


needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="there is no systemd-analyze on the PATH"
)


@needs_systemd
def test_systemd_accepts_the_units(scheduled):
    tool, config = scheduled
    units = tool("schedule", "export", "--to", "systemd", "--output", "units", *config).out.split()
    checked = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True, check=False)
    assert len(units) == 2 and checked.returncode == 0 and "ingest-sol" not in checked.stderr
    assert "100%% it's $$HOME" in tool("schedule", "export", "--to", "systemd", *config).out


@needs_systemd
@pytest.mark.parametrize("cron", ["17 */6 * * *", "0 3 13 * fri", "0 3 */2 * 0", "5,35 9-17 * jan-mar 1-5"])
def test_timers_fire_when_cron_would(cron):
    schedule, start = Schedule(cron, "Asia/Tokyo"), datetime(2027, 1, 1, tzinfo=UTC)
    command = [
        "systemd-analyze",
        "calendar",
        "--iterations=8",
        "--base-time=2027-01-01 00:00:00 UTC",
        *calendars(schedule),
    ]
    printed = subprocess.run(
        command, capture_output=True, text=True, check=True, env={"TZ": "UTC", "PATH": "/usr/bin:/bin"}
    ).stdout
    times = sorted({line[-23:-4] for line in printed.splitlines() if line.endswith(" UTC") and "form" not in line})
    assert times[:8] == [f"{slot:%Y-%m-%d %H:%M:%S}" for slot in islice(schedule.slots(start), 8)]
