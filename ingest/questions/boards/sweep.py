"""Turning the ranking of a sweep into tables of shapes by implementations, which the text and the pages both draw.

A sweep is a few implementations timed over many shapes. Nothing here runs a query.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from adapters.common.scoring import Metric
from ingest.names import in_natural_order
from ingest.questions.answers import name_of, scoring_in
from ingest.questions.boards.advantage import Advantage, advantage_in, ratio_between
from ingest.questions.boards.board import RankedRow, Ranking
from ingest.render import words

Settings = dict[str, int | float | str]
"""The sizes and options of one shape, by name."""


@dataclass(frozen=True)
class Shape:
    """A row of a table: one group's results."""

    group_id: int
    comparison_key: str
    settings: Settings
    """Those that tell it from the table's other rows."""
    best: dict[str, RankedRow]
    """The best result of each implementation that was measured here. It has a doubt only if all of theirs have."""
    results: int
    ratio: float | None
    """How many times better the table's first implementation is than its second. None if either has a doubt."""

    @property
    def leaders(self) -> list[str]:
        """Return the implementations that have the best result with no doubt or, failing that, the best result."""
        places = {name: _place(row) for name, row in self.best.items()}
        return [name for name, place in places.items() if place == min(places.values())]


def _place(row: RankedRow) -> tuple[bool, int]:
    return bool(row["doubts"]), row["rank"]


@dataclass(frozen=True)
class Series:
    """Shapes that differ in one size, in rising order. A chart has a line through them for each implementation."""

    axis: str
    fixed: Settings
    """What they have in common, besides the table's own `fixed`."""
    points: list[tuple[int, Shape]]


@dataclass(frozen=True)
class SweepTable:
    """A benchmark's results for one GPU, metric and mode."""

    gpu: str | None
    metric: str | None
    mode: str | None
    measure: Metric
    """The label, unit and direction of the values."""
    implementations: list[str]
    """The columns: the best, the next best, and then the others by their mean rank."""
    advantage: Advantage | None
    """How far the first column is ahead of the second."""
    varying: list[str]
    """The names of the settings that differ between its shapes."""
    fixed: Settings
    shapes: list[Shape]
    series: list[Series]
    """The swept sizes, the longest series first. A shape that differs from every other in several ways is in none."""

    @property
    def title(self) -> str:
        return words.joined(self.gpu, words.joined(self.mode, words.in_a_sentence(self.measure.label), by=" "))


def is_sweep(answer: Ranking) -> bool:
    """Tell whether a ranking is of named implementations over shapes, and not of entrants or of whole systems."""
    scoring = scoring_in(answer, answer["source"])
    if scoring.has_boards or not answer["rows"]:
        return False
    return scoring.people is None or any(r["facts"]["implementation"] and r["facts"]["axes"] for r in answer["rows"])


def implementation_of(row: RankedRow) -> str:
    return row["facts"]["implementation"] or name_of(row["author"])


def _with_forks_apart(answer: Ranking) -> list[RankedRow]:
    """Name an implementation `SOURCE:NAME` where another source's has the name of one of the benchmark's own."""
    rows = [row for row in answer["rows"] if not row["second_hand"]]
    namesakes = Counter(name for name, _ in {(implementation_of(row), row["source"]) for row in rows})

    def named(row: RankedRow) -> RankedRow:
        if row["second_hand"] or row["source"] == answer["source"] or namesakes[implementation_of(row)] < 2:
            return row
        return {**row, "facts": {**row["facts"], "implementation": f"{row['source']}:{implementation_of(row)}"}}

    return list(map(named, answer["rows"]))


def split_settings(every: Sequence[Settings]) -> tuple[list[str], Settings]:
    """Return the names of the settings that vary, and the settings that don't."""
    names = dict.fromkeys(name for settings in every for name in settings)
    varying = [name for name in names if len({settings.get(name) for settings in every}) > 1]
    return varying, {name: every[0][name] for name in names if name not in varying}


def in_order_of_size(settings: Settings, names: Sequence[str]) -> list[object]:
    """Return a sort key that keeps a sweep together. `names` go from the one that changes most to the least."""
    values = (in_natural_order(str(settings.get(name, ""))) for name in reversed(names))
    return [sorted(settings), *values]


def most_varied_first(every: Sequence[Settings], names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: -len({settings.get(name) for settings in every}))


