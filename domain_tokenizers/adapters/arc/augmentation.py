"""The symmetries of a grid, and permutations of its colours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..augmentation import Augmenter, Variant
from ..base import DomainTokenizer
from ..rows import Text, Value, is_ids
from .grids import COLOURS, as_cells
from .texts import END, START, is_compact, parse_grids, render_grid

SYMMETRIES = 8


@dataclass(frozen=True)
class Augmentation:
    """`symmetry % 4` quarter turns, then from 4 on a transposition; and colour `c` becomes `colours[c]`.

    >>> turn = Augmentation(symmetry=1)
    >>> turn([[1, 2]]), turn.inverse()(turn([[1, 2]]))
    ([[2], [1]], [[1, 2]])
    """

    symmetry: int = 0
    colours: tuple[int, ...] = tuple(range(COLOURS))

    def __post_init__(self) -> None:
        if self.symmetry not in range(SYMMETRIES) or sorted(self.colours) != list(range(COLOURS)):
            raise ValueError(f"symmetry must be 0 to 7, and colours a permutation of 0 to 9; got {self}")

    @classmethod
    def random(cls, seed: int | np.random.Generator | None = None, keep_black: bool = True) -> Augmentation:
        generator, kept = np.random.default_rng(seed), int(keep_black)
        colours = (*range(kept), *generator.permutation(np.arange(kept, COLOURS)).tolist())
        return cls(int(generator.integers(SYMMETRIES)), colours)

    def inverse(self) -> Augmentation:
        # The last four are reflections, which undo themselves.
        symmetry = -self.symmetry % 4 if self.symmetry < 4 else self.symmetry
        return Augmentation(symmetry, tuple(np.argsort(self.colours).tolist()))

    def __call__(self, value: Value) -> Value:
        """Applies to a grid, a pair, a list of pairs or a whole task."""
        if isinstance(value, Mapping):
            return {
                key: self(part) if key in ("train", "test", "input", "output") else part for key, part in value.items()
            }
        if isinstance(value, Sequence) and all(isinstance(pair, Mapping) for pair in value):
            return [self(pair) for pair in value]
        turned = np.rot90(np.array(self.colours)[as_cells(value)], self.symmetry % 4)
        return (turned.T if self.symmetry >= 4 else turned).tolist()


class RandomSymmetry(Augmenter):
    """One `Augmentation` for all grids of a row. A text keeps its layout."""

    def read(self, tokenizer: DomainTokenizer, content: Value) -> Value:
        # A row may hold many grids, and a value is only one.
        return Text(tokenizer.decode(content)) if is_ids(content) else content

    def vary(self, value: Value, target: Value, random: np.random.Generator) -> Variant:
        augmentation = Augmentation.random(random)
        return Variant(_applied(augmentation, value), None if target is None else _applied(augmentation, target))


def _applied(augmentation: Augmentation, side: Value) -> Value:
    if not isinstance(side, str):
        return augmentation(side)
    grids = "".join(render_grid(augmentation(grid), is_compact(side)) for grid in parse_grids(side))
    is_prompt = side.endswith(END + START)
    return Text(grids + START * is_prompt)
