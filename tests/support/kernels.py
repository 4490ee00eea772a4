"""A made-up source of kernel timings, whose rows are keyword arguments of `kernel_result`."""

import json
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import ingest
from adapters.common import registry
from tests.support.tool import Tool


def normalise(partition, replies, known):
    out = ingest.Normalised()
    for name, row in ingest.json_of(replies["rows.json"]).items():
        ingest.kernel_result(out, f"made-up/{name}", **{"benchmark": "rms_norm", "observed_at": "2026-01-01", **row})
    out.remove_the_rest(known)
    return out


ADAPTER = ingest.Adapter(
    name="made-up",
    title="Made-up timings",
    base_url="",
    credit="Made-up Credit",
    terms="None",
    reads_folders=True,
    partitions=ingest.file_partitions("rows.json"),
    normalise=normalise,
)


class Kernels:
    def __init__(self, folder):
        self.folder, self.tool = folder, Tool(folder / "kernels.db", source="made-up")

    def install(self, **changes):
        registry.outside().adapters["made-up"] = replace(ADAPTER, **changes)

    def uninstall(self):
        del registry.outside().adapters["made-up"]

    def read(self, rows, expect=0):
        (self.folder / "rows.json").write_text(json.dumps(rows))
        return self.tool.json("backfill", "--source", "made-up", "--from", self.folder, expect=expect)

    def facts(self, name, *flags):
        return self.tool.json("show", f"made-up/{name}", *flags)["facts"]


@contextmanager
def made_up_kernels(folder):
    with mock.patch.dict(registry.outside().adapters, {"made-up": ADAPTER}):
        yield Kernels(folder)
