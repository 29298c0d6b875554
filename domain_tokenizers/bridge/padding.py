"""`tok.pad`, which every stock collator calls."""

from collections.abc import Mapping

import numpy as np
from transformers import BatchEncoding
from transformers.utils import to_py_obj

from ..engine import Ragged
from ..engine.batch import Fields, Padding, pad_fields
from .encoding import FIELD_ORDER, EncodingOnEngine
from .tensors import as_tensors, is_torch_tensor


class PaddingOnEngine(EncodingOnEngine):
    def pad(
        self,
        encoded_inputs: object,
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        columns = _columns(encoded_inputs)
        with_mask = (
            "attention_mask" in self.model_input_names if return_attention_mask is None else return_attention_mask
        )
        if columns and self.model_input_names[0] == "input_ids" and (with_mask or "attention_mask" not in columns):
            strategy, _, length, _ = self._get_padding_truncation_strategies(padding, None, max_length, verbose=verbose)
            plan = self._padding(strategy, length, pad_to_multiple_of, padding_side)
            if plan and (padded := _pad_columns(columns, plan, with_mask, return_tensors)):
                return BatchEncoding(padded)
        options = (
            padding,
            max_length,
            pad_to_multiple_of,
            padding_side,
            return_attention_mask,
            return_tensors,
            verbose,
        )
        return super().pad(encoded_inputs, *options)


def _columns(batch: object) -> Fields | None:
    """A batch of rows of ids, by field. None for anything else."""
    if isinstance(batch, list | tuple) and batch and isinstance(batch[0], Mapping):
        batch = {name: [row[name] for row in batch] for name in batch[0]}
    if not isinstance(batch, Mapping):
        return None
    rows = batch.get("input_ids")
    if not isinstance(rows, list) or not rows or any(np.isscalar(value) or value is None for value in batch.values()):
        return None
    is_row = isinstance(rows[0], list) or getattr(rows[0], "ndim", 0) == 1
    return dict(batch) if is_row and all(len(value) == len(rows) for value in batch.values()) else None


def _pad_columns(columns: Fields, plan: Padding, with_mask: bool, return_tensors: str | None) -> dict | None:
    """None for odd input, such as a mask of another length, which the stock method handles or explains."""
    first_row = columns["input_ids"][0]
    if not isinstance(first_row, list):
        return_tensors = return_tensors or ("pt" if is_torch_tensor(first_row) else "np")
        columns = {name: value if name in FIELD_ORDER else to_py_obj(value) for name, value in columns.items()}
    names = [name for name in FIELD_ORDER if name in columns]
    add_mask = with_mask and "attention_mask" not in columns
    try:
        lengths, *others = [list(map(len, columns[name])) for name in names]
        width = plan.width(max(lengths))
        if max(lengths) > width or any(other != lengths for other in others):
            return None
        if return_tensors is None:
            fields = {name: columns[name] for name in names}
            fields |= {"attention_mask": [[1] * length for length in lengths]} if add_mask else {}
            return {**columns, **{name: _pad_lists(rows, name, width, plan) for name, rows in fields.items()}}
        ragged = {name: Ragged.from_rows(columns[name]) for name in names}
    except TypeError, ValueError, RuntimeError:
        return None
    return as_tensors({**columns, **pad_fields(ragged, width, plan, add_mask)}, return_tensors)


def _pad_lists(rows: list[list[int]], name: str, width: int, plan: Padding) -> list[list[int]]:
    fill = [plan.fill(name)]
    if plan.direction == "left":
        return [fill * (width - len(row)) + row for row in rows]
    return [row + fill * (width - len(row)) for row in rows]
