"""Which records do not come back from their ids, and which share them."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from typing import TypedDict

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Array, Ragged
from ...engine.decoder import Speller
from ...engine.runtime import kernel
from ..records import Records, bytes_of
from .symbols import EXAMPLES, SHOWN_CHARACTERS, Listing, add_example

REMEMBERED_FAILURES = 20_000
MULTIPLIER, HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
PLACE_FACTORS = np.random.default_rng(0).integers(1 << 64, size=256, dtype=np.uint64)


class Collisions(TypedDict):
    """Distinct texts that share their ids with another."""

    records: int
    groups: int
    examples: list[list[str]]


class RoundTripTally:
    """Compares each text with what its ids spell, and finds distinct texts that share their ids, by 64-bit hashes."""

    def __init__(self, tokenizer: DomainTokenizer) -> None:
        self._tokenizer, self.failures = tokenizer, Listing(records=0, examples=[])
        self._hashes: list[Array] = [np.empty((2, 0), np.int64)]
        self._lost_texts: dict[int, dict[str, None]] = defaultdict(dict)
        # Of a long record's text, and of what its ids spell. They are one object until the two differ.
        self._digests: list[hashlib._Hash] = []

        # Symbols and tokens as the domain sees them, each by itself. A record that agrees in these has come back.
        ids = np.arange(tokenizer.engine.size + 1)
        tokens = tokenizer.engine.decoder.spell(Ragged(ids[:-1], ids), False)
        self._speller = Speller([self._as_seen(token).encode() for token in tokens], frozenset())
        fold = self._as_seen if tokenizer.notation.is_identity else str.upper
        self._folded = np.arange(256, dtype=np.uint8)
        for byte in range(128):
            if len(seen := fold(chr(byte)).encode()) == 1:
                self._folded[byte] = seen[0]

    def add(self, records: Records, ids: Ragged) -> None:
        texts, spelled = bytes_of(records.originals or records.texts), self._speller.join_bytes(ids)
        differs = np.zeros(len(records), np.bool_)
        kernel(_compare, len(texts.ids))(*texts, *spelled, self._folded, differs)
        rows = np.flatnonzero(differs)
        pairs = self._pairs(records.take(rows), ids.take(rows)) if len(rows) else []
        hashes = np.zeros((2, len(records)), np.int64)
        if records.is_piece:
            self._digest(records, [side.encode() for side in pairs[0]] if pairs else [spelled.ids.data])
            if records.is_open:
                return
            summary = f"{records.start + len(records.texts[0].as_py()):,} symbols with the hash "
            text, decoded = (summary + digest.hexdigest()[:16] for digest in self._digests)
            rows, pairs, hashes[0] = np.array([0]), [(text, decoded)], hash(decoded)
        else:
            with np.errstate(over="ignore"):
                kernel(_hash_rows, len(ids.ids))(*ids, hashes[0].view(np.uint64))
        for row, (text, decoded) in zip(rows.tolist(), pairs, strict=True):
            # Texts that come back from the same ids are the same text, so they keep the hash 0.
            if text != decoded:
                hashes[1, row], text = hash(text), text[:SHOWN_CHARACTERS]
                if self.failures["records"] < REMEMBERED_FAILURES:
                    self._lost_texts[hashes.item(0, row)][text] = None
                add_example(self.failures, records, row, text=text, decoded=decoded[:SHOWN_CHARACTERS])
        self._hashes.append(hashes)
        for row, fault in records.faults.items():
            if not fault.has_text:
                add_example(self.failures, records, row, text=fault.cause, decoded="")

    def _as_seen(self, symbols: str) -> str:
        with suppress(ValueError):
            if isinstance(value := self._tokenizer.from_text(symbols), str):
                return value
        return symbols

    def _digest(self, piece: Records, sides: list[bytes] | list[memoryview]) -> None:
        """One side stands for both."""
        first, second = self._digests if piece.start else [hashlib.sha1()] * 2
        self._digests = [first, first.copy() if second is first and len(sides) == 2 else second]
        first.update(sides[0])
        if self._digests[1] is not first:
            self._digests[1].update(sides[-1])

    def _pairs(self, records: Records, ids: Ragged) -> list[tuple[str, str]]:
        spelled = self._tokenizer.engine.decoder.spell(ids, False)
        if records.originals is None or (records.is_piece and self._tokenizer.notation.overlap):
            return list(map(self._comparable, records.texts.to_pylist(), spelled, strict=True))
        return list(map(self._values, records.originals.to_pylist(), spelled, strict=True))

    def _comparable(self, text: str, spelled: str) -> tuple[str, str]:
        """Both as the domain sees them."""
        text, spelled = "".join(text.split()), "".join(spelled.split())
        if self._tokenizer.notation.overlap:
            return text, spelled
        try:
            original, decoded = self._tokenizer.from_text(text), self._tokenizer.from_text(spelled)
        except ValueError:
            return text, spelled
        return (original, decoded) if isinstance(original, str) else (text, text if original == decoded else spelled)

    def _values(self, original: str, spelled: str) -> tuple[str, str]:
        """Under a notation, which may itself change a symbol: U to T, or a base added to fill a k-mer."""
        tokenizer = self._tokenizer
        value = tokenizer.from_text(original) if tokenizer.is_text(original) else "".join(original.split()).upper()
        try:
            return value, tokenizer.from_text(spelled)
        except ValueError:
            return value, spelled

    def collisions(self) -> Collisions:
        hashes = np.concatenate(self._hashes, axis=1)
        # Only a text that does not come back can share its ids with another.
        hashes = hashes[:, np.isin(hashes[0], hashes[0, hashes[1] != 0])]
        id_hashes, text_hashes = hashes[:, np.lexsort(hashes[::-1])]
        is_new = np.append(True, (np.diff(id_hashes) != 0) | (np.diff(text_hashes) != 0))[: len(id_hashes)]
        shared, sizes = np.unique(id_hashes[is_new], return_counts=True)
        groups = [
            list(self._lost_texts[key])[:EXAMPLES] for key in self._lost_texts.keys() & shared[sizes > 1].tolist()
        ]
        examples = sorted(groups, key=lambda texts: (-len(texts), texts))[:EXAMPLES]
        return Collisions(records=int(sizes[sizes > 1].sum()), groups=int((sizes > 1).sum()), examples=examples)


def _compare(
    texts: Array, offsets: Array, spelled: Array, spelled_offsets: Array, folded: Array, differs: Array
) -> None:
    for row in range(len(differs)):
        text, other = texts[offsets[row] : offsets[row + 1]], spelled[spelled_offsets[row] : spelled_offsets[row + 1]]
        is_different = len(text) != len(other)
        for at in range(0 if is_different else len(text)):
            is_different |= folded[text[at]] != other[at]
        differs[row] = is_different


def _hash_rows(ids: Array, offsets: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        value = np.uint64(offsets[row + 1] - offsets[row])
        for start in range(offsets[row], offsets[row + 1], len(PLACE_FACTORS)):
            # The terms of a sum need not wait for one another.
            stretch = ids[start : min(start + len(PLACE_FACTORS), offsets[row + 1])]
            for at in range(len(stretch)):
                value += np.uint64(stretch[at]) * PLACE_FACTORS[at]
            value = (value ^ value >> HALF) * MULTIPLIER
        hashes[row] = value
