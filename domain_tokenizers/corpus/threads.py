"""Iterators that work ahead of their reader, in threads that end with them, and when such a helper pays."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from ..engine.runtime import MAX_THREADS, usable_cores

_workers: set[int] = set()


@contextmanager
def as_worker() -> Iterator[None]:
    _workers.add(threading.get_ident())
    try:
        yield
    finally:
        _workers.discard(threading.get_ident())


def has_free_core() -> bool:
    """While every core has a worker, a helper only costs memory, and the time to move data between caches."""
    return len(_workers) < usable_cores()


def ahead[Item](items: Iterator[Item]) -> Generator[Item]:
    """Makes the next item while the reader has this one, if a core is free. No item may be None."""
    coming: Callable[[], Item | None]
    coming = fetch = partial(next, items, None)
    with ThreadPoolExecutor(1) as pool:
        while (item := coming()) is not None:
            coming = pool.submit(fetch).result if has_free_core() else fetch
            yield item


def map_ahead[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on every core. Unlike an executor's own, it takes only a few items at a time."""
    threads = min(usable_cores(), MAX_THREADS)
    coming: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