def _series(shapes: list[Shape], names: list[str]) -> list[Series]:
    """Find the sweeps among some shapes. A size that changes in step with the swept one doesn't break a series."""
    lines: dict[tuple[str, tuple[tuple[str, int | float | str], ...]], dict[int, Shape]] = defaultdict(dict)
    for axis in names:
        sized = [(size, shape) for shape in shapes if isinstance(size := shape.settings.get(axis), int)]
        sizes = len({size for size, _ in sized})
        in_step = {
            name
            for name in names
            if sizes
            == len({shape.settings.get(name) for _, shape in sized})
            == len({(size, shape.settings.get(name)) for size, shape in sized})
        }
        for size, shape in sized:
            rest = tuple((name, value) for name, value in shape.settings.items() if name not in in_step)
            lines[axis, rest][size] = shape
    found: list[Series] = []
    drawn: set[int] = set()
    for (axis, rest), points in sorted(lines.items(), key=lambda line: -len(line[1])):
        keys = {shape.group_id for shape in points.values()}
        if len(keys - drawn) > 1:
            drawn |= keys
            found.append(Series(axis, dict(rest), sorted(points.items())))
    return found


def _columns(groups: Sequence[dict[str, RankedRow]], advantage: Advantage | None) -> list[str]:
    first = [advantage.best, advantage.next_best] if advantage else []
    others = {name for best in groups for name in best}.difference(first)
    ranks = {name: fmean(best[name]["rank"] for best in groups if name in best) for name in others}
    return [*first, *sorted(others, key=lambda name: (ranks[name], name))]


def _table(rows: list[RankedRow], measure: Metric) -> SweepTable:
    groups: dict[int, dict[str, RankedRow]] = defaultdict(dict)
    for row in sorted(rows, key=_place):
        groups[row["group_id"]].setdefault(implementation_of(row), row)
    results = Counter(row["group_id"] for row in rows)
    settings = {row["group_id"]: Settings(row["settings"]) for row in rows}
    hashes = {row["group_id"]: row["comparison_key"].removeprefix("sha256:")[:8] for row in rows}
    alike = Counter(frozenset(own.items()) for own in settings.values())
    for key, own in settings.items():
        if alike[frozenset(own.items())] > 1:
            own["key"] = hashes[key]
    varying, fixed = split_settings(list(settings.values()))
    by_variety = most_varied_first(list(settings.values()), (name for name in varying if name != "key"))
    advantage = advantage_in(list(groups.values()))

    def shape(key: int) -> Shape:
        best = groups[key]
        ratio = ratio_between(best.get(advantage.best), best.get(advantage.next_best)) if advantage else None
        own = {name: value for name, value in settings[key].items() if name in varying}
        return Shape(key, next(iter(best.values()))["comparison_key"], own, best, results[key], ratio)

    def order(key: int) -> list[object]:
        return [*in_order_of_size({n: v for n, v in settings[key].items() if n != "key"}, by_variety), hashes[key]]

    shapes = [shape(key) for key in sorted(groups, key=order)]
    facts = rows[0]["facts"]
    return SweepTable(
        gpu=rows[0]["gpu"],
        metric=facts["metric"],
        mode=facts["mode"],
        measure=measure,
        implementations=_columns(list(groups.values()), advantage),
        advantage=advantage,
        varying=sorted(varying, key=lambda name: name == "key"),
        fixed=fixed,
        shapes=shapes,
        series=_series(shapes, varying),
    )


def sweep_tables(answer: Ranking) -> list[SweepTable]:
    """Pivot a ranking into a table for each GPU, metric and mode. Return none if it is not a sweep."""
    if not is_sweep(answer):
        return []
    scoring = scoring_in(answer, answer["source"])
    tables: dict[tuple[str, str, str, Metric], list[RankedRow]] = defaultdict(list)
    homes: dict[int, tuple[str, str, str, Metric]] = {}
    # A catalog's copy may lack a fact, so it goes where the first-hand results of its group are.
    for row in sorted(_with_forks_apart(answer), key=lambda row: row["source"] != answer["source"]):
        facts, measure = row["facts"], scoring.measure_in(row["unit"], row["higher_wins"])
        place = (row["gpu"] or "", facts["metric"] or "", facts["mode"] or "", measure)
        tables[homes.setdefault(row["group_id"], place)].append(row)
    return [_table(tables[home], home[3]) for home in sorted(tables, key=lambda home: home[:3])]


def misleading_columns(answer: Ranking) -> list[Metric]:
    """Return the source's speed-ups that must not stand beside our ranks, as their reference differs between rows."""
    scoring = scoring_in(answer, answer["source"])
    if scoring.has_boards:
        return []

    def has_several_references(column: Metric) -> bool:
        references = defaultdict(list)
        for row in answer["rows"]:
            speedup, value = row["metrics"].get(column.field), row["value"]
            if isinstance(speedup, int | float) and speedup > 0 and value:
                references[row["group_id"]].append(value / speedup if row["higher_wins"] else value * speedup)
        return any(max(each) > 1.001 * min(each) for each in references.values())

    return [column for column in scoring.columns if column.unit == "×" and has_several_references(column)]
