"""Timing the load of KernelIndex's catalog, at its own size and five times that, against only parsing it."""

import hashlib
import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import zstandard

from benchmarks.measure import medians, peak_mib, say, seconds, tool
from manifests.canonical import digest_of

_UNPACK_AND_PARSE = """
import io, json, sys, zstandard
for line in io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(open(sys.argv[1], "rb"))):
    json.loads(line)
"""
_DIGESTS = ("semantic", "workload", "implementation", "model", "stack", "configuration", "run")


def _packed(folder: Path) -> Path:
    return folder / "registry/exports" / str(json.loads((folder / "registry/exports/latest.json").read_text())["file"])


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(child, names) for key, child in value.items()}
    return names.get(value, value) if isinstance(value, str) else value


def _made_up_copy(lines: list[bytes], number: int) -> Iterator[bytes]:
    """Yield the catalog's rows again under made-up ids, names and digests."""
    names: dict[str, str] = {}
    for line in lines:
        entry = json.loads(line)
        if "id" in entry["row"]:
            names[entry["row"]["id"]] = f"{entry['row']['id']}-{number}"
        row = entry["row"] = _renamed(entry["row"], names)
        if column := next((f"{name}Digest" for name in _DIGESTS if f"{name}Digest" in row), None):
            document = row["manifest"].get("run", row["manifest"])
            document["spec"]["madeUpCopy"] = number
            names[row[column]] = digest_of({key: document[key] for key in ("apiVersion", "kind", "spec")})
            row[column] = names[row[column]]
        if entry["table"] == "operations":
            row["name"] += f" (made-up copy {number})"
        if "comparisonKey" in row:
            row["comparisonKey"] = digest_of([row["comparisonKey"], number])
        yield json.dumps(entry, separators=(",", ":")).encode()


def _enlarge(folder: Path, into: Path, times: int) -> None:
    lines = zstandard.ZstdDecompressor().stream_reader(_packed(folder).read_bytes()).read().splitlines()
    lines += [line for number in range(1, times) for line in _made_up_copy(lines, number)]
    packed, exports = zstandard.compress(b"\n".join(lines)), into / "registry/exports"
    exports.mkdir(parents=True)
    (exports / "larger.jsonl.zst").write_bytes(packed)
    pointer = {"file": "larger.jsonl.zst", "sha256": hashlib.sha256(packed).hexdigest(), "lines": len(lines)}
    (exports / "latest.json").write_text(json.dumps(pointer))


def measure_catalog(folder: Path, scratch: Path, rounds: int) -> None:
    db, larger = scratch / "catalog.db", scratch / "larger"
    _enlarge(folder, larger, 5)

    def load(source: Path) -> list[str | Path]:
        db.unlink(missing_ok=True)
        return [*tool(db, "backfill", "--source", "kernelindex", "--from", source)]

    parse = partial(seconds, [sys.executable, "-c", _UNPACK_AND_PARSE, _packed(folder)])
    least, once, five_times = medians(rounds, parse, lambda: seconds(load(folder)), lambda: seconds(load(larger)))
    say("Catalog, unpacked and parsed", f"{least:.2f} s")
    say("Catalog, loaded", f"{once:.2f} s, {once / least:.2f} times that")
    say(
        "Catalog at five times the size", f"{five_times:.2f} s, {five_times / 5 / once:.2f} times the time for each run"
    )
    say("Peak memory, catalog at five times the size", f"{peak_mib(load(larger)):.0f} MiB")
