"""Where units of work run: in threads, since the kernels and pyarrow release the GIL, or on Ray."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from types import ModuleType

from ...errors import require_extra
from ..reading import Advance
from .manifest import UnitResult
from .units import ShardMaker, Unit

RAY_RETRIES = 5
# An embedded Ray runs whatever it is sent, so it listens on loopback only. Ray reads the first when it is imported.
PRIVATE_RAY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

Finish = Callable[[int, UnitResult], None]


def run_in_threads(maker: ShardMaker, units: dict[int, Unit], workers: int, advance: Advance, finish: Finish) -> None:
    stopped = threading.Event()

    def advance_or_stop(count: int) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(count)

    with ThreadPoolExecutor(workers) as pool:
        try:
            numbers = {pool.submit(maker.run, number, unit, advance_or_stop): number for number, unit in units.items()}
            for future in as_completed(numbers):
                finish(numbers[future], future.result())
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def run_on_ray(
    maker: ShardMaker, units: dict[int, Unit], workers: int, advance: Advance, finish: Finish, address: str
) -> None:
    with _connected(address, workers) as ray:
        run, shared = ray.remote(max_retries=RAY_RETRIES)(_run_unit), ray.put(maker)
        pending = {run.remote(shared, number, unit): number for number, unit in units.items()}
        try:
            while pending:
                (done,), _ = ray.wait(list(pending))
                finish(number := pending.pop(done), ray.get(done))
                advance(sum(part.size for part in units[number]))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        finally:
            for unfinished in pending:
                ray.cancel(unfinished, force=True)


def _run_unit(maker: ShardMaker, number: int, unit: Unit) -> UnitResult:
    return maker.run(number, unit, advance=lambda count: None)


@contextmanager
def _connected(address: str, workers: int) -> Iterator[ModuleType]:
    """A connection that the caller's program already has is used, and left open."""
    with _environment(PRIVATE_RAY if address == "local" else {}):
        ray = require_extra("ray", "ray")
        if ray.is_initialized():
            yield ray
            return
        if address == "local":
            _start_embedded(ray, workers)
        else:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        try:
            yield ray
        finally:
            ray.shutdown()


def _start_embedded(ray: ModuleType, workers: int) -> None:
    """This relies on two of Ray's internals. Where they are not as expected, it does not start Ray."""
    from ray._private import node, ray_constants

    if getattr(ray_constants, "ENABLE_RAY_CLUSTER", True) or not hasattr(node.Node, "start_api_server"):
        raise RuntimeError(
            'ray="local" cannot keep Ray to loopback here, as when the program has imported Ray already. '
            "Use `workers`, or call ray.init yourself first"
        )
    # Without a dashboard, that server's one job is usage reports: it probes cloud metadata even when they are off.
    start_api_server, node.Node.start_api_server = node.Node.start_api_server, lambda *_, **__: None
    try:
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False, "include_dashboard": False}
        ray.init("local", num_cpus=workers, object_store_memory=1 << 28, **quiet)
    finally:
        node.Node.start_api_server = start_api_server


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)
