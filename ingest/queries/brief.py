"""A competitor's brief: where they stand, what would gain most, and who has passed them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from ingest.answers.about_competing import Brief, BriefRow, OwnStanding
from ingest.queries.benchmark_list import cases_of
from ingest.queries.board_rankings import require_boards
from ingest.queries.collection_standings import Formula, provenance_of, rank_entrants
from ingest.queries.lookup import FoundAuthor, in_collection, listed_benchmarks
from ingest.queries.placings import Contest, contests_of, keys_of, on_one_stack
from ingest.queries.rank_moves import contests_then, moves_of
from ingest.queries.view import View, author_of, commit_at
from ingest.queries.where import Where
from manifests.board import BoardId
from manifests.instants import format_instant, parse_instant
from store import ledger, records
from store.boards import Placing
from store.timeline import Timeline


def _standing(
    name: str, contests: list[Contest], before: dict[BoardId, Contest], keys: set[str], size: int, formula: Formula
) -> OwnStanding:
    now = rank_entrants((contest.rows for contest in contests), size, formula)
    then = now
    if any(contest.id in before for contest in contests):
        then = rank_entrants((before.get(contest.id, contest).rows for contest in contests), size, formula)
    own, earlier = (next((standing for standing in each if standing.key in keys), None) for each in (now, then))
    return {
        "collection": name,
        "gpu": contests[0].id.gpu or None,
        "rank": own.rank if own else None,
        "old_rank": earlier.rank if earlier else None,
        "score": own.score if own else 0,
        "entrants": len(now),
        "entered": own.entered if own else 0,
        "benchmarks": size,
        "wins": own.wins if own else 0,
    }


def _rival(contest: Contest, own: Placing | None) -> Placing | None:
    return next((row for row in reversed(contest.rows) if row.rank < own.rank), None) if own else None


def _rows(view: View, name: str | None, contests: list[Contest], keys: set[str], size: int) -> Iterator[BriefRow]:
    scoring = view.scoring(contests[0].benchmark.source)
    own_rows = [contest.row_among(keys) for contest in contests]
    rivals = list(map(_rival, contests, own_rows))
    versions = records.with_keys(view.store, (row.key for row in (*own_rows, *rivals) if row), view.upto)
    for contest, own, rival in zip(contests, own_rows, rivals, strict=True):
        leader = contest.rows[0].score if contest.rows else None
        latency = versions[own.key].record.fields.get("latency_ms") if own else None
        gain = to_pass = None
        if name and scoring.standing:  # a standing is a sum over boards, so each board's part is its own
            gain = scoring.standing([leader or 0], size) - scoring.standing([own.score if own else 0], size)
        if own and rival and latency and scoring.latency_to_score:
            to_pass = scoring.latency_to_score(cases_of(view, contest.benchmark), latency, own.score, rival.score)
        yield {
            **contest.benchmark.as_json(),
            "gpu": contest.id.gpu or None,
            "collection": name,
            "rank": contest.rank_of(own) if own else None,
            "score": own.score if own else None,
            "key": own.key if own else None,
            "leader_score": leader,
            "gain": gain,
            "next": {"author": author_of(versions[rival.key].record), "score": rival.score, "key": rival.key}
            if rival
            else None,
            "latency_ms": latency,
            "latency_to_pass_ms": to_pass,
        }


def _then(view: View, since: str | None) -> View:
    """By default, a day before the view's own moment."""
    if since is not None:
        return View(view.store, min(view.upto, commit_at(view.store, since, end_of_day=False)))
    now = parse_instant(ledger.commit_time(view.store, view.upto) or view.store.now())
    return View(view.store, Timeline(view.store).last_commit_by(format_instant(now - timedelta(days=1))))


def brief(
    view: View, author: FoundAuthor, where: Where, collection: str | None = None, since: str | None = None
) -> Brief:
    require_boards(view, author.source, "user")
    targets = listed_benchmarks(view, author.source)
    if collection is not None:
        collection, targets = in_collection(targets, collection)
    where, contests = on_one_stack(contests_of(view, targets), where, author.source)
    then, keys, formula = _then(view, since), keys_of(view, author), view.scoring(author.source).standing
    before = contests_then(then, view, targets)
    groups: dict[tuple[str | None, str], list[Contest]] = defaultdict(list)
    for contest in contests:
        names: Sequence[str | None] = contest.benchmark.collections or [None]
        for name in names:
            if collection in (None, name) and (name or contest.row_among(keys)):
                groups[name, contest.id.gpu].append(contest)
    standings: list[OwnStanding] = []
    rows: dict[tuple[str, str | None], BriefRow] = {}
    for (name, _), group in sorted(groups.items(), key=lambda item: (item[0][0] or "", item[0][1])):
        if collection or any(contest.row_among(keys) for contest in group):
            size = sum(name in target.collections for target in targets)
            standings += [_standing(name, group, before, keys, size, formula)] if name and formula else []
            rows = {(row["benchmark_id"], row["gpu"]): row for row in _rows(view, name, group, keys, size)} | rows
    return {
        "author": author.as_json(),
        "source": author.source,
        **where.as_json(),
        "since": since or "1d",
        "standings": standings,
        "rows": sorted(rows.values(), key=lambda row: (-(row["gain"] or 0), row["rank"] is None, row["rank"] == 1)),
        "moves": list(moves_of(author, then, view, before, contests)),
        **provenance_of(view, author.source, targets),
    }
