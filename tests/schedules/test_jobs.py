"""What the configured jobs run, and what their exports carry."""

import subprocess
from pathlib import Path

import pytest

from ingest import cli
from ingest.config import Config
from ingest.jobs import jobs_of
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
    "settings, said", [("", "needs a source"), ('mode = "backup"', "needs a folder"), (f"{SYNC}\nkeep = 2", "no keep")]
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
