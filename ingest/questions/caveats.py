"""Warnings about results that are ranked or paired together, though no digest shows how they differ."""

from collections.abc import Iterable, Sequence

from ingest.grouping import grouped
from ingest.questions.view import View
from store.versions import Version


def pair_caveats(view: View, compared: Iterable[Sequence[Version]]) -> list[str]:
    """Return what their sources warn of in these comparisons, each of which is of two or more results."""
    found = (
        caveat([version.record for version in versions])
        for versions in compared
        for source in sorted({version.source for version in versions})
        if (caveat := view.scoring(source).caveat)
    )
    return list(dict.fromkeys(filter(None, found)))


def ranking_caveats(view: View, versions: Iterable[Version]) -> list[str]:
    """Return what their sources warn of when these results are ranked under their comparison keys."""
    ranked = (version for version in versions if version.state == "active" and version.record.value is not None)
    return pair_caveats(view, grouped(ranked, lambda version: version.record.comparison_key))
