"""Whatever happens at the source and whatever the operator decides, nothing is lost or invented."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from adapters.demo.loopback import Answer, serving
from tests.support.tool import Tool, applied, key, small_site

KERNELS = st.sampled_from([1, 2])
SCORES = st.integers(20, 95).map(lambda percent: percent / 100)
SOME = st.tuples(KERNELS, st.integers(0, 70), st.sampled_from([1, 1, 6]))
FAULTS = st.sampled_from(
    [None, None, None, "submissions?kernel_id=1", "kernel/2/B200", "version=v1.1", "kernels/1", "kernels"]
)


class Mirror(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.site = ExitStack(), small_site(users=6)
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.tool = Tool(folder / "store.db", self.stack.enter_context(serving(self.site)))
        self.seen, self.states, self.struck, self.disqualified = set(), {}, set(), set()
        self.read("backfill", None)

    def teardown(self):
        with self.stack:
            self.read("backfill", None)
            self.tool("verify")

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
            if row not in self.site.window(some[0]) and score < row["sol_score"]:
                self.struck.add(key(row))
            row.update(self.site.figures(some[0], score))

    @rule(some=SOME, banned=st.booleans())
    def disqualify(self, some, banned):
        for row in self.rows(some):
            row["is_disqualified"] = banned
            if banned:
                self.disqualified.add(key(row))

    @rule(some=SOME, mode=st.sampled_from(["private", "private", "release"]))
    def hide(self, some, mode):
        for row in self.rows(some):
            row["submission_mode"] = mode
            if mode == "private":
                self.struck.add(key(row))

    @rule(mode=st.sampled_from(["backfill", "sync"]), fault=FAULTS)
    def read(self, mode, fault):
        self.site.faults = {fault: Answer(503)} if fault else {}
        self.site.requests.clear()
        run = getattr(self.tool, mode)
        first = run(expect=(0, 1, 3, 4))
        asked = [path for path in self.site.requests if not fault or fault not in path]
        for kernel in self.site.kernels:
            if any(f"kernel_id={kernel}" in path for path in asked):
                self.seen |= set(map(key, self.site.window(kernel)))
            if any(f"/{kernel}/B200?evaluation_stack_version=v1.1" in path for path in asked):
                self.seen |= set(map(key, self.site.best(kernel)))
        second = run(expect=(0, 1, 3, 4))
        assert (applied(second) == {} and sorted(second["holds"]) == sorted(first["holds"])) or (
            fault and not applied(second)
        )
        self.check()

    @rule(verdict=st.sampled_from(["approve", "reject"]))
    def decide(self, verdict):
        self.tool(verdict, "--all", "--reason", "a test")
        self.check()

    @rule(which=st.integers(0, 200), verdict=st.sampled_from(["retract", "reinstate"]))
    def retract(self, which, verdict):
        chosen = sorted(self.seen)[which % len(self.seen)]
        self.tool(verdict, chosen, "--reason", "a test")
        self.states[chosen] = verdict
        self.check()

    @rule()
    def replay(self):
        assert applied(self.tool.replay(expect=(0, 1, 3, 4))) == {}

    def check(self):
        states = dict(self.tool.query("SELECT key, state FROM results"))
        assert set(states) == self.seen
        for name, state in states.items():
            assert (state == "retracted") == (self.states.get(name) == "retract")
            assert state != "removed" or name in self.struck | self.disqualified
            assert state != "disqualified" or name in self.disqualified


TestMirror = Mirror.TestCase
TestMirror.settings = settings(max_examples=40, stateful_step_count=25)
