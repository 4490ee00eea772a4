"""Laying out the answer of `find` so that it fits a screen. The find page shares its selection and its wording."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ingest.questions.answers import closing_lines, name_of, scoring_in
from ingest.questions.doubts import doubts_in_words
from ingest.questions.search.find import Found, FoundResult, FoundRow, Instead
from ingest.questions.search.question import Understood, in_words
from ingest.render import words
from ingest.render.blocks import Block, Details, Heading, Paragraph, table
from ingest.render.words import amount, count, joined, some

_MOST_LINES = 22
"""How many lines the full tables may have together."""
_MOST_IN_BRIEF = 6
_MOST_OPERATIONS = 40
_MOST_REMARKS = 3
"""How many links, and how many results that were passed over, are spelled out below the tables."""
MATCHES = {
    "exact": "Exact",
    "suite": "Suites with such a case. Each value is over all the suite's cases.",
    "nearest": "Nearest measured sizes. Nothing is interpolated.",
}
NOT_RANKED = "Each row is a group of comparable results. Rows are not ranked against each other."
NARROW_IT = "To narrow it, add"


class Line(NamedTuple):
    """One group of results, in words."""

    row: FoundRow
    setting: dict[str, str]
    """What tells it from the other lines of its table, by column."""
    best: str
    by: str
    code: str
    next_best: str
    next_by: str
    notes: list[str]
    doubts: str
    """The doubts about the best result, which has some only if all the others do."""
    passed_over: list[str]
    """A sentence about each better result that is not shown."""


class InFull(NamedTuple):
    """A benchmark that has a line for each of its groups."""

    heading: str | None
    """It is set if this benchmark starts another kind of match."""
    name: str
    shared: str
    """The parts of the setting that all its lines have in common."""
    lines: list[Line]
    more: int
    """How many of its groups there is no room for."""


class InBrief(NamedTuple):
    """A benchmark in one line. It has a best value only if it has one group."""

    row: FoundRow
    """A group that its usual winner won."""
    name: str
    match: str
    gpus: str
    inputs: str
    groups: int
    best: str
    cases: str
    by: str
    """Who is best in the most groups, and in how many."""
    code: str


class Narrowing(NamedTuple):
    """Terms of one kind that would tell an answer's rows apart, the commonest first."""

    label: str
    terms: list[str]
    most: int
    """How many of them to show."""
    are_ranges: bool = False


class Arrangement(NamedTuple):
    """What is shown of an answer."""

    lead: list[str]
    """What to say first: what was left out or corrected, and why."""
    title: str
    total: int
    in_full: list[InFull]
    in_brief: list[InBrief]
    folded: list[tuple[str, list[FoundRow]]]
    """The name and rows of each benchmark for which there is no room. They can be thousands, so they aren't worded."""
    narrowing: list[Narrowing]

    @property
    def lines(self) -> list[Line]:
        return [line for benchmark in self.in_full for line in benchmark.lines]


def _value(answer: Found, result: FoundResult) -> str:
    scoring = scoring_in(answer, result["key"].partition("/")[0])
    return amount(scoring.measure_in(result["unit"], result["higher_wins"]), result["value"])


def _who(answer: Found, row: FoundRow, result: FoundResult) -> str:
    """Name what ran, or else who entered it. A system is named with its submitter, and a fork's with the fork."""
    facts, author = result["facts"], name_of(result["author"])
    if facts["metric"] == "throughput" and facts["implementation"] and not facts["language"]:
        name = author
    else:
        name = facts["implementation"] or author
    return joined(result["fork"] != row["source"] and result["fork"], name, by=":")


def _case(row: FoundRow, common: dict[str, int]) -> str:
    """Describe a row's sizes, without those that are `common` to its table."""
    facts = row["best"]["facts"]
    axes = facts["axes"] or {}
    if (facts["cases"] or 0) > 1:
        return f"over {facts['cases']} cases"
    return words.axes({name: size for name, size in (row["settings"] or axes).items() if common.get(name) != size})


def _gpu(row: FoundRow) -> str:
    facts = row["best"]["facts"]
    number = (facts["gpu_count"] or 1) > 1 and f"{facts['gpu_count']} ×"
    return joined(number, facts["gpu_model"], facts["gpu_variant"], by=" ")


