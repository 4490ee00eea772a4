"""Turning one board's rankings and its trend of record times into records.

Rankings have names but no user ids, and names change, so authors must be followed from one read to the next.

A ranked result is gone when it has left the ranking and its author has no entry there as good, unless the author has
neither name nor id, or may be a newcomer under another name. A row with a time of zero or less is no result, and two
rows with one submission id but different users or dates are a fault. A renamed board keeps its first name in keys and
manifests. If its submissions come back under another board id, their records move there.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from adapters.common.contract import Known, Normalised, Replies, SourceError
from adapters.common.wire import ReplyGuard, Required, RowGuard
from adapters.gpumode import api
from adapters.gpumode.mapping import (
    Problem,
    Result,
    key_of,
    problem_from_cases,
    record_from_result,
    timed_cases,
)
from manifests.board import Benchmark, Board, BoardId, BoardRow, Case
from manifests.canonical import digest_of
from manifests.instants import instant
from manifests.record import Record
from manifests.source import Partition, Reply

_LEFT_TREND = "it has left the ranking and the trend of records, where no earlier entry is as good"


class _Definition(NamedTuple):
    """What a board times, which is remembered from one read to the next."""

    name: str
    """The board's first name, which is in every key."""
    ranking_by: str | None
    cases: str
    """The id of its current cases."""
    problems: dict[str, Problem]
    """Every set of cases that it has had, by id."""


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out, reply = Normalised(), replies[api.board_path(partition)]
    board, definition = _read_definition(partition, reply, known, out)
    name = definition.name
    results = _trend_results(name, partition, replies[api.trend_path(partition)], out)
    rankings = {runner: _ranking(name, runner, rows, reply, results, out) for runner, rows in board.rankings.items()}
    _fill_in_user_ids(results, known, out)
    records = _under_new_names(known, results, out)
    possible = _without_impossible_times(results, out)
    for key, result in possible.items():
        records[key] = _record(result, known.records.get(key), partition.id, definition, out)
    for runner in dict.fromkeys([*rankings, *(board_id.gpu for board_id in known.boards)]):
        keys, complete = rankings.get(runner, ([], True))
        rows = [_board_row(key, possible[key]) for key in keys if key in possible]
        out.boards.append(Board(BoardId(partition.id, runner, ""), rows, basis=definition.cases, complete=complete))
    if out.whole and known.may_be_whole:
        _remove_departed(records, results, known, out)
        out.gone |= dict.fromkeys(_gone_from_trends(records, results), _LEFT_TREND)
    out.records = [
        record
        for key, record in records.items()
        if key in possible or record != known.records[key] or record.author_name != known.records[key].author_name
    ]
    return out


def _read_definition(
    partition: Partition, reply: Reply, known: Known, out: Normalised
) -> tuple[api.Leaderboard, _Definition]:
    """Read a board's reply, and add its cases and its way of scoring to what earlier reads showed."""
    name = known.memory.get("name", partition.name)
    ranking_by = partition.data["ranking_by"] or known.memory.get("ranking_by")
    with Required(reply):
        board = api.Leaderboard.read(api.data_of(reply), out)
        if board.name != partition.name:
            raise SourceError("the reply is for another board")
        cases = board.benchmarks or []
        current = digest_of(cases)[7:19]
        problem = problem_from_cases(name, cases, ranking_by, out)
    if ranking_by is None:
        out.report("statistic-unknown", "how this board is scored is not known: set it under ranking_by in the config")
    if known.memory.get("cases", current) != current:
        out.report(
            "definition-changed", "the board's cases were revised; a result keeps the old ones until it is rescored"
        )
    definition = _Definition(name, ranking_by, current, known.memory.get("problems", {}) | {current: problem})
    out.memory = definition._asdict()
    shapes = [{axis.lower(): size for axis, size in case.items()} for _, case in timed_cases(cases, ranking_by)]
    out.benchmarks = [Benchmark(partition.id, partition.name, cases=list(map(Case, shapes)))]
    return board, definition


def _under_new_names(known: Known, results: dict[str, Result], out: Normalised) -> dict[str, Record]:
    """Return the known records with their authors' current names, and report the names that changed."""
    renamed = _new_names(known.records, results, out.authors)
    with_id = {record.author_name for record in known.records.values() if record.author_id}
    for old, new in renamed.items():
        if old not in with_id:  # the pipeline reports the others
            out.report("author-renamed", f"{old} is now {new or 'unnamed'}")
    return {key: _renamed(record, renamed) for key, record in known.records.items()}


