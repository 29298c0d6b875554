"""Rows of tokens, with their places where those are wanted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ragged import Array, Ragged, offsets_of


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
    def of_one_row(cls, columns: Sequence[Array]) -> Tokens:
        return cls(tuple(columns), np.array([0, len(columns[0])], np.int64))

    @classmethod
    def joined(cls, parts: Sequence[Tokens]) -> Tokens:
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part.columns for part in parts), strict=True)
        lengths = np.concatenate([part.rows.lengths for part in parts])
        return cls(tuple(map(np.concatenate, columns)), offsets_of(lengths))

    @property
    def rows(self) -> Ragged:
        return Ragged(self.columns[0], self.offsets)

    def with_rows_filled(self, rows: Array, opening: int, found: Tokens) -> Tokens:
        """With the rows of `found` put into `rows`, after the first `opening` tokens of each."""
        added = np.zeros(len(self.offsets) - 1, np.int64)
        added[rows] = found.rows.lengths
        # Stretches of own tokens and of found ones take turns.
        stretches = np.empty(2 * len(rows) + 1, np.int64)
        stretches[::2] = np.diff(self.offsets[rows] + opening, prepend=0, append=self.offsets[-1])
        stretches[1::2] = added[rows]
        is_found = np.repeat(np.arange(len(stretches)) % 2 == 1, stretches)
        columns = []
        for own, new in zip(self.columns, found.columns, strict=True):
            columns.append(np.empty((len(is_found), *own.shape[1:]), own.dtype))
            columns[-1][is_found], columns[-1][~is_found] = new, own
        return Tokens(tuple(columns), self.offsets + offsets_of(added))