def _setting(row: FoundRow, common: dict[str, int]) -> dict[str, str]:
    facts = row["best"]["facts"]
    metric = facts["metric"] or ""
    return {
        "GPU": _gpu(row),
        "Version": row["stack"] or "",
        "Inputs": ",".join(facts["dtypes"] or ()),
        "Mode": joined(facts["mode"], metric not in ("latency", "throughput") and metric.replace("_", " "), by=", "),
        "Case": _case(row, common),
    }


def _code(result: FoundResult) -> str:
    return joined(result["facts"]["language"], result["facts"]["licence"], by=", ")


def _passed_over(answer: Found, row: FoundRow) -> list[str]:
    def named(result: FoundResult) -> str:
        return f"{_value(answer, result)} by {_who(answer, row, result)} in {row['benchmark']} ({result['key']})"

    found = [f"Passed over {named(result)}, as {doubts_in_words(result['doubts'])}." for result in row["doubtful"]]
    if result := row["left_out"]:
        licence = result["facts"]["licence"]
        found.append(f"Left out a better result, {named(result)}: its licence is {licence or 'not stated'}.")
    return found


def _line(answer: Found, row: FoundRow, setting: dict[str, str]) -> Line:
    best, rival, facts = row["best"], row["next"], row["best"]["facts"]
    notes = [note for note in best["notable_flags"] if all(note != doubt["code"] for doubt in best["doubts"])]
    if facts["correctness"] == "unchecked":
        notes.insert(0, "unchecked")
    return Line(
        row,
        setting,
        best=_value(answer, best),
        by=_who(answer, row, best),
        code=_code(best),
        next_best=_value(answer, rival) if rival else "",
        next_by=joined(_who(answer, row, rival), doubts_in_words(rival["doubts"]), by=", ") if rival else "",
        notes=notes,
        doubts=doubts_in_words(best["doubts"]),
        passed_over=_passed_over(answer, row),
    )


def _told_apart(rows: Sequence[FoundRow], settings: list[dict[str, str]]) -> list[dict[str, str]]:
    """Add a column to rows that would look alike: the day of measuring or, failing that, the comparison key."""
    for column in ("Measured", "Group"):
        if len({tuple(setting.values()) for setting in settings}) < len(settings):
            cells = (r["best"]["observed_at"][:10] if column == "Measured" else r["comparison_key"][7:15] for r in rows)
            settings = [setting | {column: cell} for setting, cell in zip(settings, cells, strict=True)]
    return settings


def _in_full(answer: Found, name: str, every: Sequence[FoundRow], heading: str | None, most: int | None) -> InFull:
    sizes = [row["settings"] or row["best"]["facts"]["axes"] or {} for row in every]
    common = {axis: size for axis, size in sizes[0].items() if all(axes.get(axis) == size for axes in sizes)}
    settings = _told_apart(every, [_setting(row, common) for row in every])
    shared = {part: text for part, text in settings[0].items() if all(each[part] == text for each in settings)}
    lines = [
        _line(answer, row, {part: text for part, text in setting.items() if part not in shared})
        for row, setting in zip(every[:most], settings, strict=False)
    ]
    return InFull(heading, name, joined(*shared.values(), words.axes(common)), lines, len(every) - len(lines))


def _by_benchmark(rows: Sequence[FoundRow]) -> list[tuple[str, list[FoundRow]]]:
    """Group rows under their benchmark's name, or under its id if they have a namesake from the same source."""
    grouped, ids = defaultdict(list), defaultdict(set)
    for row in rows:
        grouped[row["match"], row["source"], row["benchmark"], row["benchmark_id"]].append(row)
        ids[row["source"], row["benchmark"]].add(row["benchmark_id"])
    return [(id_ if len(ids[source, name]) > 1 else name, own) for (_, source, name, id_), own in grouped.items()]


def _commonest_first(values: Iterable[str | None]) -> list[str]:
    return [value for value, _ in Counter(filter(None, values)).most_common()]


