"""Ids -> text."""

from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from .ragged import Array, Ragged
from .runtime import kernel

IGNORED_LABEL = -100
REPLACEMENT = "\ufffd"


class Decoder:
    """Skips the -100 of labels, and shows an id that has no token as U+FFFD."""

    def __init__(self, tokenizer: Tokenizer, spec: dict[str, Any], size: int, unk_id: int | None) -> None:
        self._tokenizer, self._unk_id = tokenizer, unk_id
        self.tokens: list[str | None] = [tokenizer.id_to_token(token_id) for token_id in range(size)]
        self.unused_ids = [token_id for token_id, token in enumerate(self.tokens) if token is None]
        self.special_ids = frozenset(token["id"] for token in spec["added_tokens"] if token["special"])
        self._separator = {None: " ", "Fuse": ""}.get(spec["decoder"] and spec["decoder"]["type"])

        # A row for each token, and a last one for U+FFFD.
        spellings = [((token or REPLACEMENT) + (self._separator or "")).encode() for token in [*self.tokens, None]]
        self._sizes = np.array([len(spelling) for spelling in spellings], np.int64)
        self._spellings = np.array(spellings).view(np.uint8).reshape(len(spellings), -1)
        self._sizes_without_specials = self._sizes.copy()
        self._sizes_without_specials[list(self.special_ids)] = 0

    def decode(self, rows: Ragged, skip_special_tokens: bool) -> list[str]:
        if self._separator is None:
            return [self._decode_by_backend(row, skip_special_tokens) for row in rows.tolist()]
        return self.spell(rows, skip_special_tokens, keep_separators=True)

    def spell(self, rows: Ragged, skip_special_tokens: bool, keep_separators: bool = False) -> list[str]:
        """The tokens of each row, joined."""
        sizes = self._sizes_without_specials if skip_special_tokens else self._sizes
        trailing = len(self._separator or "")
        if not keep_separators:
            sizes, trailing = np.maximum(sizes - trailing, 0), 0
        total = kernel(_measure, len(rows.ids))(rows.ids, sizes)
        data, ends = np.empty(total, np.uint8), np.zeros(len(rows.offsets), np.int64)
        kernel(_spell, total)(*rows, self._spellings, sizes, trailing, data, ends)
        text, bounds = str(data[: ends[-1]].data, "utf-8"), pairwise(ends.tolist())
        if text.isascii():
            return [text[start:end] for start, end in bounds]
        return [str(data[start:end].data, "utf-8") for start, end in bounds]

    @cached_property
    def widths(self) -> Array:
        """How many characters of a text each id stands for: none for a special token, one for the unknown token."""
        widths = np.array([len(token or "") for token in self.tokens], np.int64)
        widths[list(self.special_ids)] = 0
        widths[[] if self._unk_id is None else self._unk_id] = 1
        return widths

    def _decode_by_backend(self, ids: list[int], skip_special_tokens: bool) -> str:
        labelled = [token_id for token_id in ids if token_id != IGNORED_LABEL]
        runs = groupby(labelled, key=lambda token_id: 0 <= token_id < len(self.tokens) and bool(self.tokens[token_id]))
        return "".join(
            self._tokenizer.decode(list(run), skip_special_tokens) if known else REPLACEMENT * len(list(run))
            for known, run in runs
        )


def _measure(ids: Array, sizes: Array) -> int:
    total, last = 0, len(sizes) - 1
    for token_id in ids:
        total += sizes[token_id if 0 <= token_id < last else last]
    return total


def _spell(ids: Array, offsets: Array, spellings: Array, sizes: Array, trailing: int, out: Array, ends: Array) -> None:
    end, last = 0, len(sizes) - 1
    for row in range(len(offsets) - 1):
        for token_id in ids[offsets[row] : offsets[row + 1]]:
            if token_id == IGNORED_LABEL:
                continue
            token = token_id if 0 <= token_id < last else last
            spelling, target = spellings[token], out[end:]
            for at in range(sizes[token]):
                target[at] = spelling[at]
            end += sizes[token]
        ends[row + 1] = end = max(end - trailing, ends[row])
