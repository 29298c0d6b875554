"""Where tasks run: in threads, since the kernels and pyarrow release the GIL, or on Ray."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any
from unittest import mock

from ..errors import require_extra
from .tasks import ShardMaker, Task

RAY_RETRIES = 5

Advance = Callable[[int], Any]


def run_in_threads(maker: ShardMaker, tasks: dict[int, Task], workers: int, advance: Advance) -> None:
    stopped = threading.Event()

    def advance_or_stop(count: int) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(count)

    with ThreadPoolExecutor(workers) as pool:
        try:
            for future in as_completed([pool.submit(maker.run, *task, advance_or_stop) for task in tasks.items()]):
                future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def run_on_ray(maker: ShardMaker, tasks: dict[int, Task], address: str, workers: int, advance: Advance) -> None:
    with _connected(address, workers) as ray:
        run, shared = ray.remote(max_retries=RAY_RETRIES)(_run_task), ray.put(maker)
        pending = {run.remote(shared, number, task): task for number, task in tasks.items()}
        try:
            while pending:
                (finished,), _ = ray.wait(list(pending))
                ray.get(finished)
                advance(sum(part.stop - part.start for part in pending.pop(finished)))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        finally:
            for unfinished in pending:
                ray.cancel(unfinished, force=True)


def _run_task(maker: ShardMaker, number: int, task: Task) -> None:
    maker.run(number, task, advance=lambda count: None)


@contextmanager
def _connected(address: str, workers: int) -> Iterator[Any]:
    """A connection that the caller's program already has is used, and left open."""
    is_embedded = address == "local"
    # An embedded Ray runs whatever it is sent, so it listens on loopback only.
    private = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with mock.patch.dict(os.environ, private if is_embedded else {}):
        ray = require_extra("ray", "ray")
        if ray.is_initialized():
            yield ray
            return
        embedded = {"num_cpus": workers, "include_dashboard": False, "object_store_memory": 1 << 28}
        # Without a dashboard, that server's one job is usage reports: it probes cloud metadata even when they are off.
        with mock.patch("ray._private.node.Node.start_api_server"):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **(embedded if is_embedded else {}))
        try:
            yield ray
        finally:
            ray.shutdown()