def _without_impossible_times(results: dict[str, Result], out: Normalised) -> dict[str, Result]:
    for key in sorted(key for key, result in results.items() if result.score <= 0):
        out.ignored["a score of zero or less"] += 1
        out.report("impossible-score", "a row was skipped because its time is zero or less", key)
    return {key: result for key, result in results.items() if result.score > 0}


def _record(result: Result, old: Record | None, board_id: str, definition: _Definition, out: Normalised) -> Record:
    """Make a result's record, keeping from its `old` one what this read doesn't show."""
    timed_on = old.memory["cases"] if old and old.value == result.score else definition.cases
    record = record_from_result(result, definition.name, board_id, definition.problems[timed_on], out)
    record.details = (old.details if old else {}) | record.details
    in_trend = result.in_trend or bool(old and _was_in_a_trend(old))
    record.memory = {"cases": timed_on, "ranked": result.rank is not None, "in_trend": in_trend}
    return _with_old_state(record, old) if old and old.memory["ranked"] and result.rank is None else record


def _board_row(key: str, result: Result) -> BoardRow:
    return BoardRow(result.rank or 0, key, result.name or result.user_id, result.score, {"score": result.score})


def _result(entry: api.Entry, runner: str, reply: Reply) -> Result:
    return Result(
        runner, entry.submission_id, entry.score, instant(entry.submission_time), entry.user_name, None, reply.path
    )


def _keep_best(results: dict[str, Result], key: str, new: Result, out: Normalised) -> None:
    """Add a row's result. A submission that ran twice is listed twice, and keeps its best possible time."""
    if old := results.get(key):
        if (old.name, old.observed_at) != (new.name, new.observed_at):  # one of the two may be another result
            raise ValueError("submission_id: an earlier row has it, with another user or time")
        out.report("duplicate-row", "a submission is listed twice, and its best time was kept", key)
        new = min(old, new, key=lambda result: (result.score <= 0, result.score, result.rank or 0))
    results[key] = new


def _trend_results(board: str, partition: Partition, reply: Reply, out: Normalised) -> dict[str, Result]:
    results: dict[str, Result] = {}
    with ReplyGuard(out, reply):
        trend = api.Trend.read(api.data_of(reply), out)
        if str(trend.leaderboard_id) != partition.id:
            raise SourceError("the reply is for another board")
        for runner, series in trend.time_series.items():
            for raw in series.fastest:
                with RowGuard(out, reply.path, raw):
                    entry = api.TrendEntry.read(raw, out)
                    result = _result(entry, runner, reply)
                    result.in_trend = True
                    result.user_id = None if entry.user_id is None else str(entry.user_id)
                    if result.name == result.user_id:  # how a trend spells a null name
                        result.name = None
                    _keep_best(results, key_of(board, runner, entry.submission_id), result, out)
    return results


def _ranking(
    board: str, runner: str, rows: list[object], reply: Reply, results: dict[str, Result], out: Normalised
) -> tuple[list[str], bool]:
    """Put a ranking's results in `results`, in place of the trend's.

    Return its keys in order, and whether all of its rows could be used.
    """
    ranked: dict[str, Result] = {}
    used = 0
    for raw in rows:
        with RowGuard(out, reply.path, raw):
            entry = api.RankingEntry.read(raw, out)
            result = replace(_result(entry, runner, reply), rank=entry.rank, file_name=entry.file_name)
            _keep_best(ranked, key_of(board, runner, entry.submission_id), result, out)
            used += 1
    for key, result in ranked.items():
        if in_trend := results.get(key):
            result.user_id, result.in_trend = in_trend.user_id, True
            if in_trend.score != result.score:
                out.report("duplicate-row", "the trend gives a submission another time; the ranking's was kept", key)
        results[key] = result
    return sorted(ranked, key=lambda key: ranked[key].rank or 0), used == len(rows)


