"""Groups: the results that rank together. Those have the same benchmark, comparison key and settings.

Groups are worked out from fact sets, so no record is loaded. The results of a fork or a catalog join the group of the
source that it repeats.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson

from ingest.grouping import grouped
from ingest.questions.copies import precedence
from ingest.questions.view import View
from manifests.canonical import Json
from store import facts
from store.facts import Named


@dataclass(frozen=True)
class Group:
    """Results that rank together, named after the most first-hand source that has any of them."""

    source: str
    benchmark_id: str
    comparison_key: str
    settings_json: str | None
    sets: list[Named] = field(compare=False, default_factory=list)
    """Its fact sets, starting with those of its own source."""

    @property
    def settings(self) -> Json:
        """Return the settings that its adapter gives, if it gives any."""
        return dict(orjson.loads(self.settings_json or "{}"))


def _joined_by(view: View, named: Named, others: list[Group]) -> Group | None:
    """Return the group of another source, under the same comparison key, that a set of a fork or a catalog joins."""
    adapter = view.adapter(named.source)
    if not adapter.second_hand:
        same = (named.benchmark_id, named.settings)
        forked = (group for group in others if view.adapter(group.source).layout == adapter.layout)
        return next((group for group in forked if (group.benchmark_id, group.settings_json) == same), None)
    # A catalog doesn't keep a case's settings, so it can't say which of several it was measured with.
    others = [group for group in others if group.settings_json] or others  # older versions of a record may lack them
    return others[0] if len({group.settings_json for group in others}) == 1 else None


def _groups_of_one_key(view: View, sets: list[Named]) -> list[Group]:
    found: dict[Group, Group] = {}
    for named in sorted(sets, key=lambda named: precedence(view, named.source)) if len(sets) > 1 else sets:
        others = [group for group in found if group.source != named.source] if named.source in view.repeaters else []
        group = _joined_by(view, named, others) if others else None
        group = group or Group(named.source, named.benchmark_id, named.comparison_key, named.settings)
        found.setdefault(group, group).sets.append(named)
    return list(found)


def groups_in(view: View, sets: Iterable[Named]) -> list[Group]:
    """Put fact sets into their groups."""
    by_key = grouped(sets, lambda named: named.comparison_key)
    return [group for same_key in by_key for group in _groups_of_one_key(view, same_key)]


def _groups_under(view: View, comparison_key: str) -> list[Group]:
    return _groups_of_one_key(view, facts.names_under(view.store, comparison_key))


def groups_under(view: View, comparison_key: str) -> list[Group]:
    """Return every source's groups that have this comparison key."""
    return view.cached(_groups_under, 4096)(comparison_key)
