"""What a cell's text is taken to mean."""

import pytest

from adapters.declared import cells


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("1,234.5", "ms", (1_234_500_000, "ns", False)),
        ("1.2 ms", "s", (1_200_000, "ns", False)),
        ("1.4ns", "", (1.4, "ns", False)),
        ("3 μs", "", (3000, "ns", False)),
        ("2", "Seconds", (2e9, "ns", False)),
        ("1e-3", "s", (1e6, "ns", False)),
        ("1.2 ± 0.1 ms", "", (1_200_000, "ns", False)),
        ("1.2 ms (±3%)", "", (1_200_000, "ns", False)),
        ("1.2 ± 3%", "us", (1200, "ns", False)),
        ("45.5 ± 3%", "", (45.5, "%", None)),
        ("1.2*", "ms", (1_200_000, "ns", False)),
        ("1.2 ms †", "", (1_200_000, "ns", False)),
        ("3.4×", "", (3.4, "x", True)),
        ("1,250 GB/s", "", (1250, "GB/s", True)),
        ("80 TFLOPS", "", (80, "TFLOPS", True)),
        ("80", "tokens per second", (80, "tokens per second", True)),
        ("512 MiB", "", (512, "MiB", False)),
        ("−0.5", "", (-0.5, "", None)),
        ("0", "points", (0, "points", None)),
    ],
)
def test_a_figure(text, unit, expected):
    value, found = cells.figure(text, unit)
    assert (value, found.stored, found.higher_wins) == expected


@pytest.mark.parametrize("text", ["0,0136", "0,013", "1,23", "1.234,5", "12,3456 ms", "1234,567"])
def test_a_decimal_comma_could_be_two_numbers(text):
    with pytest.raises(ValueError, match="could be two numbers"):
        cells.figure(text, "ms")


@pytest.mark.parametrize("text", ["fast", "1.2 / 3.4", "1-2", "1 234", "<0.1", "1m30s", "4x4", "1.2k", "inf", "1_0"])
def test_other_text_is_no_number(text):
    with pytest.raises(ValueError, match="is not a number"):
        cells.figure(text, "ms")


@pytest.mark.parametrize("text", ["10³", "1.2 ms¹", "1½"])
def test_a_raised_digit_or_a_fraction_is_no_unit(text):
    with pytest.raises(ValueError, match=r"is not a number .*`match`"):
        cells.figure(text, "ms")


@pytest.mark.parametrize("text", ["OOM*", "TBD", "/", "✘", "N.A", "Not supported", "skipped"])
def test_a_cell_that_says_there_is_no_result(text):
    assert cells.says_no_result(text)


def test_a_number_that_no_float_holds_is_refused():
    with pytest.raises(ValueError, match="too large"):
        cells.figure("1e999", "ms")


def test_sizes():
    assert [cells.size("n", text) for text in ("1536.000000", "1,024", "1e3")] == [1536, 1024, 1000]
    for text in ("1.5", "4K", "", "1e99"):
        with pytest.raises(ValueError, match="not a whole number"):
            cells.size("n", text)


def test_dates():
    given = [("2026-03-01T10:00+01:00", None), ("2026-03-01 09:00", None), ("01/03/26 9", "%d/%m/%y %H")]
    given += [("1772355600", "%s"), ("2026-03-01 09:00 UTC", None)]
    assert {cells.date(*each) for each in given} == {"2026-03-01T09:00:00.000Z"}
    with pytest.raises(ValueError, match="date_format"):
        cells.date("01/03/2026", None)
