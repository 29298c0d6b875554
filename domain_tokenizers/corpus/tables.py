"""Arrow tables -> records, and the two formats that come as typed tables."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from .columns import choose_column, id_column, named_columns
from .layout import SAMPLED_ROWS
from .records import BLOCK_SIZE, Records, Source, line_blocks, split_first_word
from .storage import Stream, open_stream

# The columns of our own output. A table's column of such a name travels as "source_" + name.
RESERVED = ("id", "input_ids", "start", "length", "input_length")
NOTE = "note"


class Table(Source):
    """A row's id comes from a column such as `id` or `name`, else it is the row's number, from 1."""

    _value_column: int
    _id_column: int | None
    _structure_column: int | None
    _labels: dict[int, str]
    _sample: list[str]

    def tables(self, stream: Stream) -> Iterator[Any]:
        raise NotImplementedError

    def read(self, stream: Stream) -> Iterator[Records]:
        read_record, count = self.tokenizer.record_reader(self._sample), 0
        for table in self.tables(stream):
            if not len(table):
                continue
            ids = pa.array(np.arange(count + 1, count + len(table) + 1)).cast(pa.large_string())
            if self._id_column is not None:
                ids = pc.coalesce(_text(table.column(self._id_column)), ids)
            columns = {name: self._label(table.column(index), name) for index, name in self._labels.items()}
            records = Records(self.location.name, ids, _text(table.column(self._value_column)).fill_null(""), columns)
            if NOTE in self.schema.names and NOTE not in columns:
                records.texts, columns[NOTE] = split_first_word(records.texts)
            if self._structure_column is not None:
                tracks = zip(records.texts.to_pylist(), table.column(self._structure_column).to_pylist(), strict=True)
                records.convert(self.tokenizer.render, [{"sequence": a or None, "structure": b} for a, b in tracks])
            elif read_record:
                records.convert(read_record)
            count += len(table)
            yield records

    def _label(self, column: Any, name: str) -> Any:
        wanted = self.schema.field(name).type
        if column.null_count == len(column):
            return pa.nulls(len(column), wanted)
        return (column if column.type == wanted else pc.utf8_trim_whitespace(column).cast(wanted)).combine_chunks()

    def _assign_columns(self, names: list[str], value_column: int, sample: list[str], ids: int | None) -> None:
        self._value_column, self._sample, self._id_column = value_column, sample, ids
        self._structure_column = next(iter(named_columns(names, self.tokenizer.structure_columns)), None)
        self._labels, taken = {}, {*RESERVED, *([NOTE] if self.tokenizer.name_follows else [])}
        for index, name in enumerate(names):
            if index not in (value_column, self._structure_column) and not (index == ids and name == "id"):
                while name in taken:
                    name = f"source_{name}"
                self._labels[index] = name
                taken.add(name)

    def _set_schema(self, types: dict[int, Any], has_notes: bool) -> None:
        fields = {name: types[index] for index, name in self._labels.items()}
        self.schema = pa.schema(fields | ({NOTE: pa.large_string()} if has_notes else {}))

    def _has_notes(self, table: Any) -> bool:
        """Whether something follows a value in its cell, as a CXSMILES note does."""
        if not self.tokenizer.name_follows:
            return False
        cells = _text(table.column(self._value_column))
        return any(pc.any(pc.match_substring(cells, space)).as_py() for space in " \t")


class Typed(Table):
    """Formats in which columns have names and types."""

    def inspect(self, head: list[str]) -> None:
        with open_stream(self.location) as stream:
            tables = self.tables(stream)
            first = next(tables)
            sample, names = first.slice(0, SAMPLED_ROWS), first.schema.names
            cells = [[cell for cell in column.to_pylist() if isinstance(cell, str)] for column in sample.columns]
            column = choose_column(names, cells, self.tokenizer, self.column)
            if len(sample) > sample.column(column).null_count and not cells[column]:
                raise self.error(f"the column {names[column]!r} holds {first.schema.types[column]}, not text")
            self._assign_columns(names, column, cells[column], id_column(names, column))
            has_notes = self.tokenizer.name_follows and (self._has_notes(first) or any(map(self._has_notes, tables)))
        self._set_schema(dict(enumerate(first.schema.types)), has_notes)


class Parquet(Typed):
    def tables(self, stream: Stream) -> Iterator[Any]:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(stream.content.read()) if stream.is_compressed else stream.raw)
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table()
        for group in range(file.num_row_groups):
            stored = file.metadata.row_group(group)
            rows = min(max(stored.num_rows * BLOCK_SIZE // max(stored.total_byte_size, 1), 1), 1 << 15)
            for batch in file.iter_batches(rows, [group]):
                yield pa.Table.from_batches([batch])


class JsonLines(Typed):
    _file_schema: Any = None

    def inspect(self, head: list[str]) -> None:
        if not re.match(r'\s*\{[ \t]*"', "".join(head)):
            raise self.error(f"for {self.tokenizer.domain}, JSON must be JSON Lines: one object on each line")
        with open_stream(self.location) as stream:
            schema = pa.unify_schemas([table.schema for table in self.tables(stream)], promote_options="permissive")
        # pyarrow takes some strings for times, which would not give the same text back.
        self._file_schema = pa.schema(
            [f.with_type(pa.string()) if pa.types.is_timestamp(f.type) else f for f in schema]
        )
        super().inspect(head)

    def tables(self, stream: Stream) -> Iterator[Any]:
        lines_before = 0
        for block in line_blocks(stream):
            try:
                if (data := block.encode()).strip():
                    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
                    parsing = pyarrow.json.ParseOptions(explicit_schema=self._file_schema)
                    yield pyarrow.json.read_json(pa.BufferReader(data), reading, parsing)
            except pa.ArrowInvalid as error:
                raise self.error(_first_bad_line(block, lines_before) or str(error)) from None
            lines_before += block.count("\n")


def _first_bad_line(block: str, lines_before: int) -> str | None:
    """pyarrow does not say where."""

    def refuse(constant: str) -> None:
        raise ValueError(f"JSON has no {constant}; write null")

    for number, line in enumerate(block.split("\n"), start=lines_before + 1):
        try:
            json.loads(line.strip() or "{}", parse_constant=refuse)
        except ValueError as error:
            return f"line {number} is not valid JSON: {getattr(error, 'msg', error)}"
    return None


def _text(column: Any) -> Any:
    return pc.utf8_trim_whitespace(column.cast(pa.large_string())).combine_chunks()
