"""What the symbols of a row say about it: how much is ambiguous, and how much is soft-masked."""

import string
from dataclasses import dataclass

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Array
from ..records import Records, bytes_of

BYTES = np.arange(256, dtype=np.uint8)
SPACE = ord(" ")


@dataclass
class Quality:
    max_ambiguous: float | None
    is_ambiguous: Array
    # The weight of each byte, if weights are wanted.
    weights: Array | None

    @classmethod
    def of(cls, tokenizer: DomainTokenizer, max_ambiguous: float | None, soft_masked: float | None) -> Quality | None:
        if max_ambiguous is None and soft_masked is None:
            return None
        if not tokenizer.ambiguity_codes:
            raise ValueError(f"--max-ambiguous and --soft-masked are for bases, not for {tokenizer.domain}")
        if not 0 <= (max_ambiguous or 0) <= 1 or (soft_masked or 0) < 0:
            raise ValueError("--max-ambiguous is a share from 0 to 1, and --soft-masked a weight of at least 0")
        weights = None if soft_masked is None else symbol_weights(tokenizer, soft_masked)
        return cls(max_ambiguous, ambiguous_bytes(tokenizer), weights)

    def are_clear(self, symbols: Array, starts: Array, stops: Array) -> Array:
        if self.max_ambiguous is None:
            return np.ones(len(starts), np.bool_)
        places = np.flatnonzero(self.is_ambiguous[symbols])
        return places.searchsorted(stops) - places.searchsorted(starts) <= self.max_ambiguous * (stops - starts)

    def token_weights(self, symbols: Array, bounds: Array | None) -> Array | None:
        """The mean over each token's symbols. `bounds` is None where a token is one symbol."""
        if self.weights is None or bounds is None:
            return None if self.weights is None else self.weights[symbols]
        sums = np.append(0, np.cumsum(self.weights[symbols], dtype=np.float64)).take(bounds, mode="clip")
        widths = np.diff(bounds)
        return np.where(widths > 0, np.diff(sums) / np.maximum(widths, 1), 1).astype(np.float32)


def ambiguous_bytes(tokenizer: DomainTokenizer) -> Array:
    return np.isin(BYTES, list((tokenizer.ambiguity_codes + tokenizer.ambiguity_codes.lower()).encode()))


def symbol_weights(tokenizer: DomainTokenizer, soft_masked: float) -> Array:
    """By byte: `soft_masked` for lower case, 0 for an ambiguity code, and else 1."""
    is_lower = np.isin(BYTES, list(string.ascii_lowercase.encode()))
    return (np.where(is_lower, soft_masked, 1) * ~ambiguous_bytes(tokenizer)).astype(np.float32)


def symbols_of(records: Records) -> Array:
    """A byte for each symbol of the records, as the file had it."""
    texts = records.texts if records.originals is None else records.originals
    data = bytes_of(texts).ids
    if data.min(initial=SPACE + 1) > SPACE and data.max(initial=0) < 128:
        return data
    return np.frombuffer("".join("".join(texts.to_pylist()).split()).encode("ascii", "replace"), np.uint8)
