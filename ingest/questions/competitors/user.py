"""`ingest user`: where a competitor stands, what would gain most, and who has passed them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypedDict

from adapters.common.scoring import Metric
from ingest.questions.answers import (
    Author,
    BenchmarkName,
    ChosenPlace,
    Place,
    Provenance,
)
from ingest.questions.boards.workloads import cases_of
from ingest.questions.competitors.moves import Move, earlier_contests, is_a_loss, moves_of
from ingest.questions.competitors.standings import doubtful_by_entrant
from ingest.questions.competitors.struck import StruckResult, struck_results
from ingest.questions.competitors.targets import Targets, targets_on
from ingest.questions.doubts import Doubt, Doubted
from ingest.questions.lookup import (
    find_competitor,
    in_collection,
    listed_benchmarks,
    provenance_of,
)
from ingest.questions.people import Person, authors_of, keys_of
from ingest.questions.ranks import (
    Contest,
    Formula,
    Standing,
    contests_of,
    improvement,
    on_one_stack,
    points,
    rank_entrants,
    require_boards,
)
from ingest.questions.view import View, commit_at
from ingest.questions.where import Where
from manifests.board import BoardId
from store import ledger, records
from store.boards import Placing


class OwnStanding(Place):
    """A user's place in a collection. `old_rank` is as of the moment that moves are counted from."""

    collection: str
    rank: int | None
    old_rank: int | None
    by: list[Author]
    """Who is now ahead of them and was not, best first."""
    by_doubtful: list[Doubted]
    """The doubtful results that those users have in the collection."""
    doubtful_results: int
    """How many doubtful results, by anyone, the collection's standings rest on."""
    score: float
    entrants: int
    entered: int
    benchmarks: int
    wins: int


class Rival(TypedDict):
    """The nearest result above a user's that has no doubt. It has one only if every result on the board has."""

    author: Author
    score: float
    key: str
    doubts: list[Doubt]


class BriefRow(BenchmarkName, Place):
    """A user on one board. `rank`, `score` and `key` are None where they have no row."""

    collection: str | None
    rank: int | None
    active_rank: int | None
    """The same as `rank`: both count only the board's active rows."""
    score: float | None
    key: str | None
    doubts: list[Doubt]
    """The doubts on their own result."""
    unit: str
    """The unit of the scores."""
    leader_score: float | None
    """The best score that has no doubt or, if all have one, the best of them."""
    leader_doubts: list[Doubt]
    doubtful: list[Doubted]
    """The doubtful results that were passed over for `leader_score` or `next`."""
    gain: float | None
    """How much matching the leader would improve their collection score, or None if that is unknown."""
    next: Rival | None
    latency_ms: float | None
    latency_to_pass_ms: float | None
    """An estimate of the latency that would pass `next`."""


class Brief(ChosenPlace, Provenance):
    """What `user` prints. The rows with the largest gain come first."""

    source: str
    author: Author
    since: str
    since_first_run: bool
    """True if the default start was before the source's first run, so that moves are counted from that run."""
    standings: list[OwnStanding]
    rows: list[BriefRow]
    moves: list[Move]
    struck: list[StruckResult]


FEW = 4
"""How many lines a section of a short brief has, give or take one."""
_NEAR = 50
_TOO_EARLY = "The store had not yet read these boards at that moment, so it knows of no moves. Try a later --since."


def _passing(now: list[Standing], then: list[Standing], own: Standing, earlier: Standing) -> list[Standing]:
    """Return each user who is now ahead in the standings, and was not."""
    ahead = {standing.entrant for standing in then if standing.rank < earlier.rank}
    return [standing for standing in now if standing.rank < own.rank and standing.entrant not in ahead]


def default_start(view: View, source: str) -> int:
    """Return the commit that moves are counted from: a day ago, or the end of the source's first run if later."""
    return min(view.upto, max(view.a_day_before(), ledger.end_of_first_run(view.store, source)))


def _then(view: View, source: str, since: str | None) -> View:
    if since is None:
        return view.at(default_start(view, source))
    return view.at(min(view.upto, commit_at(view.store, since, end_of_day=False)))


class _League(NamedTuple):
    """A collection on one GPU. Boards that are in no collection have no name."""

    name: str | None
    gpu: str