def _fill_in_user_ids(results: dict[str, Result], known: Known, out: Normalised) -> None:
    """Fill in user ids. An id seen with a submission on any runner, now or earlier, applies on all runners."""
    ids = {record.external_id: record.author_id for record in known.records.values() if record.author_id}
    ids |= {f"submission/{result.submission_id}": result.user_id for result in results.values() if result.user_id}
    for result in sorted(results.values(), key=lambda result: result.rank is None):
        result.user_id = ids.get(f"submission/{result.submission_id}")
        if result.user_id and result.name:
            out.authors[result.user_id] = result.name


def _renamed(record: Record, renamed: dict[str, str | None]) -> Record:
    return replace(record, author_name=renamed.get(record.author_name or "", record.author_name))


def _with_old_state(record: Record, old: Record) -> Record:
    """Keep the state of a once-ranked result that only the trend shows, unless it was removed for leaving the trend."""
    fate = record if old.reason == _LEFT_TREND else old
    return replace(record, state=fate.state, reason=fate.reason, memory=record.memory | {"ranked": True})


def _was_in_a_trend(record: Record) -> bool:
    return bool(record.memory.get("in_trend", (record.reply or "").endswith("trend")))


def _gone_from_trends(records: dict[str, Record], results: dict[str, Result]) -> Iterator[str]:
    """Yield the keys of results that were deleted from a trend.

    A trend is a running minimum, so a result leaves it only if it is hidden or an earlier one as good turns up.
    """
    for key, record in records.items():
        if record.state == "active" and key not in results and _was_in_a_trend(record):
            shown = [result for result in results.values() if result.runner == record.gpu]
            trend = [result for result in shown if result.in_trend]
            beaten = any(r.observed_at <= record.observed_at and r.score <= (record.value or 0) for r in trend)
            if not beaten and (trend or not shown):  # a trend that is empty beside a ranking is at fault itself
                yield key


def _remove_departed(records: dict[str, Record], results: dict[str, Result], known: Known, out: Normalised) -> None:
    """Mark as gone each result that left a ranking without its author having improved on it."""
    ranked = {key: result for key, result in results.items() if result.rank is not None}
    before = {row.key for board in known.boards.values() for row in board.rows}
    names = {name for key in before if (name := records[key].author_name)}
    for key, record in records.items():
        if record.memory["ranked"] and record.state == "active" and key not in ranked:
            rivals = [(other, result) for other, result in ranked.items() if result.runner == record.gpu]
            fate = _why_it_left(record, rivals, before, names)
            if fate == "gone":
                out.gone[key] = "it has left the ranking, where its author has no entry as good"
            elif fate == "unknown":  # don't judge it again: next time the new name would look familiar
                records[key] = replace(record, memory=record.memory | {"ranked": False})


def _new_names(
    known: Mapping[str, Record], results: Mapping[str, Result], names_by_id: Mapping[str, str]
) -> dict[str, str | None]:
    """Map each renamed author's old name to the new one or None, going by submission ids and user ids."""
    now: dict[str, set[str | None]] = defaultdict(set)
    for key, record in known.items():
        if record.author_name is not None and key in results:
            now[record.author_name].add(results[key].name)
        elif record.author_name is not None and record.author_id and record.author_id in names_by_id:
            now[record.author_name].add(names_by_id[record.author_id])
    return {old: names.pop() for old, names in now.items() if len(names) == 1 and old not in names}


def _why_it_left(
    record: Record,
    ranking: Collection[tuple[str, Result]],
    ranked_before: Collection[str],
    names_before: Collection[str],
) -> Literal["improved", "gone", "unknown"]:
    """Decide why a result has left the ranking. `record` has its author's current name, if that is known."""
    if record.author_id is None and record.author_name is None:
        return "unknown"

    def is_theirs(entry: Result) -> bool | None:
        """Tell whether an entry is by the record's author. Return None if that can't be known."""
        if entry.user_id and record.author_id:
            return entry.user_id == record.author_id
        return entry.name == record.author_name if entry.name or record.author_name else None

    if own := [entry.score for _, entry in ranking if is_theirs(entry)]:
        return "improved" if min(own) <= (record.value or 0) else "gone"
    for key, entry in ranking:
        # A stranger with an entry as good may be the same person under a new name.
        stranger = (
            key not in ranked_before and entry.name not in names_before and not (entry.user_id and record.author_id)
        )
        if 0 < entry.score <= (record.value or 0) and (stranger or is_theirs(entry) is None):
            return "unknown"
    return "gone"
