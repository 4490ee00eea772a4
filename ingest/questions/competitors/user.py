"""`ingest user`: where a competitor stands, what would gain most, and who has passed them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from adapters.common.scoring import Metric
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance, closing_lines, name_of, scoring_in, title
from ingest.questions.boards.workloads import cases_of
from ingest.questions.competitors.moves import Move, earlier_contests, is_a_loss, move_in_words, moves_of
from ingest.questions.lookup import (
    FoundAuthor,
    FoundBenchmark,
    find_competitor,
    in_collection,
    listed_benchmarks,
    provenance_of,
)
from ingest.questions.ranks import (
    Contest,
    Formula,
    Standing,
    authors_of,
    contests_of,
    improvement,
    keys_of,
    on_one_stack,
    points,
    rank_entrants,
    require_boards,
)
from ingest.questions.view import View, commit_at
from ingest.questions.where import Where
from ingest.render import words
from ingest.render.blocks import Block, Bullets, Details, Heading, Paragraph, table
from ingest.render.words import amount, count, duration, joined, ordinal
from manifests.board import Case
from store import ledger, records
from store.boards import Placing


class OwnStanding(TypedDict):
    """A user's place in a collection. `old_rank` is as of the moment that moves are counted from."""

    collection: str
    gpu: str | None
    rank: int | None
    old_rank: int | None
    score: float
    entrants: int
    entered: int
    benchmarks: int
    wins: int


class Rival(TypedDict):
    """The row above a user's."""

    author: Author
    score: float
    key: str


class BriefRow(BenchmarkName):
    """A user on one board. `rank`, `score` and `key` are None where they have no row."""

    gpu: str | None
    collection: str | None
    rank: int | None
    active_rank: int | None
    """The same as `rank`: both count only the board's active rows."""
    score: float | None
    key: str | None
    leader_score: float | None
    gain: float | None
    """How much matching the leader would improve their collection score, or None if that is unknown."""
    next: Rival | None
    latency_ms: float | None
    latency_to_pass_ms: float | None
    """An estimate of the latency that would pass `next`."""


class Brief(Place, Provenance):
    """What `user` prints. The rows with the largest gain come first."""

    source: str
    author: Author
    since: str
    since_first_run: bool
    """True if the default start was before the source's first run, so that moves are counted from that run."""
    standings: list[OwnStanding]
    rows: list[BriefRow]
    moves: list[Move]


_FEW = 4
_TOO_EARLY = "The store had not yet read these boards at that moment, so it knows of no moves. Try a later --since."


def _rival(contest: Contest, own: Placing | None) -> Placing | None:
    return next((row for row in reversed(contest.rows) if row.rank < own.rank), None) if own else None


