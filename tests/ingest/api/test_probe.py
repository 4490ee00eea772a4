"""Trying a source without a store."""

import pytest

from adapters.common import registry
from adapters.demo.loopback import serving
from tests.support.sources import SERVED, Files


@pytest.mark.parametrize("name", registry.names())
def test_the_live_check_reads_one_partition_and_writes_no_store(tool, tmp_path, name):
    files = SERVED[name]()
    if name == "liger-kernel":
        files = {path.replace("cutile", "cutedsl"): table for path, table in files.items()}
    with serving(Files(files)) as url:
        (probed,) = tool.json("probe", "--source", name, "--base-url", url, "--rate", 0)["sources"]
    assert (probed["outcome"], probed["findings"]) == ("ok", []) and probed["results"]
    assert list(tmp_path.iterdir()) == []


def test_the_live_check_reports_what_it_could_not_understand(tool, site):
    site.submissions[1][0].update(status=5)
    site.submissions[1][1].update(novelty=1)
    printed = tool("probe", *tool.where, "--only", 1, expect=3).out
    assert "bad-row: status" in printed and "novelty" in printed


def test_the_live_check_contacts_nothing_unless_it_is_told_to(tool):
    assert "--source" in tool("probe", expect=2).err
