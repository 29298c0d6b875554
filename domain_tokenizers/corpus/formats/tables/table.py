"""Arrow tables -> records: what the formats with columns share."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ....adapters.rows import Example
from ...records import TEXT, Records
from ...storage.streams import Stream
from ...symbol_labels import has_label_per_symbol
from ..cells import MISSING, Judge
from ..source import SAMPLED_ROWS, Source
from .columns import choose_column, id_column, named_columns

# The columns of our own output. A table's column of such a name travels as "source_" + name.
RESERVED = ("id", "input_ids", "start", "length", "input_length")
NOTE = "note"
PLACEHOLDERS = MISSING | {"TRUE", "FALSE", "True", "False"}


class Cut(NamedTuple):
    """A place between two rows of a file."""

    byte: int
    rows: int


class Table(Source):
    """A row's id comes from a column such as `id` or `name`."""

    _value_column: int
    _id_column: int | None
    _second_column: int | None
    # The names under which the other columns travel, by their index.
    _labels: dict[int, str]
    # From the start of the file to its end, if it `is_splittable`.
    _cuts: Sequence[Cut] = ()

    def tables(self, stream: Stream) -> Iterator[pa.Table]:
        raise NotImplementedError

    def tables_between(self, stream: Stream, first: Cut, last: Cut) -> Iterator[pa.Table]:
        raise NotImplementedError

    def read(self, stream: Stream) -> Iterator[Records]:
        return self._records(self.tables(stream))

    def read_range(self, stream: Stream, start: int, stop: int) -> Iterator[Records]:
        return self._records(self.tables_between(stream, self._cut_from(start), self._cut_from(stop)))

    def records_before(self, start: int) -> int:
        return self._cut_from(start).rows

    def _cut_from(self, byte: int) -> Cut:
        return self._cuts[bisect_left(self._cuts, (byte,), hi=len(self._cuts) - 1)]

    def _records(self, tables: Iterator[pa.Table]) -> Iterator[Records]:
        for table in filter(len, tables):
            names = pa.nulls(len(table), TEXT) if self._id_column is None else as_text(table[self._id_column])
            columns = {name: self._label(table[index], name) for index, name in self._labels.items()}
            records = Records(self.location.name, names, as_text(table[self._value_column]).fill_null(""), columns)
            if self._second_column is not None:
                records.examples = [
                    Example(None, None, cell or None) for cell in table[self._second_column].to_pylist()
                ]
            yield records

    def _label(self, column: pa.ChunkedArray, name: str) -> pa.Array:
        return column.combine_chunks()

    def _assign_columns(self, names: list[str], value_column: int, sample: list[list], id_index: int | None) -> None:
        forms = self.tokenizer.row_forms
        self._value_column, self._id_column = value_column, id_index
        seconds = named_columns(names, forms.second_track.columns if forms.second_track else ())
        self._second_column = next((index for index in seconds if index != value_column), None)
        used = {
            value_column,
            self._second_column,
            id_index if id_index is not None and names[id_index] == "id" else None,
        }
        others = [(index, name) for index, name in enumerate(names) if index not in used]
        self._labels = label_names(others, taken=[NOTE] if forms.note else [])
        self.sample = [cell if isinstance(cell, str) else "" for cell in sample[value_column]]
        # Files that were joined end to end repeat their header.
        self.placeholders = PLACEHOLDERS | {names[value_column]}
        self.symbol_columns = tuple(
            name
            for index, name in self._labels.items()
            if index != id_index and has_label_per_symbol(sample[index], self.sample)
        )

    def _set_schema(self, types: dict[int, pa.DataType], has_notes: bool) -> None:
        fields = {name: types[index] for index, name in self._labels.items()}
        self.schema = pa.schema(fields | ({NOTE: TEXT} if has_notes else {}))

    def _has_notes(self, table: pa.Table) -> bool:
        note = self.tokenizer.row_forms.note
        if note is None:
            return False
        cells = as_text(table[self._value_column])
        has_space = any(pc.any(pc.match_substring(cells, space)).as_py() for space in " \t")
        return has_space and pc.any(pc.match_substring_regex(cells, rf"\s{note}")).as_py()


class TypedTable(Table):
    """A format in which columns have names and types."""

    def inspect(self, head: str) -> None:
        with self.open() as stream:
            tables = self.tables(stream)
            first = next(tables, None)
            if first is None:
                self.is_empty = True
                return
            names, types = first.schema.names, first.schema.types
            sample = [column.to_pylist() for column in first.slice(0, SAMPLED_ROWS).columns]
            texts = [[cell for cell in cells if isinstance(cell, str)] for cells in sample]
            column = choose_column(names, texts, Judge(self.tokenizer, chain(*texts)), self.reading.column)
            if not texts[column] and any(cell is not None for cell in sample[column]):
                raise self.error(f"the column {names[column]!r} holds {types[column]}, not text")
            self._assign_columns(names, column, sample, id_column(names, column))
            has_notes = self._has_notes(first) or (self.tokenizer.row_forms.note and any(map(self._has_notes, tables)))
        self._set_schema(dict(enumerate(types)), bool(has_notes))


def label_names(columns: Iterable[tuple[int, str]], taken: Iterable[str]) -> dict[int, str]:
    """A name for each column that neither another column nor our output has."""
    labels, used = {}, {*RESERVED, *taken}
    for index, name in columns:
        while name in used:
            name = f"source_{name}"
        labels[index] = name
        used.add(name)
    return labels


def as_text(column: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(column.cast(TEXT)).combine_chunks()
