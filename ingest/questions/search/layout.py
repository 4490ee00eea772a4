"""Laying out the answer of `find` so that it fits a screen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ingest.questions.answers import closing_lines, name_of, scoring_in
from ingest.questions.search.find import Found, FoundResult, FoundRow
from ingest.questions.search.terms import Understood, gpu_in_words, sizes_in_words
from ingest.render import words
from ingest.render.blocks import Block, Details, Heading, Paragraph, table
from ingest.render.words import amount, count, joined, some

_MOST_LINES = 24
"""How many lines the tables may have together."""
_MOST_LINKS = 3
_ROUTINE_FLAGS = ("from-kernelindex", "not-in-kernelindex")
_HEADINGS = {
    "exact": "Exact",
    "suite": "Suites with such a case. Each value is over all the suite's cases.",
    "nearest": "Nearest measured sizes. Nothing is interpolated.",
}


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
    if row["setting"] and "=" in row["setting"]:
        skipped = {*(f"{name}={size}" for name, size in common.items()), *(facts["dtypes"] or ())}
        return " ".join(part for part in row["setting"].split() if part not in skipped)
    return words.axes({name: size for name, size in axes.items() if name not in common})


def _gpu(row: FoundRow) -> str:
    facts = row["best"]["facts"]
    number = (facts["gpu_count"] or 1) > 1 and f"{facts['gpu_count']} ×"
    return joined(number, facts["gpu_model"], facts["gpu_variant"], by=" ")


def _cells(answer: Found, row: FoundRow, common: dict[str, int]) -> dict[str, str]:
    best, rival, facts = row["best"], row["next"], row["best"]["facts"]
    notes = [
        facts["correctness"] == "unchecked" and "unchecked",
        *(f for f in best["flags"] if f not in _ROUTINE_FLAGS),
    ]
    return {
        "GPU": _gpu(row),
        "Version": row["stack"] or "",
        "Inputs": ",".join(facts["dtypes"] or ()),
        "Mode": joined(facts["mode"], facts["metric"] not in ("latency", "throughput") and facts["metric"], by=" "),
        "Case": _case(row, common),
        ">Best": _value(answer, best),
        "By": _who(answer, best),
        "Code": joined(facts["language"], facts["licence"], by=", "),
        "Next": f"{_value(answer, rival)} {_who(answer, rival)}" if rival else "",
        "Notes": joined(*notes, by=", "),
        "Record": best["key"],
    }


def _name(answer: Found, row: FoundRow) -> str:
    """Return the name of a row's benchmark, or its id if the answer has a namesake from the same source."""
    named = (
        other for other in answer["rows"] if (other["source"], other["benchmark"]) == (row["source"], row["benchmark"])
    )
    return (
        row["benchmark_id"]
        if any(other["benchmark_id"] != row["benchmark_id"] for other in named)
        else row["benchmark"]
    )


def _benchmark_table(answer: Found, rows: Sequence[FoundRow]) -> list[Block]:
    """Lay out one benchmark's rows, under a line that has what they all share."""
    every = [row["best"]["facts"]["axes"] or {} for row in rows]
    common = {name: size for name, size in every[0].items() if all(axes.get(name) == size for axes in every)}
    lines = [_cells(answer, row, common) for row in rows]
    shared = [n for n in ("GPU", "Version", "Inputs", "Mode", "Case", "Notes") if len({line[n] for line in lines}) == 1]
    title = joined(
        f"{_name(answer, rows[0])} ({rows[0]['source']})", *(lines[0][n] for n in shared), words.axes(common)
    )
    headers = [name for name in lines[0] if name not in shared]
    return [Heading(title, 3), table(headers, [[line[name] for name in headers] for line in lines])]


def _by_benchmark(rows: Iterable[FoundRow]) -> list[list[FoundRow]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["match"], row["source"], row["benchmark_id"]].append(row)
    return list(grouped.values())


def _distinct(values: Iterable[str | None], most: int) -> str:
    return some([value for value, _ in Counter(filter(None, values)).most_common()], most)


