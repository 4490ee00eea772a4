"""`ingest.toml`: finding it, and validating it."""

import os
import re
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from adapters import registry
from adapters.contract import Adapter, Options
from ingest.durations import parse_age
from ingest.errors import UsageError, suggestion
from ingest.files import read_text
from ingest.known_sources import adapter_named
from schedules.cron import five_fields

DEFAULT_FILE = "ingest.toml"
DEFAULT_STORE = "ingest.db"
_MOST_MIB = 1


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise ValueError("must be an http:// or https:// address")  # never quoted: a webhook's address is a secret


def _base_url(url: str) -> str:
    if any(mark in url for mark in "@?#"):
        raise ValueError("must have no login, query or fragment")
    return _web_address(url).rstrip("/")


def _zone(name: str) -> str:
    if name != "UTC" and name not in (zones := available_timezones()):
        raise ValueError(f"there is no time zone {name!r}: {suggestion(name, zones, 'write one like Europe/Oslo')}")
    return name


def _shaped(pattern: str, in_words: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {in_words}")
        return text

    return AfterValidator(check)


Age = Annotated[timedelta, BeforeValidator(lambda age: age if isinstance(age, timedelta) else parse_age(str(age)))]
Text = Annotated[str, _shaped(r"[^\x00-\x1f]+", "a path, with no control characters")]
Word = Annotated[str, _shaped(r"[^\x00-\x1f]+", "a name, with no control characters")]
Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)


class SourceConfig(Table):
    enabled: bool = True
    base_url: Annotated[str, AfterValidator(_base_url)] | None = None
    rate: Annotated[float, Field(ge=0)] | None = None
    timeout: Annotated[float, Field(gt=0, le=86400)] = 60
    retries: Annotated[int, Field(ge=0, le=100)] = 4
    wait_for_network: Age = timedelta(0)
    max_age: Age = timedelta(days=3)
    stale_after: Age = timedelta(days=2)
    folder: Annotated[Text | None, Field(alias="from")] = None
    revision: Annotated[str, _shaped("[0-9a-f]{40}", "a whole commit hash: 40 hex digits in lower case")] | None = None


class Thresholds(Table):
    """A hold takes more than the count and more than the share."""

    partition_count: Count = 3
    partition_share: Share = 0.2
    board_count: Count = 3
    board_share: Share = 0.5
    run_count: Count = 20
    run_share: Share = 0.02


class JobConfig(Table):
    name: Annotated[str, _shaped("[A-Za-z0-9_.-]{1,100}", "ASCII letters, digits, _, . and -, as it names unit files")]
    source: str = ""
    mode: Literal["sync", "backfill", "backup"] = "sync"
    only: list[Word | int] = Field(default_factory=list)
    tags: list[Word] = Field(default_factory=list)
    folder: Text | None = None
    keep: Annotated[int, Field(ge=1)] = 7
    cron: Annotated[str, AfterValidator(five_fields)]
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    deadline: Annotated[Age, Field(gt=timedelta(0))] = timedelta(hours=2)

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        needed, others = (
            ("folder", ("source", "only", "tags")) if self.mode == "backup" else ("source", ("folder", "keep"))
        )
        if not getattr(self, needed):
            raise ValueError(f"a {self.mode} job needs a {needed}")
        if misplaced := self.model_fields_set.intersection(others):
            raise ValueError(f"a {self.mode} job takes no {min(misplaced)}")
        return self


class Notify(Table):
    webhook: Annotated[Annotated[str, AfterValidator(_web_address)] | None, Field(repr=False)] = None
    watch: list[str | int] = Field(default_factory=list)


class File(Table):
    db: Text | None = None
    sources: dict[str, dict[str, Any]] = Field(default_factory=dict)
    gate: Thresholds = Field(default_factory=Thresholds)
    jobs: list[JobConfig] = Field(default_factory=list)
    notify: Notify = Field(default_factory=Notify)


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown user)


class Config:
    """The settings in one file, or the defaults, and the path of the store."""

    @classmethod
    def find(cls, path: str | Path | None = None, db: str | Path | None = None) -> "Config":
        """A flag beats the environment, which beats the file."""
        named = path or os.environ.get("INGEST_CONFIG") or (DEFAULT_FILE if Path(DEFAULT_FILE).exists() else None)
        store = db or os.environ.get("INGEST_DB")
        config = cls(_expanded(named) if named else None, _expanded(store) if store else None)
        if webhook := os.environ.get("INGEST_WEBHOOK", "").strip():
            config.webhook = validated(Notify, {"webhook": webhook}, "INGEST_WEBHOOK, the ").webhook
        return config

    def __init__(self, path: Path | None, db: Path | None) -> None:
        self.path = path
        file = validated(File, self._read(), f"{self.path}: ")
        self.gate, self.jobs, self.webhook = file.gate, file.jobs, file.notify.webhook
        self.watch = list(map(str, file.notify.watch))
        self.db = db or (self.beside(file.db) if file.db else Path(DEFAULT_STORE))
        self.sources: dict[str, SourceConfig] = {}
        self.options: dict[str, Options] = {}
        for name, table in file.sources.items():
            self._add_source(name, table)
        self._check_jobs()

    def _read(self) -> dict[str, Any]:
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
        common = _keys(SourceConfig)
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
        return self.sources.get(name) or SourceConfig()


Model = TypeVar("Model", bound=BaseModel)


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _table_at(model: type[BaseModel], place: tuple[int | str, ...]) -> type[BaseModel]:
    for step in place:
        if isinstance(step, str) and step in model.model_fields:
            annotation = model.model_fields[step].annotation
            kinds = [kind for kind in (annotation, *get_args(annotation)) if isinstance(kind, type)]
            model = next((kind for kind in kinds if issubclass(kind, BaseModel)), model)
    return model


def validated(model: type[Model], values: Any, where: str, also: list[str] | None = None) -> Model:
    """Raises UsageError, naming the key after `where`. An unknown key goes first: it often explains the rest."""
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    *table, key = error["loc"] or ("",)
    place = where + ".".join(str(step + 1 if isinstance(step, int) else step) for step in error["loc"])
    if error["type"] == "extra_forbidden":
        keys = _keys(_table_at(model, tuple(table))) + (also or [])
        raise UsageError(f"{place} is not a setting: {suggestion(str(key), keys, 'choose from ' + ', '.join(keys))}")
    raise UsageError(f"{place}: {error['msg'].removeprefix('Value error, ')}")
