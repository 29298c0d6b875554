"""The audit's count of tokens and of foreign symbols."""

from typing import TypedDict

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Array, Carry, Ragged
from ...engine.runtime import kernel
from ...errors import describe_place
from ..encoding.marking import MarkingEncoder
from ..records import Records

SYMBOL_KINDS, EXAMPLES, SHOWN_CHARACTERS, CONTEXT = 2000, 5, 120, 4
OTHER_SYMBOLS = "(others)"


class ForeignSymbol(TypedDict):
    symbol: str
    count: int
    first: str
    context: str


class Listing(TypedDict):
    records: int
    examples: list[dict[str, str]]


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
        kernel(_count, len(ids.ids))(ids.ids, self._counts)
        has_marks = marking.count(ids) > 0
        affected = np.count_nonzero(has_marks)
        for row, fault in sorted(records.faults.items()):
            affected += not has_marks[row]
            add_example(self.not_values, records, row, cause=fault.cause)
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


def add_example(listing: Listing, records: Records, row: int, **details: str) -> None:
    listing["records"] += 1
    if len(listing["examples"]) < EXAMPLES:
        listing["examples"].append({"place": describe_place(records.path, records.names[row].as_py()), **details})


def _count(ids: Array, counts: Array) -> None:
    for token_id in ids:
        counts[token_id] += 1
