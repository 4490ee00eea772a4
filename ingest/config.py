"""Finding the store and `ingest.toml`, and loading the settings. `settings.py` declares what the file may hold."""

from __future__ import annotations

import os
import tomllib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.common import registry
from adapters.common.contract import Adapter
from adapters.declared import formats
from ingest.errors import UsageError
from ingest.facts import adapter_in
from ingest.files import read_limited
from ingest.opening import adapter_named, opened
from store import connecting

if TYPE_CHECKING:
    from adapters.common.options import Options
    from ingest.settings import File, JobConfig, SourceConfig, Thresholds

DEFAULT_FILE = "ingest.toml"
DEFAULT_STORE = "ingest.db"
_MOST_MIB = 1


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown user)


class Config:
    """The settings in one file, or the defaults, and the path of the store."""

    @classmethod
    def find(cls, path: str | Path | None = None, db: str | Path | None = None) -> Config:
        """Load the settings that a command would use. A flag beats the environment, which beats the file."""
        named = path or os.environ.get("INGEST_CONFIG") or (DEFAULT_FILE if Path(DEFAULT_FILE).exists() else None)
        store = db or os.environ.get("INGEST_DB")
        webhook = os.environ.get("INGEST_WEBHOOK", "").strip()
        return cls(_expanded(named) if named else None, _expanded(store) if store else None, webhook)

    def __init__(self, path: Path | None, db: Path | None, webhook: str = "") -> None:
        """Load and check the file at `path`, if there is one. `db` and `webhook` override what it says."""
        self.path, self.db, self._webhook = path, db or Path(DEFAULT_STORE), webhook
        self.webhook: str | None = None
        self.watch: list[str] = []
        self.jobs: list[JobConfig] = []
        self.sources: dict[str, SourceConfig] = {}
        self.options: dict[str, Options] = {}
        self.declared: dict[str, Adapter] = {}
        """The adapters of the sources that the file declares."""
        self.drafts: set[str] = set()
        """The declared sources that say only where their rows are, so that only `probe` can read them."""
        if path or webhook:
            file = self._file
            self.db = db or (self.beside(file.db) if file.db else self.db)
            self.jobs, self.webhook, self.watch = file.jobs, file.notify.webhook, list(map(str, file.notify.watch))
            for name in file.sources:
                self._add_source(name)
            self._check_jobs()

    @cached_property
    def _file(self) -> File:
        from ingest.settings import parse_file  # pydantic is slow to import, and most questions need no setting

        return parse_file(self._read(), f"{self.path}: ", self._webhook)

    @property
    def gate(self) -> Thresholds:
        return self._file.gate

    def _read(self) -> dict[str, Any]:
        try:
            return tomllib.loads(read_limited(self.path, _MOST_MIB).decode("utf-8-sig")) if self.path else {}
        except UnicodeDecodeError:
            raise UsageError(f"{self.path} is not UTF-8 text, which TOML must be: save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{self.path} is not valid TOML: {error}") from None

    def beside(self, path: str) -> Path:
        """Resolve a path that the file gives, which is relative to the file's folder."""
        return (self.path or Path()).parent / _expanded(path)

    def _check_source(self, name: str, where: str) -> bool:
        """Raise if there is no such source. Return False if its adapter is broken, which must not stop the others."""
        try:
            return name in self.declared or bool(adapter_named(name, self.declared))
        except UsageError as error:
            if name in registry.outside().broken:
                return False
            raise UsageError(f"{self.path}: {where}: {error}") from None

    def _add_source(self, name: str) -> None:
        where = f"{self.path}: sources.{name}."
        if "format" in self._file.sources[name]:
            self._declare(name, where)
        elif self._file.sources[name].keys() & {"files", "benchmark"} and not registry.find(name):
            raise UsageError(f"{where}format is required to declare a source: choose from {', '.join(formats())}")
        elif self._check_source(name, "sources"):
            self.options[name] = self._file.adapter_options(name, adapter_named(name).options, where)
        source = self._file.source(name, where)
        self.sources[name] = source.model_copy(update={"folder": source.folder and str(self.beside(source.folder))})

    def _declare(self, name: str, where: str) -> None:
        from ingest.declarations import declared_source

        self.declared[name], self.options[name], is_draft = declared_source(self._file, name, where)
        if is_draft:
            self.drafts.add(name)

    def _check_jobs(self) -> None:
        names = [job.name for job in self.jobs]
        for job in self.jobs:
            if job.source:
                self._check_source(job.source, f"job {job.name}")
            if names.count(job.name) > 1:
                raise UsageError(f"{self.path}: two jobs are named {job.name}: rename one")

    def source_names(self) -> list[str]:
        return [*self.sources, *(job.source for job in self.jobs if job.source)]

    def adapter(self, name: str) -> Adapter:
        """Return a source's adapter: as the file declares it, or as installed, or as it was last declared."""
        if name in self.drafts:
            raise UsageError(
                f"{self.path}: sources.{name}.benchmark is required: `ingest probe --source {name}` lists the fields"
            )
        found = self.declared.get(name) or registry.find(name)
        if not found and connecting.exists(self.db):
            with opened(self.db) as store:
                found = adapter_in(store, name)
        found, settings = found or adapter_named(name, self.declared), self.sources.get(name)
        return replace(found, hold_edits=settings.hold_edits) if settings and settings.hold_edits is not None else found

    def adapters(self) -> list[Adapter]:
        """Return every adapter that is installed, or that the file declares in full."""
        return [self.adapter(name) for name in (*registry.names(), *self.declared) if name not in self.drafts]

    def options_of(self, adapter: Adapter) -> Options:
        return self.options.get(adapter.name) or adapter.options()

    def source(self, name: str) -> SourceConfig:
        return self.sources.get(name) or self._file.source(name)
