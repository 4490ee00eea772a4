"""Laying out the answer of `find` so that it fits a screen. The find page shares its selection and its wording."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ingest.questions.answers import closing_lines, name_of, scoring_in
from ingest.questions.search.find import Found, FoundResult, FoundRow
from ingest.questions.search.terms import Understood, gpu_in_words, sizes_in_words
from ingest.render import words
from ingest.render.blocks import Block, Details, Heading, Paragraph, table
from ingest.render.words import amount, count, joined, some

_MOST_LINES = 24
"""How many lines the tables may have together."""
_MOST_LINKS = 3
MATCHES = {
    "exact": "Exact",
    "suite": "Suites with such a case. Each value is over all the suite's cases.",
    "nearest": "Nearest measured sizes. Nothing is interpolated.",
}
NOT_RANKED = "Each row is a group of comparable results. Rows are not ranked against each other."
NARROW_IT = "Narrow it with a benchmark's name, or"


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


class InFull(NamedTuple):
    """A benchmark that has a line for each of its groups."""

    heading: str | None
    """It is set if this benchmark starts another kind of match."""
    name: str
    shared: str
    """The parts of the setting that all its lines have in common."""
    lines: list[Line]


class InBrief(NamedTuple):
    """A benchmark in one line. It has a best value only if it has one group."""

    row: FoundRow
    name: str
    match: str
    gpus: str
    inputs: str
    groups: int
    best: str
    cases: str


class Narrowing(NamedTuple):
    """Terms of one kind that would tell an answer's rows apart, the commonest first."""

    label: str
    terms: list[str]
    most: int
    """How many of them to show."""
    are_ranges: bool = False


class Arrangement(NamedTuple):
    """What is shown of an answer."""

    title: str
    in_full: list[InFull]
    in_brief: list[InBrief]
    folded: list[tuple[str, list[FoundRow]]]
    """The name and rows of each benchmark for which there is no room. They can be thousands, so they aren't worded."""
    narrowing: list[Narrowing]

    @property
    def lines(self) -> list[Line]:
        return [line for benchmark in self.in_full for line in benchmark.lines]


def _understood(asked: Understood) -> str:
    parts = [
        asked["words"] and f"named {' and '.join(f'“{word}”' for word in asked['words'])}",
        gpu_in_words(asked) and f"on {gpu_in_words(asked)}",
        asked["dtype"] and f"with inputs of {asked['dtype']}",
        sizes_in_words(asked) and f"at {sizes_in_words(asked)}",
    ]
    return joined("Best results", joined(*parts, by=", "), by=" ")


def _value(answer: Found, result: FoundResult) -> str:
    scoring = scoring_in(answer, result["key"].partition("/")[0])
    return amount(scoring.measure_in(result["unit"], result["higher_wins"]), result["value"])


def _who(answer: Found, result: FoundResult) -> str:
    """Name what ran, or else who entered it. A system is named with its submitter."""
    facts, author = result["facts"], name_of(result["author"])
    if facts["metric"] == "throughput" and facts["implementation"] and not facts["language"]:
        return author
    return facts["implementation"] or author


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
    return {
        "GPU": _gpu(row),
        "Version": row["stack"] or "",
        "Inputs": ",".join(facts["dtypes"] or ()),
        "Mode": joined(facts["mode"], facts["metric"] not in ("latency", "throughput") and facts["metric"], by=" "),
        "Case": _case(row, common),
    }


def _line(answer: Found, row: FoundRow, setting: dict[str, str]) -> Line:
    best, rival, facts = row["best"], row["next"], row["best"]["facts"]
    notes = list(best["notable_flags"])
    if facts["correctness"] == "unchecked":
        notes.insert(0, "unchecked")
    return Line(
        row,
        setting,
        best=_value(answer, best),
        by=_who(answer, best),
        code=joined(facts["language"], facts["licence"], by=", "),
        next_best=_value(answer, rival) if rival else "",
        next_by=_who(answer, rival) if rival else "",
        notes=notes,
    )


def _in_full(answer: Found, name: str, rows: Sequence[FoundRow], heading: str | None) -> InFull:
    every = [row["settings"] or row["best"]["facts"]["axes"] or {} for row in rows]
    common = {axis: size for axis, size in every[0].items() if all(axes.get(axis) == size for axes in every)}
    settings = [_setting(row, common) for row in rows]
    shared = {part: text for part, text in settings[0].items() if all(each[part] == text for each in settings)}
    lines = [
        _line(answer, row, {part: text for part, text in setting.items() if part not in shared})
        for row, setting in zip(rows, settings, strict=True)
    ]
    return InFull(heading, name, joined(*shared.values(), words.axes(common)), lines)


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
    first, facts = rows[0], [row["best"]["facts"] for row in rows]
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
    )


