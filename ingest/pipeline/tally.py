"""What a run did, as it is counted and as it is reported."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ingest.questions.changes.diff import Summary
from manifests.canonical import Json


@dataclass
class Tally:
    requests: int = 0
    partitions: Counter[str] = field(default_factory=Counter)
    changes: Counter[str] = field(default_factory=Counter)
    held: int = 0
    holds: list[int] = field(default_factory=list)
    findings: Counter[str] = field(default_factory=Counter)
    ignored: Counter[str] = field(default_factory=Counter)
    partial: bool = False

    def as_json(self) -> Json:
        return vars(self)

    def copy(self) -> "Tally":
        values: Json = {name: value if isinstance(value, int) else value.copy() for name, value in vars(self).items()}
        return Tally(**values)

    def ending(self, last_error: str | None) -> tuple[str, str | None]:
        """The outcome, and what went wrong if nothing could be read."""
        outcome = self.outcome()
        return outcome, f"no partition could be read ({last_error})" if outcome == "failed" else None

    def outcome(self) -> str:
        if self.partitions["failed"] and not self.partitions["read"] and not self.partitions["skipped"]:
            return "failed"
        return "partial" if self.partial else "held" if self.holds else "ok"


def added_up(runs: Sequence[Summary]) -> Summary:
    """Add up an import's runs and approvals, under the number of the last run that read anything."""
    total: Summary = next(run for run in reversed(runs) if run["mode"] == "import").copy()
    total["started_at"], total["finished_at"] = runs[0]["started_at"], runs[-1]["finished_at"]
    total["holds"] = list(dict.fromkeys(hold for run in runs for hold in run["holds"]))
    total["runs"] = [run["run"] or 0 for run in runs]
    for counts in ("partitions", "changes", "findings", "ignored"):
        names = dict.fromkeys(name for run in runs for name in run[counts])
        total[counts] = {name: sum(run[counts].get(name, 0) for run in runs) for name in names}
    return total
