"""The forms of a row of grids: one grid, an input and its output, or a whole task."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from ...engine import IGNORED_LABEL
from ..rows import CellReader, Example, Row, RowForms, Text, as_text, is_ids
from .texts import render_grid, render_question, solved_pairs


class ArcRows(RowForms):
    pairs = (("input_ids", "labels"), ("text", "text_target"), ("input", "output"))

    def cell_reader(self, sample: Sequence[str]) -> CellReader:
        return json.loads

    def example(self, row: Row, column_names: Sequence[str]) -> Example:
        if isinstance(row, tuple | list) and len(row) == 2 and _is_side(row[0], in_tuple=isinstance(row, tuple)):
            return Example(*map(as_text, row))
        if isinstance(row, Mapping) and "train" in row and not row.keys() & {"input_ids", "text", "input"}:
            return _task_example(row)
        return super().example(row, column_names)

    def sides(self, row: Mapping[str, Row], column_names: Sequence[str]) -> tuple[str, str | None]:
        first, target = super().sides(row, column_names)
        return first, None if target == "labels" and _has_own_labels(row) else target


def _task_example(task: Mapping[str, Row]) -> Example:
    """The last pair whose output is known is the one to learn, and those before it are demonstrations."""
    others = {name: part for name, part in task.items() if name not in ("train", "test", "id")}
    if not (pairs := solved_pairs(task)):
        raise ValueError("the task has no pair with an output")
    question, answer = render_question(pairs[:-1], pairs[-1]["input"]), render_grid(pairs[-1]["output"], compact=True)
    return Example(Text(question), Text(answer), labels=others, id=task.get("id"))


def _is_side(part: Row, in_tuple: bool) -> bool:
    """Whether the first of two parts is a grid, as a value, text or ids, and not the first row of a grid."""
    return isinstance(part, str) or not is_ids(part) or (in_tuple and max(part, default=0) > 9)


def _has_own_labels(row: Mapping[str, Row]) -> bool:
    """Whether `labels` only says which of the ids to learn, and is no second grid."""
    labels, ids = np.asarray(row["labels"]), np.asarray(row["input_ids"])
    if labels.shape != ids.shape or not ((labels == ids) | (labels == IGNORED_LABEL)).all():
        return False
    # A corpus's rows name their task, and there an output may equal its input.
    is_one_grid = np.count_nonzero(ids == ids[:1]) == 1
    return not ("task" in row and is_one_grid and IGNORED_LABEL not in labels)
