"""The index behind the search. Its files are scripts, since a page that was opened from a file can't fetch data.

One file has the benchmarks, implementations and users. What there is for each record, its numbers and digests, is
split into shards, of which a search loads only the one that it needs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from ingest.config import Config
from ingest.errors import NotFound
from ingest.names import searchable, squashed
from ingest.questions.answers import name_of
from ingest.questions.catalogs import is_catalog
from ingest.questions.competitors import directory
from ingest.questions.search.groups import Names
from ingest.questions.search.terms import dtype_spellings, gpu_spellings, has_dtype
from ingest.questions.view import View
from ingest.questions.where import Where, known_gpus
from ingest.render.blocks import clean
from ingest.render.data import json_line
from ingest.render.words import joined
from ingest.web import paths
from manifests.canonical import Json
from store import facts, inventory, ledger

_INDEX = "search-index.js"
_ALPHABETS = {"digest": "0123456789abcdef", "number": "0123456789"}
_SHARD_SIZE = 2000
"""The number of records above which shards are split further."""


class _Measurement(NamedTuple):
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


def _script(path: str, content: object) -> bytes:
    return f'/* ingest */ searchFiles["{path}"] = '.encode() + json_line(content)


def _measurements(view: View, names: Names) -> dict[tuple[str, str], set[_Measurement]]:
    """Return what has active results, by source and benchmark."""
    measured = facts.measured(view.store, [each.id for each in names.sets], view.upto)
    found: dict[tuple[str, str], set[_Measurement]] = defaultdict(set)
    without_pages = set(ledger.sources(view.store)) - set(directory.competitive_sources(view))
    people = inventory.authors_by_fact_set(view.store, (s for s in without_pages if view.scoring(s).people))
    for text, sets in names.texts_of_groups:
        for named in (each for each in sets if each.id in measured):
            id_, own = (named.source, named.benchmark_id), measured[named.id]
            more = " ".join(sorted(set(text.split()) - set(names.texts[id_].split())))
            dtypes, whole = tuple(own.facts["dtypes"] or ()), searchable(named.mode, named.metric)
            implementation, who = clean(named.implementation or ""), tuple(map(clean, people[named.id]))
            found[id_].add(_Measurement(own.gpu, dtypes, more, implementation, whole, who))
    # A benchmark's page also ranks a catalog's results of the same operation, so the filters must let it through.
    copied: dict[str, set[_Measurement]] = defaultdict(set)
    for id_, target in sorted(names.benchmarks.items(), key=lambda pair: not is_catalog(view, pair[1].source)):
        for subject in target.operations or {target.name}:
            if is_catalog(view, target.source):
                copied[subject] |= {_Measurement(each.gpu, each.dtypes) for each in found[id_]}
            else:
                found[id_] |= copied[subject]
    return found


def _cards_by_spelling(view: View) -> dict[str, list[str]]:
    """Map each way to type a GPU to the sources' names of the cards that it means."""
    gpus = view.cached(known_gpus)()
    cards = sorted({name for name, _ in gpus})
    return {
        spelling: list(filter(Where.asked(view, gpu).admits_gpu, cards))
        for spelling, gpu in gpu_spellings(gpus).items()
    }


def _shard_width(view: View) -> int:
    """Return how many characters of a digest or number choose its shard."""
    records = inventory.number_of_records(view.store)
    return 0 if records <= _SHARD_SIZE else 1 if records <= 10 * _SHARD_SIZE else 2


def search_index(view: View, config: Config) -> bytes:
    names = Names(view, None)
    measurements, dtypes = _measurements(view, names), inventory.dtypes(view.store)
    index = {
        "sources": {
            source: {
                "title": view.adapter(source).title,
                "people": view.scoring(source).people or "implementation",
                "isCatalog": is_catalog(view, source),
            }
            for source in ledger.sources(view.store)
        },
        "benchmarks": [
            {
                "href": paths.benchmark_path(*id_),
                "source": target.source,
                "id": target.id,
                "name": clean(target.name),
                "text": names.texts[id_],
                "measurements": sorted(map(tuple, measurements[id_])),
            }
            for id_, target in names.benchmarks.items()
        ],
        "users": [
            (name_of(u["author"]), u["author"]["id"], u["source"], paths.user_path(u["source"], u["author"]))
            for u in directory.people(view)
        ],
        "gpus": _cards_by_spelling(view),
        "dtypes": {
            squashed(spelling): [each for each in dtypes if has_dtype(dtype, [each])]
            for spelling, dtype in dtype_spellings(dtypes).items()
        },
        "shardWidth": _shard_width(view),
    }
    return _script(_INDEX, index)


def _shards(view: View, kind: str, width: int) -> dict[str, list[tuple[str, str]]]:
    """Group digests by their first characters, or numbers by their last, which are spread more evenly."""
    shards = defaultdict(list)
    if kind == "digest":
        for digest, key in inventory.digests(view.store):
            shards[digest.removeprefix("sha256:")[:width]].append((digest, key))
    else:
        for number, key in inventory.numbered_results(view.store):
            digits = number.replace(".", "").replace("-", "").zfill(width)
            shards[digits[len(digits) - width :]].append((number, key))
    return shards


def _entries(view: View, pairs: list[tuple[str, str]]) -> Iterator[Json]:
    """Describe the record that each number or digest leads to. Keys with nothing to say are left out."""
    outlines = inventory.outlines(view.store, (key for _, key in pairs))
    for name, key in pairs:
        record = outlines[key]
        who = name_of({"id": record.author_id, "name": record.author_name})
        entry = {
            "name": name.removeprefix("sha256:"),
            "key": key,
            "path": step if (step := paths.encoded(key)) != key else None,
            "about": joined(who, clean(record.benchmark), clean(record.gpu)),
            "state": record.state != "active" and record.state,
            "reason": record.state != "active" and clean(record.reason or ""),
            "isEarlier": name.startswith("sha256:") and name != record.digest,
        }
        yield {field: value for field, value in entry.items() if value}


def shard(view: View, config: Config, kind: str, part: str) -> bytes:
    """List the records whose digest starts with `part`, or whose number ends with it."""
    if len(part) != view.cached(_shard_width)():
        raise NotFound("there is no such page")
    pairs = view.cached(_shards)(kind, len(part))[part]
    return _script(paths.shard_path(kind, part), list(_entries(view, pairs)))


def shard_paths(view: View) -> Iterable[str]:
    for kind, alphabet in _ALPHABETS.items():
        for part in product(alphabet, repeat=_shard_width(view)):
            yield paths.shard_path(kind, "".join(part))
