"""Ids -> text."""

import json
import re
from itertools import groupby, pairwise

import numpy as np
from tokenizers import Tokenizer

from .compile.stages import BYTE_SPELLINGS
from .ragged import Array, Ragged
from .runtime import built_once, kernel
from .spec import Spec, parts_of

IGNORED_LABEL = -100
REPLACEMENT, METASPACE = "\ufffd", "\u2581"
# So many bytes of a token are copied whatever its size, which takes one instruction and no branch.
SHORT_TOKEN = 4
# In the table of the tokens that are one byte. No UTF-8 has it.
NO_LETTER = 0xFF
# Decoders that spell each token by itself, but the first of a row in another way.
FIRST_TOKEN_DIFFERS = ("WordPiece", "Metaspace")
_BYTE_OF = {spelling: byte for byte, spelling in enumerate(BYTE_SPELLINGS)}


class Speller:
    """Joins the UTF-8 of tokens, each followed by `separator`, except for the last of a row."""

    def __init__(self, spellings: list[bytes | None], special_ids: frozenset[int], separator: bytes = b"") -> None:
        # A row for each token, and a last one for U+FFFD.
        rows = [(REPLACEMENT.encode() if row is None else row) + separator for row in [*spellings, None]]
        self._sizes, self._trailing = np.array([len(row) for row in rows], np.int64), len(separator)
        width = max(int(self._sizes.max()), SHORT_TOKEN)
        self._spellings = np.array(rows, f"S{width}").view(np.uint8).reshape(len(rows), width)
        self._letters = np.where(self._sizes == 1, self._spellings[:, 0], NO_LETTER).astype(np.uint8)
        self._sizes_without_specials = self._sizes.copy()
        self._sizes_without_specials[list(special_ids)] = 0

    def join_bytes(self, rows: Ragged, skip_special_tokens: bool = False) -> Ragged:
        sizes = self._sizes_without_specials if skip_special_tokens else self._sizes
        if not self._trailing and sizes.all():
            letters = np.empty(len(rows.ids), np.uint8)
            if kernel(_look_up, len(letters))(rows.ids, self._letters, letters):
                return Ragged(letters, rows.offsets)
        total = kernel(_measure, len(rows.ids))(rows.ids, sizes)
        data, ends = np.empty(total + SHORT_TOKEN, np.uint8), np.zeros(len(rows.offsets), np.int64)
        kernel(_spell, total)(*rows, self._spellings, sizes, self._trailing, data, ends)
        return Ragged(data[: ends[-1]], ends)

    def join(self, rows: Ragged, skip_special_tokens: bool = False) -> list[str]:
        data, ends = self.join_bytes(rows, skip_special_tokens)
        text, bounds = str(data.data, "utf-8", "replace"), pairwise(ends.tolist())
        if text.isascii():
            return [text[start:end] for start, end in bounds]
        return [str(data[start:end].data, "utf-8", "replace") for start, end in bounds]


