"""The one way from a row, in any of its forms, to an example. Readers, collators and `show` all take it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from .syntax import Syntax

# What `render` takes and `parse` gives. Each domain has a type of its own.
type Value = Any
# Content, bare or in a mapping.
type Row = Any
CellReader = Callable[[str], Value]

# A column that is true at the ids of the answer, as TRL has it.
COMPLETION_MASK = "completion_mask"
DROPPED_COLUMNS = "If the rows have it, Trainer removed it: set TrainingArguments(remove_unused_columns=False)."


class Text(str):
    """A string that the tokenizer takes as it is. Any other string in an example is a value, still to be rendered."""

    __slots__ = ()


class Example(NamedTuple):
    """`input` and `target` are each a value, a `Text` or a row of ids."""

    input: Value
    # What a model should produce from the input.
    target: Value = None
    # One item for each symbol of the input, such as a residue's structure code.
    second_track: Value = None
    # The other columns.
    labels: Mapping[str, Any] = MappingProxyType({})
    id: str | None = None


@dataclass(frozen=True)
class SecondTrack:
    """For a domain whose value is two tracks of one length."""

    # Where tables and rows keep it, best first.
    columns: tuple[str, ...]
    # The value of two tracks, either of which may be None. The second may be spelled as in a file.
    join: Callable[[Value, Value], Value]
    split: Callable[[Value], tuple[Value, Value]]


class RowForms:
    """The forms that a domain's rows and cells take. A domain overrides what differs."""

    # The names of an input and its target, best first.
    pairs: tuple[tuple[str, str], ...] = (("text", "text_target"),)
    second_track: SecondTrack | None = None
    # What a value looks like, beyond its letters.
    syntax: Syntax | None = None
    # Stretches that `--drop NAME` removes from a file's records, as regexes.
    droppable: Mapping[str, str] = {}
    # In a line without commas or tabs, a regex for the value. What follows it is its name.
    value_in_line: str | None = None
    # A regex for what may follow a value in its cell, and is no part of it.
    note: str | None = None

    # A cell of only these characters needs neither of the two methods below, which saves a call for each record.
    plain_symbols: str = ""

    def cell_reader(self, sample: Sequence[str]) -> CellReader | None:
        """What makes a value of a string, where others like it are `sample`. None if it is one already."""
        return None

    def check_record(self, record: str) -> None:
        """Raises ValueError for a record of a file that could be meant in several ways."""

    def example(self, row: Row, column_names: Sequence[str]) -> Example:
        """Only finds the parts. A string is marked as `Text` if it stands where text is expected."""
        if not isinstance(row, dict | Mapping):
            return Example(as_text(row))
        others = dict(row)
        input_name, target_name = self.sides(row, column_names)
        first, target = others.pop(input_name, None), None if target_name is None else others.pop(target_name)
        if input_name == "text":
            first, target = as_text(first), as_text(target)
        columns = self.second_track.columns if self.second_track else ()
        second = next((others.pop(name) for name in columns if others.get(name) is not None), None)
        return Example(first, target, second, others, others.pop("id", None))

    def sides(self, row: Mapping[str, Any], column_names: Sequence[str]) -> tuple[str, str | None]:
        """The keys of a row's input, and of its target if it has one. Ids go before text, and text before values."""
        targets = dict(self.pairs)
        names = [name for name in ("input_ids", "text", *targets, *column_names) if name in row]
        if not names and self.second_track and not row.keys().isdisjoint(self.second_track.columns):
            return "text", None
        if not names:
            raise ValueError(f"a row needs 'input_ids' or 'text', but has {list(row)}. {DROPPED_COLUMNS}")
        name = next((name for name in names if row[name] is not None), names[0])
        return name, targets[name] if name in targets and row.get(targets[name]) is not None else None


def as_text(content: Value) -> Value:
    return Text(content) if isinstance(content, str) else content


def is_ids(content: Value) -> bool:
    if isinstance(content, list):
        return not content or isinstance(content[0], int | np.integer)
    return getattr(content, "ndim", None) == 1
