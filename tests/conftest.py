import gc
import os
import socket
import tempfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

from adapters.demo.loopback import serving
from tests.support.kernels import made_up_kernels
from tests.support.tool import Tool, small_site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

gc.set_threshold(200_000)  # as the command sets it


def _has_room_in_memory():
    """There, no test waits for a disk. Some tests run a script, which a mount can forbid."""
    with suppress(OSError):
        mount = os.statvfs("/dev/shm")
        return mount.f_bavail * mount.f_frsize > 4 * 2**30 and not mount.f_flag & os.ST_NOEXEC


if _has_room_in_memory():
    os.environ.setdefault("TMPDIR", "/dev/shm")
    tempfile.tempdir = None


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Each test has a folder of its own, none of the user's settings, and no host but loopback."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *rest, **named):
        assert host in ("127.0.0.1", "localhost"), f"a test tried to reach {host}"
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("INGEST_", "SSL_CERT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def site():
    return small_site()


@pytest.fixture
def tool(site, tmp_path):
    with serving(site) as url:
        yield Tool(tmp_path / "store.db", url)


@pytest.fixture
def kernels(tmp_path):
    with made_up_kernels(tmp_path) as installed:
        yield installed
