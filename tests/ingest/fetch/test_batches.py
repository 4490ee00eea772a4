"""Gathering the results of the fetching threads into batches."""

import threading

from ingest.fetch import fetcher
from ingest.fetch.fetcher import in_batches


def tasks(count, begun):
    for number in range(count):
        begun.append(number)
        yield lambda number=number: number


def test_a_batch_ends_when_it_is_full(monkeypatch):
    monkeypatch.setattr(fetcher, "LONGEST_GATHERING", 600)
    found = list(in_batches(tasks(10, []), lambda result: 0.25))
    assert list(map(len, found)) == [4, 4, 2]
    assert sorted(number for batch in found for number in batch) == list(range(10))


def test_fetching_stays_just_ahead_of_the_batch(monkeypatch):
    monkeypatch.setattr(fetcher, "LONGEST_GATHERING", 600)
    begun = []
    assert len(next(in_batches(tasks(100, begun), lambda result: 1 / 16))) == 16
    assert len(begun) == 16 + fetcher.IN_FLIGHT + 1


def test_a_result_does_not_wait_for_a_slow_one():
    released = threading.Event()
    found = in_batches([lambda: released.wait(60) and "slow", lambda: "quick"], lambda result: 0)
    assert next(found) == ["quick"]
    released.set()
    assert list(found) == [["slow"]]
