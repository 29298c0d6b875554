"""The ids of windows: by one look-up a byte where each symbol is a token, and else through the tokenizer."""

import string
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from ...adapters.base import DomainTokenizer
from ...adapters.rows import Example, Value
from ...corpus.encoding.quality import BYTES, ambiguous_bytes, symbol_weights
from ...engine import Array, Ragged
from ...engine.compile.machine import FIRST_LETTER, NO_ID, NON_ASCII
from ...engine.ragged import offsets_of
from ...errors import UnknownSymbolError
from ..symbols import mean_by_token
from .fasta import NO_LETTERS, Stretches

REFUSED = -1
# Longer than any k-mer.
PROBE_RUN = 32


class WindowEncoder:
    """A snapshot of the tokenizer's letters: make the data set after the last change to the tokenizer."""

    def __init__(self, tokenizer: DomainTokenizer, soft_masked: float | None) -> None:
        self._tokenizer = tokenizer
        augmenter = tokenizer.augmenter
        self.other_strand: Callable[[str], str] | None = augmenter.other_strand if augmenter else None
        self._frame = tokenizer.engine.templates[False, True]
        self.is_ambiguous = ambiguous_bytes(tokenizer)
        self.tables = self._letter_tables()
        self._letters = NO_LETTERS if self.tables is None else _as_letters(self.tables)
        self._weights = None if soft_masked is None else symbol_weights(tokenizer, soft_masked)

    def encode(self, stretches: Stretches) -> dict[str, Ragged]:
        """`input_ids` and, if asked for, `loss_weights`. Raises UnknownSymbolError for a symbol of another domain."""
        if self.tables is None:
            return self._encode_texts(stretches)
        before, after = self._frame.before, self._frame.after
        ids, is_refused = _framed(stretches, self.tables, before, after, self._letters)
        if is_refused:
            return self._encode_texts(stretches)
        if self._weights is None:
            return {"input_ids": ids}
        weights, _ = _framed(stretches, np.stack([self._weights] * 2), [1] * len(before), [1] * len(after), NO_LETTERS)
        return {"input_ids": ids, "loss_weights": weights}

    def _encode_texts(self, stretches: Stretches) -> dict[str, Ragged]:
        windows = stretches.windows
        forward = stretches._replace(windows=windows._replace(is_reverse=np.zeros_like(windows.is_reverse)))
        joined = str(forward.looked_up(BYTES).data, "latin-1")
        as_written = [joined[start:end] for start, end in pairwise(offsets_of(windows.lengths).tolist())]
        symbols = [
            self.other_strand(window) if is_reverse and self.other_strand else window
            for window, is_reverse in zip(as_written, windows.is_reverse.tolist(), strict=True)
        ]
        values = list(map(self._value, symbols))
        ids = self._tokenizer.encode_ragged(list(map(self._tokenizer.text_of, values)))
        if (unk_id := self._tokenizer.unk_token_id) is not None:
            for row in np.unique(ids.offsets.searchsorted(np.flatnonzero(ids.ids == unk_id), "right") - 1).tolist():
                self._refuse_foreign(as_written[row], row)
        fields = {"input_ids": Ragged(ids.ids.astype(np.int64), ids.offsets)}
        if self._weights is not None:
            by_symbol = Ragged(stretches.looked_up(self._weights), offsets_of(windows.lengths)).rows()
            places = self._tokenizer.token_index(values).rows()
            weights = list(map(mean_by_token, by_symbol, places, ids.lengths.tolist(), strict=False))
            fields["loss_weights"] = Ragged(np.concatenate(weights), ids.offsets)
        return fields

    def _value(self, symbols: str) -> Value:
        return self._tokenizer.read_row(Example(symbols)).input

    def _ids_of(self, symbols: str) -> list[int]:
        """Empty if the symbols are refused."""
        try:
            return self._tokenizer.encode(
                self._tokenizer.text_of(self._value(symbols)), add_special_tokens=False, verbose=False
            )
        except ValueError:
            return []

    def _refuse_foreign(self, window: str, row: int) -> None:
        """The unknown token rightly stands for an ambiguity code, and for what is left over from k-mers."""
        tokenizer = self._tokenizer
        for symbol in sorted(set(window) - self._own_symbols, key=window.index):
            if self._ids_of(symbol) in ([], [tokenizer.unk_token_id]):
                raise UnknownSymbolError(symbol, row, window.index(symbol))

    @cached_property
    def _own_symbols(self) -> set[str]:
        tokens = self._tokenizer.engine.decoder.tokens
        content = [tokens[token_id] or "" for track in self._tokenizer.tracks() for token_id in track.ids.tolist()]
        letters = "".join(set("".join(content))) + self._tokenizer.ambiguity_codes
        return set(letters.upper() + letters.lower())

    def _letter_tables(self) -> Array | None:
        """`[is_reverse, byte]` to an id, or to REFUSED. None unless a token is always one symbol."""
        tokenizer, decoder = self._tokenizer, self._tokenizer.engine.decoder
        has_words = any(token and len(token) > 1 and token.isalpha() for token in decoder.tokens)
        if has_words or not self._frame.is_frame:
            return None
        id_of = {}
        for letter in string.ascii_letters:
            ids = self._ids_of(letter * PROBE_RUN)
            is_lost = tokenizer.unk_token_id in ids and not self.is_ambiguous[ord(letter)]
            if ids == ids[:1] * PROBE_RUN and ids and not is_lost:
                id_of[letter] = ids[0]
        every_pair = "".join(map("".join, product(id_of, repeat=2)))
        if not id_of or self._ids_of(every_pair) != [id_of[letter] for letter in every_pair]:
            return None

        tables = np.full((2, len(BYTES)), REFUSED, np.int64)
        for letter, token_id in id_of.items():
            tables[0, ord(letter)] = token_id
            # A letter that does not come back, as U does not, changes how its whole window is turned.
            if self.other_strand and self.other_strand(opposite := self.other_strand(letter)) == letter:
                tables[1, ord(letter)] = id_of.get(opposite, REFUSED)
        return tables


def _as_letters(tables: Array) -> Array:
    ids = tables[:, FIRST_LETTER:NON_ASCII]
    return np.where((ids == REFUSED) | (ids > NO_ID), NO_ID, ids).astype(np.uint8)


def _framed(
    stretches: Stretches, tables: Array, before: list[int], after: list[int], letters: Array
) -> tuple[Ragged, bool]:
    """Each window's entries between `before` and `after`, and whether any entry is REFUSED."""
    offsets = offsets_of(stretches.windows.lengths + (len(before) + len(after)))
    out = np.empty(offsets[-1], tables.dtype)
    is_refused = stretches.translate(tables, out, offsets[:-1] + len(before), letters)
    for place, item in enumerate(before):
        out[offsets[:-1] + place] = item
    for place, item in enumerate(after, -len(after)):
        out[offsets[1:] + place] = item
    return Ragged(out, offsets), bool(is_refused.any())
