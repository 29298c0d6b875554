"""Rows of tokens, with their places where those are wanted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .ragged import Array, Ragged, offsets_of


class Located(NamedTuple):
    """Token `i` of `rows.ids` stands for `text[starts[i]:ends[i]]` of its row's text."""

    rows: Ragged
    starts: Array
    ends: Array


class Tokens(NamedTuple):
    """Row `i` is `offsets[i]:offsets[i + 1]` of each column. The columns are the ids and, with places, each token's
    (start, end) and the number of its word, from 1."""

    columns: tuple[Array, ...]
    offsets: Array

    @classmethod
    def of_one_row(cls, columns: Sequence[Array]) -> "Tokens":
        return cls(tuple(columns), np.array([0, len(columns[0])], np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Tokens"]) -> "Tokens":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part.columns for part in parts), strict=True)
        lengths = np.concatenate([part.rows.lengths for part in parts])
        return cls(tuple(map(np.concatenate, columns)), offsets_of(lengths))

    @property
    def rows(self) -> Ragged:
        return Ragged(self.columns[0], self.offsets)

    def with_rows_filled(self, rows: Array, opening: int, found: "Tokens") -> "Tokens":
        """With the rows of `found` put into `rows`, after the first `opening` tokens of each."""
        added = np.zeros(len(self.offsets) - 1, np.int64)
        added[rows] = found.rows.lengths
        cuts = self.offsets[rows] + opening
        columns = []
        for own, new in zip(self.columns, found.columns, strict=True):
            pairs = zip(np.split(own, cuts), np.split(new, found.offsets[1:]), strict=True)
            columns.append(np.concatenate([part for pair in pairs for part in pair]))
        return Tokens(tuple(columns), self.offsets + offsets_of(added))
