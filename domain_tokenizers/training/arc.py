"""Grid to grid, for encoder-decoder models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..adapters.arc.tokenizer import ArcTokenizer
from ..adapters.arc_tasks import Augmentation
from ..engine import IGNORED_LABEL, Array
from .collator import DROPPED_COLUMNS, Collator

SIDES = (("input", "output"), ("input_ids", "labels"), ("text", "text_target"))


class ArcCollator(Collator):
    """Rows are pairs: `input` and `output`, or `input_ids` and `labels`. Each side is a grid, its text or its ids.

    Gives the fields of `encode_grids` for the input, and the output's canvas as `labels`.
    With `compact`, both sides are in the compact layout, and there are no `x`, `y` and `object_ids`.
    With `augment`, each pair gets one random symmetry and colour permutation.
    """

    tokenizer: ArcTokenizer

    def __init__(
        self, tokenizer: ArcTokenizer, augment: bool = False, seed: int | None = None, *, compact: bool = False
    ) -> None:
        super().__init__(tokenizer, seed)
        self.augment, self.compact = augment, compact

    def collate(self, rows: Sequence[Any]) -> dict[str, Array]:
        pairs = [self._pair(row, index) for index, row in enumerate(rows)]
        if self.augment:
            pairs = [list(map(Augmentation.random(self.random), pair)) for pair in pairs]
        inputs, outputs = zip(*pairs, strict=True)
        labels, is_label = self._padded(self._encode(outputs), None)
        labels[is_label == 0] = IGNORED_LABEL
        if not self.compact:
            return {**self.tokenizer.encode_grids(inputs), "labels": labels}
        ids, mask = self._padded(self._encode(inputs), None)
        return {"input_ids": ids, "attention_mask": mask, "labels": labels}

    def _encode(self, grids: Sequence[Any]) -> Any:
        return self.tokenizer.encode_ragged([self.tokenizer.render(grid, compact=self.compact) for grid in grids])

    def _pair(self, row: Any, index: int) -> list[Any]:
        if not isinstance(row, Mapping):
            return [self._grid(side) for side in row]
        for names in SIDES:
            if all(row.get(name) is not None for name in names):
                return [self._grid(row[name]) for name in names]
        present = [name for name in row if row[name] is not None]
        raise ValueError(f"row {index} needs 'input' and 'output', but has {present}. {DROPPED_COLUMNS}")

    def _grid(self, side: Any) -> Any:
        if isinstance(side, str):
            side = self.tokenizer.encode(side)
        return self.tokenizer.parse(side) if len(side) and np.ndim(side[0]) == 0 else side
