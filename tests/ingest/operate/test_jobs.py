"""What the configured jobs run, and what their exports carry."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ingest import cli
from ingest.config import Config
from ingest.operate.jobs import jobs_of, last_runs
from schedules.cron import EVERY_QUEUE, Job, Schedule
from schedules.daemon import Daemon
from tests.support.sources import flashinfer_folder, write_folder
from tests.support.tool import Tool, clock_at

SYNC = 'source = "sol-execbench"'


@pytest.fixture
def job(tool):
    def configure(settings):
        source = f'[sources.sol-execbench]\nbase_url = "{tool.url}"\nrate = 0\n'
        Path("ingest.toml").write_text(f'{source}[[jobs]]\nname = "night"\ncron = "@daily"\n{settings}')

    return configure


def run_job(tool):
    (job,) = jobs_of(Config.find(db=tool.db))
    assert cli.run(list(job.command[4:])) == 0


def test_a_job_can_be_filtered(tool, job):
    job(f'{SYNC}\nonly = [1]\ntags = ["L1"]')
    run_job(tool)
    assert {record["benchmark_id"] for record in tool.records().values()} == {"1"}


def test_a_backup_job_keeps_its_newest_copies_and_nobody_elses_files(tool, job):
    tool.backfill()
    job('mode = "backup"\nfolder = "copies"\nkeep = 2')
    Path("copies").mkdir()
    Tool(Path("copies/store-20200101T000000000Z.db"), tool.url).backfill()
    for day in (1, 2, 3):
        with clock_at(f"2027-01-0{day}"):
            run_job(tool)
    copies = sorted(Path("copies").glob("*.db"))
    assert [file.name[6:14] for file in copies] == ["20200101", "20270102", "20270103"]
    assert Tool(copies[-1]).outcome() == tool.outcome()


@pytest.mark.parametrize(
    "settings, said",
    [
        ('mode = "backfill"', "needs a source"),
        ("only = [1]", "needs a source"),
        ('mode = "backup"', "needs a folder"),
        (f"{SYNC}\nkeep = 2", "no keep"),
    ],
)
def test_a_job_must_fit_its_mode(tool, job, settings, said):
    job(settings)
    assert said in tool("schedule", "list", expect=2).err


def test_a_cron_line_carries_the_proxy_and_certificate_settings(tool, job, monkeypatch, tmp_path):
    job(SYNC)
    monkeypatch.setenv("SSL_CERT_FILE", "it's 100%.pem")
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    line = tool("schedule", "export", "--to", "cron").out.splitlines()[-1].split(maxsplit=5)[5]
    settings = line[: line.index(" /", line.index(".pem"))]
    seen = subprocess.check_output(["env", "-i", "/bin/sh", "-c", f"{settings} /usr/bin/env"], text=True)
    assert f"SSL_CERT_FILE={tmp_path}/it's 100%.pem" in seen and "https_proxy=http://127.0.0.1:9" in seen


@pytest.mark.parametrize("to", ["cron", "systemd"])
@pytest.mark.parametrize("name", ["HTTPS_PROXY", "INGEST_WEBHOOK"])
def test_a_secret_is_left_out_with_a_warning(tool, job, monkeypatch, to, name):
    job(SYNC)
    monkeypatch.setenv(name, "http://me:hush@127.0.0.1:9")
    done = tool("schedule", "export", "--to", to)
    assert name in done.err and "hush" not in done.out + done.err


def test_a_unit_has_the_settings_and_waits_for_the_network_itself(tool, job, monkeypatch):
    job(SYNC)
    monkeypatch.setenv("SSL_CERT_FILE", "/company.pem")
    unit = tool("schedule", "export", "--to", "systemd").out
    assert 'Environment="SSL_CERT_FILE=/company.pem"' in unit
    assert '"--wait-for-network" "5m"' in unit and "network-online" not in unit


def test_a_cron_export_says_when_it_has_no_deadline(tool, job, monkeypatch):
    job(SYNC)
    monkeypatch.setenv("PATH", "/nowhere")
    done = tool("schedule", "export", "--to", "cron")
    assert "`timeout`" in done.err and "no deadline" in done.out


def test_status_says_that_a_filtered_run_is_no_success(tool):
    tool.backfill()
    tool.backfill("--only", 1)
    assert "read only some benchmarks" in tool("status", "--stale-after", "0s", expect=1).out


@pytest.fixture
def traces(tmp_path):
    write_folder(tmp_path / "traces", flashinfer_folder())
    return '\n[sources.flashinfer-bench]\nfrom = "traces"\n'


def test_a_job_with_no_source_syncs_them_all(tool, job, traces):
    job(traces)
    run_job(tool)
    assert {record["source"] for record in tool.records().values()} == {"sol-execbench", "flashinfer-bench"}
    listed = tool("schedule", "list")
    assert "(every source)" in listed.out and listed.err == ""
    assert " sync --quiet" in tool("schedule", "export", "--to", "cron").out
    assert '"sync" "--wait-for-network" "5m"' in tool("schedule", "export", "--to", "systemd").out
    job(f'{traces}wait_for_network = "1m"')
    assert '"sync" "--quiet"' in tool("schedule", "export", "--to", "systemd").out


def test_a_job_for_every_source_catches_up_by_the_one_that_has_waited_longest(tool, job, traces):
    job(traces)
    with clock_at("2026-03-01T12:00"):
        tool("sync")
    tool.sync()
    assert f"{last_runs(Config.find(db=tool.db))['night']:%F}" == "2026-03-01"


def test_a_source_that_no_job_reads_is_pointed_out(tool, job, traces):
    job(SYNC + traces)
    assert "no job reads flashinfer-bench" in tool("schedule", "list").err
    tool("sync")
    job(SYNC)
    assert tool.json("schedule", "list")["unscheduled"] == ["flashinfer-bench"]
    job(f"{SYNC}{traces}enabled = false")
    assert tool("schedule", "list").err == ""


def test_a_job_with_nothing_to_sync_is_pointed_out(tool):
    Path("ingest.toml").write_text('[[jobs]]\nname = "all"\ncron = "@daily"\n')
    assert "job all has no source" in tool("schedule", "list").err


def test_a_job_for_every_source_never_runs_beside_a_job_for_one(tmp_path):
    code = "import os, time; os.mkdir('busy'); time.sleep(0.1); os.rmdir('busy')"
    jobs = [Job(queue, Schedule("0 * * * *"), (sys.executable, "-c", code), 60, queue) for queue in ("a", EVERY_QUEUE)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(Daemon(jobs, tmp_path / "coverage.json", {}).run_job, jobs)) == [0, 0]
