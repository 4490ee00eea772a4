"""A store of any source's made-up copy. As a script, it takes a store and the sources to add to it."""

import sys
from contextlib import contextmanager
from pathlib import Path

from adapters.demo.loopback import serving
from tests.support.sources import SERVED, Files
from tests.support.tool import Tool


@contextmanager
def mirrored(name, db):
    site = Files(SERVED[name]())
    with serving(site) as url:
        tool = Tool(db, url, name)
        summary = tool.backfill()
        assert summary["changes"]["added"] >= 5 and summary["findings"] == {}
        yield tool, site


def forget_what_was_read(tool):
    """Make the next run fetch everything again, with no partition skipped and no stored reply reused."""
    tool.sql(
        "UPDATE partitions SET settled = 0, finished = 0; UPDATE reply_sets SET whole = 0;"
        " UPDATE set_replies SET immutable = 0, content_id = NULL; DELETE FROM listing_memory"
    )


if __name__ == "__main__":
    for source in sys.argv[2:]:
        with mirrored(source, Path(sys.argv[1])):
            pass