def in_brief(answer: Found, name: str, rows: Sequence[FoundRow]) -> InBrief:
    winner, wins = Counter(_who(answer, row, row["best"]) for row in rows).most_common(1)[0]
    first = next(row for row in rows if _who(answer, row, row["best"]) == winner)
    facts = [row["best"]["facts"] for row in rows]
    differences = _commonest_first(f"{axis}={pair[1]}" for row in rows for axis, pair in row["differences"].items())
    is_one_suite = len(rows) == 1 and (facts[0]["cases"] or 0) > 1
    return InBrief(
        first,
        name,
        match=joined(first["match"] != "exact" and first["match"], some(differences, 2), by=": "),
        gpus=some(_commonest_first(each["gpu_model"] for each in facts)),
        inputs=some(_commonest_first(dtype for each in facts for dtype in each["dtypes"] or ())),
        groups=len(rows),
        best=_value(answer, first["best"]) if len(rows) == 1 else "",
        cases=_case(first, {}) if is_one_suite else "",
        by=joined(
            winner, wins < len(rows) and f"in {wins} of {len(rows)}", doubts_in_words(first["best"]["doubts"]), by=", "
        ),
        code=_code(first["best"]),
    )


def _narrowing(rows: Sequence[FoundRow], asked: Understood) -> list[Narrowing]:
    facts = [row["best"]["facts"] for row in rows]
    sizes: dict[str, list[int]] = defaultdict(list)
    for each in facts:
        for name, size in (each["axes"] or {}).items():
            sizes[name].append(size)
    varying = sorted((name for name in sizes if len(set(sizes[name])) > 1), key=lambda name: -len(sizes[name]))
    choices: dict[str, list[list[str | None]]] = {
        "a GPU": [[each["gpu_model"]] for each in facts],
        "a number of GPUs": [[f"gpus={each['gpu_count']}"] for each in facts if each["gpu_count"]],
        "a dtype": [[*(each["dtypes"] or ())] for each in facts],
        "a mode or metric": [[each["mode"], each["metric"]] for each in facts],
        "a shape": [[words.shape(each["shape"])] for each in facts if each["shape"]],
    }
    if asked["shape"]:  # a second one would be refused
        del choices["a shape"]
    found = []
    for label, by_row in choices.items():
        counts = Counter(value for values in by_row for value in values)
        found.append(Narrowing(label, _commonest_first(v for v in counts.elements() if counts[v] < len(by_row)), 6))
    ranges = [f"{name}={min(sizes[name])}…{max(sizes[name])}" for name in varying]
    found.append(Narrowing("a size", ranges, 4, are_ranges=True))
    return [each for each in found if each.terms]


def what_to_say_first(answer: Found) -> list[str]:
    lead = [f"Took “{typed}” for “{meant}”." for typed, meant in answer["understood"]["corrected"].items()]
    if instead := answer["instead"]:
        left_out = " and ".join(f"“{term}”" for term in instead["without"])
        lead.insert(0, f"Nothing fits the whole question, so this leaves out {left_out}.")
    return [*lead, *answer["hints"]]


def arrange(answer: Found, *, in_full: bool = False) -> Arrangement:
    """Show the closest benchmarks in full while there is room, and give the rest a line each."""
    part: Found | Instead = answer["instead"] or answer
    asked, benchmarks, shown = part["understood"], _by_benchmark(part["rows"]), list[InFull]()
    has_sizes = bool(asked["axes"] or asked["shape"] or asked["sizes"])
    room = _MOST_LINES if (asked["words"] or has_sizes) and not asked["of_a_model"] else 0
    if not asked["of_a_model"] and sum(len(rows) + 3 for _, rows in benchmarks) <= _MOST_LINES + 12:
        in_full = True  # with nothing to fold, there is more room
    for name, rows in benchmarks:
        if not in_full and (len(rows) + 3 if shown else 1) > room:
            break
        match = rows[0]["match"]
        starts_a_kind = has_sizes and (not shown or shown[-1].lines[0].row["match"] != match)
        most = None if in_full or len(rows) + 3 <= room else _MOST_LINES // 2
        shown.append(_in_full(answer, name, rows, MATCHES[match] if starts_a_kind else None, most))
        room = 0 if most else room - len(rows) - 3
    rest = benchmarks[len(shown) :]
    most = _MOST_OPERATIONS if asked["of_a_model"] else _MOST_IN_BRIEF + (room if shown else _MOST_LINES)
    briefly = [in_brief(answer, name, rows) for name, rows in rest[:most]]
    is_broad = not asked["of_a_model"] and (len(rest) > most or not shown or bool(shown[0].more))
    title = joined("Best results" if part["rows"] else "No results", in_words(asked), by=" ")
    narrowing = _narrowing(part["rows"], asked) if is_broad else []
    return Arrangement(what_to_say_first(answer), title, part["total"], shown, briefly, rest[most:], narrowing)


