"""The rows that are written: whole records, or windows of them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...engine import Array, Ragged


@dataclass
class Rows:
    """`table` has the columns besides the ids: `id`, `start`, and what came with the records."""

    table: pa.Table
    ids: Ragged
    # Where the format has pairs. A row is empty if its target is withheld.
    targets: Ragged | None
    # Whether each row reaches the end of its record.
    is_last: Array
    split: str
    # One for each id, where the soft mask is kept.
    weights: Ragged | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice) -> Rows:
        targets, weights = (ragged and _sliced(ragged, rows) for ragged in (self.targets, self.weights))
        return Rows(self.table[rows], _sliced(self.ids, rows), targets, self.is_last[rows], self.split, weights)

    @property
    def token_offsets(self) -> Array:
        return self.ids.offsets + (self.targets.offsets if self.targets else 0)

    def with_ids(self) -> pa.Table:
        table = self.table.add_column(1, "input_ids", _list_array(self.ids))
        if self.targets is None:
            return table if self.weights is None else table.append_column("loss_weights", _list_array(self.weights))
        return table.add_column(2, "labels", _list_array(self.targets, pa.array(self.targets.lengths == 0)))


def _sliced(ragged: Ragged, rows: slice) -> Ragged:
    first, last, _ = rows.indices(len(ragged.offsets) - 1)
    offsets = ragged.offsets[first : last + 1]
    return Ragged(ragged.ids[offsets[0] : offsets[-1]], offsets - offsets[0])


def _list_array(rows: Ragged, is_null: pa.Array | None = None) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(rows.offsets.astype(np.int32)), pa.array(rows.ids), mask=is_null)
