"""The audit's two running tallies of what is lost."""

import hashlib
from collections import defaultdict
from typing import TypedDict

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Carry, Ragged
from ...errors import describe_place
from ..encoding.marking import MarkingEncoder
from ..records import Records

SYMBOL_KINDS, EXAMPLES, REMEMBERED_FAILURES, SHOWN_CHARACTERS, CONTEXT = 2000, 5, 20_000, 120, 4
OTHER_SYMBOLS = "(others)"


class ForeignSymbol(TypedDict):
    symbol: str
    count: int
    first: str
    context: str


class Listing(TypedDict):
    records: int
    examples: list[dict[str, str]]


class Collisions(TypedDict):
    """Distinct texts that share their ids with another."""

    records: int
    groups: int
    examples: list[list[str]]


class SymbolTally:
    """Counts every id, every kind of unknown, and the records that are no values."""

    def __init__(self, tokenizer: DomainTokenizer) -> None:
        self._decoder, self._marking = tokenizer.engine.decoder, MarkingEncoder(tokenizer, SYMBOL_KINDS)
        self._notation = tokenizer.notation
        self._counts = np.zeros(self._marking.first_mark + self._marking.engine.policy.spare_ids, np.int64)
        self._first: dict[int, ForeignSymbol] = {}
        self.foreign_records, self._long_record_counted = 0, False
        self.not_values = Listing(records=0, examples=[])

    def encode(self, records: Records, carry: Carry) -> Ragged:
        marking = self._marking
        ids = marking.encode(records, carry)
        self._counts += np.bincount(ids.ids, minlength=len(self._counts))
        has_marks = marking.count(ids) > 0
        affected = np.count_nonzero(has_marks)
        for row, fault in sorted(records.faults.items()):
            affected += not has_marks[row]
            _add_example(self.not_values, records, row, cause=fault.cause)
        self.foreign_records += 0 if self._long_record_counted else int(affected)
        self._long_record_counted = records.is_open and (self._long_record_counted or bool(affected))
        for mark in np.flatnonzero(self._counts[marking.first_mark :]) + marking.first_mark:
            if mark not in self._first:
                row = int(ids.offsets.searchsorted((ids.ids == mark).argmax(), "right")) - 1
                self._first[mark] = self._describe(records, row, mark)
        return marking.unmarked(ids)

    def _describe(self, records: Records, row: int, mark: int) -> ForeignSymbol:
        text, name = records.texts[row].as_py(), records.names[row].as_py()
        found = None if self._marking.is_catch_all(mark) else self._marking.locate(text, mark)
        if found is None:
            return ForeignSymbol(symbol=OTHER_SYMBOLS, count=0, first=describe_place(records.path, name), context="")
        # Half an element, such as the "a" of [Na+], means little without its neighbours.
        at = text.find(found.text, found.position)
        context = text[max(at - CONTEXT, 0) : at + len(found.text) + CONTEXT][:SHOWN_CHARACTERS]
        place = describe_place(
            records.path, name, records.start + records.symbol_index(self._notation, row, found.position) + 1
        )
        return ForeignSymbol(symbol=found.text[:SHOWN_CHARACTERS], count=0, first=place, context=context)

    def unknown_tokens(self) -> int:
        return int(self._counts[self._marking.first_mark :].sum())

    def foreign_symbols(self) -> list[ForeignSymbol]:
        for mark, symbol in self._first.items():
            symbol["count"] = int(self._counts[mark])
        return sorted(self._first.values(), key=lambda symbol: -symbol["count"])

    def unused_tokens(self) -> list[str]:
        tokens, specials = self._decoder.tokens, self._decoder.special_ids
        return [token for i, token in enumerate(tokens) if token and not self._counts[i] and i not in specials]


class RoundTripTally:
    """Compares each text with what its ids spell, and finds distinct texts that share their ids, by 64-bit hashes."""

    def __init__(self, tokenizer: DomainTokenizer) -> None:
        self._tokenizer, self.failures = tokenizer, Listing(records=0, examples=[])
        self._hashes: list[np.ndarray] = [np.empty((2, 0), np.int64)]
        self._lost_texts: dict[int, dict[str, None]] = defaultdict(dict)
        self._digests: list[hashlib._Hash] = []

    def add(self, records: Records, ids: Ragged) -> None:
        texts, spelled = records.texts.to_pylist(), self._tokenizer.engine.decoder.spell(ids, False)
        if records.originals is None or (records.is_piece and self._tokenizer.notation.overlap):
            pairs = zip(texts, spelled, strict=True)
            comparable = [
                pair if pair[0] == pair[1] and not records.is_piece else self._comparable(*pair) for pair in pairs
            ]
        else:
            comparable = list(map(self._values, records.originals.to_pylist(), spelled))
        if records.is_piece:
            self._digests = self._digests if records.start else [hashlib.sha1(), hashlib.sha1()]
            for digest, text in zip(self._digests, comparable[0], strict=True):
                digest.update(text.encode())
            if records.is_open:
                return
            summary = f"{records.start + len(texts[0]):,} symbols with the hash "
            comparable = [(summary + self._digests[0].hexdigest()[:16], summary + self._digests[1].hexdigest()[:16])]
            spelled = [comparable[0][1]]
        id_hashes = np.array(list(map(hash, spelled)), np.int64)
        # Texts that come back from the same ids are the same text.
        text_hashes = np.array([0 if original == decoded else hash(original) for original, decoded in comparable])
        self._hashes.append(np.stack([id_hashes, text_hashes.astype(np.int64)]))
        for row in np.flatnonzero(text_hashes).tolist():
            text, decoded = (side[:SHOWN_CHARACTERS] for side in comparable[row])
            if self.failures["records"] < REMEMBERED_FAILURES:
                self._lost_texts[hash(spelled[row])][text] = None
            _add_example(self.failures, records, row, text=text, decoded=decoded)
        for row, fault in records.faults.items():
            if not fault.has_text:
                _add_example(self.failures, records, row, text=fault.cause, decoded="")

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
        id_hashes, text_hashes = hashes[:, np.lexsort(hashes[::-1])]
        is_new = np.append(True, (np.diff(id_hashes) != 0) | (np.diff(text_hashes) != 0))[: len(id_hashes)]
        shared, sizes = np.unique(id_hashes[is_new], return_counts=True)
        groups = [
            list(self._lost_texts[key])[:EXAMPLES] for key in self._lost_texts.keys() & shared[sizes > 1].tolist()
        ]
        examples = sorted(groups, key=lambda texts: (-len(texts), texts))[:EXAMPLES]
        return Collisions(records=int(sizes[sizes > 1].sum()), groups=int((sizes > 1).sum()), examples=examples)


def _add_example(listing: Listing, records: Records, row: int, **details: str) -> None:
    listing["records"] += 1
    if len(listing["examples"]) < EXAMPLES:
        listing["examples"].append({"place": describe_place(records.path, records.names[row].as_py()), **details})
