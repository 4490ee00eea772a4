"""A user's file that is over its size limit is refused at once."""

import pytest


@pytest.mark.parametrize("name, mib", [("timings.csv", 8), ("ingest.toml", 1)])
def test_a_file_over_its_limit_is_refused(tool, tmp_path, name, mib):
    tool.backfill()
    (tmp_path / name).write_bytes(b"#" * ((mib << 20) + 1))
    assert f"{name} is over the limit of {mib} MiB" in tool("score", 1, "timings.csv", expect=2).err


def test_an_endless_file_is_refused(tool):
    tool.backfill()
    assert "over the limit" in tool("score", 1, "/dev/zero", expect=2).err