def default_start(view: View, source: str) -> int:
    """Return the commit that moves are counted from: a day ago, or the end of the source's first run if later."""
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
        self.where, self.contests = on_one_stack(contests_of(view, self.targets), where, source)
        self.before = earlier_contests(self.then, view, self.targets)
        self.sizes = Counter(name for target in self.targets for name in target.collections)
        self.groups: dict[Group, list[Contest]] = defaultdict(list)
        for contest in self.contests:
            names: Sequence[str | None] = contest.benchmark.collections or [None]
            for name in (name for name in names if self.collection in (None, name)):
                self.groups[Group(name, contest.id.gpu)].append(contest)
        empty = {group for group, contests in self.groups.items() if not any(contest.rows for contest in contests)}
        self._abandoned = empty if len(empty) < len(self.groups) else set()
        """The groups that have no entrants while another has some, as when the source has dropped a GPU."""
        self._ranked: dict[Group, tuple[list[Standing], list[Standing]]] = {}
        self._cases: dict[str, list[Case]] = {}

    def _standing(self, name: str, group: Group, formula: Formula, keys: set[str]) -> OwnStanding:
        if group not in self._ranked:
            contests, size = self.groups[group], self.sizes[name]
            now = then = rank_entrants((contest.rows for contest in contests), size, formula, self.metric)
            if any(contest.id in self.before for contest in contests):
                then = rank_entrants((self.before.get(c.id, c).rows for c in contests), size, formula, self.metric)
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
        if self.formulas.latency_to_score is None:
            return None
        if target.id not in self._cases:
            self._cases[target.id] = cases_of(self.view, target)
        return self.formulas.latency_to_score(self._cases[target.id], latency, own.score, rival.score)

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
        return improvement(formula([has], size), formula([could_have], size), self.metric)

    def _rows(self, name: str | None, placed: list[tuple[Contest, Placing | None]]) -> Iterator[BriefRow]:
        view = self.view
        rivals = [_rival(contest, own) for contest, own in placed]
        keys, field = (own.key for _, own in placed if own), self.formulas.latency_field
        latencies = records.field_of(view.store, keys, field, view.upto) if field else {}
        named = authors_of(view, (rival.key for rival in rivals if rival))
        for (contest, own), rival in zip(placed, rivals, strict=True):
            leader = contest.rows[0].score if contest.rows else None
            latency = latencies.get(own.key) if own else None
            rank, to_pass = contest.rank_of(own), None
            if own and rival and latency:
                to_pass = self._latency_to_pass(contest.benchmark, latency, own, rival)
            yield {
                **contest.benchmark.as_json(),
                "gpu": contest.id.gpu or None,
                "collection": name,
                "rank": rank,
                "active_rank": rank,
                "score": own.score if own else None,
                "key": own.key if own else None,
                "leader_score": leader,
                "gain": self._gain(name, own, leader),
                "next": {"author": named[rival.key], "score": rival.score, "key": rival.key} if rival else None,
                "latency_ms": latency,
                "latency_to_pass_ms": to_pass,
            }

    def brief(self, author: FoundAuthor) -> Brief:
        keys, formula = keys_of(self.view, author), self.formulas.standing
        standings: list[OwnStanding] = []
        rows: dict[tuple[str, str | None], BriefRow] = {}
        for group in sorted(self.groups, key=lambda group: (group.name or "", group.gpu)):
            placed = [(contest, contest.row_among(keys)) for contest in self.groups[group]]
            entered = [(contest, own) for contest, own in placed if own]
            if entered or (self.collection and group not in self._abandoned):
                if group.name and formula:
                    standings.append(self._standing(group.name, group, formula, keys))
                found = self._rows(group.name, placed if group.name else [*entered])
                rows = {(row["benchmark_id"], row["gpu"]): row for row in found} | rows
        provenance = provenance_of(self.view, author.source, self.targets)
        if self.since is not None and self.then.upto < self.first_run:
            provenance["warnings"].append(_TOO_EARLY)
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


def user_brief(
    view: View, name: str, source: str | None, where: Where, collection: str | None, since: str | None
) -> Brief:
    author = find_competitor(view, name, source)
    return Briefer(view, author.source, where, collection, since).brief(author)


def standing_in_words(standing: OwnStanding) -> str:
    rank, old = standing["rank"], standing["old_rank"]
    place = f"{ordinal(rank)} of {standing['entrants']}" if rank else "not entered"
    was = f" (was {ordinal(old)})" if old and old != rank else ""
    entered = f"{standing['entered']} of {standing['benchmarks']} entered, {standing['wins']} led"
    return f"{place}{was} with {standing['score']:.4f}; {entered}"


def start_of_moves(answer: Brief) -> str:
    return "the store's first run" if answer["since_first_run"] else words.when(answer["since"])


def speed_needed(row: BriefRow) -> float | None:
    """Return the fraction by which a user must cut their latency to pass the next rival."""
    latency, to_pass = row["latency_ms"], row["latency_to_pass_ms"]
    return 1 - to_pass / latency if latency and to_pass else None


def saving(share: float) -> str:
    return f"−{share:.1%}" if share >= 0.001 else "under 0.1%"


