"""The base classes of all manifest kinds, which make them strict, camelCase and hashable."""

from typing import Annotated

from pydantic import AliasGenerator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from manifests.canonical import API_VERSION, Json, Manifest, canonical, sha256

Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
Instant = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?Z$")]
Name = Annotated[str, Field(min_length=1)]


class Part(BaseModel):
    """A piece of a spec. None means absent: it is left out of the manifest, never written as null."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        frozen=True,
        alias_generator=AliasGenerator(serialization_alias=to_camel),
        defer_build=True,
    )

    def as_json(self) -> Json:
        dumped: Json = self.__pydantic_serializer__.to_python(self, by_alias=True, exclude_none=True)
        return dumped


class Spec(Part):
    """The hashed part of a manifest. The class's name is the manifest's kind."""

    def seal(self, **metadata: str) -> Manifest:
        """Hash this spec, and return it as a manifest with the given metadata."""
        kind = type(self).__name__
        body = canonical({"apiVersion": API_VERSION, "kind": kind, "spec": self.as_json()})
        return Manifest(kind, sha256(body), body, metadata)


class Measurement(Part):
    metric: Name
    unit: Name
    statistic: Name
    value: float


class SourceNative(Part):
    """A result in the source's own terms."""

    source: Name
    benchmark: Name
    external_id: str | None = None
    scenario: str | None = None
    division: str | None = None
    category: str | None = None
    metrics: dict[str, int | float | str] | None = None
