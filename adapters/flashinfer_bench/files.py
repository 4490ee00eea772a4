"""Listing the dataset's files, grouping them by definition, and fetching them.

A file belongs to the definition that it names, wherever it lies, as in the harness. A definition doesn't count as
withdrawn if the listing was cut off, or if a folder lacks it and it was last read from the hub or another folder. A
file that arrived shorter than the listing says is asked for again by the next sync.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, unquote, urljoin

from pydantic import Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.parsing import content_of, json_of, lines_of, parse_json
from adapters.common.wire import Count, ReplyGuard, Required, RowGuard, Wire
from adapters.flashinfer_bench import DATASET
from manifests.canonical import Json, digest_of
from manifests.source import Partition, Reply

FOLDERS = {"definitions": ".json", "solutions": ".json", "traces": ".jsonl"}
"""The folders that are read, each with its files' extension."""

_MOST_PAGES = 400


class Dataset(Wire):
    sha: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]


class Entry(Wire):
    path: str
    oid: Annotated[str, Field(min_length=1)]
    size: Count = 0


class File(NamedTuple):
    oid: str | None = None
    size: int = 0


def _newest_revision(get: Get) -> str:
    reply = get(f"api/datasets/{DATASET}")
    with Required(reply):
        dataset = Dataset.model_validate(json_of(reply))  # the hub's many other fields say nothing of results
    return dataset.sha


def _entries(reply: Reply) -> list[Any]:
    if not isinstance(entries := json_of(reply), list):
        raise SourceError("a page of the listing is not an array")
    return entries


def _files_among(entries: list[Any], reply: Reply, out: Listing) -> dict[str, File]:
    files = {}
    for raw in entries:
        with RowGuard(out, reply.path, raw):
            if not isinstance(raw["type"], str):
                raise ValueError("type: Input should be a valid string")
            entry = Entry.model_validate(raw) if raw["type"] == "file" else None
            if entry and entry.path.partition("/")[0] in FOLDERS and "/." not in entry.path:
                files[quote(entry.path)] = File(entry.oid, entry.size)
    return files


def _next_path(reply: Reply, seen: set[str]) -> str | None:
    if reply.next_link is None:
        return None
    base, link = reply.url.removesuffix(reply.path), urljoin(reply.url, reply.next_link)
    if not link.startswith(base):
        raise SourceError("the listing is cut off: its next page is on another host")
    if link.removeprefix(base) in seen or len(seen) >= _MOST_PAGES:
        raise SourceError("the listing is cut off: its pages repeat, or never end")
    return link.removeprefix(base)


def _list_tree(get: Get, revision: str, out: Listing) -> dict[str, File]:
    """List a commit's files by URL-quoted path. If the listing is cut off, `out` is marked as not whole."""
    files: dict[str, File] = {}
    seen: set[str] = set()
    waiting = [f"api/datasets/{DATASET}/tree/{revision}?recursive=true&expand=false"]
    while waiting:
        reply, entries = get(waiting.pop()), None
        with ReplyGuard(out, reply) if seen else Required(reply):
            entries = _entries(reply)
        seen.add(reply.path)
        if entries is not None:
            files |= _files_among(entries, reply, out)
            with ReplyGuard(out, reply):
                if path := _next_path(reply, seen):
                    waiting.append(path)
    return files


def _folder(path: str) -> str:
    return path.partition("/")[0]


def _name_by_path(path: str) -> str:
    """Return the definition that a file belongs to in the dataset's usual layout."""
    file = PurePosixPath(unquote(path))
    return file.parent.name if _folder(path) == "solutions" else file.stem


def _names_in(path: str, reply: Reply) -> list[str]:
    """Return the definitions that a file names. Raise SourceError if it can't be read at all."""
    if _folder(path) == "traces":
        documents = []
        for _, line in lines_of(reply):
            with suppress(SourceError):  # its partition will set the line aside
                documents.append(parse_json(line))
    else:
        documents = [json_of(reply)]
    field = "name" if _folder(path) == "definitions" else "definition"
    names = (document.get(field) for document in documents if isinstance(document, dict))
    usable = sorted({name for name in names if name and isinstance(name, str) and name.isprintable()})
    if not usable and _folder(path) == "traces" and b'"definition"' in content_of(reply):
        raise SourceError("it seems to hold traces, but not as one JSON object a line")
    return usable


def check_size(reply: Reply, listed: int) -> None:
    """Raise SourceError if a file arrived cut off. One that is cut at the end of a line shows no other sign of it."""
    if reply.ok and len(reply.body) < listed:
        content_of(reply)  # a web page or an LFS pointer is a better explanation
        raise SourceError("it is shorter than the listing says")


