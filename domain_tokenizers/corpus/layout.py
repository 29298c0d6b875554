"""How the lines of a text file divide into a title, a header and columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..adapters.base import DomainTokenizer
from ..errors import clip
from .columns import AmbiguousTableError, choose_column, holds_values, is_number, is_value, named_columns

SAMPLED_ROWS, MAX_TITLE_ROWS, MAX_TITLE_LENGTH = 100, 30, 200
SPACES, WHOLE_LINE = " ", ""
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
# A short word, or several. A damaged first record is seldom either.
_NAME = re.compile(r"[^\W\d][\w.-]{0,15}|[^\W\d][\w.-]*[_ ][\w .()/%-]*|")
_EXCEL_HINT = re.compile(r"sep=.\s*")

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))

# The number of lines before a row, and its cells.
Row = tuple[int, list[str]]


@dataclass
class Layout:
    delimiter: str
    skipped_lines: int
    names: list[str]
    has_header: bool
    column: int
    sample: list[list[str]]


def find_layout(head: list[str], suffix: str, tokenizer: DomainTokenizer, asked: str | None) -> Layout:
    """Takes the first delimiter under which one column holds the values."""
    is_table = suffix in TABLE_SUFFIXES
    head = ["\n", *head[1:]] if _EXCEL_HINT.fullmatch(head[0]) else head
    delimiters = ["\t", *([SPACES] if tokenizer.name_follows and not is_table else []), ",", ";", "|"]
    # Punctuation may be part of the values themselves. Spaces and tabs are not, and ignoring them would fuse columns.
    lines = [cells[0] for _, cells in _rows(head, WHOLE_LINE)]
    are_values = not (asked or is_table) and holds_values(lines, tokenizer)
    complaints: list[tuple[bool, int, str]] = []
    doubtful = None
    for delimiter in delimiters:
        rows = _rows(head, delimiter)
        width = _width(rows, delimiter)
        if width == 1 or (are_values and not delimiter.isspace()):
            continue
        try:
            layout = _layout(rows, delimiter, width, is_table, tokenizer, asked)
        except AmbiguousTableError as error:
            complaints.append((delimiter == SPACES, -width, str(error)))
            continue
        if delimiter != SPACES or asked or holds_values(layout.sample[layout.column], tokenizer):
            return layout
        doubtful = layout
    if complaints:
        raise AmbiguousTableError(min(complaints)[-1])
    if doubtful:
        return doubtful
    delimiter = "," if is_table else WHOLE_LINE
    return _layout(_rows(head, delimiter), delimiter, 1, is_table, tokenizer, asked)


def split_line(line: str, delimiter: str, width: int) -> list[str]:
    """For the two layouts without quoting. The last cell takes the rest of the line, as a name may have spaces."""
    return line.split(None, width - 1) if delimiter == SPACES else [line]


def is_comment(line: str, tokenizer: DomainTokenizer) -> bool:
    return line.startswith("#") and not line[1:2].isdigit() and not is_value(line, tokenizer)


def _rows(head: list[str], delimiter: str) -> list[Row]:
    def all_rows() -> Iterator[Row]:
        if delimiter in (SPACES, WHOLE_LINE):
            yield from ((number, split_line(line.strip(), delimiter, 0)) for number, line in enumerate(head))
            return
        reader, before = csv.reader(head, delimiter=delimiter), 0
        for cells in reader:
            yield before, cells
            before = reader.line_num

    filled = ((before, [cell.strip() for cell in cells]) for before, cells in all_rows() if "".join(cells).strip())
    return list(islice(filled, SAMPLED_ROWS))


def _width(rows: list[Row], delimiter: str) -> int:
    """The usual number of cells, or 1 if the delimiter is too rare to be one. A name may follow only some values."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    past_any_title = rows[MAX_TITLE_ROWS:] or rows[len(rows) // 2 :]
    needed = 1 if delimiter.isspace() else max(min(2, len(rows)), len(past_any_title) / 2)
    return max(widths, key=lambda width: (widths[width], width)) if widths.total() >= needed else 1


