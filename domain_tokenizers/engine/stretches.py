"""Copying and searching stretches of arrays, for loops that run compiled or not.

On short stretches, Numba's own loops take five times as long as what `kernels/stretches` puts in their place.
"""

from typing import Any

from numpy.typing import NDArray


def copy_items(source: NDArray[Any], start: int, target: NDArray[Any], place: int, count: int) -> None:
    """The two arrays are contiguous, and of one dtype."""
    target[place : place + count] = source[start : start + count]


def find_at_most(data: NDArray[Any], start: int, highest: int) -> int:
    """The place of the first byte from `start` on that is not above `highest`, or else the end."""
    return next((place for place in range(start, len(data)) if data[place] <= highest), len(data))


def unchecked(array: NDArray[Any]) -> NDArray[Any]:
    """Compiled, a bare pointer: it has no length, and spares each index the test for being negative."""
    return array
