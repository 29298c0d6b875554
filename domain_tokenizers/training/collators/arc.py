"""Grid to grid, for encoder-decoder models."""

from collections.abc import Sequence

from ...adapters.arc.grids import Grid
from ...adapters.arc.texts import parse_grids, render_grid
from ...adapters.arc.tokenizer import ArcTokenizer
from ...adapters.rows import DROPPED_COLUMNS, Example, Row, Value, is_ids
from ...engine import IGNORED_LABEL, Array, Ragged
from .base import Collator


class ArcCollator(Collator):
    """Gives the fields of `encode_grids` for each input, and its output's canvas as `labels`.

    A row is a pair, or a whole task, which stands for all of its pairs.
    With `compact`, both sides are in the compact layout, and there are no `x`, `y` and `object_ids`.
    With `augment`, each row gets one random symmetry and colour permutation.
    """

    tokenizer: ArcTokenizer

    def __init__(
        self, tokenizer: ArcTokenizer, augment: bool = False, seed: int | None = None, *, compact: bool = False
    ) -> None:
        super().__init__(tokenizer, seed, augment=augment)
        self.compact = compact

    def collate(self, rows: Sequence[Row]) -> dict[str, Array]:
        grids = [grid for index, example in enumerate(self.read(rows)) for grid in self._pairs(example, index)]
        inputs, outputs = grids[::2], grids[1::2]
        labels, _ = self.pad(self._encode_grids(outputs), IGNORED_LABEL)
        if not self.compact:
            return {**self.tokenizer.encode_grids(inputs), "labels": labels}
        ids, mask = self.pad(self._encode_grids(inputs))
        return {"input_ids": ids, "attention_mask": mask, "labels": labels}

    def _encode_grids(self, grids: Sequence[Grid]) -> Ragged:
        return self.tokenizer.encode_ragged([render_grid(grid, self.compact) for grid in grids])

    def _pairs(self, example: Example, index: int) -> list[Grid]:
        """Inputs and outputs in turn."""
        grids = self._grids(example.input) + self._grids(example.target)
        if len(grids) == 1 and example.labels.get("labels") is not None:
            # Labels that equal the ids are read as no target. Here they are an output that equals its input.
            return grids * 2
        if len(grids) % 2:
            raise ValueError(f"row {index} of the batch needs an 'input' and an 'output'. {DROPPED_COLUMNS}")
        return grids

    def _grids(self, side: Value) -> list[Grid]:
        if side is None:
            return []
        text = self.tokenizer.decode(side) if is_ids(side) else side
        return parse_grids(text) if isinstance(text, str) else [side]
