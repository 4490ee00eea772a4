"""A git repository's commits, read with the `git` program. Nothing is checked out, fetched or written."""

import hashlib
import os
import re
import shlex
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from ingest.errors import IngestError, UsageError
from ingest.fetch.http.limits import MAX_BYTES, TOO_LARGE
from manifests.instants import format_instant
from manifests.source import Finding, Reply

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\n")
_LOG = ("--first-parent", "--diff-merges=first-parent", "--root", "--reverse", "--no-renames", "--no-show-signature")
_LAST_SECOND = 253402300799
_OLDEST_GIT = (2, 31)
"""The first version with `--diff-merges=first-parent`."""
_SMALL_FILE = 16 * 1024
"""The size up to which a commit's file is kept in memory once it is read, since many partitions may ask for it."""
_LACKS = "the clone lacks some versions of its files"


def lacks_version(reply: Reply) -> bool:
    """Tell whether a reply stands for a file that the commit has, but whose content was never fetched."""
    return (reply.error or "").startswith(_LACKS)


def _instant(seconds: str) -> str:
    return format_instant(datetime.fromtimestamp(min(int(seconds), _LAST_SECOND), UTC))


def is_repository(folder: Path) -> bool:
    """Tell whether a folder is the top of a git repository. A folder inside a work tree is not."""
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())


@dataclass(frozen=True)
class Commit:
    id: str
    at: str
    """The committer date, which a rebase resets."""
    authored_at: str
    changed: dict[str, str | None]
    """The new blob id of each changed file, or None if it was deleted. Paths are quoted as in a URL."""


class Repository:
    def __init__(self, top: Path) -> None:
        self.top, self._lock = top, threading.Lock()
        self._git_folder = top / ".git" if (top / ".git").exists() else top
        self._batch: subprocess.Popen[bytes] | None = None
        self._absent: set[str] = set()
        """The objects that a partial clone is known to lack. Asking git for one would cost a new process."""
        self.lacks_trees = False
        """Whether `history` found that the clone doesn't even know which files its commits have."""

    def _command(self, arguments: str) -> str:
        return f"`git -C {shlex.quote(str(self.top))} {arguments}`"

    @property
    def partial_clone_message(self) -> str:
        """Return the message for a partial clone that lacks something."""
        return f"{_LACKS}: fetch them with {self._command('fetch --refetch --no-filter')}, and try again"

    def shallow_clone_findings(self) -> list[Finding]:
        """Return a finding if this is a shallow clone, and otherwise an empty list."""
        if self._run("rev-parse", "--is-shallow-repository").strip() != b"true":
            return []
        remedy = f"fetch the rest with {self._command('fetch --unshallow')}"
        return [Finding("history-missing", f"the clone is shallow, so it has only the latest commits: {remedy}")]

    def _start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
        command, pipe = ["git", "--git-dir", str(self._git_folder), *arguments], subprocess.PIPE
        errors = subprocess.DEVNULL if arguments[0] == "cat-file" else pipe
        try:
            return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=environment)
        except FileNotFoundError:
            raise IngestError(
                f"{self.top} is a git repository, and reading it needs the `git` program: install it"
            ) from None

    def _run(self, *arguments: str) -> bytes:
        with self._start(*arguments) as process:
            out, errors = process.communicate()
        if process.returncode:
            if b"promisor remote" in errors or b"lazy fetching disabled" in errors:
                raise IngestError(self.partial_clone_message)
            raise IngestError(f"git can't read {self.top}: {errors.decode(errors='replace').strip()[:200]}")
        return out

    def close(self) -> None:
        with self._lock:
            if self._batch:
                self._batch.communicate()
            self._batch = None

    def resolve(self, revision: str) -> str | None:
        with suppress(IngestError):
            return self._run("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}").decode().strip()
        self._run("rev-parse", "--git-dir")  # this raises if the repository itself is broken
        return None

    def date_of(self, revision: str) -> str:
        """Return a commit's committer date."""
        return _instant(self._run("log", "-1", "--no-show-signature", "--format=%ct", revision, "--").decode())

    def _check_version(self) -> None:
        found = re.search(r"([0-9]+)\.([0-9]+)", self._run("--version").decode(errors="replace"))
        if found and (int(found[1]), int(found[2])) < _OLDEST_GIT:
            needed = ".".join(map(str, _OLDEST_GIT))
            raise IngestError(
                f"reading a repository's history needs git {needed} or later, not {found[0]}: upgrade git"
            )

    def history(self) -> list[Commit]:
        """Return the first-parent commits, oldest first. A clone that lacks their trees gives none."""
        self._check_version()
        absent = self._run("rev-list", "--objects", "--first-parent", "--missing=print", "--quiet", "HEAD", "--")
        self._absent = {line.removeprefix("?") for line in absent.decode().split()}
        try:
            log = self._run("log", *_LOG, "--raw", "--no-abbrev", "-z", "--format=%H %ct %at", "HEAD", "--")
        except IngestError:
            if not self._absent:
                raise
            self.lacks_trees = True
            return []
        commits: list[Commit] = []
        fields = iter(log.split(b"\0"))
        for field in fields:
            words = field.decode().split()
            if words and not words[0].startswith(":"):
                commits.append(Commit(words[0], _instant(words[1]), _instant(words[-1]), {}))
            elif words:
                commits[-1].changed[quote(next(fields))] = words[3] if words[1].startswith("100") else None
        return commits

    def tree(self, commit: str) -> dict[str, str]:
        """Return the blob id of each regular file in a commit, keyed by path."""
        entries = (entry.split(b"\t", 1) for entry in self._run("ls-tree", "-r", "-z", commit).split(b"\0") if entry)
        return {quote(path): facts.split()[2].decode() for facts, path in entries if facts.startswith(b"100")}

    def reply(self, path: str, blob: str) -> Reply:
        url = f"file:{path}"
        if blob in self._absent:
            return Reply(path, url, None, error=self.partial_clone_message)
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
                return Reply(path, url, None, error=TOO_LARGE if len(head) == 3 else self.partial_clone_message)
            body = batch.stdout.read(int(head[2]) + 1)[:-1]
        return Reply(path, url, 200, self._lfs_content(path, body) or body)

    def _lfs_content(self, path: str, pointer: bytes) -> bytes | None:
        """Return the content behind a Git LFS pointer, if the repository's cache or the working tree has it."""
        if match := _LFS_POINTER.match(pointer):
            name = match[1].decode()
            cached = self._git_folder / "lfs/objects" / name[:2] / name[2:4] / name
            for file in (cached, self.top / os.fsdecode(unquote_to_bytes(path))):
                with suppress(OSError):
                    body = file.read_bytes() if file.is_file() and file.stat().st_size <= MAX_BYTES else b""
                    if hashlib.sha256(body).hexdigest() == name:
                        return body
        return None


