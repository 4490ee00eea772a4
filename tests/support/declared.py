"""Declared sources over made-up files, in the test's own folder."""

import json
from pathlib import Path

from tests.support.tool import Tool

TIMES = {"benchmark": "{kernel}", "implementation": "{who}", "value": "{time}"}
CONTEST = {"benchmark": "{kernel}", "entrant": "{who}", "value": "{time}"}


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def declare(name="mine", **keys):
    """Write ingest.toml. The source is the CSV file results/table, unless the keys differ. None leaves a key out."""
    keys = {"format": "csv", "from": "results", "files": ["table"]} | keys
    lines = (f"{key} = {_toml(value)}\n" for key, value in keys.items() if value is not None)
    Path("ingest.toml").write_text(f"[sources.{name}]\n{''.join(lines)}", encoding="utf-8")
    Path("results").mkdir(exist_ok=True)
    return Tool(Path("store.db").absolute(), source=name)


def write(content, path="table"):
    file = Path("results", path)
    file.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    file.write_bytes(text.encode() if isinstance(text, str) else text)


def times(*rows):
    return "".join(f"{row}\n" for row in ("kernel,who,time", *rows))


def values(tool):
    """Return the active results' values, by benchmark and name."""
    active = [line for line in tool.records().values() if line["state"] == "active"]
    found = {(line["benchmark"], line["author"]["name"]): line["value"] for line in active}
    assert len(found) == len(active)
    return found


def findings(tool):
    return [(group["code"], group["message"]) for group in tool.json("findings")["findings"]]
