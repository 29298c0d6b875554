"""CSV, TSV, `.smi` and plain lines."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from ..errors import clip
from .columns import id_column, is_number
from .layout import SPACES, WHOLE_LINE, Layout, find_layout, is_comment, split_line
from .records import line_blocks, strings
from .storage import Stream, open_stream
from .tables import Table

# Narrowest first. A leading zero or too many digits would be lost in a number, so those stay text.
NUMBER_TYPES = {
    pa.int64(): r"^(0|-?[1-9]\d{0,17})$",
    pa.float64(): r"^([-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[Nn]a[Nn]|-?inf)$",
}


class Delimited(Table):
    _layout: Layout

    def inspect(self, head: list[str]) -> None:
        self._layout = layout = find_layout(head, self.location.suffix, self.tokenizer, self.column)
        self.is_empty = not layout.sample[layout.column]
        names, ids = list(layout.names), id_column(layout.names, layout.column)
        if not layout.has_header:
            # Between commas, a number is more likely a label than a name.
            others = [index for index in range(len(names)) if index != layout.column]
            named = (i for i in others if layout.delimiter == SPACES or not all(map(is_number, layout.sample[i])))
            if (ids := next(named, None)) is not None:
                names[ids] = "id"
        self._assign_columns(names, layout.column, layout.sample[layout.column], ids)
        self._survey()

    def _survey(self) -> None:
        """Reads the whole file, because every shard needs the same types, and row one million may change them."""
        fitting, has_notes = {index: list(NUMBER_TYPES) for index in self._labels}, False
        if fitting or (self.tokenizer.name_follows and self._layout.delimiter != SPACES):
            with open_stream(self.location) as stream:
                for table in self.tables(stream):
                    has_notes = has_notes or self._has_notes(table)
                    for index, types in fitting.items():
                        _narrow(types, table.column(index))
        self._set_schema({index: next(iter(types), pa.large_string()) for index, types in fitting.items()}, has_notes)

    def tables(self, stream: Stream) -> Iterator[Any]:
        blocks = line_blocks(stream, self._layout.skipped_lines)
        for block in blocks:
            if self._layout.delimiter in (SPACES, WHOLE_LINE):
                yield self._split_lines(block)
                continue
            # The block may end inside a quoted cell. Or a stray quote stands in it, so do not wait for long.
            for _ in range(8):
                if '"' in block and block.count('"') % 2:
                    block += next(blocks, "")
            yield self._parse(block.encode())

    def _split_lines(self, block: str) -> Any:
        delimiter, width = self._layout.delimiter, len(self._layout.names)
        lines = list(filter(None, map(str.strip, block.split("\n"))))
        if "\n#" in block or block.startswith("#"):
            lines = [line for line in lines if not is_comment(line, self.tokenizer)]
        if width == 1:
            return pa.table([strings(lines)], names=["0"])
        rows = [split_line(line, delimiter, width) for line in lines]
        columns = [strings([row[index] if index < len(row) else None for row in rows]) for index in range(width)]
        return pa.table(columns, names=list(map(str, range(width))))

    def _parse(self, block: bytes) -> Any:
        delimiter, names, bad_rows = self._layout.delimiter, list(map(str, range(len(self._layout.names)))), []

        def skip_if_blank(row: Any) -> str:
            if row.text.strip(delimiter + ' \t"') and not is_comment(row.text, self.tokenizer):
                bad_rows.append(row)
            return "skip"

        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip_if_blank),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), null_values=["", " "], strings_can_be_null=True
            ),
        )
        if bad_rows:
            row = bad_rows[0]
            raise self.error(
                f"the row {clip(row.text, 60)} has {row.actual_columns} fields, not {row.expected_columns}"
            )
        is_filled = table.column(self._layout.column).is_valid()
        if pc.all(is_filled).as_py():
            return table
        for column in table.columns:
            is_filled = pc.or_(is_filled, column.is_valid())
        return table.filter(is_filled)


def _narrow(types: list[Any], column: Any) -> None:
    """Drops the number types that some cell of `column` does not fit."""
    if types and column.null_count < len(column):
        cells = pc.utf8_trim_whitespace(column.drop_null().unique())
        while types and not pc.all(pc.match_substring_regex(cells, NUMBER_TYPES[types[0]])).as_py():
            del types[0]