def _layout(
    rows: list[Row], delimiter: str, width: int, is_table: bool, tokenizer: DomainTokenizer, asked: str | None
) -> Layout:
    is_loose = delimiter in (SPACES, WHOLE_LINE)
    header = _known_header(rows, width, is_loose, tokenizer, asked)
    if header is None:
        # A full row of a table is data, even if its first cell starts with a #.
        is_full = [not is_loose and len(cells) == width for _, cells in rows]
        rows = [
            row for row, full in zip(rows, is_full, strict=True) if full or not is_comment(row[1][0], tokenizer)
        ] or rows
        first = _first_record(rows, tokenizer)
        if first and len(cells := rows[first - 1][1]) == width and (is_table or asked) and _is_header(cells):
            header = first - 1
        elif first and (is_loose or len(cells) == width):
            first = 0 if is_loose else next(index for index, row in enumerate(rows) if len(row[1]) == width)
    if header is not None:
        first, width = header + 1, len(rows[header][1])

    body = [cells + [""] * (width - len(cells)) for _, cells in rows[first:]]
    sample = [[cells[index] for cells in body] for index in range(width)]
    given = [""] * width if header is None else rows[header][1]
    names = [name or f"column_{index + 1}" for index, name in enumerate(given)]
    is_smi = tokenizer.name_follows and delimiter.isspace() and not is_table
    column = choose_column(names, sample, tokenizer, asked, first_by_default=is_smi)
    if header is None and asked is None:
        _refuse_a_title(rows[first], sample[column][0], tokenizer)
    if header is not None and body and not sample[column][0] and any(map(_starts_with_a_unit, sample)):
        raise AmbiguousTableError(f"line {rows[first][0] + 1} seems to hold units and no record; remove it")
    if header is None and delimiter == SPACES:
        names = names[: column + 2]
    skipped = rows[first][0] if first < len(rows) else rows[-1][0] + 1
    return Layout(delimiter, skipped, names, header is not None, column, sample[: len(names)])


def _known_header(
    rows: list[Row], width: int, is_loose: bool, tokenizer: DomainTokenizer, asked: str | None
) -> int | None:
    """The last row above the records that has a name we know. A title may have such a word too."""
    wanted = [*tokenizer.column_names, *([asked] if asked and not asked.isdecimal() else [])]
    header = None
    for index, (_, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        named = named_columns(cells, wanted)
        is_record = any(len(cell) > 1 and is_value(cell, tokenizer) for cell in cells)
        if named and (len(cells) == width or (is_loose and not is_record)):
            header = index if header is None or not is_record else header
        elif is_record and (is_loose or len(cells) == width):
            break
    return header


def _first_record(rows: list[Row], tokenizer: DomainTokenizer) -> int:
    has_value = (any(is_value(cell, tokenizer) for cell in cells) for _, cells in rows[:MAX_TITLE_ROWS])
    return next((index for index, found in enumerate(has_value) if found), 0)


def _is_header(cells: list[str]) -> bool:
    return all(map(_NAME.fullmatch, cells))


def _starts_with_a_unit(cells: list[str]) -> bool:
    first, *others = cells
    return bool(first) and not is_number(first) and any(others) and all(map(is_number, filter(None, others)))


def _refuse_a_title(row: Row, cell: str, tokenizer: DomainTokenizer) -> None:
    """A title that is spelled from the domain's own letters would pass as a record."""
    could_be_title = len(cell) < MAX_TITLE_LENGTH and any(map(str.isalpha, cell)) and not is_value(cell, tokenizer)
    if could_be_title and not list(tokenizer.engine.backend.unknowns(cell)):
        raise AmbiguousTableError(
            f"line {row[0] + 1} has {clip(cell)}, which does not look like {tokenizer.domain}. If it is a header, pass "
            "--column with its name; if a title, start it with #; if a record, pass --column NUMBER"
        )
