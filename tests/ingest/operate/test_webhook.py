import json
import logging
import re
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from adapters.demo.loopback import Answer, serving
from ingest.operate.webhook import delivery, posting
from ingest.operate.webhook.messages import defused
from tests.support.tool import clock_at, small_site


@pytest.fixture
def pauses(monkeypatch):
    """The seconds for which the webhook's sender would have slept."""
    asked = []
    for module in (delivery, posting):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=time.time, sleep=asked.append))
    return asked


class Hook(list):
    """A mock webhook, and the list of the bodies that it accepted. It gives `answers` first, and then `status`."""

    def __init__(self):
        self.status, self.answers, self.requests, self.chokes_on = 204, [], [], ()

    def __call__(self, request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        answer = self.answers.pop(0) if self.answers else Answer(self.status)
        if body.get("summary", {}).get("run") in self.chokes_on:
            answer = Answer(500)
        self.requests.append((request.path, request.headers["User-Agent"]))
        if answer.status < 300:
            self.append(body)
        return answer

    def outcomes(self):
        return [body["summary"]["outcome"] for body in self]


@pytest.fixture
def hook(tmp_path, pauses):
    hook = Hook()
    with serving(hook) as hook.url:
        (tmp_path / "ingest.toml").write_text(f'[notify]\nwebhook = "{hook.url}/made-up-secret"\nwatch = ["9"]\n')
        yield hook


def test_it_speaks_only_when_a_person_is_needed(tool, site, hook):
    tool.backfill()
    site.submit(1, 11, 0.4)
    tool.backfill()
    site.submit(1, 12, 0.9)
    tool.backfill("--dry-run")
    tool.backfill()
    site.submissions[2].clear()
    tool.backfill(expect=4)
    tool.backfill(expect=4)
    site.faults["kernels"] = Answer(500)
    tool.backfill(expect=1)
    assert [(body["summary"]["run"], body["summary"]["outcome"]) for body in hook] == [
        (1, "ok"),
        (3, "ok"),
        (4, "held"),
        (6, "failed"),
    ]
    assert hook[1]["text"] == hook[1]["content"] and "New leader" in hook[1]["text"]
    assert hook[1]["allowed_mentions"] == {"parse": []} and hook[1]["leaders"][0]["cause"] == "overtaken"


def test_a_failing_webhook_is_logged_and_its_address_stays_secret(tool, hook):
    hook.status = 500
    done = tool("backfill", *tool.where, "--log-format", "json", "--verbose")
    assert "webhook-failed" in [json.loads(line)["event"] for line in done.err.splitlines()]
    assert "made-up-secret" not in done.out + done.err and b"made-up-secret" not in tool.db.read_bytes()


def test_a_message_that_failed_is_sent_once_after_a_later_run(tool, hook):
    hook.status = 500
    tool.backfill()
    assert tool.json("status")["undelivered_notifications"] == 1
    hook.status = 200
    tool.sync()
    tool.sync()
    assert [body["summary"]["run"] for body in hook] == [1]


@pytest.mark.parametrize(
    "name", ["@everyone", "<!channel>", "<@U1>", "https://x.invalid", "x.invalid", "[a](b)", "10.0.0.1"]
)
def test_source_text_cannot_mention_or_link(tool, site, hook, name):
    site.submit(1, 11, 0.9, username=name)
    tool.backfill()
    assert name not in hook[0]["text"] and defused(name) in hook[0]["text"]
    assert defused("0.9000 on v1.1") == "0.9000 on v1.1"


def test_a_hold_that_a_killed_run_opened_is_still_announced(tool, site, hook, monkeypatch):
    tool.backfill()
    site.submissions[2].clear()
    with monkeypatch.context() as killed:
        killed.setattr("ingest.operate.webhook.alerts.after_run", lambda *_: None)
        tool.backfill(expect=4)
    tool.backfill(expect=4)
    assert [len(body["holds"]) for body in hook] == [0, 1]


def test_a_store_that_cannot_be_opened_is_announced_once(tool, hook):
    tool.db.write_text("not a store")
    for _ in range(2):
        tool("sync", *tool.where, expect=1)
    tool.db.unlink()
    tool.sync()
    assert "not an ingest store" in hook[0]["text"] and hook.outcomes() == ["failed", "ok"]


@pytest.mark.parametrize("path, code, outcome", [("kernels", 1, "failed"), ("kernel_id=1", 3, "partial")])
def test_a_lasting_failure_is_announced_when_it_starts_and_ends(tool, site, hook, path, code, outcome):
    tool.backfill()
    site.faults[path] = Answer(403)
    for _ in range(3):
        tool.backfill(expect=code)
    site.faults.clear()
    tool.backfill()
    tool.backfill()
    assert hook.outcomes() == ["ok", outcome, "ok"] and "recovered" in hook[-1]["text"]


def test_a_watched_user_hears_who_passed_them(tool, site, hook):
    tool.backfill()
    site.submit(1, 11, 0.595)
    assert "Made-up Team 9 on 101_made_up_b1: 2nd → 3rd, passed by Made-up Team 11" in tool("sync", *tool.where).out
    assert "passed by Made-up Team 11" in hook[1]["text"]
    assert [(move["author"]["id"], move["new_rank"]) for move in hook[1]["moves"]] == [("9", 3)]


def test_a_watched_user_hears_of_a_ban_on_a_result_that_is_on_no_board(tool, site, hook):
    weak = site.submit(1, 9, 0.2)
    tool.backfill()
    weak.update(is_disqualified=True, disqualification_reason="made-up reason")
    tool.backfill()
    assert "made-up reason" in hook[1]["text"]


def test_a_watched_users_rise_is_no_alert(tool, site, hook):
    tool.backfill()
    site.submit(1, 11, 0.595)
    tool.backfill()
    site.submit(1, 9, 0.597)
    tool.backfill()
    assert len(hook) == 2


def backlog(tool, site, hook):
    hook.status = 500
    for user in (11, 12, 13):
        site.submit(1, user, user / 15)
        tool.backfill()
    hook.status = 204
    hook.requests.clear()


def test_a_backlog_goes_out_one_a_second(tool, site, hook, pauses):
    backlog(tool, site, hook)
    pauses.clear()
    assert tool.json("notify") == {"sent": 3}
    assert len(pauses) == 3 and min(pauses[1:]) > 0


def test_a_refused_message_is_dropped_and_no_more_is_sent_in_that_run(tool, site, hook):
    backlog(tool, site, hook)
    hook.answers.append(Answer(404))
    tool.sync()
    assert len(hook.requests) == 1 and "HTTP 404" in tool("status").out
    tool.sync()
    assert [body["summary"]["run"] for body in hook] == [2, 3] and tool.json("status")["webhook_refusal"] is None


def test_a_short_retry_after_is_waited_for(tool, hook, pauses):
    hook.answers.append(Answer(429, headers={"Retry-After": "2.5"}))
    tool.backfill()
    assert len(hook) == 1 and 2.5 in pauses


def test_a_long_retry_after_outlasts_the_next_run(tool, hook):
    hook.answers.append(Answer(429, headers={"Retry-After": "600"}))
    tool.backfill()
    tool.sync()
    assert len(hook.requests) == 1 and tool.json("status")["undelivered_notifications"] == 1


def test_a_test_message_goes_to_the_address_in_the_environment_as_discord_wants_it(tool, hook, monkeypatch):
    monkeypatch.setenv("INGEST_WEBHOOK", f"{hook.url}/api/webhooks/1/made-up?thread_id=2")
    tool("notify", "--test")
    ((path, agent),) = hook.requests
    assert path.endswith("?thread_id=2&wait=true") and re.fullmatch(r"DiscordBot \(https://\S+, \S+\)", agent)


def test_a_test_message_that_is_refused_fails(tool, hook):
    hook.status = 401
    assert "HTTP 401" in tool("notify", "--test", expect=1).err


def test_a_mass_change_is_announced_by_what_it_has_in_common(tool, site, hook):
    vars(site).update(vars(small_site(kernels=6)))
    tool.backfill()
    for rows in site.submissions.values():
        for row in rows:
            row["sol_score"] /= 2
    tool.backfill(expect=4)
    tool("approve", "--all")
    held, approved = (body["text"].splitlines() for body in hook[1:])
    assert len(held) == 3 and held[1].startswith("Holds 1 to 6 at sol-execbench: 60 results × 0.50 in SOL score")
    assert len(approved) == 3 and "6 results × 0.50" in approved[1] and "all by Made-up Team 9" in approved[1]


def runs(hook):
    return [body["summary"]["run"] for body in hook]


@pytest.mark.parametrize("status, refusal", [(302, None), (303, None), (301, 301), (307, 307), (308, 308)])
def test_a_redirect_is_not_followed_and_blocks_nothing(tool, site, hook, status, refusal):
    hook.answers.append(Answer(status, headers={"Location": "/elsewhere"}))
    tool.backfill()
    state = tool.json("status")
    assert (state["undelivered_notifications"], (state["webhook_refusal"] or {}).get("status")) == (0, refusal)
    site.submit(1, 11, 0.9)
    tool.sync()
    assert runs(hook) == [2] and [path for path, _ in hook.requests] == ["/made-up-secret"] * 2


@pytest.mark.parametrize("chokes_on, delivered", [((1,), [2, 3]), ((1, 2), [3])])
def test_a_message_that_always_fails_blocks_no_other(tool, site, hook, chokes_on, delivered):
    backlog(tool, site, hook)
    hook.chokes_on = chokes_on
    tool.sync()
    assert runs(hook) == delivered[:1] and tool.json("status")["webhook_refusal"]["status"] == 500
    tool.sync()
    site.submit(1, 14, 0.99)
    tool.sync()
    assert runs(hook) == [*delivered, 6] and tool.json("status")["undelivered_notifications"] == 0


def test_a_webhook_that_is_down_gets_three_tries_a_run_and_loses_nothing(tool, site, hook):
    backlog(tool, site, hook)
    hook.status = 500
    site.submit(1, 14, 0.99)
    tool.sync()
    assert len(hook.requests) == 3
    hook.status = 204
    tool.sync()
    assert runs(hook) == [1, 2, 3, 4]


def cut_off(tool, site, number, first=lambda: None):
    """Start a sync, send it a signal while it waits for the source, and return its exit code."""
    asked, over = threading.Event(), threading.Event()
    site.faults["kernels"] = lambda request: (asked.set(), over.wait(60), Answer(500))[-1]
    with tool.start("sync", *tool.where) as run:
        try:
            assert asked.wait(60)
            first()
            run.send_signal(number)
            return run.wait(15)  # a job is killed after this long
        finally:
            run.kill()
            over.set()
            site.faults.clear()


def test_sigterm_is_a_failure_that_is_announced_when_it_starts_and_ends(tool, site, hook):
    tool.backfill()
    assert cut_off(tool, site, signal.SIGTERM) == 143
    assert hook.outcomes() == ["ok", "interrupted"] and "stopped by SIGTERM" in hook[1]["text"]
    cut_off(tool, site, signal.SIGTERM)
    tool.sync()
    assert runs(hook) == [1, 2, 4] and "recovered" in hook[2]["text"]


def test_a_run_that_is_stopped_while_it_cannot_write_is_announced_once(tool, site, hook):
    tool.backfill()
    with closing(sqlite3.connect(tool.db, isolation_level=None, check_same_thread=False)) as other:
        assert cut_off(tool, site, signal.SIGTERM, first=lambda: other.execute("BEGIN IMMEDIATE")) == 143
    assert hook.outcomes() == ["ok", "failed"] and "stopped by SIGTERM" in hook[1]["text"]
    tool.sync()
    assert hook.outcomes() == ["ok", "failed", "ok"] and "recovered" in hook[2]["text"]


def test_the_text_counts_the_leaders_that_the_json_has_no_room_for(tool, site, hook):
    vars(site).update(vars(small_site(kernels=52, users=1)))
    tool.backfill()
    assert len(hook[0]["leaders"]) == 50 and "and 48 more" in hook[0]["text"]


def test_ctrl_c_is_not_announced(tool, site, hook):
    tool.backfill()
    assert cut_off(tool, site, signal.SIGINT) == 130
    tool.sync()
    assert runs(hook) == [1]


def test_a_webhook_that_hangs_does_not_keep_a_stopped_run_alive(tool, site, hook, monkeypatch):
    tool.backfill()
    over = threading.Event()
    with serving(lambda request: (over.wait(60), Answer(500))[-1]) as url, monkeypatch.context() as hanging:
        hanging.setenv("INGEST_WEBHOOK", url)
        assert cut_off(tool, site, signal.SIGTERM) == 143
        over.set()
    tool.sync()
    assert hook.outcomes() == ["ok", "interrupted", "ok"]


def test_a_killed_run_is_announced_by_the_next_even_if_that_is_killed_too(tool, site, hook):
    tool.backfill()
    for _ in range(2):
        cut_off(tool, site, signal.SIGKILL)
    assert runs(hook) == [1, 2] and "killed" in hook[1]["text"]
    tool.sync()
    assert runs(hook) == [1, 2, 4]


def test_a_crash_is_announced_once_and_so_is_its_end(tool, hook, monkeypatch):
    tool.backfill()
    with monkeypatch.context() as broken:
        broken.setattr("ingest.pipeline.live._read_source", lambda *_: open("missing/file"))  # noqa: PTH123, SIM115
        for _ in range(2):
            tool("sync", *tool.where, expect=1)
    tool.sync()
    assert hook.outcomes() == ["ok", "failed", "ok"]


def test_a_failing_backup_is_announced_when_it_starts_and_ends(tool, hook, tmp_path):
    tool.backfill()
    (tmp_path / "copies").touch()
    for _ in range(2):
        tool("backup", "copies", "--keep", 2, expect=2)
        tool("backup", "elsewhere", "--keep", 2)
    assert hook.outcomes() == ["ok", "failed"] and "backup to copies failed: copies is a file" in hook[1]["text"]
    (tmp_path / "copies").unlink()
    for _ in range(2):
        tool("backup", "copies", "--keep", 2)
    assert hook.outcomes() == ["ok", "failed", "ok"] and "recovered" in hook[2]["text"]


@pytest.mark.parametrize("merged", [False, True])
def test_an_import_announces_open_holds_and_only_the_last_days_leaders(tool, site, hook, merged):
    vars(site).update(vars(small_site(kernels=4)))
    laptop = tool.other("laptop.db")
    with clock_at("2026-01-01"):
        tool.backfill()
    with clock_at("2026-01-02"):
        site.submit(1, 11, 0.9)
        site.submissions[2].clear()
        laptop.backfill()
    site.submit(1, 12, 0.4)
    for kernel, user in ((3, 13), (4, 14)):
        site.submit(kernel, user, 0.9)
        laptop.backfill("--only", 1, "--only", kernel)
    if merged:
        tool("retract", "1001", "--reason", "this makes the store newer than the reads")
    hook.clear()
    tool("import", laptop.db, expect=4)
    tool("import", laptop.db)
    (body,) = hook
    assert [leader["new_author"]["id"] for leader in body["leaders"]] == ["13", "14"]
    assert [hold["id"] for hold in body["holds"]] == tool.holds() == [1] and "Hold 1" in body["text"]
    assert body["summary"]["outcome"] == "held"


def test_an_import_of_old_reads_announces_its_hold_alone(tool, site, hook):
    laptop = tool.other("laptop.db")
    with clock_at("2026-01-01"):
        tool.backfill()
        site.submit(1, 11, 0.9)
        site.submissions[2].clear()
    with clock_at("2026-01-02"):
        laptop.backfill()
    hook.clear()
    tool("import", laptop.db, expect=4)
    assert [(len(body["holds"]), body["leaders"], body["moves"]) for body in hook] == [(1, [], [])]


def test_apprise_gets_other_addresses_and_logs_none(tool, hook, monkeypatch, caplog):
    monkeypatch.setenv("INGEST_WEBHOOK", f"{hook.url.replace('http:', 'json:')}/made-up-secret")
    hook.status = 500
    with caplog.at_level(logging.DEBUG):
        failed = tool("backfill", *tool.where, "--verbose")
        hook.status = 200
        tool.sync()
    assert "Apprise could not deliver" in failed.err and "made-up-secret" not in failed.out + failed.err + caplog.text
    assert ["New leader" in body["message"] for body in hook] == [True]


def test_an_address_that_apprise_does_not_know_is_an_error_that_does_not_quote_it(tool, monkeypatch):
    monkeypatch.setenv("INGEST_WEBHOOK", "htps://127.0.0.1:9/made-up-secret")
    error = tool("notify", "--test", expect=1).err
    assert "not an address that Apprise can use" in error and "made-up-secret" not in error


def test_without_apprise_even_a_quiet_run_names_the_extra_and_keeps_the_message(tool, monkeypatch):
    monkeypatch.setenv("INGEST_WEBHOOK", "json://127.0.0.1:9/")
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "install the `apprise` extra" in tool("backfill", *tool.where, "--quiet").err
    assert tool.json("status")["undelivered_notifications"] == 1
