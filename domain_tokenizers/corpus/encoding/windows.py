"""Cuts encoded records into rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ...adapters.rows import Value
from ...engine import Array, Ragged
from ...engine.ragged import COPY, assemble, offsets_of
from ..formats.tables.objects import column_of
from ..reading import Corpus
from ..records import TEXT, Records
from ..symbol_labels import label_cutter
from .encoder import Encoded
from .rows import Rows

# Without windows, a longer record continues in further rows.
MAX_ROW_TOKENS = 1 << 20
# Overlapping windows multiply the ids, so rows are made this many ids at a time.
BATCH_TOKENS = 1 << 20
CONTENT, OPENING, CLOSING = range(3)


@dataclass(frozen=True)
class Windows:
    """`window` tokens of content a row, each row with its own special tokens, one every `stride` tokens."""

    window: int | None = None
    stride: int | None = None
    longest_row: int | None = None

    def __post_init__(self) -> None:
        if self.window is None and self.stride is not None:
            raise ValueError("--stride needs --window")
        if not 0 < self.step <= self.size or 0 in (self.window, self.stride):
            raise ValueError(
                "--window must be positive, and --stride from 1 to --window: a larger one would skip tokens"
            )

    @property
    def size(self) -> int:
        return self.window or min(self.longest_row or MAX_ROW_TOKENS, MAX_ROW_TOKENS)

    @property
    def step(self) -> int:
        return self.stride or self.size

    def counts(self, lengths: Array, is_open: bool = False) -> Array:
        """The rows of each record. While one is open, the window that reaches its end waits for more."""
        ending_before_the_record = np.maximum(-((self.size - lengths) // self.step), 0)
        return ending_before_the_record + (not is_open)

    def batches(self, counts: Array) -> Iterator[tuple[Array, Array]]:
        """For each row, its record and how far into that it starts."""
        bounds = offsets_of(counts)
        at_once = max(BATCH_TOKENS // self.size if self.step < self.size else bounds[-1], 1)
        for first in range(0, bounds[-1], at_once):
            numbers = np.arange(first, min(first + at_once, bounds[-1]))
            owners = bounds.searchsorted(numbers, "right") - 1
            yield owners, (numbers - bounds[owners]) * self.step


class Stretches(NamedTuple):
    """For each row, in symbols: where it starts and stops in its record, and the length of that."""

    owners: Array
    starts: Array
    stops: Array
    totals: Array


class RowCutter:
    def __init__(self, tokenizer: DomainTokenizer, windows: Windows, corpus: Corpus, schema: pa.Schema) -> None:
        if windows.window and corpus.has_targets:
            raise ValueError("--window cannot cut an input that has a target")
        template = tokenizer.engine.templates[False, True]
        if not template.is_frame:
            raise ValueError("this tokenizer's template does not hold its text exactly once")
        self.windows, self._tokenizer, self._schema, self._has_targets = windows, tokenizer, schema, corpus.has_targets
        self._symbol_columns = {name for part in corpus.parts for name in part.source.symbol_columns}
        self._slots = [
            *((OPENING, token) for token in template.before),
            (CONTENT, COPY),
            *((CLOSING, token) for token in template.after),
        ]
        self._widths = symbol_widths(tokenizer)

    def cut(self, batches: Iterable[Encoded]) -> Iterator[Rows]:
        if self.windows.window and self._tokenizer.row_forms.second_track:
            return (rows for encoded in batches for rows in self._cut_values(encoded.records))
        return self._cut_tokens(batches)

    def _cut_tokens(self, batches: Iterable[Encoded]) -> Iterator[Rows]:
        # Of a record in pieces: the ids that no whole window has taken yet, and the symbols before them.
        held, held_start = None, 0
        for encoded in batches:
            ids, is_open = encoded.ids, encoded.records.is_open
            if held is not None:
                ids = Ragged(np.concatenate([held, ids.ids]), np.array([0, len(held) + len(ids.ids)]))
            counts = self.windows.counts(ids.lengths, is_open)
            is_cut = is_open or counts.sum() > len(counts)
            symbols = offsets_of(self._widths[ids.ids]) if is_cut and self._widths is not None else None
            for owners, skips in self.windows.batches(counts):
                yield self._token_rows(encoded, ids, owners, skips, held_start, symbols)
            used = int(counts[0]) * self.windows.step
            held = ids.ids[used:] if is_open else None
            held_start = held_start + int(used if symbols is None else symbols[used]) if is_open else 0

    def _token_rows(
        self, encoded: Encoded, ids: Ragged, owners: Array, skips: Array, base: int, symbols: Array | None
    ) -> Rows:
        """`symbols` counts those before each id, where a token is not always one symbol."""
        first, end = ids.offsets[owners], ids.offsets[owners + 1]
        start = first + skips
        stop = np.minimum(start + self.windows.size, end)
        places = (base + (at - first if symbols is None else symbols[at] - symbols[first]) for at in (start, stop, end))
        stretches = Stretches(owners, *places)

        lengths = np.ones((3, len(owners)), np.int64)
        lengths[CONTENT] = stop - start
        if not self.windows.window:
            lengths[OPENING], lengths[CLOSING] = stretches.starts == 0, stop == end
        framed = assemble(ids.ids, start[None], lengths, self._slots)
        targets = None
        if self._has_targets:
            given = encoded.targets or Ragged.from_rows([[]] * len(encoded.records), framed.ids.dtype)
            targets = given.take(owners)
        return Rows(self._table(encoded.records, stretches), framed, targets, stop == end, encoded.records.split)

    def _cut_values(self, records: Records) -> Iterator[Rows]:
        """Both tracks are cut at the same symbols, and each window is rendered as a value of its own."""
        tokenizer, size = self._tokenizer, self.windows.size
        tracks = [_Tracks.of(value, tokenizer) for value in records.values or ()]
        totals = np.array(list(map(len, tracks)))
        for owners, starts in self.windows.batches(self.windows.counts(totals)):
            values = [tracks[owner].cut(start, start + size) for owner, start in zip(owners, starts, strict=True)]
            ids = tokenizer.encode_ragged(list(map(tokenizer.render, values)))
            stretches = Stretches(owners, starts, np.minimum(starts + size, totals[owners]), totals[owners])
            is_last = stretches.stops == stretches.totals
            yield Rows(self._table(records, stretches), ids, None, is_last, records.split)

    def _table(self, records: Records, stretches: Stretches) -> pa.Table:
        owners = stretches.owners
        is_one_to_one = len(records) == len(owners) == owners[-1] - owners[0] + 1
        is_cut = bool(stretches.starts.any() or (stretches.stops < stretches.totals).any())
        columns = {"id": records.names if is_one_to_one else records.names.take(owners), "start": stretches.starts}
        for field in self._schema:
            column = _as_type(records.columns.get(field.name), field.type, len(records))
            if is_cut and field.name in self._symbol_columns:
                columns[field.name] = _cut_labels(records, field.name, column, stretches)
            else:
                columns[field.name] = column if is_one_to_one else column.take(owners)
        return pa.table(columns)


@dataclass
class _Tracks:
    """A value of two tracks, each a sequence of symbols or None."""

    tokenizer: DomainTokenizer
    first: list[str] | None
    second: Value

    @classmethod
    def of(cls, content: Value, tokenizer: DomainTokenizer) -> "_Tracks":
        assert tokenizer.row_forms.second_track
        first, second = tokenizer.row_forms.second_track.split(tokenizer.value_of(content))
        # A mask that is written out is one symbol.
        symbol = "|".join([*map(re.escape, tokenizer.all_special_tokens), r"\S"])
        return cls(tokenizer, None if first is None else re.findall(symbol, first), second)

    def __len__(self) -> int:
        return len(self.first or self.second or ())

    def cut(self, start: int, stop: int) -> Value:
        assert self.tokenizer.row_forms.second_track
        first = None if self.first is None else "".join(self.first[start:stop])
        return self.tokenizer.row_forms.second_track.join(first, self.second and self.second[start:stop])


def symbol_widths(tokenizer: DomainTokenizer) -> Array | None:
    """How far each id advances `start`, which counts symbols such as bases. None where it counts tokens."""
    widths = np.maximum(tokenizer.engine.decoder.widths, 1)
    return None if tokenizer.writes_own_specials or widths.max() == 1 else widths


def _as_type(column: pa.Array | None, wanted: pa.DataType, length: int) -> pa.Array:
    """A file may lack a column that another has, or have it in a narrower type."""
    if column is None:
        return pa.nulls(length, wanted)
    if column.type == wanted:
        return column
    return column_of(column.to_pylist(), TEXT) if wanted == TEXT else column.cast(wanted)


def _cut_labels(records: Records, name: str, column: pa.Array, stretches: Stretches) -> pa.Array:
    owners, starts, stops, totals = (array.tolist() for array in stretches)
    cells: list[object] = []
    for first, last in pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)).tolist(), len(owners)]):
        cell = column[owners[first]].as_py()
        cutter = label_cutter(cell, totals[first])
        if cell and cutter is None:
            cause = f"the column {name!r} has a label for each symbol, but not {totals[first]} of them for this record"
            raise records.error(owners[first], cause)
        cells += [cutter(slice(starts[row], stops[row])) if cutter else cell for row in range(first, last)]
    is_fixed = pa.types.is_fixed_size_list(column.type)
    return pa.array(cells, pa.list_(column.type.value_type) if is_fixed else column.type)
