"""Telling values from words and numbers, in the sample from which a file's shape is found."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from ...adapters.base import DomainTokenizer

# How pandas, R, SQL and Excel write that a cell has nothing.
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "None", "null", "NULL", "nan", "NaN", "NAN"})
TRUTH_VALUES = frozenset({"true", "false", "yes", "no"})
JUDGED_LENGTH = 2000
_NUMBER = re.compile(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    return len(cell) < JUDGED_LENGTH and _NUMBER.fullmatch(cell) is not None


class Judge:
    def __init__(self, tokenizer: DomainTokenizer, cells: Iterable[str]) -> None:
        """`cells` are some of the file's. Only if none is a value as it stands can one in lower case be."""
        self.tokenizer, self._takes_lower_case = tokenizer, False
        self._takes_lower_case = not any(
            len(it) > 1 and it.lower() not in TRUTH_VALUES and self.is_value(it) for it in cells
        )

    def is_value(self, cell: str) -> bool:
        cell = " ".join(cell[:JUDGED_LENGTH].split())
        if not cell or cell in MISSING:
            return False
        if note := self.tokenizer.row_forms.note:
            cell = re.sub(rf" {note}", "", cell).replace(" ", "")
        return self.tokenizer.looks_like_value(cell) or (
            self._takes_lower_case and cell.islower() and self.tokenizer.looks_like_value(cell.upper())
        )

    def share_of_values(self, cells: Sequence[str]) -> float:
        filled = [cell for cell in cells if cell and cell not in MISSING]
        if 2 * sum(cell.lower() in TRUTH_VALUES for cell in filled) >= len(filled) and set(filled) != {"NO"}:
            return 0
        return sum(map(self.is_value, filled)) / len(filled)

    def is_word(self, cell: str, values: Sequence[str] = ()) -> bool:
        """Whether over a third of its letters are not those of the values. A damaged value has fewer."""
        below = "".join(value[:JUDGED_LENGTH] for value in values if self.is_value(value))
        known = {letter for letter in {*self._example_letters, *below} if self.is_value(letter)}
        if below.islower():
            known |= {letter.lower() for letter in known}
        letters = [letter for letter in cell[:JUDGED_LENGTH] if letter.isalpha()]
        return cell not in MISSING and 3 * sum(letter not in known for letter in letters) > len(letters)

    def is_comment(self, line: str) -> bool:
        """A line such as "#1 CCO" is numbered, and no comment."""
        return line.startswith("#") and not line[1:2].isdigit() and not self.is_value(line)

    @cached_property
    def _example_letters(self) -> str:
        return re.sub(r"<[^<>]*>", "", "".join(map(self.tokenizer.render, self.tokenizer.examples)))
