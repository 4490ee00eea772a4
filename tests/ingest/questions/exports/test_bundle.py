"""Bundles, and what `verify` finds in them."""

import csv
import hashlib
import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.mangling import wrong_bytes, wrong_value
from tests.support.tool import clock_at, data


def members(name):
    with zipfile.ZipFile(name) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def unpacks_to(name, files):
    with suppress(Exception):  # zipfile has no one error for a damaged file
        return members(name) == files
    return False


def repacked(files, name="edited.zip"):
    """With its sums redone."""
    hashed = sorted(
        (member, hashlib.sha256(body).hexdigest()) for member, body in files.items() if member != "SHA256SUMS"
    )
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, body in (files | {"SHA256SUMS": "".join(f"{h}  {member}\n" for member, h in hashed)}).items():
            archive.writestr(member, body)
    return name


@pytest.fixture
def paper(tool, site):
    site.add_kernel(3, "made_up_and_not_entered")
    site.submissions[1][0]["username"] = '=Made-up, "odd"\nname'
    tool.backfill()
    return tool.json("bundle", "paper.zip")


def test_the_same_history_gives_the_same_bytes(tool, site, paper):
    site.submit(1, 11, 0.9)
    tool.backfill()
    with clock_at("2031-01-01"):
        tool("bundle", "again.zip", "--as-of", 1)
    assert Path("again.zip").read_bytes() == Path("paper.zip").read_bytes()


def test_a_reader_with_no_store_can_check_it(tool, paper):
    reader = tool.other("none.db")
    assert (
        reader.json("verify", "paper.zip", "--expect", paper["digest"])["checked"]["records"] == paper["records"] == 20
    )
    assert "other-bundle" in reader("verify", "paper.zip", "--expect", "0" * 64, expect=1).out


def test_it_holds_the_export_and_the_standings(tool, paper):
    files = members("paper.zip")
    assert files["records.jsonl"].decode() == re.sub(r'(?m),"facts":\{.*\}\}$', "}", tool("export", "--all").out)
    leader = tool.json("standings", "--collection", "L1")["rows"][0]
    assert f"L1,3,B200,v1.1,1,10,Made-up Team 10,{leader['score']},2,2" in files["standings.csv"].decode()


def test_it_holds_no_code_note_or_operators_name(tool, paper):
    tool("note", 1001, "a private remark", "--by", "an-operator")
    tool("retract", 1002, "--reason", "takedown", "--by", "an-operator")
    tool("bundle", "paper.zip")
    tool("verify", "paper.zip")
    everything = b"".join(members("paper.zip").values())
    assert not any(secret in everything for secret in (b"def run", b"private remark", b"an-operator"))


def test_a_board_that_lags_its_records_still_verifies(tool, site):
    stale = data(site.board(1))
    site.best(1)[0].update(site.figures(1, 0.3))
    site.faults["1/B200?evaluation_stack_version=v1.1"] = stale
    tool.backfill()
    tool("bundle", "paper.zip")
    tool("verify", "paper.zip")
    assert b"its record has another score" in members("paper.zip")["boards.csv"]


@pytest.mark.parametrize(
    "member, old, new, code",
    [
        ("records.jsonl", b'"fields":{"sol_score":0.59', b'"fields":{"sol_score":0.95', "edited-record"),
        ("records.jsonl", b'"value":1', b'"value":', "edited-record"),
        ("records.jsonl", b'"state":"active"', b'"state":"removed"', "edited-table"),
        ("records.jsonl", b"0.59", b"0.95", "edited-manifest"),
        ("manifests.jsonl", b"bf16", b"fp16", "edited-manifest"),
        ("manifests.jsonl", b'{"digest":"sha256:', b'{"digest":"sha256:0', "dangling-reference"),
        ("boards.csv", b",0.59,", b",0.599,", "edited-table"),
        ("boards.csv", b"Team 9", b"Team 8", "edited-table"),
        ("standings.csv", b",2,2", b",2,1", "edited-table"),
    ],
)
def test_an_edit_is_found_though_the_sums_were_redone(tool, paper, member, old, new, code):
    files = members("paper.zip")
    assert old in files[member]
    assert code in tool("verify", repacked(files | {member: files[member].replace(old, new)}), expect=1).out


def test_a_file_that_is_cut_off_foreign_or_huge_is_refused(tool, paper):
    Path("cut.zip").write_bytes(Path("paper.zip").read_bytes()[:-100])
    assert "cut off" in tool("verify", "cut.zip", expect=1).err
    assert "not a bundle" in tool("verify", repacked({"other.txt": b""}), expect=1).err
    huge = repacked(members("paper.zip") | {"records.jsonl": bytes(2**26 + 1)})
    assert "too large when unpacked" in tool("verify", huge, expect=2).err


def test_a_mangled_bundle_passes_only_if_its_files_are_intact(tool, paper):
    files, whole = members("paper.zip"), Path("paper.zip").read_bytes()

    @settings(max_examples=80)
    @given(st.sampled_from(sorted(files.keys() - {"SHA256SUMS"})), st.data())
    def check(member, draws):
        first, _, rest = files[member].partition(b"\n")
        damage = wrong_bytes(files[member])
        if member.endswith(".jsonl"):
            damage |= wrong_value(json.loads(first)).map(lambda value: json.dumps(value).encode() + b"\n" + rest)
        damaged = draws.draw(damage.filter(lambda body: body != files[member]))
        done = tool("verify", repacked(files | {member: damaged}), "--expect", paper["digest"], expect=1)
        assert "other-bundle" in done.out
        Path("edited.zip").write_bytes(draws.draw(wrong_bytes(whole)))
        tool("verify", "edited.zip", expect=0 if unpacks_to("edited.zip", files) else 1)

    check()


@pytest.mark.parametrize("command", [["bundle"], ["export", "--output"]])
def test_someone_elses_file_is_not_replaced(tool, paper, command):
    Path("mine").write_text("mine")
    assert "left untouched" in tool(*command, "mine", expect=1).err and Path("mine").read_text() == "mine"


def test_a_bundles_digest_does_not_depend_on_how_its_collection_was_typed(tool):
    tool.backfill()
    assert len({tool.json("bundle", f"{name}.zip", "--collection", name)["digest"] for name in ("l1", "L1")}) == 1


def test_a_bundle_with_a_very_long_name_is_sound(tool, site):
    for rows in site.submissions.values():
        rows[0]["username"] = "n" * 140_000
    tool.backfill()
    tool("bundle", "long.zip")
    csv.field_size_limit(128 * 1024)  # as in a new process
    assert b"n" * 140_000 in members("long.zip")["boards.csv"] and tool.json("verify", "long.zip")["ok"]
