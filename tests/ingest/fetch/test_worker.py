"""The second process of a first backfill or an import."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from adapters.demo.loopback import Answer
from ingest import process
from ingest.fetch.worker import Worker
from ingest.pipeline.partition_writer import PartitionWriter
from manifests.source import Partition, Read, Reply
from store.errors import Inconsistent
from tests.support.tool import small_site, wait_for

LARGE_READ = Read(
    source="demo", fetched_at="", replies={"p": Reply("p", "p", 200, bytes(1_000_000))}, partition=Partition("1", "one")
)


@pytest.fixture
def site():
    site = small_site(kernels=50, users=2)
    site.faults = {"kernels/7": Answer(200, b"{}"), "kernel_id=8": Answer(401)}
    site.submissions[9][0]["new_field"] = 1
    return site


@pytest.fixture
def workers(monkeypatch):
    """Lets runs in this process have a worker, which is ready before the first read. Gives what each read came to."""
    results, start, result = [], Worker.__init__, Worker.result

    def ready(worker, source):
        start(worker, source)
        worker.started.result()

    monkeypatch.setattr(Worker, "__init__", ready)
    monkeypatch.setattr(Worker, "result", lambda *given: results.append(found := result(*given)) or found)
    allowed = process.running_as_cli.set(True)
    yield results
    process.running_as_cli.reset(allowed)


@pytest.fixture
def alone(tool):
    alone = tool.other("alone.db")
    alone.backfill(expect=3)
    return alone


def test_a_backfill_gives_the_same_store_with_a_worker(alone, workers, tool):
    assert tool.backfill(expect=3)["findings"] == alone.json("runs")["runs"][0]["findings"]
    assert sum(map(bool, workers)) == 49 and tool.records() == alone.records()
    assert tool.json("verify")["ok"]


def test_an_import_gives_the_same_store_with_a_worker(alone, workers, tool):
    tool("import", alone.db, expect=3)
    assert sum(map(bool, workers)) == 49 and tool.records() == alone.records()
    assert tool.json("verify")["ok"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_run_says_that_its_worker_died_or_froze_and_goes_on(alone, workers, tool, monkeypatch, how):
    submit = Worker.submit

    def signal_and_submit(worker, read):
        worker.process.send_signal(how)
        return submit(worker, read)

    monkeypatch.setattr("ingest.fetch.worker.PATIENCE", 0.2)
    monkeypatch.setattr(Worker, "submit", signal_and_submit)
    assert tool("backfill", *tool.where, expect=3).err.count("the worker process failed") == 1
    assert tool.records() == alone.records()


@pytest.mark.parametrize(
    "script",
    [
        pytest.param("load(); send(reply[:500_000])", id="dies in mid-reply"),
        pytest.param("load(); send(reply[:500_000]); time.sleep(600)", id="sticks in mid-reply"),
        pytest.param("time.sleep(600)", id="reads nothing"),
        pytest.param("load(); send(b'not a pickle'); time.sleep(600)", id="sends junk"),
    ],
)
def test_a_faulty_worker_gives_its_reads_back_and_is_ended(tmp_path, monkeypatch, script):
    program = tmp_path / "faulty"
    program.write_text(
        "import pickle, sys, time\n"
        "def load(): pickle.load(sys.stdin.buffer)\n"
        "def send(data): sys.stdout.buffer.write(data); sys.stdout.flush()\n"
        f"reply = pickle.dumps(bytes(1_000_000)); send(pickle.dumps(None)); {script}"
    )
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: start([command[0], program], **options))
    monkeypatch.setattr("ingest.fetch.worker.PATIENCE", 0.5)
    worker = Worker("demo")
    worker.started.result(60)
    pending = [worker.submit(LARGE_READ) for _ in range(3)]
    assert pending[0] and [worker.result(each) for each in pending] == [None] * 3
    assert worker.submit(LARGE_READ) is None and worker.process.wait(60) in (0, -signal.SIGKILL)


def test_a_worker_that_freezes_as_it_starts_holds_nothing_up():
    worker = Worker("demo")
    worker.process.send_signal(signal.SIGSTOP)
    assert worker.submit(LARGE_READ) is None
    worker.close()
    assert worker.process.wait(60) == -signal.SIGKILL


def test_a_program_that_calls_the_api_gets_no_worker(tool, monkeypatch):
    monkeypatch.setattr(Worker, "__init__", lambda *_: pytest.fail("a library must start no process"))
    assert tool.backfill(expect=3)["partitions"]["read"] == 49


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


@pytest.mark.parametrize("how, code", [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_the_worker_ends_with_its_run(tool, how, code):
    run = tool.start("backfill", *tool.where, "--rate", 20, start_new_session=True)
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    wait_for(children.read_text)
    (worker,) = children.read_text().split()
    (os.kill if how == signal.SIGKILL else os.killpg)(run.pid, how)
    _, errors = run.communicate(timeout=30)
    assert run.returncode == code and "Traceback" not in errors and "worker" not in errors
    wait_for(lambda: has_ended(worker))


def test_a_read_that_fails_in_a_batch_loses_no_other(alone, workers, tool, monkeypatch):
    save, submit, saved = PartitionWriter.save, Worker.submit, []

    def submit_and_wait(worker, read):
        if pending := submit(worker, read):
            pending.result(60)
        return pending

    def fail_after_saving(writer):
        save(writer)
        saved.append(writer.partition)
        if any(name.startswith("sol-execbench/20/") for name in writer.state.accepted):
            raise Inconsistent("made up")

    monkeypatch.setattr("ingest.fetch.fetcher.LONGEST_GATHERING", 600)
    monkeypatch.setattr(Worker, "submit", submit_and_wait)
    monkeypatch.setattr(PartitionWriter, "save", fail_after_saving)
    summary = tool.backfill(expect=3)
    expected = {name: record for name, record in alone.records().items() if "/20/" not in name}
    assert (tool.records(), summary["changes"]["added"]) == (expected, len(expected))
    assert summary["findings"]["store-error"] == 1 and tool.json("verify")["ok"]
    assert (summary["partitions"]["read"], summary["partitions"]["failed"]) == (48, 2)
    assert len(saved) > len(set(saved)) + 1  # the reads before it in its batch were applied again


def test_no_batch_stays_open_while_the_network_is_awaited(workers, tool, site):
    def once_the_others_are_committed(request):
        wait_for(lambda: tool.query("SELECT count(*) FROM partitions WHERE tried_at NOT NULL") == [(49,)])
        return Answer(404)

    site.faults = {"kernels/50": once_the_others_are_committed}
    tool.backfill(expect=3)
    found = tool.json("findings")["findings"]
    assert [finding["message"] for finding in found if finding["code"] == "fetch-failed"] == ["HTTP 404"]
