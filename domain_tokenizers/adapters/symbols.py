"""From the symbols of a value (bases, residues, atoms) to the tokens that hold them."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ..engine import Array, Located, Ragged
from ..engine.ragged import offsets_of
from ..engine.runtime import kernel
from .notation import Notation

NO_TOKEN = -1
_IS_VISIBLE = np.array([not chr(byte).isspace() for byte in range(256)])


def characters(texts: Sequence[str], tokens: Collection[str] = ()) -> Ragged:
    """One byte for each character. Each of `tokens` that is written out becomes a * and spaces, and so one symbol."""
    joined = "".join(texts)
    if written := [token for token in tokens if len(token) > 1 and token[0] in joined and token in joined]:
        pattern = re.compile("|".join(map(re.escape, sorted(written, key=len, reverse=True))))
        joined = "".join(pattern.sub(lambda token: "*".ljust(len(token[0])), text) for text in texts)
    if not joined.isascii():
        joined = re.sub(r"\s", " ", joined)
    return Ragged(np.frombuffer(joined.encode("ascii", "replace"), np.uint8), offsets_of(list(map(len, texts))))


def places_where(is_wanted: Array, offsets: Array) -> Ragged:
    """The places within each row at which `is_wanted` holds."""
    places = np.flatnonzero(is_wanted)
    bounds = np.searchsorted(places, offsets)
    places -= np.repeat(offsets[:-1], np.diff(bounds))
    return Ragged(places, bounds)


def character_places(values: Sequence[str], notation: Notation, tokens: Collection[str]) -> Ragged:
    """Where each character of a value, other than white space, stands in its text."""
    if notation.is_identity:
        letters = characters(values, tokens)
        return places_where(_IS_VISIBLE[letters.ids], letters.offsets)
    letters = characters(values)
    if not notation.is_plain(letters.ids.tobytes()):
        return Ragged.from_rows([notation.places(value) for value in values])
    counts = letters.lengths
    indices = np.arange(len(letters.ids)) - np.repeat(letters.offsets[:-1], counts)
    return Ragged(notation.positions(indices, np.repeat(counts, counts)), letters.offsets)


def tokens_at(places: Ragged, located: Located) -> Ragged:
    """For each place in a row's text, the first token that covers it."""
    index = np.empty(len(places.ids), np.int64)
    token_of = np.empty(max(places.ids.max(initial=0), located.ends.max(initial=0)) + 1, np.int64)
    kernel(_find_tokens, len(index))(*places, located.rows.offsets, located.starts, located.ends, token_of, index)
    return Ragged(index, places.offsets)


def _find_tokens(
    places: Array, bounds: Array, token_bounds: Array, starts: Array, ends: Array, token_of: Array, index: Array
) -> None:
    for row in range(len(bounds) - 1):
        for symbol in range(bounds[row], bounds[row + 1]):
            token_of[places[symbol]] = NO_TOKEN
        first = token_bounds[row]
        for token in range(token_bounds[row + 1] - 1, first - 1, -1):
            for place in range(starts[token], ends[token]):
                token_of[place] = token - first
        for symbol in range(bounds[row], bounds[row + 1]):
            index[symbol] = token_of[places[symbol]]
