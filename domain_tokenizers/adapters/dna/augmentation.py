"""The other strand. It is made from the bases, so it is right under any way to split them into tokens."""

import numpy as np

from ..augmentation import Augmenter, Variant
from ..notation import WRITTEN_TOKEN
from . import bases


def _turned(sequence: str) -> str:
    """RNA stays RNA."""
    is_rna = ("U" in sequence or "u" in sequence) and "T" not in sequence and "t" not in sequence
    return bases.other_strand(sequence, is_rna)


class OtherStrand(Augmenter):
    """Turns half of the rows."""

    other_strand = staticmethod(_turned)

    def vary(self, value: str, target: str | None, random: np.random.Generator) -> Variant | None:
        # A token that is written out, such as <mask>, has no other strand.
        if random.random() < 0.5 or WRITTEN_TOKEN.search(value):
            return None
        sequence = "".join(value.split())
        return Variant(_turned(sequence), target and _turned(target), np.arange(len(sequence))[::-1])
