"""What happens on the demo's leaderboard, day by day."""

import random
from collections.abc import Iterator
from datetime import timedelta

from adapters.demo.simulator import Simulator

DAYS = 4
PASSED_USER = 13
"""The id of the user who leads toy_layer_norm until the last day."""
TERMS = "softmax B200 bf16 rows=1024"
"""The question that the demo ends with."""
WEEKS_BEFORE = timedelta(weeks=6)

_KERNELS = ("toy_softmax", "toy_layer_norm", "toy_gelu", "toy_rope", "toy_attention", "toy_top_k")


def story(site: Simulator) -> Iterator[str]:
    """Change the site one day at a time, yielding what happened. Its clock starts WEEKS_BEFORE the first day."""
    chance = random.Random(7)
    for number, name in enumerate(_KERNELS, 1):
        site.add_kernel(number, name, "L1" if number < 5 else "L2")
    for week in range(6):
        for kernel in list(site.kernels) * 8:
            site.submit(kernel, chance.randint(1, 30), chance.uniform(0.35, 0.55 + week * 0.05))
        site.now += timedelta(days=7, minutes=-33)
    yield "the first backfill"

    site.now += timedelta(days=1)
    suspect = site.submit(1, 31, 1.0, latency_ms=0.002)
    site.submit(4, 3, 0.52)
    yield "a newcomer leads toy_softmax, and is doubted for beating the hardware bound"

    site.now += timedelta(days=1)
    for kernel in (2, 3, 5):
        site.submit(kernel, chance.randint(1, 30), chance.uniform(0.4, 0.6))
    yield "a few routine submissions"

    site.now += timedelta(days=1)
    suspect.update(is_disqualified=True, disqualification_reason="cached outputs")
    site.submit(2, 12, 0.86)
    rescored = site.best(3)[2]
    rescored.update(site.figures(3, rescored["sol_score"] - 0.02))
    site.submissions[6].clear()
    yield "the source disqualifies the newcomer; a new leader, a rescoring, and toy_top_k comes back empty"


def things_to_try(site: Simulator) -> list[tuple[str, str]]:
    return [
        ("diff 2", "the cheat, doubted two days before the source caught them"),
        ("review 1", "the held wipe"),
        ("board softmax", "a board"),
        (f"show {site.best(1)[0]['id']}", "a record"),
        ("history softmax", "who led, and why"),
        ("standings --collection L1", "users over a collection"),
        (f"user {PASSED_USER} --since 3 --all", "the brief of a user who was passed"),
        ("progress --collection L1", "how fast the field is moving"),
        ("serve", "all of it in a browser"),
        (f"find {TERMS}", "the fastest known kernel for a job"),
    ]