def _full_table(benchmark: InFull) -> list[Block]:
    """Lay out one benchmark's lines, under a title that has what they all share."""
    first = benchmark.lines[0]
    share_notes = all(line.notes == first.notes for line in benchmark.lines)
    title = joined(
        f"{benchmark.name} ({first.row['source']})", benchmark.shared, share_notes and ", ".join(first.notes)
    )
    cells = [
        [
            *line.setting.values(),
            line.best,
            line.by,
            line.code,
            joined(line.next_best, line.next_by, by=" "),
            joined(line.doubts, not share_notes and ", ".join(line.notes), by=", "),
            line.row["best"]["key"],
        ]
        for line in benchmark.lines
    ]
    more = [Paragraph(f"And {count(benchmark.more, 'more group')}.", "quiet")] if benchmark.more else []
    headers = [*first.setting, ">Best", "By", "Code", "Next", "Notes", "Record"]
    return [Heading(title, 3), table(headers, cells), *more]


def _brief_table(benchmarks: Iterable[InBrief], *, with_records: bool) -> Block:
    cells = [
        [
            *(each.name, each.row["source"], each.match, each.gpus, str(each.groups)),
            *(joined(each.best, each.cases, by=" "), each.by, each.code, each.row["best"]["key"] * with_records),
        ]
        for each in benchmarks
    ]
    return table(["Benchmark", "Source", "Match", "GPUs", ">Groups", "Best", "By", "Code", "Record"], cells)


def _remarks(answer: Found, lines: Sequence[Line]) -> list[Block]:
    """Give the links to the code of the lines that are shown, and the better results that any row passed over."""
    links = {url: line.by for line in lines if (url := line.row["best"]["facts"]["code_url"])}
    blocks: list[Block] = [Paragraph(f"Code of {name}: {url}") for url, name in list(links.items())[:_MOST_REMARKS]]
    passed_over = [text for row in (answer["instead"] or answer)["rows"] for text in _passed_over(answer, row)]
    if (more := len(passed_over) - _MOST_REMARKS) > 0:
        passed_over[_MOST_REMARKS:] = [f"And {count(more, 'more better result')}, which --format json lists."]
    return [*blocks, *(Paragraph(text, "warning") for text in passed_over)]


def find_report(answer: Found, *, in_full: bool = False) -> list[Block]:
    shown = arrange(answer, in_full=in_full)
    lead, title = [Paragraph(text) for text in shown.lead], Heading(shown.title, 1)
    blocks: list[Block] = [*lead, title] if answer["instead"] else [title, *lead]
    for benchmark in shown.in_full:
        blocks += [Heading(benchmark.heading)] if benchmark.heading else []
        blocks += _full_table(benchmark)
    if shown.in_brief:
        of_a_model = (answer["instead"] or answer)["understood"]["of_a_model"]
        blocks += [*[Heading("Also")] * bool(shown.in_full), _brief_table(shown.in_brief, with_records=of_a_model)]
        blocks += [Paragraph("`ingest show RECORD` links to a result's code.", "hint")] * of_a_model
    if shown.folded:
        blocks.append(Paragraph(f"And {count(len(shown.folded), 'more benchmark')}."))
    blocks += _remarks(answer, shown.lines)
    if shown.narrowing:
        pairs = [(each.label, some(each.terms, each.most)) for each in shown.narrowing]
        blocks += [Heading(NARROW_IT, 3), Details(pairs)]
    if shown.in_full:
        blocks.append(Paragraph(NOT_RANKED, "quiet"))
    if len(shown.lines) < shown.total:
        blocks.append(Paragraph(f"--top {shown.total} shows all {count(shown.total, 'group')} in full.", "hint"))
    return [*blocks, *closing_lines(answer)]
