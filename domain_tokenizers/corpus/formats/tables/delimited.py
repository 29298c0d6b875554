"""CSV, TSV, `.smi` and plain lines."""

import re
from collections.abc import Iterator
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ....errors import clip
from ...records import TEXT, strings
from ...storage.streams import Stream
from ...threads import map_ahead
from .. import source
from ..cells import Judge, is_number
from .columns import UnclearTableError, id_column
from .lines import SPACES, WHOLE_LINE, Quotes, line_splitter
from .numbers import NumberSurvey, as_type
from .shape import TABLE_SUFFIXES, Shape, find_shape
from .table import Cut, Table

CASE_SAMPLE = 1 << 14


class Delimited(Table):
    _judge: Judge
    _shape: Shape

    def inspect(self, head: str) -> None:
        self._judge = Judge(self.tokenizer, re.split(r"[\s,;|]+", head[:CASE_SAMPLE]))
        self._shape = shape = find_shape(head, self.location.suffix, self._judge, self.reading)
        names, id_index = list(shape.names), id_column(shape.names, shape.column)
        if not shape.has_header:
            # Between commas, a number is more likely a label than a name.
            others = [index for index in range(len(names)) if index != shape.column]
            named = (i for i in others if shape.delimiter == SPACES or not all(map(is_number, shape.sample[i])))
            if (id_index := next(named, None)) is not None:
                names[id_index] = "id"
        self._assign_columns(names, shape.column, shape.sample, id_index)
        self.is_splittable = True
        if self._labels or self.tokenizer.row_forms.note:
            self._survey()

    def prepare_ranges(self) -> None:
        if not self._cuts:
            self._survey()

    def _survey(self) -> None:
        """Reads the whole file, for the types of its labels and for places to divide it."""
        surveys, has_notes, cuts = {index: NumberSurvey() for index in self._labels}, False, [Cut(0, 0)]

        def look_at(placed: tuple[str, int]) -> tuple[pa.Table, bool, int]:
            table = self._table(placed[0])
            return table, self._has_notes(table), placed[1]

        with self.open() as stream:
            placed = ((block, stream.position) for block in self._blocks(stream, self._shape.skipped_lines))
            for table, with_notes, end in map_ahead(look_at, placed):
                has_notes = has_notes or with_notes
                cuts.append(Cut(end, cuts[-1].rows + len(table)))
                for index, survey in surveys.items():
                    survey.add(table[index])
        self._cuts = cuts
        self._set_schema({index: survey.type for index, survey in surveys.items()}, has_notes)

    def _label(self, column: pa.ChunkedArray, name: str) -> pa.Array:
        return as_type(column.combine_chunks(), self.schema.field(name).type)

    def tables(self, stream: Stream) -> Iterator[pa.Table]:
        return map(self._table, self._blocks(stream, self._shape.skipped_lines))

    def tables_between(self, stream: Stream, first: Cut, last: Cut) -> Iterator[pa.Table]:
        skipped_lines = 0 if first.byte else self._shape.skipped_lines
        return map(self._table, self._blocks(stream.between(first.byte, last.byte), skipped_lines))

    def _blocks(self, stream: Stream, skipped_lines: int) -> Iterator[str]:
        """Of whole rows."""
        delimiter, blocks = self._shape.delimiter, stream.line_blocks(source.BLOCK_SIZE, skipped_lines)
        is_list = self.tokenizer.row_forms.value_in_line and self.location.suffix not in TABLE_SUFFIXES
        if delimiter not in (SPACES, WHOLE_LINE):
            blocks = Quotes(delimiter, delimiter != "\t" and not is_list, self._is_row).mend(blocks, skipped_lines + 1)
        try:
            yield from blocks
        except UnclearTableError as error:
            raise self.error(str(error)) from None

    def _table(self, block: str) -> pa.Table:
        return self._split_lines(block) if self._shape.delimiter in (SPACES, WHOLE_LINE) else self._parse(block)

    @cached_property
    def _column_keys(self) -> list[str]:
        return list(map(str, range(len(self._shape.names))))

    def _is_row(self, line: str) -> bool:
        cells = line.split(self._shape.delimiter)
        if len(cells) != len(self._shape.names):
            return False
        cell = cells[self._shape.column].strip(' "')
        return self._judge.is_value(cell) or (not cell and len(cells) > 1)

    def _split_lines(self, block: str) -> pa.Table:
        lines = list(filter(None, map(str.strip, block.split("\n"))))
        if "#" in block:
            lines = [line for line in lines if line[0] != "#" or not self._judge.is_comment(line)]
        if self._shape.delimiter == SPACES:
            split = line_splitter(str(self.tokenizer.row_forms.value_in_line), len(self._column_keys))
            columns = list(zip(*map(split, lines), strict=True)) or [()] * len(self._column_keys)
            return pa.table(list(map(strings, columns)), names=self._column_keys)
        if "\t" in block and (line := next((line for line in lines if "\t" in line), None)):
            raise self.error(f"the line {clip(line, 60)} has a tab, but the lines above it have one column")
        return pa.table([strings(lines)], names=self._column_keys)

    def _parse(self, block: str) -> pa.Table:
        delimiter, keys, data, bad_rows = self._shape.delimiter, self._column_keys, block.encode(), []

        def note_unless_blank(row: pyarrow.csv.InvalidRow) -> str:
            if row.text.strip(delimiter + ' \t"') and not self._judge.is_comment(row.text):
                bad_rows.append(row)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=keys, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=note_unless_blank
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, TEXT), null_values=["", " "], strings_can_be_null=True
            ),
        )
        if bad_rows:
            row = bad_rows[0]
            raise self.error(
                f"the row {clip(row.text, 60)} has {row.actual_columns} fields, not {row.expected_columns}"
            )
        return _without_blank_rows(table, self._shape.column)


def _without_blank_rows(table: pa.Table, value_column: int) -> pa.Table:
    is_filled = table[value_column].is_valid()
    if not table[value_column].null_count:
        return table
    for column in table.columns:
        is_filled = pc.or_(is_filled, column.is_valid())
    return table.filter(is_filled)
