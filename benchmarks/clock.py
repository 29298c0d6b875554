"""How a call is timed, here and in the peers' environment, which lacks this package."""

import time
from collections.abc import Callable
from itertools import cycle
from statistics import median

import numpy as np


def seconds(call: Callable[[], object], budget: float = 0.5) -> float:
    """The median of at least three calls that fill `budget`, after calls that warm up the kernels and caches."""
    deadline = time.perf_counter() + budget / 5
    while time.perf_counter() < deadline:
        call()
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def in_turns(*calls: Callable[[], object]) -> list[float]:
    """The seconds of each. They take short turns, so that a slow spell of the machine does not fall on one alone."""
    rounds, deadline = [], time.perf_counter() + 3
    while not rounds or time.perf_counter() < deadline:
        rounds.append([seconds(call, 0.25) for call in calls])
    return list(map(median, zip(*rounds, strict=True)))


def seconds_a_batch(read, size, count):
    """Each call reads other rows."""
    batches = cycle(np.random.default_rng(0).permutation(count)[: count // size * size].reshape(-1, size))
    return seconds(lambda: read(next(batches)))