def _narrowing(answer: Found) -> list[Narrowing]:
    facts = [row["best"]["facts"] for row in answer["rows"]]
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
    if answer["understood"]["dtype"]:  # a second one would be refused
        del choices["a dtype"]
    found = []
    for label, by_row in choices.items():
        counts = Counter(value for values in by_row for value in values)
        found.append(Narrowing(label, _commonest_first(v for v in counts.elements() if counts[v] < len(by_row)), 6))
    ranges = [f"{name}={min(sizes[name])}…{max(sizes[name])}" for name in varying]
    found.append(Narrowing("a size", ranges, 4, are_ranges=True))
    return [each for each in found if each.terms]


def arrange(answer: Found, *, in_full: bool = False) -> Arrangement:
    """Show the closest benchmarks in full while there is room, and give the rest a line each."""
    benchmarks, room, shown = _by_benchmark(answer["rows"]), _MOST_LINES, list[InFull]()
    has_sizes = bool(answer["understood"]["axes"] or answer["understood"]["shape"])
    if sum(len(rows) + 3 for _, rows in benchmarks) <= _MOST_LINES + 12:  # with nothing to fold, there is more room
        in_full = True
    elif not has_sizes:
        room = 0
    for name, rows in benchmarks:
        if not in_full and len(rows) + 3 > room:
            break
        match = rows[0]["match"]
        starts_a_kind = has_sizes and (not shown or shown[-1].lines[0].row["match"] != match)
        shown.append(_in_full(answer, name, rows, MATCHES[match] if starts_a_kind else None))
        room -= len(rows) + 3
    rest = benchmarks[len(shown) :]
    most = max(room, 0) + 6 if shown else _MOST_LINES
    briefly = [in_brief(answer, name, rows) for name, rows in rest[:most]]
    narrowing = [] if shown else _narrowing(answer)
    return Arrangement(_understood(answer["understood"]), shown, briefly, rest[most:], narrowing)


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
            "" if share_notes else ", ".join(line.notes),
            line.row["best"]["key"],
        ]
        for line in benchmark.lines
    ]
    return [Heading(title, 3), table([*first.setting, ">Best", "By", "Code", "Next", "Notes", "Record"], cells)]


def _brief_table(benchmarks: Iterable[InBrief]) -> Block:
    cells = [
        [b.name, b.row["source"], b.match, b.gpus, b.inputs, str(b.groups), joined(b.best, b.cases, by=" ")]
        for b in benchmarks
    ]
    return table(["Benchmark", "Source", "Match", "GPUs", "Inputs", ">Groups", "Best"], cells)


def _links(lines: Iterable[Line]) -> list[Block]:
    every = [line.row["best"]["facts"] for line in lines]
    links = {url: facts["implementation"] or "entries" for facts in every if (url := facts["code_url"])}
    return [Paragraph(f"Code of {name}: {url}") for url, name in list(links.items())[:_MOST_LINKS]]


def find_report(answer: Found, *, in_full: bool = False) -> list[Block]:
    shown = arrange(answer, in_full=in_full)
    blocks: list[Block] = [Heading(shown.title, 1)]
    for benchmark in shown.in_full:
        if benchmark.heading:
            blocks.append(Heading(benchmark.heading))
        blocks += _full_table(benchmark)
    blocks += _links(shown.lines)
    if shown.in_brief:
        if shown.in_full:
            blocks.append(Heading("Also"))
        blocks.append(_brief_table(shown.in_brief))
    if shown.folded:
        blocks.append(Paragraph(f"And {count(len(shown.folded), 'more benchmark')}."))
    if shown.narrowing:
        pairs = [(each.label, some(each.terms, each.most)) for each in shown.narrowing]
        blocks += [Heading(NARROW_IT, 3), Details(pairs)]
    blocks += [Paragraph(text, "hint" if answer["rows"] else "plain") for text in answer["hints"]]
    if shown.in_full:
        blocks.append(Paragraph(NOT_RANKED, "quiet"))
    if len(shown.lines) < answer["total"]:
        blocks.append(
            Paragraph(f"--top {answer['total']} shows all {count(answer['total'], 'group')} in full.", "hint")
        )
    return [*blocks, *closing_lines(answer)]
