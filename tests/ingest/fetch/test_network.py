"""Certificates, sign-in pages, and a network that comes up late."""

import socket
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adapters.demo.loopback import Answer
from ingest.fetch.http.client import Client
from tests.support.pages import running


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
