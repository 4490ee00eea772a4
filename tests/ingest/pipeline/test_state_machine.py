"""Whatever happens at the source and whatever the operator decides, nothing is lost or invented."""

import copy
import json
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from adapters.demo.loopback import Answer, serving
from tests.support.consumer import Consumer
from tests.support.tool import ANY, Tool, applied, broken_adapter, data, key, older_adapter, sampled, small_site

KERNELS = st.sampled_from([1, 2])
SCORES = st.integers(20, 95).map(lambda percent: percent / 100)
SOME = st.tuples(KERNELS, st.integers(0, 70), st.sampled_from([1, 6, 6]))
FAULTS = st.sampled_from(
    [None, None, None, "submissions?kernel_id=1", "kernel/2/B200", "version=v1.1", "kernels/1", "kernels"]
)


def conclusions(tool):
    held = {(c["key"], c["kind"], c["new_digest"]) for n in tool.holds() for c in tool.json("review", n)["changes"]}
    boards = set(tool.query("SELECT benchmark_id, stack, rank, key, score FROM boards"))
    return {"results": tool.outcome(), "held": held, "holds": len(tool.holds()), "boards": boards}


class Mirror(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.site = ExitStack(), small_site(users=6)
        for kernel in self.site.kernels:  # these are on no board, so they can age out of sight
            for user in range(1, 7):
                self.site.submit(kernel, user, 0.3)
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.tool = Tool(folder / "store.db", self.stack.enter_context(serving(self.site)))
        self.places = [self.tool.url, self.stack.enter_context(serving(self.site))]
        self.retracted, self.may_go, self.ever_banned = set(), set(), set()
        self.shown = {}
        """By key, each (score, banned) that may be the source's last word. A lagging board leaves a choice."""
        self.rejected = set()
        """Keys that have had a change rejected."""
        self.not_understood = False
        self.consumer, self.laptop = Consumer(self.tool), self.tool.other("laptop.db")
        self.backed_up = None
        self.set_thresholds(3, 0.2)
        self.read("backfill", None)

    def teardown(self):
        with self.stack:
            if self.not_understood:
                self.mend_the_adapter()
            self.read("backfill", None)
            self.replay_and_rebuild()
            self.tool("verify")
            self.pull_the_feed()

    # The source

    def rows(self, some):
        kernel, start, count = some
        rows = self.site.submissions[kernel]
        return rows[start % len(rows) :][:count]

    @rule(kernel=KERNELS, user=st.integers(1, 8), score=SCORES, count=st.sampled_from([1, 1, 30, 55]))
    def submit(self, kernel, user, score, count):
        for n in range(count):
            self.site.submit(kernel, user, score - n / 1000)

    @rule(some=SOME, score=SCORES)
    def rescore(self, some, score):
        # Out of the window, a best result rescored below its user's second looks exactly like one that was struck.
        for row in self.rows(some):
            if score < row["sol_score"]:
                self.may_go.add(key(row))
            row.update(self.site.figures(some[0], score))

    @rule(some=SOME, banned=st.booleans())
    def disqualify(self, some, banned):
        for row in self.rows(some):
            row["is_disqualified"] = banned
            if banned:
                self.ever_banned.add(key(row))

    @rule(user=st.integers(1, 8), name=st.sampled_from(["Made-up A", "Made-up B"]))
    def rename(self, user, name):
        for row in (row for rows in self.site.submissions.values() for row in rows if row["user_id"] == user):
            row["username"] = name

    @rule(some=SOME, mode=st.sampled_from(["private", "private", "release"]))
    def hide(self, some, mode):
        for row in self.rows(some):
            row["submission_mode"] = mode
            if mode == "private":
                self.may_go.add(key(row))

    # Reading it

    def look(self, mode, faults):
        """One run, which may apply nothing that was held, and whose replies go into the model."""
        held = {(c["key"], c["kind"], c["new_digest"]) for c in self.held_changes()}
        self.site.faults = faults
        self.site.requests.clear()
        summary = getattr(self.tool, mode)(expect=(1, *ANY))
        if applied(summary).keys() - {"added"}:
            assert not held & {(c["key"], c["kind"], c["new_digest"]) for c in self.tool.json("diff")["changes"]}
        asked = [path for path in self.site.requests if not any(fault in path for fault in faults)]
        for kernel in self.site.kernels:
            window = self.site.window(kernel) if any(f"kernel_id={kernel}" in path for path in asked) else []
            board = any(f"/{kernel}/B200?evaluation_stack_version=v1.1" in path for path in asked)
            for row in self.site.best(kernel) if board else ():
                if row not in window:
                    self.note(row, certain=not faults)
            for row in window:
                self.note(row, certain=True)
        return summary

    def note(self, row, certain):
        figures, before = (row["sol_score"], row["is_disqualified"]), self.shown.get(key(row), set())
        self.shown[key(row)] = {figures} if certain else before | {figures}

    @rule(mode=st.sampled_from(["backfill", "sync"]), fault=FAULTS)
    def read(self, mode, fault):
        faults = {fault: Answer(503)} if fault else {}
        first, second = self.look(mode, faults), self.look(mode, faults)
        assert applied(second) == {} and (fault or sorted(second["holds"]) == sorted(first["holds"]))
        self.check()
        if mode == "backfill" and not fault and not self.not_understood:
            self.check_that_nothing_said_was_dropped()

    @rule(kernel=KERNELS, glitch=st.sampled_from(["empty window", "not listed"]))
    def read_a_glitch(self, kernel, glitch):
        listing = self.site.data("kernels")
        listing["kernels"] = [listed for listed in listing["kernels"] if listed["id"] != kernel]
        self.may_go.update(map(key, self.site.submissions[kernel]))
        if glitch == "empty window":
            self.look("backfill", {f"kernel_id={kernel}": data({"submissions": [], "total": 0})})
        else:
            self.site.faults = {"kernels": lambda request: data(listing) if request.path == "/kernels" else Answer(503)}
            self.tool.backfill(expect=(1, *ANY))
        self.check()

    @rule(some=SOME, fault=FAULTS)
    def move(self, some, fault):
        """Whatever the thresholds, the first look at another address only adds results."""
        self.look("backfill", {})
        self.places.reverse()
        self.tool.url = self.places[0]
        self.disqualify(some, banned=True)
        before = self.stored()
        self.look("backfill", {fault: Answer(503)} if fault else {})
        assert before.items() <= self.stored().items()
        self.check()

    @precondition(lambda self: not self.not_understood)
    @rule(kernel=KERNELS, count=st.sampled_from([0, 1, 6]))
    def upgrade(self, kernel, count):
        """An older adapter misreads some new results. The next sync corrects them, or proposes to."""
        self.look("backfill", {})
        wrong = {key(self.site.submit(kernel, 7, 0.25 + n / 1000)) for n in range(count)}
        with older_adapter(*wrong):
            self.look("backfill", {})
        misread = dict(self.tool.query("SELECT key, value FROM results"))
        self.look("sync", {})
        changes = {c["key"]: c for c in (*self.tool.json("diff")["changes"], *self.held_changes())}
        assert {c["key"] for c in self.tool.json("diff")["changes"]} <= wrong
        for name in wrong:
            assert (changes[name]["origin"], changes[name]["value"]) == ("adapter", [misread[name], misread[name] / 2])
        self.decide("approve")

    @rule()
    def read_with_a_broken_adapter(self):
        with broken_adapter():
            self.look("backfill", {})
        self.not_understood = True

    @precondition(lambda self: self.not_understood)
    @rule()
    def mend_the_adapter(self):
        self.tool.replay("--all", expect=(0, 4))
        self.not_understood = False
        self.check()

    @precondition(lambda self: not self.not_understood)
    @rule()
    def replay_the_last_reads(self):
        assert applied(self.tool.replay(expect=(1, *ANY))) == {}

    @precondition(lambda self: not self.not_understood)
    @rule()
    def replay_and_rebuild(self):
        """With an unchanged adapter, neither changes a result, a board or what is held."""
        before, rebuilt = conclusions(self.tool), self.tool.other("rebuilt.db")
        rebuilt.db.unlink(missing_ok=True)
        self.tool("rebuild", "--into", rebuilt.db)
        assert conclusions(rebuilt) == before
        assert applied(self.tool.replay("--all", expect=(1, *ANY))) == {}
        assert conclusions(self.tool) == before

    @precondition(lambda self: not self.not_understood)
    @rule(later=st.booleans())
    def import_what_another_store_saw(self, later):
        """It has only this one read, which is the latest or, if this store then looks too, is behind."""
        self.site.faults = {}
        self.laptop.db.unlink(missing_ok=True)
        self.laptop.backfill()
        for kernel in self.site.kernels:
            for row in (*self.site.best(kernel), *self.site.window(kernel)):
                self.note(row, certain=False)
        if not later:
            self.look("backfill", {})
        self.tool("import", self.laptop.db, expect=ANY)
        self.check()

    @rule()
    def pull_the_feed(self):
        self.consumer.pull()
        assert self.consumer.records == self.tool.records()

    # The operator

    @rule()
    def prune(self):
        self.tool("prune", "--older-than", "0s")

    @rule(count=st.sampled_from([0, 3, 100]), share=st.sampled_from([0.0, 0.2, 1.0]))
    def set_thresholds(self, count, share):
        limits = (f"{what}_count = {count}\n{what}_share = {share}\n" for what in ("partition", "board"))
        Path("ingest.toml").write_text("[gate]\n" + "".join(limits))

    @rule()
    def back_up(self):
        self.tool("backup", self.tool.other("backup.db").db)
        self.backed_up = copy.deepcopy((self.shown, self.retracted, self.rejected, self.not_understood))

    @precondition(lambda self: self.backed_up)
    @rule()
    def restore(self):
        shutil.copy(self.tool.other("backup.db").db, self.tool.db)
        self.shown, self.retracted, self.rejected, self.not_understood = copy.deepcopy(self.backed_up)
        self.look("sync", {})
        if self.consumer.cursor and self.tool("feed", "--after", self.consumer.cursor, expect=(0, 1)).code:
            self.consumer = Consumer(self.tool)
        self.pull_the_feed()
        self.check()

    @rule(verdict=st.sampled_from(["approve", "reject"]))
    def decide(self, verdict):
        if verdict == "reject":
            self.rejected.update(change["key"] for change in self.held_changes())
        self.tool(verdict, "--all", "--reason", "a test")
        self.check()

    @rule(which=st.integers(0, 200), verdict=st.sampled_from(["retract", "reinstate"]))
    def retract(self, which, verdict):
        keys = sorted(self.stored())
        chosen = keys[which % len(keys)]
        self.tool(verdict, chosen, "--reason", "a test")
        (self.retracted.add if verdict == "retract" else self.retracted.discard)(chosen)
        self.check()

    # What must hold

    def stored(self):
        rows = self.tool.query("SELECT key, state, fields FROM results")
        return {name: (state, json.loads(fields)["sol_score"]) for name, state, fields in rows}

    def held_changes(self):
        holds = self.tool.holds() if self.tool.db.exists() else []
        return [change for hold in holds for change in self.tool.json("review", hold)["changes"]]

    def check(self):
        stored = self.stored()
        assert stored.keys() <= self.shown.keys() if self.not_understood else stored.keys() == self.shown.keys()
        for name, (state, _) in stored.items():
            assert (state == "retracted") == (name in self.retracted)
            assert state != "removed" or name in self.may_go | self.ever_banned
            assert state != "disqualified" or name in self.ever_banned

    def check_that_nothing_said_was_dropped(self):
        """Each change that the source showed is applied, held, rejected, or was taken back by the source."""
        if_approved = self.stored()
        for change in self.held_changes():
            score = change["fields"].get("sol_score", if_approved[change["key"]])[1]
            if_approved[change["key"]] = (change["state"], score)
        for name, (state, score) in if_approved.items():
            banned = (False, True) if state in ("removed", "retracted") else (state == "disqualified",)
            assert name in self.rejected or any((score, each) in self.shown[name] for each in banned), name


@pytest.mark.parametrize("stories", sampled([6, 30], quick=1))
def test_no_story_loses_or_invents_a_result(stories):
    run_state_machine_as_test(Mirror, settings=settings(max_examples=stories, stateful_step_count=30))
