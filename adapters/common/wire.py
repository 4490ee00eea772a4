"""Validating what a source sends, and confining a failure to one row, reply or partition."""

from functools import cache
from types import TracebackType
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from adapters.common.contract import FindingList, SourceError
from adapters.common.parsing import RepeatedKeys, as_bytes
from manifests.canonical import SAFE_INTEGER
from manifests.source import Reply

Count = Annotated[int, Field(ge=0, le=SAFE_INTEGER)]
Label = Annotated[str, Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]

_UNUSABLE = (SourceError, ValueError, ArithmeticError)
_WRONG_SHAPE = (TypeError, LookupError, AttributeError)
"""The errors that ordinary code raises on a row that is short, lacks a column, or has an unexpected null."""


class Wire(BaseModel):
    """A strict model of something that a source sends. Fields that are neither declared nor `ignored` are reported."""

    # A length limit makes pydantic decode each string, which is what refuses lone surrogates.
    model_config = ConfigDict(
        strict=True, extra="allow", allow_inf_nan=False, frozen=True, defer_build=True, str_max_length=2**26
    )

    ignored: ClassVar[frozenset[str]] = frozenset()
    ignored_prefixes: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def read(cls, value: Any, out: FindingList) -> Self:
        """Validate a parsed value, and report its unknown fields."""
        model = cls.model_validate(value)
        model._report_unknown_fields(out)
        return model

    def _report_unknown_fields(self, out: FindingList) -> None:
        kind, extra = type(self), self.__pydantic_extra__
        if extra and not kind.ignored.issuperset(extra):
            for name in extra:
                if name not in kind.ignored and not name.startswith(kind.ignored_prefixes):
                    out.report("unknown-field", f"{kind.__name__} has a new field {name!r}")
        for name in _nested_fields(kind):
            value = getattr(self, name)
            if type(value) is dict:
                value = list(value.values())
            for child in value if type(value) is list else [value]:
                if child is not None:
                    child._report_unknown_fields(out)


@cache
def _nested_fields(model: type[Wire]) -> list[str]:
    def holds_wire(annotation: Any) -> bool:
        if arguments := get_args(annotation):
            return any(map(holds_wire, arguments))
        return isinstance(annotation, type) and issubclass(annotation, Wire)

    return [name for name, field in model.model_fields.items() if holds_wire(field.annotation)]


def explain(error: BaseException) -> str:
    """Say in one line why a value was refused. Fields are never quoted, since they may hold the source's code."""
    if isinstance(error, _WRONG_SHAPE):
        return f"it is not of the expected shape ({type(error).__name__}: {str(error)[:100]})"
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors(include_url=False)[0]
    message = "a key is given twice" if isinstance(first["input"], RepeatedKeys) else first["msg"]
    if first["type"] == "model_type" and not isinstance(first["input"], RepeatedKeys):
        message = "Input should be an object"
    place = ".".join(map(str, first["loc"]))
    return f"{place}: {message}" if place else message


class _Guard:
    """A context manager that catches the errors of unusable input and passes them to `refuse`."""

    handles: ClassVar[tuple[type[Exception], ...]] = _UNUSABLE

    def refuse(self, why: str) -> None:
        raise NotImplementedError

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(error, self.handles):
            self.refuse(explain(error))
            return True
        return False


class RowGuard(_Guard):
    """A context manager for one row. If the block fails, the row is kept in a finding and reading continues."""

    handles = _UNUSABLE + _WRONG_SHAPE

    def __init__(self, out: FindingList, where: str, row: Any) -> None:
        self.out, self.where, self.row = out, where, row

    def refuse(self, why: str) -> None:
        self.out.fault("bad-row", why, self.where, as_bytes(self.row))


class ReplyGuard(_Guard):
    """A context manager for one reply. If the block fails, that becomes a finding and reading continues."""

    def __init__(self, out: FindingList, reply: Reply) -> None:
        self.out, self.reply = out, reply

    def refuse(self, why: str) -> None:
        self.out.whole = False
        if not self.reply.error:  # the pipeline reports those that never arrived
            self.out.fault("fetch-failed", why, self.reply.path)


class Required(_Guard):
    """A context manager for an essential reply. If the block fails, so does the partition or listing."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply

    def refuse(self, why: str) -> None:
        raise SourceError(why, self.reply.path)
