"""What the command modules share: common options, and finding the settings and the store."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import click

from ingest.cli.groups import Command
from ingest.config import Config
from ingest.times import parse_age
from store.hints import store_in_use

if TYPE_CHECKING:
    from ingest.api.reader import Reader

Function = TypeVar("Function", bound=Callable[..., Any])


def common(name: str) -> Any:
    """Return a common option's value, whether it came before or after the command."""
    return click.get_current_context().meta.get(f"ingest.{name}")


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
by_option = click.option("--by", metavar="NAME", help="The name to record. Default: your login name.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the real diff, and write nothing.")
as_of_option = click.option("--as-of", metavar="WHEN", help="As the store was then: a run, a date or time, or an age.")


class CappedOption(click.Option):
    """A number whose help leaves out its range, as the cap is only there to fit SQLite's integers."""

    def get_help_extra(self, ctx: click.Context) -> click.types.OptionHelpExtra:
        extra = super().get_help_extra(ctx)
        del extra["range"]
        return extra


class Age(click.ParamType):  # type: ignore[type-arg]
    name = "age"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        try:
            return parse_age(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class Locations(TypedDict):
    db: str | None
    config: str | None


def locations() -> Locations:
    """Return the two arguments that tell the API where the store and the settings are."""
    load_config()
    return {"db": common("db"), "config": common("config")}


def load_config() -> Config:
    config = Config.find(common("config"), common("db"))
    store_in_use.set(config.db)
    return config


def reader() -> "Reader":
    from ingest.api.reader import Reader  # it loads every question, which a run doesn't need

    return Reader(load_config())
