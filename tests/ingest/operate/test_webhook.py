import json
import re
import time
from types import SimpleNamespace

import pytest

from adapters.demo.loopback import Answer, serving
from ingest.operate.webhook import delivery
from ingest.operate.webhook.messages import defused
from tests.support.tool import small_site


@pytest.fixture
def pauses(monkeypatch):
    """The seconds for which the webhook's sender would have slept."""
    asked = []
    monkeypatch.setattr(delivery, "time", SimpleNamespace(time=time.time, sleep=asked.append))
    return asked


class Hook(list):
    """A mock webhook, and the list of the bodies that it accepted. It gives `answers` first, and then `status`."""

    def __init__(self):
        self.status, self.answers, self.requests = 204, [], []

    def __call__(self, request):
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        answer = self.answers.pop(0) if self.answers else Answer(self.status)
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
        killed.setattr("ingest.operate.webhook.delivery.after_run", lambda *_: None)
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
