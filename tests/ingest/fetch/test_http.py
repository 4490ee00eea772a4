import gzip
import time
from dataclasses import replace

import pytest

from adapters.demo.loopback import Answer, serving
from ingest.fetch.http.client import Client
from ingest.fetch.http.connections import asked_wait, proxy_for
from ingest.fetch.http.limits import MAX_BYTES


class Script:
    """Gives its answers in turn and then the last for ever, on a clock that only sleeping moves."""

    def __init__(self, *answers):
        self.answers, self.seen, self.clock = list(answers), [], 1000.0

    def __call__(self, request):
        self.seen.append((self.clock - 1000, request.headers))
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return answer if isinstance(answer, Answer) else answer(request)

    def sleep(self, seconds):
        self.clock += seconds

    def get(self, times=1, stored=None, **settings):
        with serving(self) as url:
            settings = {"rate": 0, "timeout": 20, "retries": 3} | settings
            client = Client(url, sleep=self.sleep, now=lambda: self.clock, **settings)
            try:
                return [client.get("thing", stored) for _ in range(times)][-1]
            finally:
                client.close()


OK = Answer(200, b"fine")


def raw(text, drip=b""):
    def write(request):
        request.wfile.write(text)
        if drip:
            for _ in range(600):
                request.wfile.write(drip)
                time.sleep(0.05)

    return write


@pytest.mark.parametrize(
    "fault", [Answer(429), Answer(503), raw(b""), raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut")]
)
def test_transient_errors_are_retried_with_growing_waits(fault):
    script = Script(fault, fault, fault, OK)
    assert script.get().body == b"fine"
    times = [at for at, _ in script.seen]
    assert all(
        least <= later - at <= least + 0.5 for least, at, later in zip((0.5, 1, 2), times, times[1:], strict=False)
    )


@pytest.mark.parametrize("status, tries", [(500, 4), (404, 1), (401, 1)])
def test_tries_are_counted(status, tries):
    script = Script(Answer(status))
    assert script.get().error == f"HTTP {status}" and len(script.seen) == tries


def test_retry_after_is_never_cut_short_and_binds_later_requests():
    script = Script(Answer(429, headers={"Retry-After": "90"}), OK)
    assert script.get(times=2, retries=0).ok and script.seen[1][0] >= 90


def test_a_very_long_retry_after_ends_all_asking():
    script = Script(Answer(429, headers={"Retry-After": "86400"}), OK)
    assert "86400" in script.get(times=3).error and len(script.seen) == 1


@pytest.mark.parametrize(
    "headers, seconds",
    [
        ({"Retry-After": "Thu, 01 Jan 2026 00:01:00 GMT", "Date": "Thu, 01 Jan 2026 00:00:00 GMT"}, 60),
        ({"RateLimit": '"resolvers";r=0;t=121'}, 121),
        ({"Retry-After": "soon"}, 0),
    ],
)
def test_the_ways_to_ask_for_a_wait(headers, seconds):
    assert asked_wait(429, headers) == seconds


def test_requests_are_spaced_and_say_who_asks():
    script = Script(OK)
    script.get(times=4, rate=4)
    assert [at for at, _ in script.seen] == [0, 0.25, 0.5, 0.75]
    assert script.seen[0][1]["User-Agent"].startswith("leaderboard-ingest/")


@pytest.mark.parametrize(
    "start",
    [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 600\r\n\r\n", b"HTTP/1.0 200 OK\r\n\r\n"],
)
def test_the_deadline_covers_the_whole_request(start):
    assert Script(raw(start, drip=b"x")).get(timeout=0.3, retries=0).error == (
        "no complete reply within 0.3 s: on a slow link, raise the source's `timeout` setting, or give --timeout"
    )


def test_an_adapter_has_a_default_timeout_and_the_users_wins(tool, monkeypatch, tmp_path):
    seen, start = [], Client.__init__
    monkeypatch.setattr(
        Client, "__init__", lambda *args, **given: seen.append(given["timeout"]) or start(*args, **given)
    )
    tool.backfill()
    catalog = replace(tool, source="kernelindex")
    catalog.backfill(expect=1)
    (tmp_path / "ingest.toml").write_text("[sources.kernelindex]\ntimeout = 60\n")
    catalog.backfill(expect=1)
    catalog.backfill("--timeout", 7, expect=1)
    assert seen == [60, 600, 60, 7]


@pytest.mark.parametrize(
    "header, link",
    [
        ('</a>; rel="first", </b?x=1,2>; rel="next"', "/b?x=1,2"),
        ('</b>; rel="last next"', "/b"),
        ("</a>; rel=up", None),
    ],
)
def test_the_next_link_is_found(header, link):
    assert Script(Answer(200, b"", {"Link": header})).get().next_link == link


def test_gzip_is_inflated_under_a_cap_and_must_be_whole():
    def get(body):
        return Script(Answer(200, body, {"Content-Encoding": "gzip"})).get(retries=0)

    assert get(gzip.compress(b"one") + gzip.compress(b"two")).body == b"onetwo"
    assert "cut short" in get(gzip.compress(b"fine")[:-4]).error
    assert "corrupt" in get(b"not gzip").error
    assert "64 MiB" in get(gzip.compress(bytes(MAX_BYTES + 1), 1)).error


def test_a_redirect_is_followed_only_to_a_named_origin():
    elsewhere = Script(OK)
    with serving(elsewhere) as url:
        redirect = Answer(302, headers={"Location": url})
        assert "does not name" in Script(redirect).get().error and elsewhere.seen == []
        assert Script(redirect).get(redirect_origins=[url]).body == b"fine"
    assert Script(Answer(302, headers={"Location": "/thing"})).get().error == "redirected too many times"


def test_loopback_is_never_proxied(monkeypatch):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "direct.invalid")
    urls = ("https://source.invalid", "https://direct.invalid", "https://127.0.0.1")
    assert list(map(proxy_for, urls)) == ["http://127.0.0.1:3128", None, None]


def test_validators_make_later_runs_conditional(tool, site):
    body = site(type("Request", (), {"path": "/kernels/1"})).body
    statuses = []

    def definition(request):
        statuses.append(304 if request.headers["If-None-Match"] == '"one"' else 200)
        return Answer(statuses[-1], body if statuses[-1] == 200 else b"", {"ETag": '"one"'})

    site.faults["kernels/1"] = definition
    tool.backfill()
    site.submit(1, 11, 0.9)
    assert tool.backfill()["changes"]["added"] == 1 and statuses == [200, 304]
