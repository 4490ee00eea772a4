"""The tables of `ingest.toml`, and their validation."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self, TypeVar, get_args
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ingest.errors import UsageError, suggestion
from ingest.times import parse_age
from schedules.cron import five_fields


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise ValueError("must be an http:// or https:// address")  # a webhook's address is a secret, so don't quote it


def _webhook(url: str) -> str:
    """Accept a web address, or anything in the form of one of Apprise's. Only Apprise knows its schemes."""
    if url.lower().startswith(("http:", "https:")):
        return _web_address(url)
    if re.fullmatch("[A-Za-z][A-Za-z0-9+.-]*://.*", url) and url.isprintable():
        return url
    raise ValueError("must be an http:// or https:// address, or one of Apprise's, such as ntfys://TOPIC")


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
Commit = Annotated[str, _shaped("[0-9a-f]{40}|[0-9a-f]{64}", "a whole commit hash: 40 or 64 hex digits in lower case")]
Share = Annotated[float, Field(ge=0, le=1)]
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)


class SourceConfig(Section):
    """The keys of a `[sources.<name>]` table that every source has."""

    enabled: bool = True
    base_url: Annotated[str, AfterValidator(_base_url)] | None = None
    rate: Annotated[float, Field(ge=0)] | None = None
    timeout: Annotated[float, Field(gt=0, le=86400)] | None = None
    retries: Annotated[int, Field(ge=0, le=100)] = 4
    wait_for_network: Age = timedelta(0)
    max_age: Age = timedelta(days=3)
    stale_after: Age = timedelta(days=2)
    hold_edits: bool | None = None
    folder: Annotated[Text | None, Field(alias="from")] = None
    revision: Commit | None = None


class Thresholds(Section):
    """The `[gate]` table. Changes are held when they exceed both a count and the share that goes with it."""

    partition_count: Count = 3
    partition_share: Share = 0.2
    board_count: Count = 3
    board_share: Share = 0.5
    run_count: Count = 20
    run_share: Share = 0.02


class JobConfig(Section):
    """One `[[jobs]]` table."""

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

    @property
    def syncs_every_source(self) -> bool:
        return self.mode == "sync" and not self.source

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        if self.mode == "backup" and not self.folder:
            raise ValueError("a backup job needs a folder")
        if self.mode == "backfill" and not self.source:
            raise ValueError("a backfill job needs a source")
        if self.syncs_every_source and (self.only or self.tags):
            raise ValueError("a job with `only` or `tags` needs a source")
        others = ("source", "only", "tags") if self.mode == "backup" else ("folder", "keep")
        if misplaced := self.model_fields_set.intersection(others):
            raise ValueError(f"a {self.mode} job takes no {min(misplaced)}")
        return self


class Notify(Section):
    webhook: Annotated[Annotated[str, AfterValidator(_webhook)] | None, Field(repr=False)] = None
    watch: list[str | int] = Field(default_factory=list)


class File(Section):
    db: Text | None = None
    sources: dict[str, dict[str, Any]] = Field(default_factory=dict)
    gate: Thresholds = Field(default_factory=Thresholds)
    jobs: list[JobConfig] = Field(default_factory=list)
    notify: Notify = Field(default_factory=Notify)

    def source(self, name: str, where: str = "") -> SourceConfig:
        """Validate the keys of a source's table that every source has."""
        common, table = keys_of(SourceConfig), self.sources.get(name, {})
        return validated(SourceConfig, {key: table[key] for key in table if key in common}, where)

    def adapter_options(self, name: str, model: type[Model], where: str) -> Model:
        """Validate the other keys of a source's table, which its adapter declares in `model`."""
        common, table = keys_of(SourceConfig), self.sources[name]
        return validated(model, {key: table[key] for key in table if key not in common}, where, also=common)


def parse_file(values: dict[str, Any], where: str, webhook: str) -> File:
    """Validate the file's contents. A `webhook` from the environment replaces the file's own."""
    file = validated(File, values, where)
    if not webhook:
        return file
    notify = validated(Notify, {"webhook": webhook, "watch": file.notify.watch}, "INGEST_WEBHOOK, the ")
    return file.model_copy(update={"notify": notify})


def keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _table_at(model: type[BaseModel], place: tuple[int | str, ...]) -> type[BaseModel]:
    for step in place:
        if isinstance(step, str) and step in model.model_fields:
            annotation = model.model_fields[step].annotation
            kinds = [kind for kind in (annotation, *get_args(annotation)) if isinstance(kind, type)]
            model = next((kind for kind in kinds if issubclass(kind, BaseModel)), model)
    return model


def validated(model: type[Model], values: Any, where: str, also: list[str] | None = None) -> Model:
    """Build a model from `values`, or raise a UsageError that starts with `where` and names the wrong key.

    An unknown key is reported first, since it often explains the other errors. `also` are more keys to suggest.
    """
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    *table, key = error["loc"] or ("",)
    place = where + ".".join(str(step + 1 if isinstance(step, int) else step) for step in error["loc"])
    if error["type"] == "extra_forbidden":
        keys = keys_of(_table_at(model, tuple(table))) + (also or [])
        raise UsageError(f"{place} is not a setting: {suggestion(str(key), keys, 'choose from ' + ', '.join(keys))}")
    raise UsageError(f"{place}: {error['msg'].removeprefix('Value error, ')}")