class Tree:
    """One commit's files, read as if they were the source."""

    requests = 0
    local = True

    def __init__(self, repository: Repository, revision: str) -> None:
        if not repository.resolve(revision):
            shallow = "".join(f" ({finding.message})" for finding in repository.shallow_clone_findings())
            raise UsageError(f"{repository.top} has no commit {revision}: fetch it, or check --revision{shallow}")
        self._repository, self._revision, self._blobs = repository, revision, repository.tree(revision)
        self._replies: dict[str, Reply] = {}
        self.looked_at: set[str] = set()
        """The files and folders that were asked for, present or not."""

    def close(self) -> None:
        self._repository.close()

    def url(self, path: str) -> str:
        return f"file:{path}"

    def committed_at(self) -> str:
        return self._repository.date_of(self._revision)

    def _record_lookup(self, path: str) -> str:
        spelt = quote(unquote_to_bytes(path)).strip("/")
        self.looked_at.add(spelt)
        return spelt

    def get(self, path: str, stored: Reply | None = None) -> Reply:
        if path in self._replies:
            return replace(self._replies[path])
        blob = self._blobs.get(self._record_lookup(path))
        reply = self._repository.reply(path, blob) if blob else Reply(path, self.url(path), 404, error="no such file")
        if len(reply.body) <= _SMALL_FILE:
            self._replies[path] = replace(reply)
        return reply

    def has(self, folder: str) -> bool:
        return bool(self.files(folder))

    def files(self, folder: str) -> list[str]:
        """List the files under a folder as URL-quoted paths, skipping hidden files and folders."""
        start = f"{self._record_lookup(folder)}/".lstrip("/")
        return sorted(path for path in self._blobs if path.startswith(start) and "/." not in f"/{path[len(start) :]}")
