"""Hypothesis strategies that damage a file in the ways that sources and disks do."""

import copy
import json

from hypothesis import strategies as st

ODD = [
    None,
    True,
    "",
    "text",
    "\ud800",
    "\0\x1b[2J",
    -1,
    0,
    1e308,
    5e-324,
    10**30,
    float("nan"),
    float("inf"),
    [],
    {},
    [[]],
    {"\ud800": 1},
]


def _places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(child, (*place, step))


@st.composite
def wrong_value(draw, value):
    """Replace one value, at any depth, with an absurd one or one of another type."""
    holder = [copy.deepcopy(value)]
    *steps, last = draw(st.sampled_from(list(_places(holder))[1:]))
    parent = holder
    for step in steps:
        parent = parent[step]
    parent[last] = draw(st.sampled_from([odd for odd in ODD if not (odd == [] and isinstance(parent[last], list))]))
    return holder[0]


@st.composite
def wrong_bytes(draw, body):
    """Cut the bytes short, insert rubbish, or repeat a JSON key."""
    at = draw(st.integers(0, len(body) - 1))
    choices = [body[:at], body[:at] + draw(st.sampled_from([b"\xff", b"\0", b'"', b"9" * 5000])) + body[at:]]
    if (colon := body.find(b'": ', at)) > 0:
        start = body.rindex(b'"', 0, colon)
        repeat = body[start : colon + 3] + json.dumps(draw(st.sampled_from([[], 0, None]))).encode()
        choices.append(body[:start] + repeat + b", " + body[start:])
    return draw(st.sampled_from(choices))