def _overview(answer: Found, benchmarks: Sequence[list[FoundRow]], most: int) -> list[Block]:
    """Lay out a line for each benchmark. It has a value only if the benchmark has one group."""
    lines = []
    for rows in benchmarks[:most]:
        facts, only = [row["best"]["facts"] for row in rows], rows[0] if len(rows) == 1 else None
        differences = (f"{name}={pair[1]}" for row in rows for name, pair in row["differences"].items())
        suite = only and (facts[0]["cases"] or 0) > 1 and f"over {facts[0]['cases']} cases"
        lines.append(
            [
                _name(answer, rows[0]),
                rows[0]["source"],
                joined(rows[0]["match"] != "exact" and rows[0]["match"], _distinct(differences, 2), by=": "),
                _distinct((each["gpu_model"] for each in facts), 3),
                _distinct((dtype for each in facts for dtype in each["dtypes"] or ()), 3),
                str(len(rows)),
                joined(_value(answer, only["best"]), suite, by=" ") if only else "",
            ]
        )
    blocks: list[Block] = [table(["Benchmark", "Source", "Match", "GPUs", "Inputs", ">Groups", "Best"], lines)]
    if len(benchmarks) > most:
        blocks.append(Paragraph(f"And {count(len(benchmarks) - most, 'more benchmark')}."))
    return blocks


def _narrowing(rows: Sequence[FoundRow]) -> list[Block]:
    """List the terms that would tell these rows apart."""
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
    pairs = []
    for label, by_row in choices.items():
        counts = Counter(value for values in by_row for value in values)
        if telling := _distinct((value for value in counts.elements() if counts[value] < len(by_row)), 6):
            pairs.append((label, telling))
    if varying:
        pairs.append(("a size", some([f"{name}={min(sizes[name])}…{max(sizes[name])}" for name in varying], 4)))
    return [Heading("Narrow it with a benchmark's name, or", 3), Details(pairs)] if pairs else []


def _links(answer: Found, rows: Iterable[FoundRow]) -> list[Block]:
    bests = [row["best"] for row in rows]
    links = {url: best["facts"]["implementation"] or "entries" for best in bests if (url := best["facts"]["code_url"])}
    return [Paragraph(f"Code of {name}: {url}") for url, name in list(links.items())[:_MOST_LINKS]]


def find_report(answer: Found, *, in_full: bool = False) -> list[Block]:
    """Lay out the closest benchmarks in full while there is room, and the rest a line each."""
    blocks: list[Block] = [Heading(_understood(answer["understood"]), 1)]
    benchmarks, room, shown = _by_benchmark(answer["rows"]), _MOST_LINES, list[FoundRow]()
    has_sizes = bool(answer["understood"]["axes"] or answer["understood"]["shape"])
    if sum(len(rows) + 3 for rows in benchmarks) <= _MOST_LINES + 12:  # with nothing to fold, there is more room
        in_full = True
    elif not has_sizes:
        room = 0
    while benchmarks and (in_full or len(benchmarks[0]) + 3 <= room):
        rows = benchmarks.pop(0)
        if has_sizes and (not shown or shown[-1]["match"] != rows[0]["match"]):
            blocks.append(Heading(_HEADINGS[rows[0]["match"]]))
        blocks += _benchmark_table(answer, rows)
        room -= len(rows) + 3
        shown += rows
    blocks += _links(answer, shown)
    if benchmarks:
        if shown:
            blocks.append(Heading("Also"))
        blocks += _overview(answer, benchmarks, max(room, 0) + 6 if shown else _MOST_LINES)
        if not shown:
            blocks += _narrowing(answer["rows"])
    blocks += [Paragraph(text, "hint" if answer["rows"] else "plain") for text in answer["hints"]]
    if shown:
        blocks.append(
            Paragraph("Each row is a group of comparable results. Rows are not ranked against each other.", "quiet")
        )
    if len(shown) < answer["total"]:
        blocks.append(
            Paragraph(f"--top {answer['total']} shows all {count(answer['total'], 'group')} in full.", "hint")
        )
    return [*blocks, *closing_lines(answer)]
