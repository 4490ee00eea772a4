"""The settings that one source adds."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """The base of a source's own settings in `[sources.<name>]`."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)
