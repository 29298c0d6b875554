"""Cuts encoded records into rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ...engine import Array, Ragged
from ...engine.ragged import COPY, ONE_TOKEN, assemble, offsets_of
from ..formats.tables.objects import column_of
from ..reading import Corpus
from ..records import TEXT, Records
from ..symbol_labels import label_cutter
from .encoder import Encoded
from .quality import Quality, symbols_of
from .rows import Rows
from .tracks import Tracks

# Without windows, a longer record continues in further rows.
MAX_ROW_TOKENS = 1 << 20
# Overlapping windows multiply the ids, so rows are made this many ids at a time.
BATCH_TOKENS = 1 << 20
WINDOW_END = "window_end"
CONTENT, OPENING, CLOSING, END = range(4)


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


class _Tokens(NamedTuple):
    """A batch of records, or what is in hand of a long one."""

    ids: Ragged
    # The symbols that each token stands for. None where that is one, or does not matter.
    widths: Array | None
    # The symbols themselves. Empty unless their quality is judged.
    symbols: Array
    symbols_before: int = 0

    def rest(self, tokens: int) -> _Tokens:
        count = tokens if self.widths is None else int(self.widths[:tokens].sum())
        widths, symbols = None if self.widths is None else self.widths[tokens:], self.symbols[count:]
        return _Tokens(_one_row(self.ids.ids[tokens:]), widths, symbols, self.symbols_before + count)

    def followed_by(self, other: _Tokens) -> _Tokens:
        ids = _one_row(np.concatenate([self.ids.ids, other.ids.ids]))
        widths = None if self.widths is None or other.widths is None else np.concatenate([self.widths, other.widths])
        return _Tokens(ids, widths, np.concatenate([self.symbols, other.symbols]), self.symbols_before)


class RowCutter:
    def __init__(
        self,
        tokenizer: DomainTokenizer,
        windows: Windows,
        corpus: Corpus,
        schema: pa.Schema,
        quality: Quality | None,
        end_records: bool,
    ) -> None:
        """With `end_records`, a record gets the end token that a causal tokenizer leaves to the collator."""
        if windows.window and corpus.has_targets:
            raise ValueError("--window cannot cut an input that has a target")
        if quality and quality.max_ambiguous is not None and not windows.window:
            raise ValueError("--max-ambiguous drops windows, so it needs --window")
        template = tokenizer.engine.templates[False, True]
        if not template.is_frame:
            raise ValueError("this tokenizer's template does not hold its text exactly once")
        self._windows, self._tokenizer, self._schema, self._quality = windows, tokenizer, schema, quality
        self._has_targets, self._widths = corpus.has_targets, symbol_widths(tokenizer)
        self._symbol_columns = corpus.symbol_columns
        self._slots = [
            *((OPENING, token) for token in template.before),
            (CONTENT, COPY),
            *((CLOSING, token) for token in template.after),
            *[(END, tokenizer.eos_token_id)] * (end_records and tokenizer.causal and not tokenizer.writes_own_specials),
        ]

    def cut(self, batches: Iterable[Encoded]) -> Iterator[Rows]:
        if self._windows.window and self._tokenizer.row_forms.second_track:
            return (rows for encoded in batches for rows in self._cut_values(encoded.records))
        return self._cut_tokens(batches)

    def _cut_tokens(self, batches: Iterable[Encoded]) -> Iterator[Rows]:
        held = None
        for encoded in batches:
            if not (encoded.records.is_piece or self._quality or encoded.ids.lengths.max() > self._windows.size):
                yield self._whole_rows(encoded)
                continue
            tokens = self._tokens(encoded) if held is None else held.followed_by(self._tokens(encoded))
            bounds = None if tokens.widths is None else offsets_of(tokens.widths)
            weights = None if self._quality is None else self._quality.token_weights(tokens.symbols, bounds)
            counts = self._windows.counts(tokens.ids.lengths, encoded.records.is_open)
            for owners, skips in self._windows.batches(counts):
                yield from self._token_rows(encoded, tokens, owners, skips, bounds, weights)
            held = tokens.rest(int(counts[0]) * self._windows.step) if encoded.records.is_open else None

    def _whole_rows(self, encoded: Encoded) -> Rows:
        records, ids = encoded.records, encoded.ids
        slots = [(text if value == COPY else ONE_TOKEN, value) for text, value in self._slots]
        ids = assemble(ids.ids, ids.offsets[None, :-1], ids.lengths[None], slots)
        table = pa.table({"id": records.names, "start": np.zeros(len(records), np.int64), **self._columns(records)})
        return Rows(table, ids, self._targets(encoded), np.ones(len(records), np.bool_), records.split)

    def _targets(self, encoded: Encoded) -> Ragged | None:
        if not self._has_targets:
            return None
        return encoded.targets or Ragged.from_rows([[]] * len(encoded.records), encoded.ids.ids.dtype)

    def _tokens(self, encoded: Encoded) -> _Tokens:
        records, ids, widths = encoded.records, encoded.ids, None
        if encoded.widths is not None:
            widths = encoded.widths.ids
        elif self._widths is not None:
            widths = self._widths[ids.ids]
        return _Tokens(ids, widths, symbols_of(records) if self._quality else np.empty(0, np.uint8))

    def _token_rows(
        self,
        encoded: Encoded,
        tokens: _Tokens,
        owners: Array,
        skips: Array,
        bounds: Array | None,
        weights: Array | None,
    ) -> Iterator[Rows]:
        """`bounds` counts the symbols before each token."""
        first, end = tokens.ids.offsets[owners], tokens.ids.offsets[owners + 1]
        start = first + skips
        spans = np.stack([first, start, np.minimum(start + self._windows.size, end), end])
        places = spans if bounds is None else bounds[spans]
        if self._quality:
            is_clear = self._quality.are_clear(tokens.symbols, places[1], places[2])
            owners, spans, places = owners[is_clear], spans[:, is_clear], places[:, is_clear]
        if not len(owners):
            return
        (_, start, stop, end), stretches = spans, Stretches(owners, *(places[1:] - places[0] + tokens.symbols_before))

        lengths = np.ones((4, len(owners)), np.int64)
        lengths[CONTENT], lengths[END] = stop - start, stop == end
        if not self._windows.window:
            lengths[OPENING], lengths[CLOSING] = stretches.starts == 0, stop == end
        ids = assemble(tokens.ids.ids, start[None], lengths, self._slots)
        targets = (found := self._targets(encoded)) and found.take(owners)
        rows = Rows(self._table(encoded.records, stretches), ids, targets, stop == end, encoded.records.split)
        if weights is not None:
            ones = [(text, COPY if value == COPY else 1) for text, value in self._slots]
            rows.weights = assemble(weights, start[None], lengths, ones)
        yield rows

    def _cut_values(self, records: Records) -> Iterator[Rows]:
        """Both tracks are cut at the same symbols, and each window is rendered as a value of its own."""
        tokenizer, size = self._tokenizer, self._windows.size
        tracks = [Tracks.of(value, tokenizer) for value in records.values or ()]
        totals = np.array(list(map(len, tracks)))
        for owners, starts in self._windows.batches(self._windows.counts(totals)):
            values = [tracks[owner].cut(start, start + size) for owner, start in zip(owners, starts, strict=True)]
            ids = tokenizer.encode_ragged(list(map(tokenizer.render, values)))
            stretches = Stretches(owners, starts, np.minimum(starts + size, totals[owners]), totals[owners])
            is_last = stretches.stops == stretches.totals
            yield Rows(self._table(records, stretches), ids, None, is_last, records.split)

    def _table(self, records: Records, stretches: Stretches) -> pa.Table:
        owners = stretches.owners
        is_cut = bool(stretches.starts.any() or (stretches.stops < stretches.totals).any())
        columns = {"id": records.names.take(owners), "start": stretches.starts}
        if self._quality and self._quality.max_ambiguous is not None:
            # With windows left out, the others no longer make up their record.
            columns[WINDOW_END] = stretches.stops
        for name, column in self._columns(records).items():
            is_by_symbol = is_cut and name in self._symbol_columns
            columns[name] = _cut_labels(records, name, column, stretches) if is_by_symbol else column.take(owners)
        return pa.table(columns)

    def _columns(self, records: Records) -> dict[str, pa.Array]:
        return {it.name: _as_type(records.columns.get(it.name), it.type, len(records)) for it in self._schema}


def _one_row(values: Array) -> Ragged:
    return Ragged(values, np.array([0, len(values)]))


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
