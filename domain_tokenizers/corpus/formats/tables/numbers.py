"""Columns of text that hold numbers."""

import pyarrow as pa
import pyarrow.compute as pc

from ...records import TEXT, strings
from ..cells import MISSING

# Narrowest first. A leading zero or too many digits would be lost in a number, so those stay text.
PATTERNS = {
    pa.int64(): r"^(0|-?[1-9]\d{0,17})$",
    pa.float64(): r"^([-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?|-?inf)$",
}
_MISSING = strings(["", *MISSING])


class NumberSurvey:
    """Sees a whole column, because every shard needs the same type, and row one million may change it."""

    def __init__(self) -> None:
        self._fitting, self._has_numbers, self._has_cells = list(PATTERNS), False, False

    def add(self, column: pa.Array) -> None:
        if self._fitting and column.null_count < len(column):
            cells = _present(column.unique()).drop_null()
            self._has_cells, self._has_numbers = True, self._has_numbers or len(cells) > 0
            while (
                self._fitting and pc.all(pc.match_substring_regex(cells, PATTERNS[self._fitting[0]])).as_py() is False
            ):
                del self._fitting[0]

    @property
    def type(self) -> pa.DataType:
        """Among numbers NA is a gap, but by itself it may be Namibia."""
        return self._fitting[0] if self._fitting and self._has_numbers == self._has_cells else TEXT


def as_type(column: pa.Array, wanted: pa.DataType) -> pa.Array:
    if column.null_count == len(column):
        return pa.nulls(len(column), wanted)
    return column if wanted == TEXT else _present(column).cast(wanted)


def _present(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    is_missing = pc.is_in(cells, _MISSING)
    return pc.if_else(is_missing, None, cells) if is_missing.true_count else cells