def _boards(rows: Sequence[BriefRow], metric: Metric, *, name_gpus: bool) -> Block:
    name_collections = len({row["collection"] for row in rows}) > 1

    def cells(row: BriefRow) -> list[str]:
        rival, needed = row["next"], speed_needed(row)
        return [
            row["benchmark"],
            (row["collection"] or "") if name_collections else "",
            (row["gpu"] or "") if name_gpus else "",
            str(row["rank"] or "–"),
            amount(metric, row["score"]) or "–",
            "" if row["gain"] is None else f"{row['gain']:+.4f}",
            f"{name_of(rival['author'])} ({amount(metric, rival['score'])})" if rival else "",
            "" if needed is None else f"{duration(row['latency_to_pass_ms'], 'ms')} ({saving(needed)})",
        ]

    return table(["Benchmark", "In", "GPU", ">Rank", ">Score", ">Gain", "Next", ">To pass"], list(map(cells, rows)))


def _most_to_gain(rows: Sequence[BriefRow]) -> list[BriefRow]:
    """Choose the few boards to show. Those not yet entered nearly always gain most, so their number is limited."""
    open_to_gain = [row for row in rows if row["rank"] != 1 and row["gain"] != 0]
    entered = [row for row in open_to_gain if row["rank"]]
    others = [row for row in open_to_gain if not row["rank"]][: max(2, _FEW + 1 - len(entered))]
    return sorted([*entered, *others], key=lambda row: -(row["gain"] or 0))[: _FEW + 1]


def brief_report(answer: Brief, *, everything: bool = False) -> list[Block]:
    """Lay out a brief, with what to do next at the top. It fits one screen unless `everything` is set."""
    metric, rows, limit = scoring_in(answer, answer["source"]).ranks_by, answer["rows"], None if everything else _FEW
    name_gpus, author = answer["gpu"] is None, answer["author"]
    own_id = author["id"] not in (None, author["name"]) and f"(id {author['id']})"
    blocks: list[Block] = [title(answer, joined(name_of(author), own_id, by=" "))]
    shown = rows if everything else _most_to_gain(rows)
    if shown:
        blocks += [
            Heading("Most to gain" if answer["standings"] else "Boards"),
            _boards(shown, metric, name_gpus=name_gpus),
        ]
    near = sorted(
        (row for row in rows if speed_needed(row) is not None and row not in shown), key=lambda r: speed_needed(r) or 0
    )
    if near:
        blocks += [Heading("Closest to passing someone"), _boards(near[: _FEW - 1], metric, name_gpus=name_gpus)]
    if not shown:
        blocks.append(Paragraph("They lead every board." if rows else "They have no row on a board of this stack."))
    moves = sorted(answer["moves"], key=is_a_loss, reverse=True)
    lines = [
        f"{joined(move['benchmark'], name_gpus and move['gpu'], by=' ')}: {move_in_words(move)}"
        for move in moves[:limit]
    ]
    if len(lines) < len(moves):
        lines.append(
            f"… and {len(moves) - len(lines)} more; {sum(map(is_a_loss, moves))} of all {len(moves)} are losses"
        )
    blocks += [Heading(f"Moves since {start_of_moves(answer)}"), Bullets(lines or ["None"])]
    if answer["standings"]:
        places = [
            (joined(s["collection"], name_gpus and s["gpu"], by=" "), standing_in_words(s)) for s in answer["standings"]
        ]
        blocks += [Heading("Standings"), Details(places)]
    notes = joined(
        answer["standings"] and "Gain is how much matching the leader would improve the collection score.",
        any(row["latency_to_pass_ms"] for row in rows) and "The latency to pass is an estimate.",
        len(shown) < len(rows) and f"--all lists {count(len(rows), 'board')}.",
        by=" ",
    )
    if notes:
        blocks.append(Paragraph(notes, "quiet"))
    return [*blocks, *closing_lines(answer)]