class Briefer:
    """Builds briefs for a source's users, loading its current and earlier boards only once for all of them."""

    def __init__(
        self, view: View, source: str, where: Where, collection: str | None = None, since: str | None = None
    ) -> None:
        require_boards(view, source, "user")
        self.view, self.since, self.then = view, since, _then(view, source, since)
        self.formulas, self.metric = view.scoring(source).formulas, view.scoring(source).ranks_by
        self.first_run = ledger.end_of_first_run(view.store, source)
        self.targets, self.collection = listed_benchmarks(view, source), None
        if collection is not None:
            self.collection, self.targets = in_collection(self.targets, collection)
        self.where = where
        self.chosen, self.contests = on_one_stack(view, contests_of(view, self.targets), where, source)
        self.before = earlier_contests(self.then, view, self.targets)
        self.sizes = Counter(name for target in self.targets for name in target.collections)
        self.groups: dict[_League, list[Contest]] = defaultdict(list)
        for contest in self.contests:
            names: Sequence[str | None] = contest.benchmark.collections or [None]
            for name in (name for name in names if self.collection in (None, name)):
                self.groups[_League(name, contest.id.gpu)].append(contest)
        empty = {group for group, contests in self.groups.items() if not any(contest.rows for contest in contests)}
        self._abandoned = empty if len(empty) < len(self.groups) else set()
        """The groups that have no entrants while another has some, as when the source has dropped a GPU."""
        self._ranked: dict[_League, tuple[list[Standing], list[Standing]]] = {}
        self._targets: dict[BoardId, Targets] = {}
        self._doubtful = cache(lambda group: doubtful_by_entrant(view, self.groups[group]))
        by_id = {target.id: target for target in self.targets}
        self._cases = cache(lambda benchmark_id: cases_of(view, by_id[benchmark_id]))

    def _standing(self, name: str, group: _League, formula: Formula, keys: set[str]) -> OwnStanding:
        if group not in self._ranked:
            contests, size = self.groups[group], self.sizes[name]
            now = then = rank_entrants((contest.rows for contest in contests), size, formula, self.metric)
            if any(contest.id in self.before for contest in contests):
                then = rank_entrants((self.before.get(c.id, c).rows for c in contests), size, formula, self.metric)
            self._ranked[group] = now, then
        own, earlier = (next((s for s in each if s.key in keys), None) for each in self._ranked[group])
        passing = _passing(*self._ranked[group], own, earlier) if own and earlier else []
        named, doubtful = authors_of(self.view, (standing.key for standing in passing)), self._doubtful(group)
        return {
            "collection": name,
            "gpu": group.gpu or None,
            "stack": self.groups[group][0].id.stack or None,
            "rank": own.rank if own else None,
            "old_rank": earlier.rank if earlier else None,
            "by": [named[standing.key] for standing in passing],
            "by_doubtful": [each for standing in passing for each in doubtful.get(standing.entrant, ())],
            "doubtful_results": sum(map(len, doubtful.values())),
            "score": own.score if own else 0,
            "entrants": len(self._ranked[group][0]),
            "entered": own.entered if own else 0,
            "benchmarks": self.sizes[name],
            "wins": own.wins if own else 0,
        }

    def _add_estimates(self, rows: Sequence[BriefRow]) -> None:
        """Fill in each row's latency, and the latency that would pass its rival."""
        field, estimate = self.formulas.latency_field, self.formulas.latency_to_score
        if field is None:
            return
        latencies = records.field_of(self.view.store, filter(None, (row["key"] for row in rows)), field, self.view.upto)
        for row in rows:
            row["latency_ms"] = latency = latencies.get(row["key"] or "")
            if estimate and latency and row["next"] and row["score"] is not None:
                cases = self._cases(row["benchmark_id"])
                row["latency_to_pass_ms"] = estimate(cases, latency, row["score"], row["next"]["score"])

    def _gain(self, collection: str | None, own: Placing | None, leader: float | None) -> float | None:
        """Return how much matching a board's leader would improve a standing, which is taken to be a sum over boards.

        A board that was not entered counts as 0. Where lower wins that would be a perfect score, so there is no answer.
        """
        formula = self.formulas.standing
        if collection is None or formula is None or (own is None and not self.metric.higher_wins):
            return None
        size = self.sizes[collection]
        if leader is None:
            return 0.0
        has, could_have = points(formula, own.score, leader) if own else 0, points(formula, leader, leader)
        return max(0.0, improvement(formula([has], size), formula([could_have], size), self.metric))

    def _targets_on(self, contest: Contest) -> Targets:
        if contest.id not in self._targets:
            self._targets[contest.id] = targets_on(self.view, contest)
        return self._targets[contest.id]

    def _ranks_by(self, contest: Contest) -> Metric:
        return self.view.scoring(contest.benchmark.source, [contest.benchmark.id]).ranks_by

    def _is_ahead(self, contest: Contest, row: Placing, own: Placing) -> bool:
        is_tie = row.score == own.score
        is_better = row.rank < own.rank if is_tie else self._ranks_by(contest).beats(row.score, own.score)
        return is_better and (row.entrant is None or row.entrant != own.entrant)

    def _rival(self, contest: Contest, own: Placing | None, rank: int | None) -> Placing | None:
        if own is None or rank in (None, 1):
            return None
        targets = self._targets_on(contest)
        if not targets.doubtful:
            return contest.rows[(rank or 0) - 2]
        return next((row for row in reversed(targets.rows) if self._is_ahead(contest, row, own)), None)

    def _passed_over(self, contest: Contest, own: Placing | None, rival: Placing | None) -> list[Doubted]:
        """List other users' doubtful results that are ahead of the best target, or between the user and their rival."""
        targets = self._targets_on(contest)
        if not targets.doubtful or targets.doubts_on(targets.rows[0]):
            return []
        keys = {result.key for result in targets.passed_over}
        if own:
            above = (row for row in contest.rows if row.key in targets.doubtful and self._is_ahead(contest, row, own))
            keys |= {row.key for row in above if rival is None or not self._is_ahead(contest, row, rival)}
        return [each.as_doubted() for key, each in targets.doubtful.items() if key in keys and key != (own and own.key)]

    def _rows(self, name: str | None, placed: list[tuple[Contest, Placing | None]]) -> Iterator[BriefRow]:
        ranks = [contest.rank_of(own) for contest, own in placed]
        rivals = [self._rival(contest, own, rank) for (contest, own), rank in zip(placed, ranks, strict=True)]
        named = authors_of(self.view, (rival.key for rival in rivals if rival))
        for (contest, own), rank, rival in zip(placed, ranks, rivals, strict=True):
            targets = self._targets_on(contest)
            best = targets.rows[0] if targets.rows else None
            leader = best.score if best else None
            yield {
                **contest.benchmark.as_json(),
                "gpu": contest.id.gpu or None,
                "stack": contest.id.stack or None,
                "collection": name,
                "rank": rank,
                "active_rank": rank,
                "score": own.score if own else None,
                "unit": self._ranks_by(contest).unit,
                "key": own.key if own else None,
                "doubts": targets.doubts_on(own),
                "leader_score": leader,
                "leader_doubts": targets.doubts_on(best),
                "doubtful": self._passed_over(contest, own, rival),
                "gain": self._gain(name, own, leader),
                "next": {
                    "author": named[rival.key],
                    "score": rival.score,
                    "key": rival.key,
                    "doubts": targets.doubts_on(rival),
                }
                if rival
                else None,
                "latency_ms": None,
                "latency_to_pass_ms": None,
            }

    def _struck(self, author: Person) -> list[StruckResult]:
        found = self.view.cached(struck_results)(author)
        if self.collection and found:
            ids = {target.id for target in self.targets}
            found = [result for result in found if result["benchmark_id"] in ids]
        gpus, stacks = {spot.gpu for spot in self.chosen.spots}, {spot.stack for spot in self.chosen.spots} or {""}
        on_a_gpu = (r for r in found if self.where.gpu is None or (r["gpu"] or "") in gpus)
        return [result for result in on_a_gpu if (result["stack"] or "") in stacks]

    def brief(self, author: Person, *, few_estimates: bool = False) -> Brief:
        """Build a user's brief. With `few_estimates`, only the rows that `highlights` can pick have latencies."""
        keys, formula = keys_of(self.view, author), self.formulas.standing
        standings: list[OwnStanding] = []
        rows: dict[tuple[str, str | None], BriefRow] = {}
        for group in sorted(self.groups, key=lambda group: (group.name or "", group.gpu)):
            placed = [(contest, contest.row_among(keys)) for contest in self.groups[group]]
            entered = [pair for pair in placed if pair[1]]
            if entered or (self.collection and group not in self._abandoned):
                if group.name and formula:
                    standings.append(self._standing(group.name, group, formula, keys))
                found = self._rows(group.name, placed if group.name else entered)
                rows = {(row["benchmark_id"], row["gpu"]): row for row in found} | rows
        by_gain = sorted(rows.values(), key=lambda r: (-(r["gain"] or 0), r["rank"] is None, r["rank"] == 1))
        self._add_estimates([*_most_to_gain(by_gain), *_narrowest_gaps(by_gain)] if few_estimates else by_gain)
        provenance = provenance_of(self.view, author.source, self.targets)
        if self.since is not None and self.then.upto < self.first_run:
            provenance["warnings"].append(_TOO_EARLY)
        return {
            "author": author.as_json(),
            "source": author.source,
            **self.chosen.as_json(),
            "other_stacks": self.chosen.other_stacks,
            "since": self.since or "1d",
            "since_first_run": self.since is None and self.view.a_day_before() < self.first_run,
            "standings": standings,
            "rows": by_gain,
            "moves": list(moves_of(author, self.then, self.view, self.before, self.contests)),
            "struck": self._struck(author),
            **provenance,
        }


