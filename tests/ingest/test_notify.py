import json

import pytest

from adapters.demo.loopback import Answer, serving
from ingest.notifying import defused


@pytest.fixture
def hook(tmp_path):
    class Hook(list):
        status = 204

        def __call__(self, request):
            body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
            self.extend([body] * (self.status < 300))
            return Answer(self.status)

    hook = Hook()
    with serving(hook) as url:
        (tmp_path / "ingest.toml").write_text(f'[notify]\nwebhook = "{url}/made-up-secret"\n')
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


def test_a_failing_webhook_is_tried_again_and_its_address_stays_secret(tool, hook):
    hook.status = 500
    done = tool("backfill", *tool.where, "--log-format", "json", "--verbose")
    assert "webhook-failed" in [json.loads(line)["event"] for line in done.err.splitlines()]
    assert "made-up-secret" not in done.out + done.err and b"made-up-secret" not in tool.db.read_bytes()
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
        killed.setattr("ingest.notifying.after_run", lambda *_: None)
        tool.backfill(expect=4)
    tool.backfill(expect=4)
    assert [len(body["holds"]) for body in hook] == [0, 1]


def test_a_store_that_cannot_be_opened_is_announced(tool, hook):
    tool.db.write_text("not a store")
    tool("sync", *tool.where, expect=1)
    assert "not an ingest store" in hook[0]["text"]
