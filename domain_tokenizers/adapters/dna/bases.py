"""Bases: their complements, and how a vocabulary spells them."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from tokenizers import Tokenizer, models

from ...engine import Array
from ...engine.runtime import kernel
from ..notation import Notation, best_notation
from ..vocabulary import alphabet_and_words, bare, mostly

AMBIGUITY_CODES = "NRYSWKMBDHV"
COMPLEMENT = str.maketrans("acgturykmbdhvACGTURYKMBDHV", "tgcaayrmkvhdbTGCAAYRMKVHDB")
_SPACE = ord(" ")
_TO_RNA = str.maketrans("tT", "uU")
_CODES = frozenset(f"ACGTU{AMBIGUITY_CODES}-")
# Of prime length, so that no k-mers fit it.
_SAMPLE = "GATTACAGCTTGACCGTAAGCTAGGCATCGATTCGGATACCTGAATGCCGTTAGCAATCGA"


def other_strand(bases: str, is_rna: bool = False) -> str:
    """
    >>> other_strand("AAcgR")
    'YcgTT'
    """
    opposite = bases.translate(COMPLEMENT)[::-1]
    return opposite.translate(_TO_RNA) if is_rna else opposite


def is_bases(token: str) -> bool:
    return bool(token) and set(token.upper()) <= _CODES


def complement_ids(tokens: Sequence[str | None], special_ids: Collection[int]) -> dict[int, int]:
    """Each id to that of its token's other strand. Tokens that are not bases stay."""
    ids = {token: token_id for token_id, token in enumerate(tokens)}
    is_rna = is_rna_vocabulary([token for token in tokens if token])
    mapping = {}
    for token_id, token in enumerate(tokens):
        if token is None or token_id in special_ids or not is_bases(token):
            mapping[token_id] = token_id
        elif (opposite := other_strand(token, is_rna)) in ids:
            mapping[token_id] = ids[opposite]
        else:
            raise ValueError(f"the vocabulary has {token!r} but not its reverse complement {opposite!r}")
    return mapping


def mirror(ids: Array, is_fixed: Array) -> Array:
    """Reverses each stretch between fixed places, along the last axis."""
    width = ids.shape[-1]
    index = np.arange(width)
    fixed_before = np.maximum.accumulate(np.where(is_fixed, index, -1), axis=-1)
    fixed_after = np.minimum.accumulate(np.where(is_fixed, index, width)[..., ::-1], axis=-1)[..., ::-1]
    return np.take_along_axis(ids, fixed_before + fixed_after - index, axis=-1)


def mean_weights(letters: Array, starts: Array, ends: Array, soft_masked: float) -> Array:
    """The mean weight of the bases in each span, or 1 for a span without any. Spaces do not count."""
    weight_of = np.zeros(256)
    weight_of[list(b"ACGTU")], weight_of[list(b"acgtu")] = 1, soft_masked
    means = np.ones(len(starts), np.float32)
    kernel(_fill_means, len(letters))(letters, starts, np.minimum(ends, len(letters)), weight_of, means)
    return means


def _fill_means(letters: Array, starts: Array, ends: Array, weight_of: Array, means: Array) -> None:
    for span in range(len(means)):
        total, count = 0.0, 0
        for place in range(starts[span], ends[span]):
            total += weight_of[letters[place]]
            count += int(letters[place] != _SPACE)
        if count:
            means[span] = total / count


def is_nucleotide_vocabulary(vocab: Collection[str]) -> bool:
    alphabet, words = alphabet_and_words(vocab)
    letters = set("".join(words or alphabet).upper())
    if not letters >= set("ACG") or not letters & set("TU"):
        return False
    return mostly("(?i)[ACGTUN]+", words) if words else not letters & set("EFLPQ0123456789")


def is_rna_vocabulary(vocab: Collection[str]) -> bool:
    """Whether U takes the place of T."""
    letters = "".join(filter(str.isalpha, map(bare, vocab))).upper()
    return letters.count("U") > 2 * letters.count("T")


def notation_of(backend: Tokenizer) -> Notation:
    vocab = backend.get_vocab(with_added_tokens=False)
    is_rna = is_rna_vocabulary(vocab)
    layouts = [Notation(), Notation(width=1)]
    k = Counter(map(len, filter(str.isalpha, vocab))).most_common(1)[0][0] if any(map(str.isalpha, vocab)) else 1
    if k > 1:
        # Words of three are codons, except in a vocabulary like that of DNABERT.
        is_like_dnabert = isinstance(backend.model, models.WordPiece) and not is_rna
        layouts += [Notation(multiple=k), Notation(width=k, overlap=k != 3 or is_like_dnabert)]
    return best_notation(backend, _SAMPLE, layouts, "TU" if is_rna else "UT")