def user_brief(
    view: View,
    name: str,
    source: str | None,
    where: Where,
    collection: str | None,
    since: str | None,
    *,
    few_estimates: bool = False,
) -> Brief:
    author = find_competitor(view, name, source)
    return Briefer(view, author.source, where, collection, since).brief(author, few_estimates=few_estimates)


def speed_needed(row: BriefRow) -> float | None:
    """Return the fraction by which a user must cut their latency to pass the next rival."""
    latency, to_pass = row["latency_ms"], row["latency_to_pass_ms"]
    return 1 - to_pass / latency if latency and to_pass else None


class Highlights(NamedTuple):
    """What the command and the user's page pick out of a brief, in the order in which they show it."""

    boards: dict[str, list[BriefRow]]
    """The boards to work on, by heading. No list is empty."""
    standing_moves: list[OwnStanding]
    moves: list[Move]
    """Every move on a board, with the losses first."""


def _most_to_gain(rows: Sequence[BriefRow]) -> list[BriefRow]:
    """Choose the few boards to show. Those not yet entered nearly always gain most, so their number is limited."""
    open_to_gain = [row for row in rows if row["rank"] != 1 and row["gain"] != 0]
    entered = [row for row in open_to_gain if row["rank"]]
    others = [row for row in open_to_gain if not row["rank"]][: max(2, FEW + 1 - len(entered))]
    return sorted([*entered, *others], key=lambda row: -(row["gain"] or 0))[: FEW + 1]


