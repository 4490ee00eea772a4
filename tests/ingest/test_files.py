"""Reading a user's file: its encoding and its size limit."""

import pytest

from ingest.errors import UsageError
from ingest.files import read_text


@pytest.mark.parametrize("name, mib", [("timings.csv", 8), ("ingest.toml", 1)])
def test_a_file_over_its_limit_is_refused(tool, tmp_path, name, mib):
    tool.backfill()
    (tmp_path / name).write_bytes(b"#" * ((mib << 20) + 1))
    assert f"{name} is over the limit of {mib} MiB" in tool("score", 1, "timings.csv", expect=2).err


def test_an_endless_file_is_refused(tool):
    tool.backfill()
    assert "over the limit" in tool("score", 1, "/dev/zero", expect=2).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["db='Ü.db'", "db='à'\n", "12 µs\n13 µs\n"])
def test_short_text_is_read_exactly_in_each_encoding(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "file", 1) == text


def test_a_spreadsheet_is_not_taken_for_text(tmp_path):
    (tmp_path / "file").write_bytes(b"PK\x03\x04\x14\x00\x06\x00")
    with pytest.raises(UsageError, match="not a text file"):
        read_text(tmp_path / "file", 1)
