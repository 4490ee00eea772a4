"""A made-up git history of Liger's main table."""

from tests.support.git import commit
from tests.support.sources import LIGER_MAIN, liger_row, liger_table, write_folder


class Repository:
    """A made-up Liger repository, with a commit on the first of each month, and a store to import it into."""

    def __init__(self, folder, tool):
        self.path, self.tool, self.revisions = folder / "liger", tool, []

    def commit(self, *rows):
        write_folder(self.path, {LIGER_MAIN: liger_table(rows)})
        self.revisions.append(commit(self.path, f"2026-{len(self.revisions) + 1:02}-01T00:00:00Z"))
        return self.revisions[-1]

    def history(self, *flags, expect=0):
        self.tool("import", self.path, *flags, expect=expect)
        return self.tool.json("history", "--source", "liger-kernel")

    def text(self):
        return " ".join(self.tool("history", "--source", "liger-kernel").out.split())


def sweep(ms, sizes=range(1, 7), **cells):
    return [liger_row(x_value=size, y_value_50=ms, **cells) for size in sizes]
