"""The second process of a first backfill or an import."""

import os
import signal
from multiprocessing import active_children
from pathlib import Path

import pytest

from adapters.demo.loopback import Answer
from ingest import process
from ingest.collect.worker import Worker
from tests.support.tool import small_site, wait_for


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
    allowed = process.is_ours.set(True)
    yield results
    process.is_ours.reset(allowed)


@pytest.fixture
def alone(tool):
    alone = tool.other("alone.db")
    alone.backfill(expect=3)
    return alone


def test_a_backfill_gives_the_same_store_with_a_worker(alone, workers, tool):
    assert tool.backfill(expect=3)["findings"] == alone.json("runs")["runs"][0]["findings"]
    assert sum(map(bool, workers)) == 49 and tool.records() == alone.records()


def test_an_import_gives_the_same_store_with_a_worker(alone, workers, tool):
    tool("import", alone.db, expect=3)
    assert sum(map(bool, workers)) == 49 and tool.records() == alone.records()


def test_a_run_says_that_its_worker_died_and_goes_on(alone, workers, tool, monkeypatch):
    submit = Worker.submit

    def kill_and_submit(worker, read):
        for child in active_children():
            child.kill()
        return submit(worker, read)

    monkeypatch.setattr(Worker, "submit", kill_and_submit)
    assert "the worker process failed" in tool("backfill", *tool.where, expect=3).err
    assert tool.records() == alone.records()


def test_a_program_that_calls_the_api_gets_no_worker(tool, monkeypatch):
    monkeypatch.setattr(Worker, "__init__", lambda *_: pytest.fail("it would run the program's script again"))
    assert tool.backfill(expect=3)["partitions"]["read"] == 49


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_the_worker_ends_with_its_run(tool, how):
    run = tool.start("backfill", *tool.where, "--rate", 20, start_new_session=True)
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    wait_for(lambda: len(children.read_text().split()) == 2)  # the worker, and Python's tracker of its resources
    (os.kill if how == signal.SIGKILL else os.killpg)(run.pid, how)
    _, errors = run.communicate(timeout=30)  # this waits for every process that shares the run's pipes
    assert run.returncode in (-signal.SIGKILL, 130) and "KeyboardInterrupt" not in errors
