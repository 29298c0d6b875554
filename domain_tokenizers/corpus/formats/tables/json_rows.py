"""JSON Lines, and a JSON array of rows. Arrow's own reader would turn long ids into floats, and rewrite dates."""

import json
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from ....errors import clip
from ...storage.streams import Stream
from .. import source
from .objects import Rows, columns_of, schema_of
from .table import TypedTable

ROWS_A_BATCH = 1 << 14


class JsonRows(TypedTable):
    _file_schema: pa.Schema
    _is_array: bool

    def inspect(self, head: str) -> None:
        self._is_array = head.lstrip().startswith("[")
        try:
            with self.open() as stream:
                self._file_schema = schema_of(self._rows(stream))
        except RecursionError:
            raise self.error("its JSON is nested too deeply") from None
        super().inspect(head)

    def tables(self, stream: Stream) -> Iterator[pa.Table]:
        for rows in self._rows(stream):
            try:
                columns = columns_of(rows, self._file_schema)
            except (pa.ArrowException, UnicodeEncodeError) as error:
                raise self.error(f"it holds a value that no column can: {error}") from None
            yield pa.table(columns)

    def _rows(self, stream: Stream) -> Iterator[Rows]:
        for rows in self._array(stream) if self._is_array else self._lines(stream):
            if set(map(type, rows)) - {dict}:
                stray = next(row for row in rows if not isinstance(row, dict))
                raise self.error(f"each row must be a JSON object, not {clip(stray)}")
            if any(chain.from_iterable(rows)):
                yield rows

    def _array(self, stream: Stream) -> Iterator[list]:
        rows = self._loads(stream.text().read(), 1)
        return (rows[at : at + ROWS_A_BATCH] for at in range(0, len(rows), ROWS_A_BATCH))

    def _lines(self, stream: Stream) -> Iterator[list]:
        first_line = 1
        for block in stream.line_blocks(source.BLOCK_SIZE):
            lines = block.split("\n")
            filled = list(filter(str.strip, lines))
            try:
                # One call for a block is three times as fast as one for each line.
                rows = json.loads(f"[{','.join(filled)}]")
            except ValueError:
                rows = []
            if len(rows) != len(filled):
                rows = [self._loads(line, number) for number, line in enumerate(lines, first_line) if line.strip()]
            yield rows
            first_line += len(lines) - 1

    def _loads(self, text: str, first_line: int) -> list:
        try:
            return json.loads(text)
        except ValueError as error:
            line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
            raise self.error(f"line {line} is not valid JSON: {cause}. Write one object a line, or one array") from None
