"""The settings that one source adds."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """The base of a source's own settings in `[sources.<name>]`."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @property
    def reads_boards_only(self) -> bool:
        """Tell whether these settings leave out everything but the source's boards, which `status` then says."""
        return False