def _read_definition_names(
    get: Get, root: str, files: Mapping[str, File]
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Return the definitions that each file names, and the errors, both by path. Known files are not fetched."""
    known = {} if get.local else get.memory.get("names", {})
    names = {path: known[file.oid] for path, file in files.items() if file.oid in known}
    errors = {}
    for reply in get.peek({root + path: file.oid for path, file in files.items() if path not in names}):
        path = reply.path.removeprefix(root)
        try:
            check_size(reply, files[path].size)
            names[path] = _names_in(path, reply)
        except SourceError as error:
            errors[path] = error.why
    return names, errors


def _list_files(get: Get, out: Listing) -> tuple[str | None, dict[str, File]]:
    if get.local:
        files = {path: File() for folder in FOLDERS for path in get.files(folder)}
        if not files:
            raise SourceError("it has no definitions/, solutions/ or traces/ with files in them")
        return get.revision, files
    revision = get.revision or _newest_revision(get)
    if get.memory.get("listed") == revision:  # a commit's tree never changes
        return revision, {path: File(*file) for path, file in get.memory["files"].items()}
    return revision, _list_tree(get, revision, out)


class _Tree(NamedTuple):
    """The dataset's usable files at one revision. `files`, `names` and `errors` are by path."""

    revision: str | None
    root: str
    """What comes before a path in a request. It is empty for a local copy."""
    is_whole: bool
    files: dict[str, File]
    names: dict[str, list[str]]
    """The definitions that each file names."""
    errors: dict[str, str]


def partitions(get: Get) -> Listing:
    out = Listing()
    revision, listed = _list_files(get, out)
    is_whole, root = out.whole, "" if get.local else f"datasets/{DATASET}/resolve/{revision}/"
    files = _usable(listed, out)
    tree = _Tree(revision, root, is_whole, files, *_read_definition_names(get, root, files))
    has_definitions = _has_a_definition(files)
    for name, paths in _by_definition(tree).items():
        if _has_a_definition(paths):
            out.partitions.append(_partition(name, paths, tree, local=get.local))
        else:
            _report_strays(name, paths, tree, out, has_definitions=has_definitions)
    if not get.local:
        out.memory = _to_remember(get.memory, tree, listed)
    return out


def _usable(listed: dict[str, File], out: Listing) -> dict[str, File]:
    """Return the files that have their folder's extension, and report the others."""
    files = {path: listed[path] for path in sorted(listed) if path.endswith(FOLDERS[_folder(path)])}
    for path in sorted(listed.keys() - files.keys()):
        out.report("unrecognised-file", f"a file was skipped because it is not {FOLDERS[_folder(path)]}", path)
    return files


def _has_a_definition(paths: Iterable[str]) -> bool:
    return any(_folder(path) == "definitions" for path in paths)


def _by_definition(tree: _Tree) -> dict[str, list[str]]:
    owned: dict[str, list[str]] = defaultdict(list)
    for path in tree.files:
        for name in tree.names.get(path) or [_name_by_path(path)]:
            owned[name].append(path)
    return owned


def _partition(name: str, paths: list[str], tree: _Tree, *, local: bool) -> Partition:
    """Build a definition's partition. If each file's hash is known, a sync reads it again only when one changes."""
    oids = {path: tree.files[path].oid for path in paths if tree.files[path].oid and path not in tree.errors}
    data: Json = {"root": tree.root, "revision": tree.revision, "listed_whole": tree.is_whole, "oids": oids}
    if not local:
        data["sizes"] = {path: tree.files[path].size for path in paths}
        data["placed_by_path"] = [path for path in paths if path in tree.errors]
    own = {folder: [path for path in paths if _folder(path) == folder] for folder in FOLDERS}
    own["definitions"].sort(key=lambda path: _name_by_path(path) != name)
    tags = [unquote(step) for step in own["definitions"][0].split("/")[1:-1]]
    is_settled = tree.is_whole and len(oids) == len(paths)
    return Partition(name, name, tags, digest_of(oids) if is_settled else None, data | own)


def _report_strays(name: str, paths: list[str], tree: _Tree, out: Listing, *, has_definitions: bool) -> None:
    """Report the files that belong to a definition which the dataset lacks."""
    for path in paths:
        if path in tree.errors:
            out.fault("fetch-failed", tree.errors[path], path)
        elif tree.is_whole and _folder(path) == "traces" and tree.names.get(path):
            # With no definitions at all, the copy is incomplete, which its owner can mend.
            tell = out.report if has_definitions else out.fault
            tell("definition-missing", f"a trace names the definition {name}, which is missing", path)
            out.passed_over.add(name)  # its traces are still there, so it has not been withdrawn
        elif tree.is_whole:
            out.report("unrecognised-file", "a file was skipped because it names no known definition", path)


def _to_remember(memory: Json, tree: _Tree, listed: dict[str, File]) -> Json:
    """Add to the memory what spares the next listing its requests: what each file names, and a whole tree."""
    names = {file.oid: tree.names[path] for path, file in tree.files.items() if path in tree.names}
    if not tree.is_whole:
        return memory | {"names": memory.get("names", {}) | names}
    files = {path: list(file) for path, file in listed.items()}
    return memory | {"names": names, "listed": tree.revision, "files": files}


def fetch(get: Get, partition: Partition) -> None:
    data = partition.data

    def fetch_all(paths: list[str]) -> list[Reply]:
        return [get(data["root"] + path, content_id=data["oids"].get(path)) for path in paths]

    if any(reply.ok for reply in fetch_all(data["definitions"])):
        fetch_all(data["solutions"] + data["traces"])
