"""Rows of different lengths in one array, and their conversions."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .runtime import collection_paused, even_bounds, kernel, object_kernels, run_parts, thread_count
from .stretches import copy_items

Array = NDArray[Any]
# What padding needs, to judge whether threads pay.
NANOSECONDS_A_CELL, NANOSECONDS_A_ROW = 0.4, 15


def offsets_of(lengths: Array | Sequence[int]) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


class Ragged(NamedTuple):
    """Row `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Array
    offsets: Array

    @classmethod
    def from_rows(cls, rows: Sequence[Any], dtype: DTypeLike = np.int64) -> Ragged:
        """From lists, arrays or tensors of integers."""
        if (objects := object_kernels()) and (read := objects.read_int_lists(rows)) is not None:
            return cls(read[0].astype(dtype, copy=False), read[1])
        if all(isinstance(row, list | tuple) for row in rows):
            values = np.array(list(chain.from_iterable(rows)))
        else:
            values = np.concatenate(list(map(np.asarray, filter(len, rows))) or [np.empty(0)])
        if values.size and (values.dtype.kind not in "iu" or values.ndim != 1):
            raise TypeError(f"rows must be flat sequences of integers; these hold {values.dtype} in {values.ndim} axes")
        return cls(values.astype(dtype, copy=False), offsets_of(list(map(len, rows))))

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def rows(self) -> list[Array]:
        return [self.ids[start:end] for start, end in pairwise(self.offsets.tolist())]

    def tolist(self) -> list[list[int]]:
        objects = object_kernels()
        if objects is None:
            return [row.tolist() for row in self.rows()]
        rows: list[list[int]] = [[]] * (len(self.offsets) - 1)
        with collection_paused():
            if not objects.fill_lists(id(rows), *self):
                raise MemoryError
        return rows

    def take(self, rows: Array) -> Ragged:
        return assemble(self.ids, self.offsets[rows][None], self.lengths[rows][None], [(0, COPY)])

    def pad_into(self, out: Array, fill: int, left: bool = False, mask: Array | None = None) -> None:
        """Fills `out[rows, width]`, and `mask` with 1 where a row has an id. No row may be longer than `width`."""
        pad, mask = kernel(_pad_rows, out.size), out[:0] if mask is None else mask
        bounds = even_bounds(len(out), thread_count(out.size * NANOSECONDS_A_CELL + len(out) * NANOSECONDS_A_ROW))
        run_parts(lambda first, last: pad(self.ids, self.offsets, first, last, out, mask, fill, left), bounds)

    def padded(self, fill: int, multiple: int | None = None, left: bool = False) -> tuple[Array, Array]:
        """The rows as int64, padded to the longest, and their attention mask."""
        lengths = self.lengths
        out, mask = np.empty((2, len(lengths), round_up(int(lengths.max(initial=0)), multiple)), np.int64)
        self.pad_into(out, fill, left, mask)
        return out, mask


def round_up(length: int, multiple: int | None) -> int:
    return -(-length // multiple) * multiple if multiple else length


def _pad_rows(
    ids: Array, offsets: Array, first: int, last: int, out: Array, mask: Array, fill: int, left: bool
) -> None:
    width = out.shape[1]
    for row in range(first, last):
        source, target = ids[offsets[row] : offsets[row + 1]], out[row]
        start = width - len(source) if left else 0
        content = target[start:]
        padding = target[:start] if left else target[len(source) :]
        for at in range(len(source)):
            content[at] = source[at]
        for at in range(len(padding)):
            padding[at] = fill
        if len(mask):
            target, end = mask[row], start + len(source)
            for at in range(width):
                target[at] = start <= at < end


COPY, ONE_TOKEN = -1, -1
# A part of every row: (which text, or ONE_TOKEN; the value that fills it, or COPY for the text's own ids).
Slot = tuple[int, int]


def assemble(source: Array, starts: Array, lengths: Array, slots: Sequence[Slot]) -> Ragged:
    """Builds each row from `slots`. Text `t` of row `r` is `lengths[t, r]` ids of `source`, from `starts[t, r]`."""
    total = sum(lengths.shape[1] if text == ONE_TOKEN else int(lengths[text].sum()) for text, _ in slots)
    rows = Ragged(np.empty(total, source.dtype), np.zeros(lengths.shape[1] + 1, np.int64))
    kernel(_assemble_rows, total)(np.ascontiguousarray(source), starts, lengths, np.array(slots, np.int64), *rows)
    return rows


def _assemble_rows(source: Array, starts: Array, lengths: Array, slots: Array, out: Array, offsets: Array) -> None:
    end = 0
    for row in range(lengths.shape[1]):
        for slot in range(len(slots)):
            text, value = slots[slot, 0], slots[slot, 1]
            length = 1 if text == ONE_TOKEN else lengths[text, row]
            if value == COPY:
                copy_items(source, starts[text, row], out, end, length)
            elif length == 1:
                out[end] = value
            else:
                out[end : end + length] = value
            end += length
        offsets[row + 1] = end
