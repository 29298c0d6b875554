"""When to pay for Numba, and when to use threads."""

import gc
import importlib
import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

# Guards what is shared between threads: growing tables, the backend's settings, and importing and compiling kernels.
# No child is forked in the middle of these.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

# Importing Numba takes half a second, so work is interpreted until it adds up to this many bytes or ids.
INTERPRETED_BUDGET = 1 << 16
WORK_PER_CALL = 1 << 10
# Starting a thread takes 0.15 to 0.4 ms, so each must have well over that to do.
NANOSECONDS_A_THREAD = 600_000
MAX_THREADS = 8

CAN_COMPILE = os.environ.get("NUMBA_DISABLE_JIT", "0") in ("", "0")
CAN_READ_OBJECTS = sys.implementation.name == "cpython" and sys.maxsize > 1 << 32

_interpreted_work = 0


if TYPE_CHECKING:
    built_once = cached_property
else:

    class built_once(cached_property):
        """Threads that ask at once get the same object, and no child is forked while it is being built."""

        def __get__(self, instance, owner=None):
            with LOCK:
                return super().__get__(instance, owner)


def is_warm() -> bool:
    return _interpreted_work > INTERPRETED_BUDGET and CAN_COMPILE


def object_kernels() -> ModuleType | None:
    """The kernels that read and fill Python objects, if they can run here and Numba is paid for."""
    return compiled_module("objects") if CAN_READ_OBJECTS and is_warm() else None


def worth_compiling(work: int) -> bool:
    """Counts `work`, and tells whether compiled code should do it."""
    global _interpreted_work
    if not is_warm():
        _interpreted_work += work + WORK_PER_CALL
    return is_warm()


@cache
def jit[T](function: Callable[..., T], nogil: bool = True) -> Callable[..., T]:
    """Kernels are serial, because a fork after OpenMP has started kills DataLoader workers."""
    if not CAN_COMPILE:
        return function
    with LOCK:
        import numba
        from numba.core import entrypoints

        compiled_module("stretches")
        # These import more, which the first call would do without the lock.
        numba.typeof(np.empty(0))
        entrypoints.init_all()
        try:
            dispatcher = numba.njit(function, nogil=nogil, cache=True)
        except RuntimeError:  # Neither the install nor the user's cache folder is writable.
            dispatcher = numba.njit(function, nogil=nogil)
    compile_with_cache = dispatcher.compile

    def compile_safely(signature: object) -> object:
        with LOCK:
            try:
                return compile_with_cache(signature)
            except OSError, EOFError, pickle.UnpicklingError:
                # A damaged cache is started afresh, and one that cannot be written is left alone.
                try:
                    dispatcher._cache.flush()
                    return compile_with_cache(signature)
                except OSError:
                    dispatcher._cache.disable()
                    return compile_with_cache(signature)

    dispatcher.compile = compile_safely
    return dispatcher


@cache
def compiled_module(name: str, package: str = f"{__package__}.kernels") -> ModuleType:
    """A module of this package that imports Numba. An import statement would cost a microsecond a call."""
    with LOCK:
        return importlib.import_module(f"{package}.{name}")


def kernel[T](function: Callable[..., T], work: int) -> Callable[..., T]:
    """`function` compiled, or as it is while the process has done little work."""
    return jit(function) if worth_compiling(work) else function


class collection_paused:
    """Many new lists set off full garbage collections, which find nothing and took four fifths of the time."""

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_enabled:
            gc.enable()


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def thread_count(nanoseconds: float) -> int:
    if nanoseconds < 2 * NANOSECONDS_A_THREAD:
        return 1
    if os.environ.get("TOKENIZERS_PARALLELISM", "true").lower() in ("", "0", "f", "false", "n", "no", "off"):
        return 1
    return min(usable_cores(), MAX_THREADS, int(nanoseconds / NANOSECONDS_A_THREAD))


def even_bounds(rows: int, parts: int) -> list[int]:
    return [0, rows] if parts == 1 else np.linspace(0, rows, parts + 1).astype(int).tolist()


def run_parts[T](task: Callable[[int, int], T], bounds: list[int]) -> list[T]:
    """Runs `task(first, last)` for each range at once. No thread outlives the call, so forking stays safe."""
    if len(bounds) == 2:
        return [task(*bounds)]
    with ThreadPoolExecutor(len(bounds) - 2) as pool:
        others = pool.map(task, bounds[1:-1], bounds[2:])
        return [task(bounds[0], bounds[1]), *others]
