"""A made-up store in which much went wrong in the last day."""

from datetime import UTC, datetime, timedelta

from adapters.demo.loopback import serving
from tests.support.browser import LONG_NAME
from tests.support.sources import LIGER_MAIN, liger_row, liger_table, write_folder
from tests.support.tool import Tool, clock_at, small_site

EMPTIED, OVERTAKEN, HELD = range(1, 13), range(13, 25), range(28, 34)
CHEATED, RESCORED, DOUBTED = 25, 26, 27


def days_ago(days):
    return clock_at((datetime.now(UTC) - timedelta(days=days)).isoformat())


def read_liger(tool, rows, expect=0):
    table = liger_table([liger_row(x_value=2**size) for size in range(1, rows + 1)])
    tool(
        "backfill",
        "--source",
        "liger-kernel",
        "--from",
        write_folder(tool.db.parent, {LIGER_MAIN: table}),
        expect=expect,
    )


def bad_week(folder):
    """Build the store. Runs 1 and 2 are old.

    Then come a mass removal (3 and 4), overtakings (5), a ban and a rescoring (6), holds (7 and 8) and a failure (9).
    """
    site = small_site(kernels=33, users=5)
    with serving(site) as url:
        tool = Tool(folder / "store.db", url)
        with days_ago(5):
            tool.backfill()
            read_liger(tool, 8)
        for kernel in EMPTIED:
            site.submissions[kernel].clear()
        tool.backfill(expect=4)
        tool("approve", "--all")
        for kernel in OVERTAKEN:
            site.submit(kernel, 40 + kernel, 0.7)
        cheat = site.submit(CHEATED, 77, 0.99, username="Made-up Cheat")
        site.submit(DOUBTED, 78, 1.2, username=LONG_NAME)
        tool.backfill()
        cheat.update(is_disqualified=True, disqualification_reason="cached outputs")
        site.best(RESCORED)[0].update(site.figures(RESCORED, 0.515))
        tool.backfill()
        for kernel in HELD:
            site.submissions[kernel].clear()
        tool.backfill(expect=4)
        read_liger(tool, 1, expect=4)
        tool("backfill", "--source", "gpumode", "--base-url", f"{url}/nothing", "--rate", 0, expect=1)
    return tool
