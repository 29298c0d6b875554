"""Ids -> the rows that are written: whole records, or windows of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..adapters.base import DomainTokenizer
from ..engine import Array, Ragged
from ..engine.ragged import COPY, assemble, offsets_of
from .encoder import Encoded

# Without windows, a longer record continues in further rows.
MAX_ROW_TOKENS = 1 << 20
# Overlapping windows multiply the ids, so rows are made this many ids at a time.
BATCH_TOKENS = 1 << 20


@dataclass(frozen=True)
class Windows:
    """`window` tokens of content a row, each row with its own special tokens, one every `stride` tokens."""

    window: int | None = None
    stride: int | None = None

    def __post_init__(self) -> None:
        if self.window is None and self.stride is not None:
            raise ValueError("--stride needs --window")
        if not 0 < self.step <= self.size or 0 in (self.window, self.stride):
            raise ValueError(
                "--window must be positive, and --stride from 1 to --window: a larger one would skip tokens"
            )

    @property
    def size(self) -> int:
        return self.window or MAX_ROW_TOKENS

    @property
    def step(self) -> int:
        return self.stride or self.size


@dataclass
class Rows:
    """`table` has the columns besides the ids: `id`, `start`, and what came with the records."""

    table: Any
    ids: Ragged
    # Where the format has pairs. A row is empty if its target is withheld.
    targets: Ragged | None
    # Whether each row reaches the end of its record.
    is_last: Array

    def with_ids(self) -> Any:
        table = self.table.add_column(1, "input_ids", _list_array(self.ids))
        if self.targets is None:
            return table
        return table.add_column(2, "labels", _list_array(self.targets, pa.array(self.targets.lengths == 0)))


class RowCutter:
    def __init__(self, tokenizer: DomainTokenizer, windows: Windows, schema: Any, has_targets: bool) -> None:
        if windows.window and has_targets:
            raise ValueError("--window cannot cut pairs of grids")
        template = tokenizer.engine.templates[False, True]
        if not template.is_frame:
            raise ValueError("this tokenizer's template does not hold its text exactly once")
        self._windows, self._schema, self._has_targets = windows, schema, has_targets
        self._slots = [*((1, token) for token in template.before), (0, COPY), *((2, token) for token in template.after)]
        self._widths = symbol_widths(tokenizer)

    def cut(self, batches: Iterable[Encoded]) -> Iterator[Rows]:
        size, step = self._windows.size, self._windows.step
        held, held_start = None, 0
        for encoded in batches:
            ids, is_open = encoded.ids, encoded.records.is_open
            if held is not None:
                ids = Ragged(np.concatenate([held, ids.ids]), np.array([0, len(held) + len(ids.ids)]))
            # Windows that end before the record does. The one that reaches its end waits until that is known.
            counts = np.maximum(-((size - ids.lengths) // step), 0) + (not is_open)
            bounds = offsets_of(counts)
            symbols = None if self._widths is None or not (is_open or bounds[-1] > len(counts)) else self._symbols(ids)
            at_once = max(BATCH_TOKENS // size, 1) if step < size else max(bounds[-1], 1)
            for first in range(0, bounds[-1], at_once):
                numbers = np.arange(first, min(first + at_once, bounds[-1]))
                owners = bounds.searchsorted(numbers, "right") - 1
                yield self._rows(encoded, ids, owners, (numbers - bounds[owners]) * step, held_start, symbols)
            used = int(counts[0]) * step
            held = ids.ids[used:] if is_open else None
            held_start = held_start + int(used if symbols is None else symbols[used]) if is_open else 0

    def _symbols(self, ids: Ragged) -> Array:
        assert self._widths is not None
        return offsets_of(self._widths[ids.ids])

    def _rows(
        self, encoded: Encoded, ids: Ragged, owners: Array, skips: Array, base: int, symbols: Array | None
    ) -> Rows:
        records, record_starts, left = encoded.records, ids.offsets[owners], ids.lengths[owners] - skips
        lengths = np.ones((3, len(owners)), np.int64)
        lengths[0] = np.minimum(left, self._windows.size)
        starts = base + (skips if symbols is None else symbols[record_starts + skips] - symbols[record_starts])
        is_last = left == lengths[0]
        if not self._windows.window:
            lengths[1], lengths[2] = starts == 0, is_last
        framed = assemble(ids.ids, (record_starts + skips)[None], lengths, self._slots)

        table = pa.table({"id": records.ids} | {f.name: _column(records, f) for f in self._schema})
        table = table if len(table) == len(owners) == owners[-1] - owners[0] + 1 else table.take(owners)
        table = table.add_column(1, "start", pa.array(starts))
        if not self._has_targets:
            return Rows(table, framed, None, is_last)
        targets = encoded.targets or Ragged.from_rows([[]] * len(records), framed.ids.dtype)
        return Rows(table, framed, targets.take(owners), is_last)


def symbol_widths(tokenizer: DomainTokenizer) -> Array | None:
    """How far each id advances `start`, which counts symbols such as bases. None where it counts tokens."""
    widths = np.maximum(tokenizer.engine.decoder.widths, 1)
    return None if tokenizer.writes_own_specials or widths.max() == 1 else widths


def _column(records: Any, field: Any) -> Any:
    values = records.columns.get(field.name)
    if values is None:
        return pa.nulls(len(records), field.type)
    return values if values.type == field.type else values.cast(field.type)


def _list_array(rows: Ragged, is_null: Any = None) -> Any:
    return pa.ListArray.from_arrays(pa.array(rows.offsets, pa.int32()), pa.array(rows.ids), mask=is_null)
