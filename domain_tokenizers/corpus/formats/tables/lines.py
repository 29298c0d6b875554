"""Lines -> cells, and quotes that can swallow no line."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .columns import UnclearTableError

SPACES, WHOLE_LINE = " ", ""
# A quote that is still open after this many characters is taken never to close.
LONGEST_QUOTED_CELL = 1 << 26


class SampleRow(NamedTuple):
    line: int
    cells: list[str]


def sample_rows(head: str, delimiter: str, value_in_line: str | None) -> Iterator[SampleRow]:
    """The rows that are not blank."""
    if delimiter in (SPACES, WHOLE_LINE):
        cell = re.compile(rf"({value_in_line})(?:\s+|$)" if delimiter else r"(\S.*)")
        rows = enumerate((cell.findall(line.strip()) for line in head.split("\n")), start=1)
        yield from (SampleRow(number, cells) for number, cells in rows if cells)
        return
    mark = re.escape(delimiter)
    cell = re.compile(rf'(?:"(?P<quoted>(?:[^"]|"")*+)" *|(?P<bare>[^{mark}\n]*+))(?P<end>{mark}|\n|\Z)')
    line, row = 1, SampleRow(1, [])
    for found in cell.finditer(head):
        row.cells.append((found["bare"] or (found["quoted"] or "").replace('""', '"')).strip())
        line += found[0].count("\n")
        if found["end"] != delimiter:
            if any(row.cells):
                yield row
            row = SampleRow(line, [])


def line_splitter(value_in_line: str, width: int) -> Callable[[str], tuple[str | None, ...]]:
    """For cells between spaces. The last takes the rest of the line, as a name may have spaces."""
    pattern = "(.*)"
    for _ in range(width - 1):
        pattern = rf"({value_in_line})(?:\s+{pattern})?"
    match = re.compile(pattern).fullmatch
    return lambda line: match(line).groups()  # type: ignore[union-attr]


class Quotes:
    """Regroups blocks of lines so that none ends inside a cell, and deals with each quote that encloses no cell.

    A CSV parser would read on from such a quote to the next one, and take the rows between for one cell.
    """

    def __init__(self, delimiter: str, is_strict: bool, is_row: Callable[[str], bool]) -> None:
        """Such a quote is an error if `is_strict`, and else a letter. `is_row` knows a line that is a whole record."""
        self._is_strict, self._is_row = is_strict, is_row
        mark = re.escape(delimiter)
        cell_end, not_enclosed = rf" *+(?![^{mark}\n])", r"\n" if is_strict else rf"{mark}\n"
        # Quotes inside a cell, and those around a cell on one line, are what any parser takes them for.
        self._plain = re.compile(rf'(?:[^"]++|(?<=[^{mark}\n])"|"(?:[^"{not_enclosed}]++|"")*+"{cell_end})*+')
        self._quoted = re.compile(rf'"(?:[^"]++|"")*+(?P<closing>"{cell_end})?')
        self._bare = re.compile(rf"[^{mark}\n]*")

    def mend(self, blocks: Iterator[str], first_line: int) -> Iterator[str]:
        for block in blocks:
            if '"' in block:
                block = self._mend_block(block, blocks, first_line)
            yield block
            first_line += block.count("\n")

    def _mend_block(self, block: str, following: Iterator[str], first_line: int) -> str:
        parts, done = [], 0
        while (quote := _match(self._plain, block, done).end()) < len(block):
            cell = _match(self._quoted, block, quote)
            while not cell["closing"] and cell.end() == len(block) < quote + LONGEST_QUOTED_CELL:
                if not (more := next(following, "")):
                    break
                block += more
                cell = _match(self._quoted, block, quote)
            if cell["closing"] and not self._swallows_a_row(block, quote, cell.end()):
                parts.append(block[done : cell.end()])
                done = cell.end()
            elif self._is_strict:
                line = first_line + block.count("\n", 0, quote)
                raise UnclearTableError(f"line {line} opens a quote that does not close at the end of its cell")
            else:
                letters = _match(self._bare, block, quote)
                parts += [block[done:quote], '"', letters[0].replace('"', '""'), '"']
                done = letters.end()
        return "".join([*parts, block[done:]])

    def _swallows_a_row(self, block: str, start: int, end: int) -> bool:
        """Whether the lines of a quoted cell are whole records, so that its quotes are two stray ones."""
        line_end = block.find("\n", end)
        first, *others = block[block.rfind("\n", 0, start) + 1 : line_end if line_end >= 0 else None].split("\n")
        return self._is_row(first) and (not others or any(map(self._is_row, others)))


def _match(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str]:
    found = pattern.match(text, start)
    assert found, "these patterns match anywhere that they are tried"
    return found
