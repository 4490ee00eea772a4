"""Prints docs/commands.md, from each command's `--help`."""

import click

from ingest.cli import cli

INTRODUCTION = """# Commands

This page is generated from `--help` by `make docs`. The options of `ingest` itself work before or after any command.
See also the [exit codes](operating.md#exit-codes) and the [forms of names](asking.md#names).
"""


def _sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from _sections(child, child_name, context)


def reference():
    return "\n".join([INTRODUCTION, *_sections(cli, "ingest")])


if __name__ == "__main__":
    print(reference(), end="")
