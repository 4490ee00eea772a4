"""Damaged replies give findings, and never a crash or a false removal.

Every damaged reply goes through its adapter. The first to have each kind of effect also goes through the commands.
"""

import re
import shutil
from dataclasses import fields
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.common import registry
from adapters.common.contract import Known, SourceError
from ingest.config import Config
from ingest.fetch.fetcher import Fetcher, read_listing, read_partition
from ingest.opening import opened
from ingest.pipeline.normalise import normalise
from ingest.pipeline.partition_writer import load_state
from manifests.source import Reply
from store import partitions
from tests.support.mangling import wrong_bytes, wrong_value
from tests.support.mirrors import forget_what_was_read, mirrored
from tests.support.sources import SERVED, encode
from tests.support.tool import sampled

CAN_LOSE_A_ROW_UNSEEN = ("liger-kernel", "kernelbench", "kernelbench-com")
"""Their files are their whole state, so one that is cut at a row's end, or has lost a figure, is a true removal."""


def fetcher(adapter, site, memory):
    def get(path, stored=None):
        answer = site(SimpleNamespace(path=path))
        return Reply(path, path, answer.status, answer.body, None if answer.status == 200 else f"HTTP {answer.status}")

    transport = SimpleNamespace(local=False, url=str, get=get)
    return Fetcher(transport, Config(None, None).options_of(adapter), None, memory, {})


def kind_of(finding):
    assert finding.code != "adapter-error", finding
    return finding.code, re.sub(r"[0-9]+|'.*'|^.*: ", "", finding.message)


def effects_on(partition, adapter, site, known):
    read = read_partition(adapter, fetcher(adapter, site, known.memory), partition, str)
    if read.failure:
        return {kind_of(read.failure)}
    try:
        out = normalise(adapter, read, known)
    except SourceError:
        return {"refused"}
    assert out.whole or out.findings
    effects = set(map(kind_of, out.findings))
    for new in out.records:
        old = known.records.get(new.key)
        effects |= {f.name for f in fields(new) if getattr(old, f.name) != getattr(new, f.name)} if old else {"added"}
    # A row that now carries another id is, as far as anyone can tell, another result.
    assert not (out.whole and out.gone) or "added" in effects or adapter.name in CAN_LOSE_A_ROW_UNSEEN
    return effects


def effects_of(adapter, site, known):
    listing = read_listing(adapter, fetcher(adapter, site, {}), "", str)
    effects = set(map(kind_of, [*listing.findings, *filter(None, [listing.failure])]))
    listed = listing.roster.partitions if listing.roster else []
    for partition in listed:
        effects |= effects_on(partition, adapter, site, known.get(partition.id, Known()))
    return frozenset({*effects, len(listed)})


def check_the_commands(tool):
    summary = tool.backfill(expect=(0, 1, 3, 4))
    assert "adapter-error" not in summary["findings"], tool.json("findings")
    assert summary["outcome"] in ("ok", "held") or summary["findings"]
    assert not summary["changes"]["removed"] or summary["changes"]["added"] or tool.source in CAN_LOSE_A_ROW_UNSEEN
    tool.json("diff")
    tool("diff")
    tool("verify")


@pytest.mark.parametrize("name", sampled(SERVED, quick=2))
def test_mangled_replies_give_findings_and_never_a_crash_or_a_false_removal(name, tmp_path):
    with mirrored(name, tmp_path / "good.db") as (good, site):
        originals, tool, seen = dict(site.files), good.other("mangled.db"), set()
        forget_what_was_read(good)
        with opened(good.db) as store:
            known = {ref: load_state(store, p.id).known() for ref, p in partitions.of_source(store, name).items()}

        @settings(max_examples=150)
        @given(st.sampled_from(sorted(originals)), st.data())
        def check(path, draws):
            damage = wrong_bytes(encode(path, originals[path]))
            if not isinstance(originals[path], str | bytes):
                damage |= wrong_value(originals[path]).filter(lambda v: type(v) is list or not path.endswith(".jsonl"))
            site.files = originals | {path: draws.draw(damage)}
            if (effects := effects_of(registry.find(name), site, known)) not in seen:
                shutil.copy(good.db, tool.db)
                check_the_commands(tool)
                seen.add(effects)

        check()
        assert len(seen) > 3
