"""Our subclasses of click's command and group. They add the common options and the examples."""

from typing import Any

import click

from ingest.cli.commands import SECTIONS
from ingest.cli.examples import write_examples
from ingest.errors import UsageError, suggestion
from ingest.operate import logs


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"ingest.{option.name}"] = value


def _common_options(*, hidden: bool) -> list[click.Option]:
    def option(*names: str, **settings: Any) -> click.Option:
        return click.Option(names, expose_value=False, callback=_remember, hidden=hidden, **settings)

    return [
        option(
            "--db",
            type=click.Path(),
            metavar="PATH",
            help="The store. Default: INGEST_DB, the config's db, or ./ingest.db.",
        ),
        option(
            "--config",
            type=click.Path(),
            metavar="PATH",
            help="The settings. Default: INGEST_CONFIG, or ./ingest.toml.",
        ),
        option("--quiet", "-q", is_flag=True, help="Print nothing for a run that is ok and changed nothing."),
        option("--verbose", "-v", is_flag=True, help="Log each step, and the traceback of an unexpected error."),
        option("--log-format", type=click.Choice(["text", "json"]), help="The format of the logs on stderr."),
    ]


class Command(click.Command):
    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.params += _common_options(hidden=True)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        meta = ctx.meta
        logs.configure(
            meta.get("ingest.log_format", "text"), verbose="ingest.verbose" in meta, quiet="ingest.quiet" in meta
        )
        return super().invoke(ctx)


class CommandGroup(click.Group):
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


class RootGroup(CommandGroup):
    """The `ingest` command itself, which lists its subcommands by section."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, entries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{entry.name:<10}", entry.summary) for entry in entries])
