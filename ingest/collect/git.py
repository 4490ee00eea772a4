"""A git repository's commits, read with the `git` program. Nothing is checked out, fetched or written."""

import hashlib
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from ingest.errors import IngestError, UsageError
from ingest.http.body import MAX_BYTES, TOO_LARGE
from manifests.instants import format_instant
from manifests.source import Reply

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\n")
_LOG = ("--first-parent", "--diff-merges=first-parent", "--root", "--reverse", "--no-renames", "--no-show-signature")
_LAST_SECOND = 253402300799


def is_repository(folder: Path) -> bool:
    """Only the top folder counts. One that lies inside someone's work tree is just a folder."""
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())


@dataclass(frozen=True)
class Commit:
    id: str
    at: str
    changed: dict[str, str | None]
    """Each file's new blob, or None if it was deleted. Paths are quoted as in a URL."""


class Repository:
    def __init__(self, top: Path) -> None:
        self.top, self._lock = top, threading.Lock()
        self._git_folder = top / ".git" if (top / ".git").exists() else top
        self._batch: subprocess.Popen[bytes] | None = None

    def _start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
        command, pipe = ["git", "--git-dir", str(self._git_folder), *arguments], subprocess.PIPE
        errors = subprocess.DEVNULL if arguments[0] == "cat-file" else pipe
        try:
            return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=environment)
        except FileNotFoundError:
            raise IngestError(f"{self.top} is a git repository, which takes the `git` program: install it") from None

    def _ask(self, *arguments: str) -> bytes:
        with self._start(*arguments) as process:
            out, errors = process.communicate()
        if process.returncode:
            raise IngestError(f"git can't read {self.top}: {errors.decode(errors='replace').strip()[:200]}")
        return out

    def close(self) -> None:
        with self._lock:
            if self._batch:
                self._batch.communicate()
            self._batch = None

    def resolve(self, revision: str) -> str | None:
        with suppress(IngestError):
            return self._ask("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}").decode().strip()
        self._ask("rev-parse", "--git-dir")  # which raises if the fault is the repository's
        return None

    def history(self) -> list[Commit]:
        """The first-parent commits, oldest first."""
        log = self._ask("log", *_LOG, "--raw", "--no-abbrev", "-z", "--format=%H %ct", "HEAD", "--")
        commits: list[Commit] = []
        fields = iter(log.split(b"\0"))
        for field in fields:
            words = field.decode().split()
            if len(words) == 2:
                at = datetime.fromtimestamp(min(int(words[1]), _LAST_SECOND), UTC)
                commits.append(Commit(words[0], format_instant(at), {}))
            elif words:
                commits[-1].changed[quote(next(fields))] = words[3] if words[1].startswith("100") else None
        return commits

    def tree(self, commit: str) -> dict[str, str]:
        """The blobs of its regular files, by path."""
        entries = (entry.split(b"\t", 1) for entry in self._ask("ls-tree", "-r", "-z", commit).split(b"\0") if entry)
        return {quote(path): facts.split()[2].decode() for facts, path in entries if facts.startswith(b"100")}

    def reply(self, path: str, blob: str) -> Reply:
        url = f"file:{path}"
        with self._lock:
            batch = self._batch = self._batch or self._start("cat-file", "--batch")
            assert batch.stdin and batch.stdout
            with suppress(BrokenPipeError):
                batch.stdin.write(f"{blob}\n".encode())
                batch.stdin.flush()
            head = batch.stdout.readline().split()
            if len(head) != 3 or int(head[2]) > MAX_BYTES:
                batch.kill()
                batch.communicate()
                self._batch = None
                return Reply(path, url, None, error=TOO_LARGE if len(head) == 3 else "the repository lacks this file")
            body = batch.stdout.read(int(head[2]) + 1)[:-1]
        return Reply(path, url, 200, self._large_file(path, body) or body)

    def _large_file(self, path: str, pointer: bytes) -> bytes | None:
        """What a Git LFS pointer stands for, from the repository's cache or the working tree, if either has it."""
        if match := _LFS_POINTER.match(pointer):
            name = match[1].decode()
            cached = self._git_folder / "lfs/objects" / name[:2] / name[2:4] / name
            for file in (cached, self.top / os.fsdecode(unquote_to_bytes(path))):
                with suppress(OSError):
                    body = file.read_bytes() if file.is_file() and file.stat().st_size <= MAX_BYTES else b""
                    if hashlib.sha256(body).hexdigest() == name:
                        return body
        return None


@contextmanager
def repository(top: Path) -> Iterator[Repository]:
    opened = Repository(top)
    try:
        yield opened
    finally:
        opened.close()


class Tree:
    """One commit's files, read as if they were the source."""

    requests = 0
    local = True

    def __init__(self, repository: Repository, revision: str) -> None:
        if not repository.resolve(revision):
            raise UsageError(f"{repository.top} has no commit {revision}: fetch it, or check --revision")
        self._repository, self._blobs = repository, repository.tree(revision)
        self.looked_at: set[str] = set()
        """The files and folders that were asked for, present or not."""

    def close(self) -> None:
        self._repository.close()

    def url(self, path: str) -> str:
        return f"file:{path}"

    def _note(self, path: str) -> str:
        spelt = quote(unquote_to_bytes(path)).strip("/")
        self.looked_at.add(spelt)
        return spelt

    def get(self, path: str, stored: Reply | None = None) -> Reply:
        blob = self._blobs.get(self._note(path))
        return self._repository.reply(path, blob) if blob else Reply(path, self.url(path), 404, error="no such file")

    def has(self, folder: str) -> bool:
        return bool(self.files(folder))

    def files(self, folder: str) -> list[str]:
        """Hidden files and folders are passed over."""
        start = f"{self._note(folder)}/".lstrip("/")
        return sorted(path for path in self._blobs if path.startswith(start) and "/." not in f"/{path[len(start) :]}")
