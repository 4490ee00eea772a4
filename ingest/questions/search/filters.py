"""Whether a fact set has the GPU, dtype or other fact that a question asks for."""

import re
from collections.abc import Iterable
from functools import lru_cache

from adapters.common.catalog import Catalog
from ingest.names import squashed
from ingest.questions.search import vocabulary
from ingest.questions.search.groups import Names
from ingest.questions.search.question import Filter
from ingest.questions.search.words import has
from ingest.questions.where import Where, card_in
from store.facts import Measured


def has_dtype(asked: str, dtypes: Iterable[str]) -> bool:
    """Tell whether any of `dtypes` is the one asked for, or a kind of it: `fp8_e4m3` is `fp8`, and `nvfp4` is `fp4`."""
    kind = re.compile(rf"(mx|nv|u(?=int4))?{re.escape(asked.replace('float', 'fp'))}($|_|(?<=m\d)fn)")
    return any(kind.match(each.replace("float", "fp")) for each in dtypes)


def is_in_family(family: str, model: str) -> bool:
    return bool(re.fullmatch(vocabulary.meanings()[squashed(family)].covers[0], model))


@lru_cache(4096)
def spellings_of(kind: str, value: str) -> tuple[str, ...]:
    """Return the ways in which a name can say a fact."""
    entry = vocabulary.meanings().get(squashed(value))
    if kind == "dtype":  # `half` and `double` mean other things in a name
        own = (text for text in (entry.spellings if entry else ()) if re.search("[0-9]", text))
        return value, f"mx{value}", f"nv{value}", *own
    return entry.spellings if entry and entry.kind == kind else (value,)


def _origins(names: Names, measured: Measured) -> list[str]:
    adapter = names.view.adapter(measured.source)
    return [measured.source, *([adapter.origin_of(measured.key)] if isinstance(adapter, Catalog) else [])]


def _has(names: Names, measured: Measured, kind: str, value: str) -> bool:
    facts, name = measured.facts, names.benchmarks[measured.source, measured.benchmark_id].name
    match kind:
        case "gpu":
            return Where(value).fits_card(measured.gpu, [card_in(facts)])
        case "family":
            return all(is_in_family(value, model) for model in (facts["gpu_model"] or "").split(" + "))
        case "gpu_count":
            return str(facts["gpu_count"]) == value
        case "source":
            return value in _origins(names, measured)
        case "code":
            return bool(facts["code_url"] or facts["licence"])
        case "licence":
            return has(facts["licence"] or "", [value])
        case "dtype":  # a narrow type is often packed in a wider one, and then only the name says it
            is_narrow = not value.endswith(("16", "32", "64")) or not facts["dtypes"]
            return has_dtype(value, facts["dtypes"] or ()) or (is_narrow and has(name, spellings_of(kind, value)))
    if facts[kind]:
        return squashed(facts[kind]) in map(squashed, spellings_of(kind, value))
    return any(has(text, spellings_of(kind, value)) for text in (name, facts["implementation"] or ""))


def passes(names: Names, measured: Measured, asked: Filter) -> bool:
    """Check one filter. Where a source states no mode, metric or language, a name that has the word counts."""
    return any(_has(names, measured, asked.kind, value) for value in asked.values)


def values_there(names: Names, measured: Measured, kind: str) -> list[str]:
    """Return what a set has of one kind of filter, spelled as it can be asked for."""
    facts = measured.facts
    if kind == "source":
        return _origins(names, measured)[-1:]
    if kind == "dtype":
        return list(facts["dtypes"] or ())
    value = facts.get("gpu_model" if kind in ("gpu", "family") else kind)
    return [str(value)] if value else []