def _narrowest_gaps(rows: Sequence[BriefRow]) -> list[BriefRow]:
    """Choose the boards on which the next rival's score is nearest, since only there can passing take little."""

    def gap(row: BriefRow) -> float:
        own, rival = row["score"], row["next"]
        return abs(rival["score"] / own - 1) if own and rival else math.inf

    return sorted((row for row in rows if row["next"]), key=gap)[:_NEAR]


def highlights(answer: Brief, *, everything: bool = False) -> Highlights:
    rows = answer["rows"]
    gainful = rows if everything else _most_to_gain(rows)
    shown = {row["key"] for row in gainful}
    others = (row for row in _narrowest_gaps(rows) if row["key"] not in shown and speed_needed(row) is not None)
    boards = {
        "Most to gain" if answer["standings"] else "Boards": gainful,
        "Closest to passing someone": sorted(others, key=lambda row: speed_needed(row) or 0)[: FEW - 1],
    }
    return Highlights(
        {heading: chosen for heading, chosen in boards.items() if chosen},
        [s for s in answer["standings"] if s["by"] or s["old_rank"] not in (None, s["rank"])],
        sorted(answer["moves"], key=is_a_loss, reverse=True),
    )


def with_absences_named(answer: Brief) -> Brief:
    """Keep only the names of the boards that a user has not entered, except those that `highlights` picks.

    What is left doesn't change with each new leader in a collection, so a saved page stays current for longer.
    """
    picked = {id(row) for row in _most_to_gain(answer["rows"])}
    kept, absent = list[BriefRow](), list[BriefRow]()
    for row in answer["rows"]:
        if row["rank"] or id(row) in picked:
            kept.append(row)
        else:
            absent.append(row | {"gain": 0, "leader_score": None})
    return answer | {"rows": [*kept, *sorted(absent, key=lambda row: (row["benchmark"], row["gpu"] or ""))]}
