"""What a search with no store behind it must know: the benchmarks' words, and each record's numbers and digests."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ingest.grouping import grouped
from ingest.names import squashed
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.results import doubtful_among, sets_joining
from ingest.questions.search import vocabulary
from ingest.questions.search.filters import has_dtype, is_in_family
from ingest.questions.search.gpu_terms import MAKERS, gpu_named
from ingest.questions.search.groups import BenchmarkId, Names
from ingest.questions.search.words import Word, tokenised
from ingest.questions.view import View
from ingest.questions.where import Where, known_gpus
from ingest.render.blocks import clean
from manifests.facts import dtype_name
from store import inventory
from store.inventory import Outline as Outline

_LOOKED_FOR = ("word", "modifier", "aside", "model", "implementation", "mode", "metric")
"""The kinds of the vocabulary that a search with no store takes as words. It passes over the others."""


class Measurement(NamedTuple):
    """Something that was measured on a benchmark. All the terms of a search must fit the same one, as in `find`."""

    gpu: str
    dtypes: tuple[str, ...]
    names: tuple[str, ...] = ()
    """What it has besides its benchmark's name and tags, `tokenised`: its family, and what a catalog calls it."""
    implementation: str = ""
    whole_words: tuple[str, ...] = ()
    """Its mode and metric."""
    people: tuple[str, ...] = ()
    """Who submitted it, at a source whose people have no pages."""


class Searchable(NamedTuple):
    """A benchmark, with its name and tags, `tokenised`, and what has active results on it."""

    benchmark: FoundBenchmark
    names: list[str]
    measurements: set[Measurement]


def searchable_benchmarks(view: View) -> list[Searchable]:
    names = Names(view, None)
    measured, found = names.measured(names.sets), defaultdict[BenchmarkId, set[Measurement]](set)
    without_pages = (s for s in view.sources if view.scoring(s).people and not view.scoring(s).has_boards)
    people = inventory.authors_by_fact_set(view.store, without_pages)
    for group, sets in names.matching([]):
        texts = {text for s in group.sets for text in (*names.texts[s.source, s.benchmark_id], s.family) if text}
        for named in (each for each in sets if each.id in measured):
            id_, own = (named.source, named.benchmark_id), measured[named.id]
            more = tuple(sorted(map(tokenised, texts.difference(names.texts[id_]))))
            whole = tuple(squashed(text) for text in (named.mode, named.metric) if text)
            implementation, who = clean(named.implementation or ""), tuple(map(clean, people[named.id]))
            found[id_].add(Measurement(own.gpu, tuple(own.facts["dtypes"] or ()), more, implementation, whole, who))
    for id_, target in names.benchmarks.items():  # its page ranks these too, so the filters must let it through
        joining = (measured[named.id] for named in sets_joining(view, target) if named.id in measured)
        found[id_] |= {Measurement(each.gpu, tuple(each.facts["dtypes"] or ())) for each in joining}
    return [
        Searchable(target, list(map(tokenised, names.texts[id_])), found[id_])
        for id_, target in names.benchmarks.items()
    ]


def words_by_spelling() -> dict[str, list[str]]:
    """Map each spelling in the vocabulary to what a name must have one of, or to [] if it is passed over."""
    words = {key: Word.of(entry) for key, entry in vocabulary.meanings().items() if entry.kind in _LOOKED_FOR}
    every = (*vocabulary.meanings(), *vocabulary.of_kind("axis"), *vocabulary.of_kind("filler"))
    return {key: [*words[key].spellings, *words[key].covers] if key in words else [] for key in every}


def cards_by_spelling(view: View) -> dict[str, list[str]]:
    """Map the usual ways to type a GPU, or a family of them, to the sources' names of the cards that are meant."""
    gpus = view.cached(known_gpus)()
    found = {
        key: sorted({name for name, card in gpus if is_in_family(entry.meaning, card.model)})
        for key, entry in vocabulary.of_kind("family").items()
    }
    for label, card in gpus:
        variants = (f"{card.model} {part}" for part in (card.variant, *(card.variant or "").split("-"), "SXM") if part)
        with_makers = (f"{maker} {card.model}" for maker in MAKERS)
        for text in (card.model, label, card.model.rpartition(" ")[2], f"{card.model}s", *variants, *with_makers):
            if squashed(text) not in found and (gpu := gpu_named(text, gpus)) and gpu.is_in_store:
                found[squashed(text)] = sorted({name for name, its in gpus if Where(gpu.name).fits_card(name, [its])})
    return found


def dtype_spellings(dtypes: Sequence[str]) -> dict[str, str]:
    """Map the usual ways to type some dtypes to their names."""
    usual = {text: entry.meaning for text, entry in vocabulary.of_kind("dtype").items()}
    every = usual | {text: dtype_name(text) for text in (*dtypes, "float8_e4m3fn")}
    return {text: name for text, name in every.items() if has_dtype(name, dtypes)}


def known_dtypes(view: View) -> list[str]:
    return inventory.dtypes(view.store)


def number_of_records(view: View) -> int:
    return inventory.number_of_records(view.store)


def record_names(view: View, kind: str) -> list[tuple[str, str]]:
    """List each `digest` or each `number` that finds a record, with that record's key."""
    return inventory.digests(view.store) if kind == "digest" else inventory.numbered_results(view.store)


def outlines(view: View, keys: Iterable[str]) -> dict[str, Outline]:
    return inventory.outlines(view.store, keys)


def doubts_on(view: View, keys: Iterable[str]) -> dict[str, str]:
    """Say why each of these records is doubtful. Those that are not are left out."""
    by_source = grouped(keys, lambda key: key.partition("/")[0])
    found = (doubtful_among(view, own[0].partition("/")[0], own) for own in by_source)
    return {key: "; ".join(doubt["text"] for doubt in each.doubts) for own in found for key, each in own.items()}
