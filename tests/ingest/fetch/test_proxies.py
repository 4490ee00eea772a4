"""Proxies. The made-up host names reach only the proxies that these tests start on loopback."""

import logging
from contextlib import closing
from http.server import ThreadingHTTPServer
from socketserver import StreamRequestHandler

import pytest

from ingest.fetch.http.client import Client
from ingest.fetch.http.connections import proxy_for
from ingest.operate.webhook.posting import post
from tests.support.pages import running


class HttpProxy(StreamRequestHandler):
    """A proxy that answers each request itself, with the request's first line."""

    def handle(self, prefix=b""):
        first = self.rfile.readline().strip()
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + prefix + first)


class SocksProxy(HttpProxy):
    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"\5\0")
        host = self.rfile.read(self.rfile.read(5)[-1] + 2)[:-2]
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle(host + b" ")


class SilentProxy(StreamRequestHandler):
    def handle(self):
        self.rfile.read()


class NotSocks(StreamRequestHandler):
    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")


def get_through(handler, scheme, monkeypatch, timeout=20):
    with running(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as port:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}127.0.0.1:{port}")
        with closing(Client("http://source.invalid", rate=0, timeout=timeout, retries=0)) as client:
            return client.get("thing")


@pytest.mark.parametrize("scheme", ["socks5://", "socks5h://"])
def test_a_socks_proxy_is_used(monkeypatch, scheme):
    assert get_through(SocksProxy, scheme, monkeypatch).body == b"source.invalid GET /thing HTTP/1.1"


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_an_http_proxy_is_used(monkeypatch, scheme):
    monkeypatch.setenv("NO_PROXY", "fd00::/8,[::1],source.invalid:8080")
    assert get_through(HttpProxy, scheme, monkeypatch).body == b"GET http://source.invalid/thing HTTP/1.1"


def test_a_socks_proxy_that_is_silent_or_speaks_otherwise_fails_the_request(monkeypatch):
    assert "no complete reply within 0.3 s" in get_through(SilentProxy, "socks5://", monkeypatch, timeout=0.3).error
    assert "the connection broke" in get_through(NotSocks, "socks5://", monkeypatch).error


def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(monkeypatch):
    error = get_through(HttpProxy, "socks4://me:secret@", monkeypatch).error
    assert "ALL_PROXY" in error and "socks5://" in error and "secret" not in error


@pytest.mark.parametrize(
    "no_proxy, url, direct",
    [
        ("source.invalid:8443", "https://source.invalid:8443/a", True),
        ("source.invalid:8443", "https://source.invalid/a", False),
        ("other.invalid, source.invalid:443", "https://source.invalid/a", True),
        ("source.invalid", "https://files.source.invalid:8443/a", True),
        ("fd00::1", "https://[fd00::1]/a", True),
    ],
)
def test_no_proxy_may_name_a_port(monkeypatch, no_proxy, url, direct):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(url) == (None if direct else "http://127.0.0.1:3128")


def test_a_redirect_gets_the_proxy_of_its_own_host(monkeypatch):
    with running(ThreadingHTTPServer(("127.0.0.1", 0), HttpProxy)) as direct:
        target = f"http://127.0.0.1:{direct}"

        class Redirecting(HttpProxy):
            def handle(self):
                while self.rfile.readline().strip():
                    pass
                self.wfile.write(f"HTTP/1.0 302 Found\r\nLocation: {target}/moved\r\n\r\n".encode())

        with running(ThreadingHTTPServer(("127.0.0.1", 0), Redirecting)) as port:
            monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{port}")
            client = Client("http://source.invalid", rate=0, timeout=20, retries=0, redirect_origins=[target])
            with closing(client):
                assert client.get("thing").body == b"GET /moved HTTP/1.1"


def test_a_webhook_goes_through_the_proxy_and_its_address_is_not_logged(monkeypatch, caplog):
    with running(ThreadingHTTPServer(("127.0.0.1", 0), SocksProxy)) as port, caplog.at_level(logging.DEBUG):
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{port}")
        assert post("http://hook.invalid/secret", "").status == 200
    assert "secret" not in caplog.text
