"""Rows of ids, with whatever must stay beside each id while the rows are trimmed, ended and cut."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...engine import Array, Ragged
from ...engine.ragged import COPY, assemble, offsets_of


class Mark(NamedTuple):
    """One item for each id, and the items for an end token that is added and for padding."""

    items: Array
    at_end: float
    at_padding: float


@dataclass
class TokenRows:
    ids: Ragged
    marks: dict[str, Mark] = field(default_factory=dict)
    # How wide the rows were while they had padding of their own.
    width: int = 0

    def spans(self, *spans: tuple[Array | int, Array | int]) -> TokenRows:
        """Of each row, the stretches from `start` to `stop`, joined."""
        firsts = self.ids.offsets[:-1]
        starts = np.stack([firsts + start for start, _ in spans])
        lengths = np.stack([firsts + stop for _, stop in spans]) - starts
        slots = [(span, COPY) for span in range(len(spans))]
        marks = {
            name: mark._replace(items=assemble(mark.items, starts, lengths, slots).ids)
            for name, mark in self.marks.items()
        }
        return TokenRows(assemble(self.ids.ids, starts, lengths, slots), marks, self.width)

    def trimmed(self, is_token: Array) -> TokenRows:
        """From the first to the last place of each row where `is_token` holds."""
        first, last = self.first_and_last(is_token)
        rows = self.spans((np.maximum(first, 0), last + 1))
        rows.width = int(self.ids.lengths.max())
        return rows

    def ended(self, end_id: int, opening: int) -> TokenRows:
        """With `end_id` after each row that lacks it. The `opening` ids do not count: a start token may be the same."""
        is_open = (self.ids.lengths <= opening) | (self.ids_at(self.ids.lengths - 1) != end_id)
        places = self.ids.offsets[1:][is_open]
        marks = {
            name: mark._replace(items=np.insert(mark.items, places, mark.at_end)) for name, mark in self.marks.items()
        }
        ids = Ragged(np.insert(self.ids.ids, places, end_id), self.ids.offsets + offsets_of(is_open))
        return TokenRows(ids, marks, self.width)

    def ids_at(self, places: Array | int) -> Array:
        """One id of each row, or -1 where the row has no such place."""
        exists = (places >= 0) & (places < self.ids.lengths)
        found = np.full(len(exists), -1)
        found[exists] = self.ids.ids[np.add(self.ids.offsets[:-1], places)[exists]]
        return found

    def first_and_last(self, flags: Array) -> tuple[Array, Array]:
        """The first and last place in each row where a flag is set, or -1."""
        places, starts = np.append(np.flatnonzero(flags), 0), self.ids.offsets[:-1]
        bounds = places[:-1].searchsorted(self.ids.offsets)
        has_any = bounds[1:] > bounds[:-1]
        first, last = places[bounds[:-1]] - starts, places[bounds[1:] - 1] - starts
        return np.where(has_any, first, -1), np.where(has_any, last, -1)

    def from_place(self, places: Array) -> Array:
        """For each id, whether it stands at or after its row's place."""
        counts = np.stack([places, self.ids.lengths - places], axis=1)
        return np.repeat(np.tile([False, True], len(places)), counts.ravel())
