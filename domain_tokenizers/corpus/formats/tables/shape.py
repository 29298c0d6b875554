"""How the lines of a text file divide into a title, a header and columns. docs/inputs.md states the rules."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from ....errors import clip
from ..cells import MISSING, Judge, is_number
from ..source import SAMPLED_ROWS, Reading
from .columns import ENOUGH, UnclearTableError, by_content, choose_column, named_columns
from .lines import SPACES, WHOLE_LINE, SampleRow, sample_rows

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
MAX_TITLE_ROWS, LONGEST_NAME = 30, 40
MAX_COLUMNS, MAX_WORDS = 100_000, 100
_EXCEL_HINT = re.compile(r"sep=.[ \t]*(?=\n)")


@dataclass
class Shape:
    delimiter: str
    # The lines above the first record.
    skipped_lines: int
    names: list[str]
    has_header: bool
    column: int
    # The first cells of each column.
    sample: list[list[str]]


def find_shape(head: str, suffix: str, judge: Judge, reading: Reading) -> Shape:
    if hint := _EXCEL_HINT.match(head):
        head = head[hint.end() :]
    return _Finder(head, suffix in TABLE_SUFFIXES, judge, reading).shape()


class _Finder:
    def __init__(self, head: str, is_table: bool, judge: Judge, reading: Reading) -> None:
        self._head, self._is_table, self._judge, self._reading = head, is_table, judge, reading
        self._value_in_line = None if is_table else judge.tokenizer.row_forms.value_in_line
        asked = reading.column if isinstance(reading.column, str) and not reading.column.isdecimal() else None
        self._known_names = [*judge.tokenizer.column_names, *filter(None, [asked])]

    def shape(self) -> Shape:
        delimiter = self._delimiter()
        rows = self._rows(delimiter)
        is_loose = delimiter in (SPACES, WHOLE_LINE)
        width = _usual_width(rows, delimiter)
        header = self._named_header(rows, None if is_loose else width)
        if header is None:
            rows = self._below_title(rows, None if is_loose else width)
            header = 0 if rows and self._is_header(rows, width, is_loose) else None

        given = [""] * width if header is None else rows[header].cells
        body = rows if header is None else rows[header + 1 :]
        names = [name or f"column_{index + 1}" for index, name in enumerate(given)]
        sample = _columns(body, len(names))
        column = self._column(names, sample, delimiter)
        if header is not None and body and not sample[column][0] and any(map(_is_word_above_numbers, sample)):
            raise UnclearTableError(f"line {body[0].line} seems to hold units and no record; remove it")
        if header is None and delimiter == SPACES:
            # All that follows the value is its name.
            names, sample = [*names, "name"][: column + 2], _columns(body, column + 2)
        skipped = body[0].line - 1 if body else self._head.count("\n") + 1
        return Shape(delimiter, skipped, names, header is not None, column, sample)

    def _rows(self, delimiter: str) -> list[SampleRow]:
        return list(islice(sample_rows(self._head, delimiter, self._value_in_line), SAMPLED_ROWS))

    def _delimiter(self) -> str:
        """The first that gives a known name or a column of values. Failing that, the first that divides the rows."""
        lines = [row.cells[0] for row in self._rows(WHOLE_LINE)]
        # Punctuation may be part of the values themselves.
        is_plain = not (self._is_table or self._reading.column) and self._judge.share_of_values(lines) >= ENOUGH
        candidates = ["\t", *[SPACES] * bool(self._value_in_line), *([] if is_plain else ",;|")]
        dividing = []
        for delimiter in candidates:
            rows = self._rows(delimiter)
            width = _usual_width(rows, delimiter)
            if width == 1:
                continue
            has_values = by_content(_columns(rows, width), self._judge)
            if has_values or (delimiter != SPACES and self._named_header(rows, width) is not None):
                return delimiter
            dividing += [delimiter] if delimiter != SPACES else []
        return next(iter(dividing), "," if self._is_table else SPACES if self._value_in_line else WHOLE_LINE)

    def _named_header(self, rows: list[SampleRow], width: int | None) -> int | None:
        """The last full row above the records that has a known name. A title may have such a word too."""
        header = None
        for index, row in enumerate(rows[: 0 if self._reading.header is False else MAX_TITLE_ROWS]):
            if width not in (None, len(row.cells)):
                continue
            is_named = named_columns(row.cells, self._known_names)
            if self._has_value(row) and (header is not None or not is_named):
                break
            if is_named:
                header = index
            elif header is not None and not self._are_words(row, rows):
                break
        return header

    def _below_title(self, rows: list[SampleRow], width: int | None) -> list[SampleRow]:
        """Without the comments at the top and, in a table, the words that do not fill a row."""
        for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
            is_full = len(row.cells) == width
            is_comment = self._judge.is_comment(row.cells[0]) and not (is_full and self._has_value(row))
            is_short = width is not None and (not is_full or (width > 1 and not any(row.cells[1:])))
            if not (is_comment or (is_short and self._are_words(row, rows))):
                return rows[index:]
        return [] if len(rows) <= MAX_TITLE_ROWS and all(row.cells[0].startswith("#") for row in rows) else rows

    def _is_header(self, rows: list[SampleRow], width: int, is_loose: bool) -> bool:
        """For a first row without a known name."""
        if self._reading.header is not None:
            return self._reading.header
        first, sample = rows[0], _columns(rows, width)
        columns = by_content([cells[1:] for cells in sample], self._judge)
        if not columns or any(_is_like_the_rest(cells) for index, cells in enumerate(sample) if index not in columns):
            return False
        tops = [(sample[column][0], sample[column][1:]) for column in columns]
        is_named = any(self._judge.is_word(top, below) for top, below in tops)
        is_value = all(self._judge.is_value(top) for top, _ in tops)
        tops_numbers = any(map(_is_word_above_numbers, sample)) and len(tops[0][0]) <= LONGEST_NAME
        if not is_loose and is_named and (tops_numbers or not is_value):
            return True
        if is_named and not is_value if is_loose else tops_numbers:
            raise UnclearTableError(
                f"line {first.line} has {clip(tops[0][0])}, which could be a header or a record. Pass --header or "
                "--no-header; if it is a title, start it with #"
            )
        return False

    def _column(self, names: list[str], sample: list[list[str]], delimiter: str) -> int:
        # In a line of words, the value comes first unless the sample shows otherwise.
        is_line = self._value_in_line and delimiter.isspace() and self._reading.column is None
        if is_line and not named_columns(names, self._known_names) and not by_content(sample, self._judge):
            return 0
        return choose_column(names, sample, self._judge, self._reading.column)

    def _has_value(self, row: SampleRow) -> bool:
        return any(len(cell) > 1 and self._judge.is_value(cell) for cell in row.cells)

    def _are_words(self, row: SampleRow, rows: list[SampleRow]) -> bool:
        return not self._has_value(row) and self._judge.is_word(" ".join(row.cells), rows[-1].cells)


def _usual_width(rows: list[SampleRow], delimiter: str) -> int:
    """The usual number of cells, or 1 if the delimiter is too rare to be one. A name may follow only some values."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    past_any_title = rows[MAX_TITLE_ROWS:] or rows[len(rows) // 2 :]
    needed = 1 if delimiter.isspace() else max(min(2, len(rows)), len(past_any_title) / 2)
    width = max(widths, key=lambda width: (widths[width], width)) if widths and widths.total() >= needed else 1
    if width > MAX_COLUMNS and delimiter != SPACES:
        raise UnclearTableError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    return min(width, MAX_WORDS) if delimiter == SPACES else width


def _columns(rows: list[SampleRow], width: int) -> list[list[str]]:
    return [[row.cells[index] if index < len(row.cells) else "" for row in rows] for index in range(width)]


def _is_like_the_rest(cells: list[str]) -> bool:
    """Whether the first cell is a number or comes again, but for its digits, as s1 does in s2. A name does neither."""
    first, *others = (re.sub(r"\d+", "0", cell) for cell in cells)
    return is_number(first) or (bool(first) and first in others)


def _is_word_above_numbers(cells: list[str]) -> bool:
    first, *others = (cell if cell not in MISSING else "" for cell in cells)
    return (
        any(map(str.isalpha, first))
        and not is_number(first)
        and any(others)
        and all(map(is_number, filter(None, others)))
    )
