"""The axes of charts."""

from datetime import date

import pytest

from ingest.render import svg


@pytest.mark.parametrize(
    "low, high, expected",
    [
        (0.512, 0.87, ["0.5", "0.6", "0.7", "0.8", "0.9"]),
        (3, 1234, ["0", "500", "1,000", "1,500"]),
        (0, 0, ["-1.0", "-0.5", "0.0", "0.5", "1.0"]),
    ],
)
def test_ticks_are_round(low, high, expected):
    assert [label for _, label in svg.labelled(svg.round_values(low, high))] == expected


def test_dates_are_ticked_at_the_starts_of_months():
    assert [label for _, label in svg.round_dates(date(2026, 3, 17), date(2026, 12, 2), 5)] == [
        *("May 2026", "Jul 2026", "Sep 2026", "Nov 2026")
    ]
