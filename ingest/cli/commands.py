"""The table of commands. `ingest --help` is printed from it, and imports none of their modules."""

from collections import UserDict
from importlib import import_module
from keyword import iskeyword
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """A command's name, the module of `ingest.cli` that defines it, and its line in `ingest --help`."""

    name: str
    module: str
    summary: str


class LazyCommands(UserDict[str, Any]):
    """The commands by name. Each is stored as its entry, and imported when it is looked up."""

    def __getitem__(self, name: str) -> Any:
        module = import_module(f"ingest.cli.{self.data[name].module}")
        return getattr(module, f"{name}_" if iskeyword(name) else name)


SECTIONS = {
    "Start here": [
        Entry("demo", "demo", "Play a few days of a made-up leaderboard into demo.db."),
        Entry("backfill", "runs", "Read everything that a source offers."),
        Entry("sync", "runs", "Read only what is new, active, unfinished or old."),
        Entry("status", "upkeep", "Say how each source is doing."),
        Entry("diff", "review", "Show what changed, by default in the last command's runs."),
        Entry("review", "review", "List the changes that are held for you, or show one hold."),
        Entry("find", "questions", "Find the best known results for an operation, shape and GPU."),
    ],
    "Reviewing": [
        Entry("approve", "verdicts", "Apply held changes, exactly as they were shown."),
        Entry("reject", "verdicts", "Drop held changes."),
        Entry("runs", "review", "List the runs, newest first."),
        Entry("findings", "review", "List the problems that runs noticed."),
        Entry("retract", "verdicts", "Take a record, or a user's, out of the active results."),
        Entry("reinstate", "verdicts", "Undo a retraction."),
        Entry("note", "verdicts", "Add a note, which is shown with the record."),
    ],
    "Reading": [
        Entry("show", "questions", "Show one record."),
        Entry("benchmarks", "questions", "List the benchmarks, with their leaders and entrants."),
        Entry("workloads", "questions", "List a benchmark's cases, with baseline and bound."),
        Entry("board", "questions", "Show the official board of each benchmark."),
        Entry("standings", "questions", "Rank users over a collection, by the source's formula."),
        Entry("history", "questions", "Show who led when and why, or what was measured again."),
        Entry("compare", "questions", "Compare two users, two records or two implementations."),
        Entry("audit", "questions", "List the catalog's runs that their sources now contradict."),
    ],
    "Competing": [
        Entry("user", "competitors", "Say where a user can gain most, and who passed them."),
        Entry("progress", "competitors", "Show the best score to date, by day of submission."),
        Entry("score", "competitors", "Estimate what your own timings would score and rank."),
    ],
    "Handing on": [
        Entry("export", "exports", "Stream the active records, in key order."),
        Entry("feed", "exports", "Stream what has changed, for a program's own copy."),
        Entry("bundle", "exports", "Freeze what a paper cites in a file that readers can verify."),
    ],
    "Operating": [
        Entry("init", "upkeep", "Write a commented ingest.toml."),
        Entry("schedule", "schedule", "Run, list or export the jobs of ingest.toml."),
        Entry("sources", "runs", "List the sources, with their terms and credit."),
        Entry("probe", "probe", "Check that a source is understood, with no store."),
        Entry("serve", "pages", "Serve the review pages, read-only, on loopback."),
        Entry("report", "pages", "Write the review pages as static files, fit to publish."),
        Entry("notify", "upkeep", "Send the waiting notifications, or test the webhook."),
        Entry("completion", "upkeep", "Print a shell's completion script."),
    ],
    "Keeping history": [
        Entry("backup", "upkeep", "Copy the store consistently, even during a run."),
        Entry("verify", "upkeep", "Check the store, or a bundle, against its digests."),
        Entry("import", "history", "Take in results from another store, saved files or git."),
        Entry("replay", "history", "Parse the stored replies again, with no network."),
        Entry("rebuild", "history", "Write a new store from this one's replies, decisions and notes."),
        Entry("prune", "history", "Drop old raw replies that nothing current depends on."),
    ],
}
COMMANDS = LazyCommands({entry.name: entry for entries in SECTIONS.values() for entry in entries})
