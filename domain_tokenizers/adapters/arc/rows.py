"""The forms of a row of grids: one grid, or an input and its output."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import IGNORED_LABEL
from ..rows import CellReader, Example, Row, RowForms, as_text, is_ids


class ArcRows(RowForms):
    pairs = (("input_ids", "labels"), ("text", "text_target"), ("input", "output"))

    def cell_reader(self, sample: Sequence[str]) -> CellReader:
        return json.loads

    def example(self, row: Row, column_names: Sequence[str]) -> Example:
        if isinstance(row, tuple | list) and len(row) == 2 and _is_side(row[0], in_tuple=isinstance(row, tuple)):
            return Example(*map(as_text, row))
        return super().example(row, column_names)

    def sides(self, row: Mapping[str, Any], column_names: Sequence[str]) -> tuple[str, str | None]:
        first, target = super().sides(row, column_names)
        # A corpus's rows name their task, and there an output may equal its input.
        is_copy = target == "labels" and "task" not in row and _are_own_labels(row["labels"], row["input_ids"])
        return first, None if is_copy else target


def _is_side(part: Row, in_tuple: bool) -> bool:
    """Whether the first of two parts is a grid, as a value, text or ids, and not the first row of a grid."""
    return isinstance(part, str) or not is_ids(part) or (in_tuple and max(part, default=0) > 9)


def _are_own_labels(labels: Row, ids: Row) -> bool:
    """Whether `labels` only says which of the ids to learn."""
    labels, ids = np.asarray(labels), np.asarray(ids)
    return labels.shape == ids.shape and bool(((labels == ids) | (labels == IGNORED_LABEL)).all())