class Decoder:
    """Skips the -100 of labels, and shows an id that has no token as U+FFFD."""

    def __init__(self, tokenizer: Tokenizer, spec: Spec, size: int, unk_id: int | None) -> None:
        self._tokenizer, self._spec, self._unk_id = tokenizer, spec, unk_id
        self.tokens: list[str | None] = [tokenizer.id_to_token(token_id) for token_id in range(size)]
        self.unused_ids = [token_id for token_id, token in enumerate(self.tokens) if token is None]
        self.special_ids = frozenset(token["id"] for token in spec["added_tokens"] if token["special"])
        self._parts = [*parts_of(spec["normalizer"]), *parts_of(spec["pre_tokenizer"])]
        self._stock_decoder = (spec["decoder"] or {}).get("type")
        self._adds_space = any(
            part.get("add_prefix_space") or part.get("prepend_scheme", "never") != "never" or part.get("prepend")
            for part in self._parts
        )

    def decode(self, rows: Ragged, skip_special_tokens: bool) -> list[str]:
        if self._stock_speller:
            return self._stock_speller.join(rows, skip_special_tokens)
        if self._stock_decoder in FIRST_TOKEN_DIFFERS and (kept := self._kept(rows, skip_special_tokens)):
            kept.ids[kept.offsets[:-1][kept.lengths > 0]] += len(self.tokens)
            return self._speller_by_place.join(kept)
        return [self._decode_by_backend(row, skip_special_tokens) for row in rows.tolist()]

    def spell(self, rows: Ragged, skip_special_tokens: bool) -> list[str]:
        """The characters that the tokens of each row stand for, without what the vocabulary writes around them."""
        texts = self._own_speller.join(rows, skip_special_tokens)
        return [text.removeprefix(" ") for text in texts] if self._adds_space else texts

    @built_once
    def widths(self) -> Array:
        """How many characters of a text each id stands for: none for a special token, one for the unknown token.

        Where the pipeline puts a space before a text, a token's first space does not count.
        """
        spellings = [(spelling or b"").removeprefix(b" " * self._adds_space) for spelling in self._own_spellings]
        widths = np.array([sum(byte & 0xC0 != 0x80 for byte in spelling) for spelling in spellings], np.int64)
        widths[list(self.special_ids)] = 0
        widths[[] if self._unk_id is None else self._unk_id] = 1
        return widths

    @built_once
    def edge_spaces(self) -> Array:
        """How many spaces each token starts and ends with, those of a byte-level vocabulary included."""
        tokens = [(token or "").replace(BYTE_SPELLINGS[ord(" ")], " ") for token in self.tokens]
        return np.array([(len(token) - len(token.lstrip()), len(token) - len(token.rstrip())) for token in tokens])

    @built_once
    def _stock_speller(self) -> Speller | None:
        """None for a decoder that does more than join tokens."""
        has_decoder = self._tokenizer.decoder is not None
        if has_decoder and self._stock_decoder not in ("Fuse", "ByteLevel"):
            return None
        spell = _level_bytes if self._stock_decoder == "ByteLevel" else str.encode
        spellings = [None if token is None else spell(token) for token in self.tokens]
        return Speller(spellings, self.special_ids, b"" if has_decoder else b" ")

    @built_once
    def _speller_by_place(self) -> Speller:
        """Has each token as it is spelled after another, and then each as the first of a row."""
        decode = self._tokenizer.decoder.decode
        spellings = [*(decode(["a", token])[1:] for token in self.tokens), *(decode([token]) for token in self.tokens)]
        return Speller([spelling.encode() for spelling in spellings], frozenset())

    @built_once
    def pieces(self) -> list[str | None]:
        """What `tokenize` shows for each id. None where that depends on the text, as for a token that takes spaces."""
        pieces, normalizer = self.tokens.copy(), self._tokenizer.normalizer
        for token in self._spec["added_tokens"]:
            content = token["content"]
            matched = normalizer.normalize_str(content) if normalizer and token["normalized"] else content
            if matched != content or token["lstrip"] or token["rstrip"]:
                pieces[self._tokenizer.token_to_id(content)] = None
        return pieces

    @built_once
    def _own_speller(self) -> Speller:
        return Speller(self._own_spellings, self.special_ids)

    @built_once
    def _own_spellings(self) -> list[bytes | None]:
        model, added = self._spec["model"], {token["id"] for token in self._spec["added_tokens"]}
        prefix, suffix = (model.get(key) or "" for key in ("continuing_subword_prefix", "end_of_word_suffix"))
        is_byte_level = any(part["type"] == "ByteLevel" for part in self._parts)
        default_space = METASPACE if METASPACE in json.dumps(self._parts, ensure_ascii=False) else " "
        space = next((part["replacement"] for part in self._parts if part["type"] == "Metaspace"), default_space)

        def own_bytes(token: str) -> bytes:
            if model.get("byte_fallback") and re.fullmatch("<0x[0-9A-F]{2}>", token):
                return bytes.fromhex(token[3:5])
            bare = token.removeprefix(prefix).removesuffix(suffix) or token
            return _level_bytes(bare) if is_byte_level else bare.replace(space, " ").encode()

        return [
            None if token is None else token.encode() if token_id in added else own_bytes(token)
            for token_id, token in enumerate(self.tokens)
        ]

    def _kept(self, rows: Ragged, skip_special_tokens: bool) -> Ragged | None:
        """A copy without the ids that are skipped. None if another id may have no token."""
        if self.unused_ids:
            return None
        places = np.flatnonzero(~np.isin(rows.ids, [IGNORED_LABEL, *(self.special_ids if skip_special_tokens else ())]))
        ids = rows.ids[places].astype(np.int64)
        if not 0 <= ids.min(initial=0) <= ids.max(initial=0) < len(self.tokens):
            return None
        return Ragged(ids, places.searchsorted(rows.offsets))

    def _decode_by_backend(self, ids: list[int], skip_special_tokens: bool) -> str:
        labelled = [token_id for token_id in ids if token_id != IGNORED_LABEL]
        runs = groupby(
            labelled, key=lambda token_id: 0 <= token_id < len(self.tokens) and self.tokens[token_id] is not None
        )
        return "".join(
            self._tokenizer.decode(list(run), skip_special_tokens) if known else REPLACEMENT * len(list(run))
            for known, run in runs
        )


def _level_bytes(token: str) -> bytes:
    """What a token of a byte-level vocabulary stands for. An added one may hold any character."""
    return bytes(map(_BYTE_OF.__getitem__, token)) if _BYTE_OF.keys() >= set(token) else token.encode()


def _measure(ids: Array, sizes: Array) -> int:
    total, last = 0, np.uint64(len(sizes) - 1)
    for token_id in ids:
        # Seen as unsigned, a negative id is past the vocabulary too.
        total += sizes[min(np.uint64(token_id), last)]
    return total


def _look_up(ids: Array, letters: Array, out: Array) -> bool:
    """False as soon as a token is more than a letter."""
    last = np.uint64(len(letters) - 1)
    for at in range(len(ids)):
        out[at] = letter = letters[min(np.uint64(ids[at]), last)]
        if letter == NO_LETTER:
            return False
    return True


def _spell(ids: Array, offsets: Array, spellings: Array, sizes: Array, trailing: int, out: Array, ends: Array) -> None:
    end, last = 0, np.uint64(len(sizes) - 1)
    for row in range(len(offsets) - 1):
        for token_id in ids[offsets[row] : offsets[row + 1]]:
            if token_id == IGNORED_LABEL:
                continue
            token, place = min(np.uint64(token_id), last), np.uint64(end)
            a, b, c, d = spellings[token, 0], spellings[token, 1], spellings[token, 2], spellings[token, 3]
            out[place], out[place + np.uint64(1)], out[place + np.uint64(2)], out[place + np.uint64(3)] = a, b, c, d
            for at in range(SHORT_TOKEN, sizes[token]):
                out[end + at] = spellings[token, at]
            end += sizes[token]
        ends[row + 1] = end = max(end - trailing, ends[row])
