"""The other strand. It is made from the bases, so it is right under any way to split them into tokens."""

import numpy as np

from ..augmentation import Augmenter, Variant

COMPLEMENT = str.maketrans("acgturykmbdhvACGTURYKMBDHV", "tgcaayrmkvhdbTGCAAYRMKVHDB")
_AS_RNA = str.maketrans("tT", "uU")


def other_strand(bases: str) -> str:
    """The reverse complement, in the same case. RNA stays RNA.

    >>> other_strand("AAcg"), other_strand("AAGU")
    ('cgTT', 'ACUU')
    """
    opposite = bases.translate(COMPLEMENT)[::-1]
    is_rna = ("U" in bases or "u" in bases) and "T" not in bases and "t" not in bases
    return opposite.translate(_AS_RNA) if is_rna else opposite


class OtherStrand(Augmenter):
    """Turns half of the rows."""

    other_strand = staticmethod(other_strand)

    def vary(self, value: str, target: str | None, random: np.random.Generator) -> Variant | None:
        if random.random() < 0.5:
            return None
        bases = "".join(value.split())
        return Variant(other_strand(bases), target and other_strand(target), np.arange(len(bases))[::-1])
