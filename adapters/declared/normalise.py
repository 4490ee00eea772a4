"""Listing a declared source's files, and turning one partition's tables into records and boards."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import inf
from statistics import median
from urllib.parse import unquote

from adapters.common.boards import rank_best_results
from adapters.common.contract import NOW_FAILS, Get, Known, Listing, Normalised, Replies, SourceError
from adapters.common.scoring import Scoring
from adapters.common.wire import ReplyGuard, Required, RowGuard
from adapters.declared import paths
from adapters.declared.declaration import Declaration
from adapters.declared.files import Chosen, choose_tables
from adapters.declared.mapping import add_result, case_key, without_unit
from adapters.declared.readings import NO_MATCH, Case, Located, Readings, place_of
from manifests.canonical import Json, digest_of
from manifests.instants import UNDATED
from manifests.record import Record
from manifests.source import Partition, Reply


def partitions(source: str, declared: Json, scoring: Scoring, get: Get) -> Listing:
    return Listing(partitions=paths.partitions_of(Declaration.model_validate(declared), get))


def _refuse(out: Normalised, rows: Iterable[Located], why: str) -> None:
    for each in rows:
        RowGuard(out, place_of(each.path, each.row), each.row.raw).refuse(why)


def _one_of(same: list[Located], repeats: str | None) -> Located:
    """Pick one of the readings that have the same key. Only `last` depends on their order, and only if undated."""
    if repeats == "last":
        return max(reversed(same), key=lambda each: each.reading.date)
    in_order = sorted(same, key=lambda each: (each.reading.date, each.reading.facts, each.path))
    if repeats == "median":
        newest = in_order[-1]
        return newest._replace(reading=newest.reading._replace(value=median(each.reading.value for each in same)))
    return min(in_order, key=lambda each: -each.reading.value if each.reading.higher_wins else each.reading.value)


def _without_repeats(readings: Readings) -> Iterator[Located]:
    out, repeats = readings.out, readings.declaration.repeats
    by_key: dict[tuple[Case, str], list[Located]] = defaultdict(list)
    for each in readings.found:
        by_key[each.reading.case, each.reading.unit.stored].append(each)
    for (case, _), same in by_key.items():
        if repeats and case in readings.spoilt:  # what the other rows come to is not what the source says
            continue
        if not repeats and len({each.reading.value for each in same}) > 1:
            remedy = 'tell them apart, or set `repeats` to "best", "median" or "last"'
            _refuse(out, same, f"rows with the same benchmark, name, GPU and sizes have different values: {remedy}")
            continue
        if not repeats and len(same) > 1:
            out.report("duplicate-row", "two rows give the same result", place_of(same[1].path, same[1].row))
        yield _one_of(same, repeats) if len(same) > 1 else same[0]


def _on_one_scale(out: Normalised, found: Iterable[Located]) -> Iterator[Located]:
    """Yield the readings in each board's commonest unit and direction. The others can't be ranked with them."""
    boards: dict[tuple[str, str], dict[tuple[str, bool], list[Located]]] = defaultdict(lambda: defaultdict(list))
    for each in found:
        case = each.reading.case
        boards[case.benchmark, case.gpu][each.reading.unit.stored, each.reading.higher_wins].append(each)
    for scales in boards.values():
        yield from scales.pop(max(sorted(scales), key=lambda scale: len(scales[scale])))
        for others in scales.values():
            _refuse(out, others, "its unit is not that of the rest of its board: give each unit its own `benchmark`")


def _seniority(known: Known) -> Callable[[Record], tuple[str, float]]:
    """Order equal results by who had the value first, so that matching a leader doesn't take the lead."""
    ranks = {(row.key, row.score): row.rank for board in known.boards.values() for row in board.rows}

    def order(record: Record) -> tuple[str, float]:
        last = known.records.get(record.key)
        first_seen = last.observed_at if last and last.value == record.value else "just now"  # after every date
        since = first_seen if record.observed_at == UNDATED else record.observed_at
        return since, ranks.get((record.key, record.value or 0), inf)

    return order


def _check_tables(out: Normalised, path: str, chosen: Chosen, before: Json) -> Json:
    """Return a file's tables by heading, for the next read. Note a fault if one that was read is now passed over.

    Other tables may be passed over, so only the last read can tell that this one has had a column renamed or emptied.
    """
    usable, passed_over = (dict(Counter(table.label for table in tables)) for tables in chosen)
    for table in chosen.passed_over:
        label = table.label
        has_fewer = usable.get(label, 0) < before.get("usable", {}).get(label, 0)
        if has_fewer and passed_over[label] > before["others"].get(label, 0):
            lack = f"the declared fields, but {', '.join(map(repr, table.names()))}" if table.rows else "rows"
            out.fault("fetch-failed", f"the table under {label!r} no longer has {lack}", path)
            return before
    return {"usable": usable, "others": passed_over}


def _read_file(readings: Readings, reply: Reply, known: Known, reading_rules: str) -> None:
    declaration, out = readings.declaration, readings.out
    of_path = paths.fields_of(declaration, reply.path) or {}
    chosen = choose_tables(declaration, reply, of_path)
    for table in chosen.usable:
        readings.add_table(table, reply.path, of_path)
    if declaration.has_headings:
        name = f"{reading_rules} {unquote(reply.path)}"
        out.memory[name] = _check_tables(out, reply.path, chosen, known.memory.get(name, {}))


def _read_files(readings: Readings, files: list[Reply], known: Known, reading_rules: str) -> None:
    """Read each file that can be read. Raise SourceError if none can."""
    errors = []
    for reply in files:
        try:
            with Required(reply):
                _read_file(readings, reply, known, reading_rules)
        except SourceError as error:
            errors.append((reply, error))
    if len(errors) == len(files):
        raise errors[0][1]
    for reply, why in errors:
        ReplyGuard(readings.out, reply).refuse(why.why)
    readings.has_gaps |= any(finding.code == "fetch-failed" for finding in readings.out.findings) or bool(errors)


def normalise(
    source: str, declared: Json, scoring: Scoring, partition: Partition, replies: Replies, known: Known
) -> Normalised:
    declaration, out = Declaration.model_validate(declared), Normalised()
    files = [reply for path, reply in sorted(replies.items()) if paths.fields_of(declaration, path) is not None]
    if not files:  # an old read of a file that is no longer declared, which the next listing shows to have gone
        return out
    readings = Readings(declaration, out)
    _read_files(readings, files, known, digest_of(declared)[-8:])
    if known.records and out.whole and set(out.ignored) == {NO_MATCH} and not readings.found:
        raise SourceError("none of its rows fits `match` any more", files[0].path)
    found = _without_repeats(readings)
    for each in _on_one_scale(out, found) if declaration.entrant else found:
        add_result(out, source, each.reading, each.path, is_entrant=bool(declaration.entrant))
    if declaration.repeats and readings.has_gaps:  # the rows that are missing could be any known result's
        out.records = [record for record in out.records if record.key not in known.records]
    out.remove_the_rest(known, "its row is no longer in the table")
    failed = {case_key(source, case) for case in readings.failed} if out.gone else set()
    out.gone |= {key: NOW_FAILS for key in out.gone if without_unit(key) in failed}
    if declaration.entrant:
        rank_best_results(out, known, scoring, on_a_tie=_seniority(known))
    return out
