"""The path of each page. A source's names are encoded reversibly, and can never lead outside the site."""

import re
from functools import lru_cache

from ingest.questions.answers import Author

_LONGEST_STEP = 220
_NEEDS_NOTHING = re.compile(r"(?:[\w-]{1,220}(?:/|$))+(?<!/)", re.ASCII)


def encoded(name: str) -> str:
    """Encode a name as a path. Slashes stay, unsafe bytes become `~XX`, and a long segment is split by `~~/`."""

    def step(text: str) -> str:
        safe = re.sub(r"[^A-Za-z0-9_.-]|^\.|\.(?=$|html$|json$)", lambda m: "~" + m[0].encode().hex("~"), text) or "~-"
        return "~~/".join(re.findall(r"(?:~..|.){1,70}", safe)) if len(safe) > _LONGEST_STEP else safe

    return name if _NEEDS_NOTHING.fullmatch(name) else "/".join(map(step, name.split("/")))


def decoded(path: str) -> str:
    joined = path.replace("~~/", "").replace("~-", "").encode()
    return re.sub(rb"~([0-9a-f]{2})", lambda match: bytes([int(match[1], 16)]), joined).decode(errors="replace")


def record_path(key: str, kind: str = "html") -> str:
    return f"records/{encoded(key)}.{kind}"


@lru_cache(4096)
def benchmark_path(source: str, benchmark_id: str) -> str:
    return f"benchmarks/{encoded(f'{source}/{benchmark_id}')}.html"


@lru_cache(4096)
def anchor_of(gpu: str | None, stack: str | None = None) -> str:
    """Return the id of the part of a page that is about a GPU, or one stack on it. search.js has this rule too."""
    return "gpu-" + "--".join(re.sub(r"[^a-z0-9]+", "-", name.lower()) for name in (gpu, stack) if name)


def at_place(path: str, gpu: str | None, stack: str | None) -> str:
    """Return the address that opens a benchmark's or a collection's page at a GPU and stack, if a GPU is given."""
    return f"{path}#{anchor_of(gpu, stack)}" if gpu else path


def collection_path(source: str, name: str) -> str:
    return f"collections/{encoded(f'{source}/{name}')}.html"


def user_path(source: str, author: Author) -> str | None:
    """Return the path of a user's page: by id, or by name if there is no id. Return None if there is neither."""
    if author["id"]:
        return f"users/{encoded(source + '/' + author['id'])}.html"
    return f"names/{encoded(source + '/' + author['name'])}.html" if author["name"] else None


def additions_path(run: int, page: int) -> str:
    return f"runs/{run}/added-{page}.html"


def shard_path(kind: str, part: str) -> str:
    """Return the path of one part of the search's index of records by `digest` or by `number`."""
    return f"records/by-{kind}-{part}.js"
