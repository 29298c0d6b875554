"""From what is known of each symbol (base, residue, atom) to what is known of each token.

`places` is a row of `token_index`: where each symbol's token is, or -1.
"""

import numpy as np

from ..engine import Array


def mean_by_token(weights: Array, places: Array, length: int) -> Array:
    """A token weighs the mean of its symbols, and 1 if it has none."""
    weights, places = weights[places >= 0], places[places >= 0]
    counts, totals = np.bincount(places, minlength=length), np.bincount(places, weights, minlength=length)
    return np.where(counts > 0, totals / np.maximum(counts, 1), 1).astype(np.float32)


def first_by_token(labels: Array, is_given: Array, places: Array, length: int, fill: float) -> Array:
    """A token gets the label of the first of its symbols that has one."""
    is_given = is_given & (places >= 0)
    tokens, firsts = np.unique(places[is_given], return_index=True)
    by_token = np.full(length, fill, labels.dtype)
    by_token[tokens] = labels[is_given][firsts]
    return by_token
