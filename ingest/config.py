"""Finding the store and `ingest.toml`.

Loading pydantic takes longer than most questions do. So `ingest.settings` is imported only once there is a file to
validate, or a setting is asked for.
"""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.common import registry
from adapters.common.contract import Adapter
from ingest.errors import UsageError
from ingest.files import read_text
from ingest.opening import adapter_named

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
        """A flag beats the environment, which beats the file."""
        named = path or os.environ.get("INGEST_CONFIG") or (DEFAULT_FILE if Path(DEFAULT_FILE).exists() else None)
        store = db or os.environ.get("INGEST_DB")
        config = cls(_expanded(named) if named else None, _expanded(store) if store else None)
        if webhook := os.environ.get("INGEST_WEBHOOK", "").strip():
            from ingest.settings import Notify, validated

            config.webhook = validated(Notify, {"webhook": webhook}, "INGEST_WEBHOOK, the ").webhook
        return config

    def __init__(self, path: Path | None, db: Path | None) -> None:
        self.path, self.db = path, db or Path(DEFAULT_STORE)
        self.webhook: str | None = None
        self.watch: list[str] = []
        self.jobs: list[JobConfig] = []
        self.sources: dict[str, SourceConfig] = {}
        self.options: dict[str, Options] = {}
        if path:
            file = self._file
            self.db = db or (self.beside(file.db) if file.db else self.db)
            self.jobs, self.webhook, self.watch = file.jobs, file.notify.webhook, list(map(str, file.notify.watch))
            for name, table in file.sources.items():
                self._add_source(name, table)
            self._check_jobs()

    @cached_property
    def _file(self) -> File:
        from ingest.settings import File, validated

        return validated(File, self._read(), f"{self.path}: ")

    @property
    def gate(self) -> Thresholds:
        return self._file.gate

    def _read(self) -> dict[str, Any]:
        import tomllib

        try:
            return tomllib.loads(read_text(self.path, _MOST_MIB)) if self.path else {}
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{self.path} is not valid TOML: {error}") from None

    def beside(self, path: str) -> Path:
        """A path in the file is relative to the file."""
        return (self.path or Path()).parent / _expanded(path)

    def _check_source(self, name: str, where: str) -> bool:
        """False for an installed adapter that is broken, which must not stop the others."""
        try:
            return bool(adapter_named(name))
        except UsageError as error:
            if name in registry.outside().broken:
                return False
            raise UsageError(f"{self.path}: {where}: {error}") from None

    def _add_source(self, name: str, table: dict[str, Any]) -> None:
        from ingest.settings import SourceConfig, keys_of, validated

        common = keys_of(SourceConfig)
        where = f"{self.path}: sources.{name}."
        if self._check_source(name, "sources"):
            own = {key: value for key, value in table.items() if key not in common}
            self.options[name] = validated(adapter_named(name).options, own, where, also=common)
        source = validated(SourceConfig, {key: value for key, value in table.items() if key in common}, where)
        self.sources[name] = source.model_copy(update={"folder": source.folder and str(self.beside(source.folder))})

    def _check_jobs(self) -> None:
        names = [job.name for job in self.jobs]
        for job in self.jobs:
            if job.source:
                self._check_source(job.source, f"job {job.name}")
            if names.count(job.name) > 1:
                raise UsageError(f"{self.path}: two jobs are named {job.name}: rename one")

    def source_names(self) -> list[str]:
        return [*self.sources, *(job.source for job in self.jobs if job.source)]

    def options_of(self, adapter: Adapter) -> Options:
        return self.options.get(adapter.name) or adapter.options()

    def source(self, name: str) -> SourceConfig:
        from ingest.settings import SourceConfig

        return self.sources.get(name) or SourceConfig()
