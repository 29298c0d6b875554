"""The same problem with its operands swapped."""

import re

import numpy as np

from ..augmentation import Augmenter, Variant

_COMMUTATIVE = re.compile(r"([0-9.]+)([+*])([0-9.]+)(=.*)?")


class SwappedOperands(Augmenter):
    """Swaps in half of the sums and products of two numbers. Other problems stay."""

    def vary(self, value: str, target: str | None, random: np.random.Generator) -> Variant | None:
        problem = _COMMUTATIVE.fullmatch("".join(value.split()))
        if problem is None or random.random() < 0.5:
            return None
        spans = [problem.span(part) for part in (3, 2, 1, 4)]
        order = np.concatenate([np.arange(*span) for span in spans])
        return Variant(problem.expand(r"\3\2\1\4"), target, order)
