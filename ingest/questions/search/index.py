"""What a search with no store behind it must know: the benchmarks' words, and each record's numbers and digests."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ingest.names import searchable
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.results import sets_joining
from ingest.questions.search.groups import Names
from ingest.questions.search.terms import gpu_spellings
from ingest.questions.view import View
from ingest.questions.where import Where, known_gpus
from ingest.render.blocks import clean
from store import facts, inventory
from store.inventory import Outline as Outline


class Measurement(NamedTuple):
    """Something that was measured on a benchmark. All the terms of a search must fit the same one, as in `find`."""

    gpu: str
    dtypes: tuple[str, ...]
    text: str = ""
    """What it has besides its benchmark's name and tags: its family, and what a catalog calls it."""
    implementation: str = ""
    whole_words: str = ""
    """Its mode and metric."""
    people: tuple[str, ...] = ()
    """Who submitted it, at a source whose people have no pages."""


class Searchable(NamedTuple):
    """A benchmark, with its own words and what has active results on it."""

    benchmark: FoundBenchmark
    text: str
    measurements: set[Measurement]


def searchable_benchmarks(view: View) -> list[Searchable]:
    names = Names(view, None)
    measured = facts.measured(view.store, [each.id for each in names.sets], view.upto)
    found: dict[tuple[str, str], set[Measurement]] = defaultdict(set)
    without_pages = (s for s in view.sources if view.scoring(s).people and not view.scoring(s).has_boards)
    people = inventory.authors_by_fact_set(view.store, without_pages)
    for text, group in names.texts_of_groups:
        for named in (each for each in group.sets if each.id in measured):
            id_, own = (named.source, named.benchmark_id), measured[named.id]
            more = " ".join(sorted(set(text.split()) - set(names.texts[id_].split())))
            dtypes, whole = tuple(own.facts["dtypes"] or ()), searchable(named.mode, named.metric)
            implementation, who = clean(named.implementation or ""), tuple(map(clean, people[named.id]))
            found[id_].add(Measurement(own.gpu, dtypes, more, implementation, whole, who))
    for id_, target in names.benchmarks.items():  # its page ranks these too, so the filters must let it through
        joining = (measured[named.id] for named in sets_joining(view, target) if named.id in measured)
        found[id_] |= {Measurement(each.gpu, tuple(each.facts["dtypes"] or ())) for each in joining}
    return [Searchable(target, names.texts[id_], found[id_]) for id_, target in names.benchmarks.items()]


def cards_by_spelling(view: View) -> dict[str, list[str]]:
    """Map each way to type a GPU to the sources' names of the cards that it means."""
    gpus = view.cached(known_gpus)()
    return {
        spelling: sorted({name for name, card in gpus if Where(gpu).fits_card(name, [card])})
        for spelling, gpu in gpu_spellings(gpus).items()
    }


def known_dtypes(view: View) -> list[str]:
    return inventory.dtypes(view.store)


def number_of_records(view: View) -> int:
    return inventory.number_of_records(view.store)


def record_names(view: View, kind: str) -> list[tuple[str, str]]:
    """List each `digest` or each `number` that finds a record, with that record's key."""
    return inventory.digests(view.store) if kind == "digest" else inventory.numbered_results(view.store)


def outlines(view: View, keys: Iterable[str]) -> dict[str, Outline]:
    return inventory.outlines(view.store, keys)
