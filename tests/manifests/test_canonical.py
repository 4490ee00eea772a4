import struct

import pytest
import rfc8785
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from manifests import kernel
from manifests.canonical import canonical
from manifests.instants import instant
from manifests.references import reference, references


@pytest.mark.parametrize(
    "bits, text",
    [  # RFC 8785, appendix B
        ("0000000000000000", "0"),
        ("8000000000000000", "0"),
        ("0000000000000001", "5e-324"),
        ("7fefffffffffffff", "1.7976931348623157e+308"),
        ("4340000000000000", "9007199254740992"),
        ("4430000000000000", "295147905179352830000"),
        ("44b52d02c7e14af6", "1e+23"),
        ("444b1ae4d6e2ef4f", "999999999999999900000"),
        ("444b1ae4d6e2ef50", "1e+21"),
        ("3eb0c6f7a0b5ed8c", "9.999999999999997e-7"),
        ("3eb0c6f7a0b5ed8d", "0.000001"),
        ("41b3de4355555553", "333333333.3333332"),
        ("becbf647612f3696", "-0.0000033333333333333333"),
        ("43143ff3c1cb0959", "1424953923781206.2"),
    ],
)
def test_numbers(bits, text):
    (number,) = struct.unpack(">d", bytes.fromhex(bits))
    assert canonical(number) == text.encode()
    assert canonical({"a": [number]}) == f'{{"a":[{text}]}}'.encode()


def test_the_numbers_that_sorted_json_gets_wrong():
    assert canonical([1.0, 4e-06]) == b"[1,0.000004]"


def test_keys_sort_by_utf16():
    keys = ["\r", "1", "\u0080", "ö", "€", "😀", "\ufb33"]
    text = canonical(dict.fromkeys(reversed(keys), 0)).decode()
    assert sorted(keys[1:], key=text.index) == keys[1:] and text.startswith('{"\\r"')


def outcome(function, value):
    try:
        return function(value)
    except ValueError:
        return "refused"


plain_text = st.text('abe0.-+,}]"\\\n\x7f\x01 ', max_size=4)
any_text = plain_text | st.text(st.characters(), max_size=4)
floats = st.floats() | st.floats(1e-8, 1e22) | st.integers(-(10**17), 10**17).map(float)
scalars = st.none() | st.booleans() | st.integers(-(2**54), 2**54) | st.sampled_from([2**53 - 1, 2**53, 2**64]) | floats


leaves = scalars | any_text
containers = st.lists(leaves, max_size=3) | st.dictionaries(any_text, leaves, max_size=3)


@settings(max_examples=1000)
@given(leaves | containers, any_text)
def test_the_fast_path_equals_the_reference(value, name):
    for whole in (value, [value, 1], {name: value}, {"a": [{name: value}], "z": 1}):
        assert outcome(canonical, whole) == outcome(rfc8785.dumps, whole)


@pytest.mark.parametrize(
    "fields", [{"value": float("nan")}, {"value": "1"}, {"value": True}, {"value": 1, "colour": "red"}]
)
def test_manifest_models_are_strict(fields):
    with pytest.raises(ValidationError):
        kernel.Scalar(dtype="fp32", **fields)


def test_metadata_is_not_hashed_and_absent_values_are_left_out():
    spec = kernel.BenchmarkProtocol(
        harness=kernel.Harness(name="h"), measurement=kernel.Method(primary_statistic="mean")
    )
    assert spec.seal(name="one").digest == spec.seal(name="other").digest
    assert b"null" not in spec.seal().body and b'"primaryStatistic"' in spec.seal().body


@pytest.mark.parametrize(
    "text", ["2026-04-14T21:45:24.029999", "2026-04-14T23:45:24.0291+02:00", "2026-04-14T21:45:24.029Z"]
)
def test_instants_are_cut_to_milliseconds_in_utc(text):
    assert instant(text) == "2026-04-14T21:45:24.029Z"


def test_references_are_fields_and_not_text_or_content_hashes():
    digest = "sha256:" + "a" * 64
    body = canonical({"contentDigest": digest, "notes": f'{{"modelDigest":"{digest}"', "workloadDigest": digest})
    assert references(body) == {"workload": digest}
    assert [reference(body, part) for part in ("workload", "model", "content")] == [digest, None, None]
