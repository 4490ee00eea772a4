"""Certificates, proxies' pages, a network that is late, retired boards, and the live check."""

import socket
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adapters.common import registry
from adapters.demo.loopback import Answer, serving
from ingest.fetch.http.client import Client
from tests.support.pages import running
from tests.support.sources import SERVED, Files
from tests.support.tool import applied


@pytest.fixture
def company(tmp_path):
    """The address of a server whose certificate only company.pem vouches for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out company.pem"
    names = ["-subj", "/CN=Made-up", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    server, context = ThreadingHTTPServer(("127.0.0.1", 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("company.pem", "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with running(server) as port:
        yield f"https://127.0.0.1:{port}"


def test_a_certificate_error_names_the_setting_and_is_not_retried(company, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    client = Client(company, rate=0, timeout=20, retries=3)
    assert "SSL_CERT_FILE" in client.get("").error and client.requests == 1


def test_the_certificate_setting_is_honoured(company, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
    assert Client(company, rate=0, timeout=20, retries=0).get("").ok


def test_a_sign_in_page_is_called_a_web_page(tool, site):
    site.faults["kernels"] = Answer(200, b"\n<!DOCTYPE html><title>Sign in</title>")
    assert "a web page came in its place" in tool.backfill(expect=1)["error"]


def test_a_run_can_wait_for_the_network_beyond_its_retries():
    clock = [0.0]

    def sleep(seconds):
        clock[0] += seconds

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        client = Client(url, rate=0, timeout=5, retries=0, wait_for_network=300, sleep=sleep, now=lambda: clock[0])
        assert "can't connect" in client.get("").error and 300 <= clock[0] < 331


def test_a_board_that_never_had_a_row_can_be_retired(tool, site):
    tool.backfill()
    site.faults["version=v1.0"] = Answer(404)
    site.submissions[1].pop()
    summary = tool.backfill()
    assert (applied(summary), summary["findings"]) == ({"removed": 1}, {})


@pytest.mark.parametrize("gone", ["version=v1.1", "leaderboard/"])
def test_a_404_for_a_board_with_rows_or_for_every_board_is_a_fault(tool, site, gone):
    tool.backfill()
    site.faults[gone] = Answer(404)
    site.submissions[1].pop()
    assert applied(tool.backfill(expect=3)) == {}


@pytest.mark.parametrize("name", registry.names())
def test_the_live_check_reads_one_partition_and_writes_no_store(tool, tmp_path, name):
    files = SERVED[name]()
    if name == "liger-kernel":
        files = {path.replace("cutile", "cutedsl"): table for path, table in files.items()}
    with serving(Files(files)) as url:
        (probed,) = tool.json("probe", "--source", name, "--base-url", url, "--rate", 0)["sources"]
    assert (probed["outcome"], probed["findings"]) == ("ok", []) and probed["results"]
    assert list(tmp_path.iterdir()) == []


def test_the_live_check_reports_what_it_could_not_understand(tool, site):
    site.submissions[1][0].update(status=5)
    site.submissions[1][1].update(novelty=1)
    printed = tool("probe", *tool.where, "--only", 1, expect=3).out
    assert "bad-row: status" in printed and "novelty" in printed


def test_the_live_check_contacts_nothing_unless_it_is_told_to(tool):
    assert "--source" in tool("probe", expect=2).err


@pytest.mark.parametrize("form", ["prometheus", "json", "text", "csv", "md", "latex"])
def test_status_is_written_even_when_a_source_is_stale(tool, tmp_path, form):
    tool.backfill()
    for _ in range(2):
        assert tool("status", "--stale-after", "0s", "--format", form, "--output", "status", expect=1).out == ""
    assert "stale" in (tmp_path / "status").read_text()


def test_status_replaces_no_other_file(tool, tmp_path):
    tool.backfill()
    (tmp_path / "mine").write_text("mine")
    assert "left untouched" in tool("status", "--output", "mine", expect=1).err
