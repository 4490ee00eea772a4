"""The index behind the search. Its files are scripts, since a page that was opened from a file can't fetch data.

One file has the benchmarks, implementations and users. What there is for each record, its numbers and digests, is
split into shards, of which a search loads only the one that it needs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from ingest.config import Config
from ingest.errors import NotFound
from ingest.names import squashed
from ingest.questions.answers import name_of
from ingest.questions.competitors import directory
from ingest.questions.search import index
from ingest.questions.search.filters import has_dtype
from ingest.questions.upkeep import marks
from ingest.questions.view import View
from ingest.render.blocks import clean
from ingest.render.data import json_line
from ingest.render.words import joined
from ingest.web import paths
from manifests.canonical import Json

_INDEX = "search-index.js"
_ALPHABETS = {"digest": "0123456789abcdef", "number": "0123456789"}
_SHARD_SIZE = 2000
"""The number of records above which shards are split further."""


def _script(path: str, content: object) -> bytes:
    return f'/* ingest */ searchFiles["{path}"] = '.encode() + json_line(content)


def _shard_width(view: View) -> int:
    """Return how many characters of a digest or number choose its shard."""
    records = index.number_of_records(view)
    return 0 if records <= _SHARD_SIZE else 1 if records <= 10 * _SHARD_SIZE else 2


def search_index(view: View, config: Config) -> bytes:
    dtypes = index.known_dtypes(view)
    content = {
        "sources": {
            source: {
                "title": view.adapter(source).title,
                "people": view.scoring(source).people or "implementation",
                "isCatalog": view.is_catalog(source),
            }
            for source in view.sources
        },
        "benchmarks": [
            {
                "href": paths.benchmark_path(target.source, target.id),
                "source": target.source,
                "id": target.id,
                "name": clean(target.name),
                "names": names,
                "measurements": sorted(map(tuple, measurements)),
            }
            for target, names, measurements in index.searchable_benchmarks(view)
        ],
        "users": [
            (name_of(u["author"]), u["author"]["id"], u["source"], paths.user_path(u["source"], u["author"]))
            for u in directory.people(view)
        ],
        "words": index.words_by_spelling(),
        "gpus": index.cards_by_spelling(view),
        "dtypes": {
            squashed(spelling): [each for each in dtypes if has_dtype(dtype, [each])]
            for spelling, dtype in index.dtype_spellings(dtypes).items()
        },
        "shardWidth": _shard_width(view),
    }
    return _script(_INDEX, content)


def mark_of_index(view: View) -> object:
    return marks.mark_of_searching(view), [(user["source"], user["author"]) for user in directory.people(view)]


def _shards(view: View, kind: str, width: int) -> dict[str, list[tuple[str, str]]]:
    """Group digests by their first characters, or numbers by their last, which are spread more evenly."""
    shards = defaultdict(list)
    for name, key in index.record_names(view, kind):
        if kind == "digest":
            shards[name.removeprefix("sha256:")[:width]].append((name, key))
        else:
            digits = name.replace(".", "").replace("-", "").zfill(width)
            shards[digits[len(digits) - width :]].append((name, key))
    return shards


def _doubts(view: View, kind: str, part: str) -> dict[str, str]:
    return index.doubts_on(view, (key for _, key in view.cached(_shards)(kind, len(part))[part]))


def _entries(view: View, pairs: list[tuple[str, str]], doubts: dict[str, str]) -> Iterator[Json]:
    """Describe the record that each number or digest leads to. Keys with nothing to say are left out."""
    outlines = index.outlines(view, (key for _, key in pairs))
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
            "doubt": clean(doubts.get(key, "")),
            "isEarlier": name.startswith("sha256:") and name != record.digest,
        }
        yield {field: value for field, value in entry.items() if value}


def shard(view: View, config: Config, kind: str, part: str) -> bytes:
    """List the records whose digest starts with `part`, or whose number ends with it."""
    if len(part) != view.cached(_shard_width)():
        raise NotFound("there is no such page")
    pairs = view.cached(_shards)(kind, len(part))[part]
    return _script(paths.shard_path(kind, part), list(_entries(view, pairs, view.cached(_doubts)(kind, part))))


def mark_of_shard(view: View, kind: str, part: str) -> object:
    of_records = marks.marks_of_records(view)
    return [(name, of_records[key]) for name, key in view.cached(_shards)(kind, len(part))[part]]


def shard_paths(view: View) -> Iterable[str]:
    for kind, alphabet in _ALPHABETS.items():
        for part in product(alphabet, repeat=_shard_width(view)):
            yield paths.shard_path(kind, "".join(part))
