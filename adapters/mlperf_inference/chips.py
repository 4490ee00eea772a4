"""Counting a system's accelerators. Facts need this too, so it imports no parser."""

import math
import re

VENDORS = ("nvidia", "amd", "intel", "google", "cerebras")
_STATED_COUNT = re.compile(r"\(((?:x[0-9]{1,6}){1,2})\)")
_BETWEEN_MODELS = re.compile(r"[,;+&]| and ")


def count_chips(accelerator: str, per_node: int, nodes: int) -> int:
    """Count a system's accelerators. The counts in their name, such as `(x87)` or `(x2x8)`, outrank the columns.

    Those are used only if each model has one. A lone count that equals `per_node` is that of one node.

    A mixed system's counts are added up, so `(x32)` and `(x16)` make 48.
    """
    stated = [math.prod(map(int, factors.split("x")[1:])) for factors in _STATED_COUNT.findall(accelerator)]
    models = sum(any(vendor in part for vendor in VENDORS) for part in _BETWEEN_MODELS.split(accelerator.lower()))
    if not stated or 0 in stated or len(stated) < models or stated == [per_node]:
        return per_node * nodes
    return sum(stated)
