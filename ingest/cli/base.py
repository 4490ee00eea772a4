"""What all commands share: their common options, their store, and how they fail."""

from __future__ import annotations

import logging
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import click

from ingest.cli.examples import write_examples
from ingest.errors import IngestError, UsageError, suggestion
from store.errors import SourceBusy, StoreError
from store.hints import hint, store_in_use

if TYPE_CHECKING:
    from datetime import timedelta

    from ingest.api.reader import Reader
    from ingest.config import Config

log = logging.getLogger("ingest")

Function = TypeVar("Function", bound=Callable[..., Any])

_FIRST_APPLIES = (2, 5, 1, 3, 4, 0)
EXIT_CODES = {"ok": 0, "held": 4, "partial": 3, "failed": 1}


class Stopped(BaseException):
    """Ctrl-C or SIGTERM."""

    def __init__(self, number: int) -> None:
        self.number = number


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"ingest.{option.name}"] = value


def common(name: str) -> Any:
    """A common option's value, whether it came before or after the command."""
    return click.get_current_context().meta.get(f"ingest.{name}")


def _common_options(*, hidden: bool) -> list[click.Option]:
    def option(*names: str, **settings: Any) -> click.Option:
        return click.Option(names, expose_value=False, callback=_remember, hidden=hidden, **settings)

    return [
        option(
            "--db", type=click.Path(), metavar="PATH", help="The store. Else INGEST_DB, the config's, or ./ingest.db."
        ),
        option(
            "--config", type=click.Path(), metavar="PATH", help="The settings. Else INGEST_CONFIG, or ./ingest.toml."
        ),
        option("--quiet", "-q", is_flag=True, help="Print nothing for a run that is ok and changed nothing."),
        option("--verbose", "-v", is_flag=True, help="Log each step, and the traceback of an unexpected error."),
        option("--log-format", type=click.Choice(["text", "json"]), help="Of the logs on stderr."),
    ]


class Command(click.Command):
    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += _common_options(hidden=True)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        from ingest.operate import logs

        meta = ctx.meta
        logs.configure(
            meta.get("ingest.log_format", "text"), verbose="ingest.verbose" in meta, quiet="ingest.quiet" in meta
        )
        return super().invoke(ctx)


class Group(click.Group):
    command_class = Command

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += _common_options(hidden=self.name != "ingest")

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(ctx, formatter)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not args[0].startswith("-") and not ctx.resilient_parsing:
            remedy = suggestion(args[0], self.commands, f"see `{ctx.command_path} --help`")
            raise UsageError(f"there is no command {args[0]!r}: {remedy}")
        return super().resolve_command(ctx, args)


def command(name: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=Command)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def format_option(*more: str) -> Callable[[Function], Function]:
    return click.option(
        "--format", "form", type=click.Choice(["text", "json", *more]), default="text", help="Default: text."
    )


table_format = format_option("csv", "md", "latex")
source_option = click.option("--source", metavar="S", help="Only this source.")
as_of_option = click.option("--as-of", metavar="WHEN", help="As the store was then: a run, a date or time, or an age.")


class Age(click.ParamType):  # type: ignore[type-arg]
    name = "age"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        from ingest.times import parse_age

        try:
            return parse_age(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class Located(TypedDict):
    db: str | None
    config: str | None


def located() -> Located:
    """The API's two arguments that say where the store and the settings are."""
    load_config()
    return {"db": common("db"), "config": common("config")}


def load_config() -> Config:
    from ingest.config import Config

    config = Config.find(common("config"), common("db"))
    store_in_use.set(config.db)
    return config


def reader() -> Reader:
    from ingest.api.reader import Reader

    return Reader(load_config())


def worst(codes: list[int]) -> int:
    return min(codes, key=_FIRST_APPLIES.index, default=0)


def complain(message: str, code: int) -> int:
    if log.handlers:
        log.error("%s", message, extra={"event": "error", "exit_code": code})
    else:
        click.echo(f"ingest: {' '.join(message.split())}", err=True)
    return code


def explain_failure(error: BaseException) -> int:
    """Say in one line what went wrong, and return the exit code."""
    match error:
        case click.exceptions.NoArgsIsHelpError():
            click.echo(error.format_message(), err=True)
            return 2
        case click.UsageError():
            command_path = error.ctx.command_path if error.ctx else "ingest"
            return complain(f"{error.format_message()} See `{command_path} --help`.", 2)
        case UsageError():
            return complain(str(error), 2)
        case SourceBusy():
            return complain(str(error), 5)
        case IngestError() | StoreError():
            return complain(str(error), 1)
        case Stopped():
            name = signal.Signals(error.number).name
            return complain(f"stopped by {name}; finished work is kept", 128 + error.number)
        case OSError():
            return complain(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}", 1)
    log.debug("unexpected error", exc_info=error)
    return complain(
        f"unexpected {type(error).__name__}: {error}. Run {hint('verify')}; --verbose shows where it arose", 1
    )
