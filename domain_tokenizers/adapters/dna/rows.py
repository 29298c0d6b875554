"""How files and rows spell a sequence of bases."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..rows import CellReader, RowForms

LOOKS_LIKE_VALUE = re.compile(r"[-ACGTUNRYSWKMBDHV ]*[ACGTUNRYSWKMBDHV][- ]*", re.IGNORECASE)
# Longer words that overlap are blocks of a repeat, such as the ten bases of a GenBank listing.
LONGEST_KMER = 8


class DnaRows(RowForms):
    droppable = {"gaps": r"[-.]"}

    def cell_reader(self, sample: Sequence[str]) -> CellReader | None:
        rows = [words for cell in sample if " " in cell and len(words := cell.split()) > 1]
        # In a run of one base, words overlap by chance.
        proofs = [words for words in rows if len(set(words)) > 2 and _overlap(words)]
        return join_kmers if proofs and 2 * len(proofs) >= len(rows) else None


def join_kmers(cell: str) -> str:
    """DNABERT's tables hold each base k times: "ACG CGT GTA" is ACGTA."""
    words = cell.split()
    if not _overlap(words):
        raise ValueError("the file holds overlapping k-mers, but those of this record do not overlap")
    return "".join([*words[:1], *(word[-1] for word in words[1:])])


def _overlap(words: Sequence[str]) -> bool:
    return all(1 < len(word) <= LONGEST_KMER and word[1:] == following[:-1] for word, following in pairwise(words))
