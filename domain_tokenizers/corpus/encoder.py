"""Records -> ids, with a decision on every foreign symbol."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..adapters.base import DomainTokenizer
from ..engine import Array, Carry, Ragged
from ..errors import InputError, clip
from .marking import MarkingEncoder
from .records import Records

ON_UNKNOWN = ("error", "keep", "skip")
# With this share of foreign symbols, the file is probably of another domain.
SUSPICIOUS_SHARE = 0.1


@dataclass
class Encoded:
    """Records whose texts have become ids, without the template's special tokens."""

    records: Records
    ids: Ragged
    targets: Ragged | None = None

    def take(self, rows: Array) -> "Encoded":
        def taken(values: Any) -> Any:
            return None if values is None else values.take(rows)

        columns = {name: taken(values) for name, values in self.records.columns.items()}
        records = replace(self.records, ids=taken(self.records.ids), columns=columns)
        return Encoded(records, taken(self.ids), taken(self.targets))


class RecordEncoder:
    def __init__(self, tokenizer: DomainTokenizer, on_unknown: str) -> None:
        self.check(on_unknown)
        self._tokenizer, self._on_unknown, self._marking = tokenizer, on_unknown, MarkingEncoder(tokenizer)

    @staticmethod
    def check(on_unknown: str) -> None:
        if on_unknown not in ON_UNKNOWN:
            raise ValueError(f"on_unknown must be one of {', '.join(ON_UNKNOWN)}; got {on_unknown!r}")

    def encode(self, batches: Iterable[Records], counts: Counter[str]) -> Iterator[Encoded]:
        """Adds to the counts `records`, `unknown_symbols`, `records_with_unknowns` and `skipped_records`."""
        batches = iter(batches)
        for records in batches:
            if records.is_piece:
                yield from self._encode_long_record(records, batches, counts)
                continue
            encoded, foreign = self._encode(records, None)
            self._count(foreign, counts)
            if self._on_unknown == "skip" and foreign.any():
                encoded = encoded.take(np.flatnonzero(foreign == 0))
            if len(encoded.records):
                yield encoded

    def _encode_long_record(
        self, records: Records, following: Iterator[Records], counts: Counter[str]
    ) -> Iterator[Encoded]:
        carry, total, held = Carry(), np.zeros(1, np.int64), 0
        # Whether to skip a record is known only at its end. Until then its ids wait on disk.
        with tempfile.TemporaryFile() as waiting:
            while True:
                encoded, foreign = self._encode(records, carry)
                total += foreign
                if self._on_unknown == "skip":
                    pickle.dump(encoded, waiting)
                    held += 1
                else:
                    yield encoded
                if not records.is_open:
                    break
                records = next(following)
            self._count(total, counts)
            waiting.seek(0)
            for _ in range(0 if total.any() else held):
                yield pickle.load(waiting)

    def _count(self, foreign: Array, counts: Counter[str]) -> None:
        affected = int(np.count_nonzero(foreign))
        skipped = affected if self._on_unknown == "skip" else 0
        counts.update(
            records=len(foreign) - skipped,
            unknown_symbols=int(foreign.sum()),
            records_with_unknowns=affected,
            skipped_records=skipped,
        )

    def _encode(self, records: Records, carry: Carry | None) -> tuple[Encoded, Array]:
        """Also gives the number of foreign symbols in each record."""
        marking, foreign = self._marking, np.zeros(len(records), np.int64)
        ids = marking.encode(records, carry)
        if ids.ids.max(initial=0) >= marking.first_mark:
            places = np.flatnonzero(ids.ids >= marking.first_mark)
            foreign = np.diff(places.searchsorted(ids.offsets))
            if self._on_unknown == "error" or (self._on_unknown == "keep" and not marking.can_keep):
                share = (len(places) - 1) / len(ids.ids)  # One slip proves nothing.
                raise self._refusal(records, int(foreign.nonzero()[0][0]), int(ids.ids[places[0]]), share)
            ids = ids._replace(ids=marking.unmarked(ids.ids))
        ids = ids._replace(ids=ids.ids.astype(self._tokenizer.engine.dtype, copy=False))
        targets = None if records.targets is None else self._tokenizer.encode_ragged(records.targets.fill_null(""))
        return Encoded(replace(records, texts=None, targets=None), ids, targets), foreign

    def _refusal(self, records: Records, row: int, mark: int, share: float) -> InputError:
        found, tokenizer = self._marking.locate(records.texts[row].as_py(), mark), self._tokenizer
        symbol = clip(found.text) if found else "a symbol at the start of this stretch"
        if self._marking.is_special(mark):
            cause, kept = f"{symbol} is a special token, not data", "that token"
        else:
            cause, kept = f"{symbol} is not in this vocabulary for {tokenizer.domain}", tokenizer.unk_token
        if share > SUSPICIOUS_SHARE:
            cause += "; is this a file of another domain?"
        keep = f"--on-unknown keep encodes it as {kept}, and " if self._marking.can_keep else ""
        advice = f"{keep}--on-unknown skip leaves such records out. {tokenizer.policy.advice}"
        return records.error(
            row, f"{cause}{'' if cause.endswith('?') else '.'} {advice}".strip(), found.position if found else 0
        )
