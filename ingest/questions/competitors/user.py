"""A competitor's brief: where they stand, what would gain most, and who has passed them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ingest.answers.about_competing import Brief, BriefRow, OwnStanding
from ingest.questions.boards.benchmarks import cases_of
from ingest.questions.boards.board import require_boards
from ingest.questions.competitors.moves import contests_then, moves_of
from ingest.questions.competitors.standings import Formula, Standing, provenance_of, rank_entrants
from ingest.questions.lookup import FoundAuthor, FoundBenchmark, in_collection, listed_benchmarks
from ingest.questions.ranks import Contest, authors_of, contests_of, keys_of, on_one_stack
from ingest.questions.view import View, commit_at
from ingest.questions.where import Where
from manifests.board import Case
from store import ledger, records
from store.boards import Placing

_TOO_EARLY = "The store had not yet read these boards at that moment, so it knows of no moves. Try a later --since."


def _rival(contest: Contest, own: Placing | None) -> Placing | None:
    return next((row for row in reversed(contest.rows) if row.rank < own.rank), None) if own else None


def default_start(view: View, source: str) -> int:
    """The commit that moves are counted from: a day ago or, if that is later, the end of the source's first run."""
    return min(view.upto, max(view.a_day_before(), ledger.end_of_first_run(view.store, source)))


def _then(view: View, source: str, since: str | None) -> View:
    if since is None:
        return View(view.store, default_start(view, source))
    return View(view.store, min(view.upto, commit_at(view.store, since, end_of_day=False)))


class Group(NamedTuple):
    """A collection on one GPU. Boards that are in no collection have no name."""

    name: str | None
    gpu: str


class Briefer:
    """What the briefs of all of a source's users share: its boards on one stack, now and at an earlier moment."""

    def __init__(
        self, view: View, source: str, where: Where, collection: str | None = None, since: str | None = None
    ) -> None:
        require_boards(view, source, "user")
        self.view, self.scoring, self.since, self.then = view, view.scoring(source), since, _then(view, source, since)
        self.first_run = ledger.end_of_first_run(view.store, source)
        self.targets, self.collection = listed_benchmarks(view, source), None
        if collection is not None:
            self.collection, self.targets = in_collection(self.targets, collection)
        self.where, self.contests = on_one_stack(contests_of(view, self.targets), where, source)
        self.before = contests_then(self.then, view, self.targets)
        self.sizes = Counter(name for target in self.targets for name in target.collections)
        self.groups: dict[Group, list[Contest]] = defaultdict(list)
        for contest in self.contests:
            names: Sequence[str | None] = contest.benchmark.collections or [None]
            for name in (name for name in names if self.collection in (None, name)):
                self.groups[Group(name, contest.id.gpu)].append(contest)
        self._ranked: dict[Group, tuple[list[Standing], list[Standing]]] = {}
        self._cases: dict[str, list[Case]] = {}

    def _standing(self, name: str, group: Group, formula: Formula, keys: set[str]) -> OwnStanding:
        if group not in self._ranked:
            contests, size = self.groups[group], self.sizes[name]
            now = then = rank_entrants((contest.rows for contest in contests), size, formula)
            if any(contest.id in self.before for contest in contests):
                then = rank_entrants((self.before.get(c.id, c).rows for c in contests), size, formula)
            self._ranked[group] = now, then
        own, earlier = (next((s for s in each if s.key in keys), None) for each in self._ranked[group])
        return {
            "collection": name,
            "gpu": group.gpu or None,
            "rank": own.rank if own else None,
            "old_rank": earlier.rank if earlier else None,
            "score": own.score if own else 0,
            "entrants": len(self._ranked[group][0]),
            "entered": own.entered if own else 0,
            "benchmarks": self.sizes[name],
            "wins": own.wins if own else 0,
        }

    def _latency_to_pass(self, target: FoundBenchmark, latency: float, own: Placing, rival: Placing) -> float | None:
        if self.scoring.latency_to_score is None:
            return None
        if target.id not in self._cases:
            self._cases[target.id] = cases_of(self.view, target)
        return self.scoring.latency_to_score(self._cases[target.id], latency, own.score, rival.score)

    def _rows(self, name: str | None, placed: list[tuple[Contest, Placing | None]]) -> Iterator[BriefRow]:
        view, formula = self.view, self.scoring.standing
        rivals = [_rival(contest, own) for contest, own in placed]
        keys, field = (own.key for _, own in placed if own), self.scoring.latency_field
        latencies = records.field_of(view.store, keys, field, view.upto) if field else {}
        named = authors_of(view, (rival.key for rival in rivals if rival))
        for (contest, own), rival in zip(placed, rivals, strict=True):
            leader = contest.rows[0].score if contest.rows else None
            latency = latencies.get(own.key) if own else None
            gain = to_pass = None
            if name and formula:  # a standing is a sum over boards, so each board's part is its own
                gain = formula([leader or 0], self.sizes[name]) - formula([own.score if own else 0], self.sizes[name])
            if own and rival and latency:
                to_pass = self._latency_to_pass(contest.benchmark, latency, own, rival)
            yield {
                **contest.benchmark.as_json(),
                "gpu": contest.id.gpu or None,
                "collection": name,
                "rank": contest.rank_of(own) if own else None,
                "score": own.score if own else None,
                "key": own.key if own else None,
                "leader_score": leader,
                "gain": gain,
                "next": {"author": named[rival.key], "score": rival.score, "key": rival.key} if rival else None,
                "latency_ms": latency,
                "latency_to_pass_ms": to_pass,
            }

    def brief(self, author: FoundAuthor) -> Brief:
        keys, formula = keys_of(self.view, author), self.scoring.standing
        standings: list[OwnStanding] = []
        rows: dict[tuple[str, str | None], BriefRow] = {}
        for group in sorted(self.groups, key=lambda group: (group.name or "", group.gpu)):
            placed = [(contest, contest.row_among(keys)) for contest in self.groups[group]]
            entered = [(contest, own) for contest, own in placed if own]
            if entered or self.collection:
                standings += [self._standing(group.name, group, formula, keys)] if group.name and formula else []
                found = self._rows(group.name, placed if group.name else [*entered])
                rows = {(row["benchmark_id"], row["gpu"]): row for row in found} | rows
        provenance = provenance_of(self.view, author.source, self.targets)
        provenance["warnings"] += [_TOO_EARLY] * (self.since is not None and self.then.upto < self.first_run)
        return {
            "author": author.as_json(),
            "source": author.source,
            **self.where.as_json(),
            "since": self.since or "1d",
            "since_first_run": self.since is None and self.view.a_day_before() < self.first_run,
            "standings": standings,
            "rows": sorted(rows.values(), key=lambda r: (-(r["gain"] or 0), r["rank"] is None, r["rank"] == 1)),
            "moves": list(moves_of(author, self.then, self.view, self.before, self.contests)),
            **provenance,
        }


def brief(
    view: View, author: FoundAuthor, where: Where, collection: str | None = None, since: str | None = None
) -> Brief:
    return Briefer(view, author.source, where, collection, since).brief(author)
