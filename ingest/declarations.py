"""Checking a `[sources.<name>]` table that has a `format`, and making its adapter."""

from typing import NamedTuple

from adapters import declared
from adapters.common import registry
from adapters.common.contract import Adapter
from adapters.common.options import Options
from adapters.declared.declaration import Declaration, Wording
from adapters.declared.templates import names_in
from ingest.errors import UsageError, suggestion
from ingest.settings import File, SourceConfig, keys_of, validated


class DeclaredSource(NamedTuple):
    adapter: Adapter
    options: Options
    is_draft: bool = False


def _check_name_and_format(name: str, form: object, where: str) -> None:
    if registry.find(name):
        raise UsageError(f"{where}format: {name} is the name of a source that ingest has, so give yours another")
    try:
        registry.check_name(name)
    except ValueError as error:
        raise UsageError(f"{where.removesuffix('.')}: {error}") from None
    if form not in declared.TABLE_FORMATS and form not in (formats := declared.formats()):
        choices = f"choose from {', '.join(formats)}"
        remedy = choices if registry.find(str(form)) else suggestion(str(form), formats, choices)
        raise UsageError(f"{where}format: {form!r} is no format of files: {remedy}")


def _tables(file: File, name: str, where: str) -> DeclaredSource:
    declaration, place = file.adapter_options(name, Declaration, where), file.source(name, where)
    if mistake := next(declaration.mistakes(), None):
        raise UsageError(where + mistake)
    if place.base_url and not place.folder and any(map(names_in, declaration.files)):
        raise UsageError(f"{where}files: an address can't be searched for {{names}}, so list each file")
    adapter = declared.adapter_for(name, declaration.model_dump(exclude_defaults=True))
    return DeclaredSource(adapter, Options(), declaration.is_draft)


def _fork(file: File, name: str, where: str) -> DeclaredSource:
    table, wording, common = file.sources[name], keys_of(Wording), keys_of(SourceConfig)
    declaration = validated(Wording, {key: table[key] for key in table if key in wording}, where)
    adapter = declared.adapter_for(name, declaration.model_dump(exclude_defaults=True))
    others = {key: table[key] for key in table if key not in (*wording, *common)}
    return DeclaredSource(adapter, validated(adapter.options, others, where, also=[*wording, *common]))


def declared_source(file: File, name: str, where: str) -> DeclaredSource:
    """Make a declared source's adapter, or raise a UsageError that starts with `where` and names the wrong key."""
    form = file.sources[name]["format"]
    _check_name_and_format(name, form, where)
    return (_tables if form in declared.TABLE_FORMATS else _fork)(file, name, where)
