"""ARC grids, in the vocabulary and the canvas of ViTARC (Li et al.), or compactly."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from transformers import BatchEncoding

from ...bridge.tensors import as_tensors
from ...registry import register
from ..base import DomainTokenizer, Drawing, bundled
from ..tracks import Track, content_track
from .augmentation import RandomSymmetry
from .drawing import draw_grid
from .files import ArcJson
from .grammar import ArcGrammar
from .grids import CANVAS_SHAPE, COLOURS, TOKENS, Grid, as_cells, canvas_of, read_grid
from .objects import object_ids
from .rows import ArcRows
from .texts import END, START, Task, render_grid, render_task


@register
class ArcTokenizer(DomainTokenizer):
    """The text carries its own `<s>` and `</s>`, so `add_special_tokens` adds none."""

    domain = "ARC grids"
    presets = bundled("arc")
    roles = {f"{role}_token": f"<{role}>" for role in ("pad", "unk", "cls", "sep", "mask")} | {
        "bos_token": START,
        "eos_token": END,
    }
    examples = ([[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]], [[3]])
    signature = frozenset(TOKENS)
    file_formats = (ArcJson(),)
    column_names = ("grid", "text")
    row_forms = ArcRows()
    answer_marker = START
    augmenter = RandomSymmetry()

    def render(self, value: ArrayLike, compact: bool = False) -> str:
        """The grid on its 33 x 34 canvas or, if `compact`, as rows of cells that each end in `<arc_nl>`.

        >>> load("arc").render([[1, 2]], compact=True)
        '<s><arc_1><arc_2><arc_nl></s>'
        """
        return render_grid(value, compact)

    def from_text(self, text: str) -> Grid:
        return read_grid(text)

    def is_text(self, string: str) -> bool:
        return not string.lstrip().startswith("[")

    def draw(self, value: Grid) -> Drawing:
        return draw_grid(value)

    def render_task(self, task: Task, test_index: int = 0, answer: bool = False) -> str:
        """A whole task in the compact layout: each training pair, then one test input.

        The text ends with the `<s>` that opens the output or, with `answer`, with the whole output.
        """
        return render_task(task, test_index, answer)

    def encode_grids(self, grids: Sequence[ArrayLike], return_tensors: str | None = "np") -> BatchEncoding:
        """`input_ids`, `attention_mask`, `x`, `y` and `object_ids` of the canvases, without going through text.

        `x` is the column and `y` the row of each place on the canvas. Both are 0 at `<s>` and `</s>`.
        """
        vocab, (rows, columns) = self.engine.vocab, CANVAS_SHAPE
        id_of = np.array([vocab[token] for token in TOKENS])
        names = ("input_ids", "attention_mask", "x", "y", "object_ids")
        block = np.zeros((len(names), len(grids), rows * columns + 2), np.int64)
        ids, mask, x, y, objects = block
        ids[:, 0], ids[:, -1], mask[:] = vocab[START], vocab[END], 1
        y[:, 1:-1], x[:, 1:-1] = np.divmod(np.arange(rows * columns), columns)
        for row, grid in enumerate(grids):
            cells = as_cells(grid, f"grid {row}")
            ids[row, 1:-1] = id_of[canvas_of(cells).ravel()]
            objects[row, 1:-1].reshape(CANVAS_SHAPE)[: len(cells), : cells.shape[1]] = object_ids(cells)
        return BatchEncoding(as_tensors(dict(zip(names, block, strict=True)), return_tensors))

    def looks_like_value(self, cell: str) -> bool:
        return cell.startswith(("[[", START, "<arc_"))

    def tracks(self) -> list[Track]:
        return [content_track(self, TOKENS[:COLOURS].__contains__)]

    def grammar(self, shape: ArrayLike | None = None) -> ArcGrammar:
        """One rectangular grid, compact or, if it fits `max_new_tokens`, on the canvas."""
        return ArcGrammar(shape)
