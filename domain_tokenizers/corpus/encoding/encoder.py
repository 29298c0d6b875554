"""Records -> ids, with a decision on every foreign symbol, and on every record that is no value."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Array, Carry, Ragged
from ...errors import InputError, clip
from ..records import OnUnknown, Records, check_on_unknown
from .marking import MarkingEncoder

# With this share of foreign symbols, the file is probably of another domain.
SUSPICIOUS_SHARE = 0.1
ALL_SKIPPED = "every record is foreign, and was skipped. Is it a file of another domain?"


@dataclass
class Encoded:
    """Records with their ids, without the template's special tokens."""

    records: Records
    ids: Ragged
    targets: Ragged | None = None

    def take(self, rows: Array) -> "Encoded":
        return Encoded(self.records.take(rows), self.ids.take(rows), self.targets and self.targets.take(rows))


class RecordEncoder:
    def __init__(self, tokenizer: DomainTokenizer, on_unknown: OnUnknown) -> None:
        check_on_unknown(on_unknown)
        self._tokenizer, self._on_unknown, self._marking = tokenizer, on_unknown, MarkingEncoder(tokenizer)

    def encode(self, batches: Iterable[Records], counts: Counter[str]) -> Iterator[Encoded]:
        """Counts `records`, `unknown_symbols`, `records_with_unknowns`, `skipped_records` and `unnamed_records`."""
        batches = iter(batches)
        for records in batches:
            if records.is_piece:
                yield from self._encode_long_record(records, batches, counts)
                continue
            encoded, foreign = self._encode(records, None)
            self._count(foreign, counts)
            counts["unnamed_records"] += records.unnamed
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
        """Also gives the number of foreign symbols in each record. One that is no value has at least one."""
        marking, foreign = self._marking, np.zeros(len(records), np.int64)
        ids = marking.encode(records, carry)
        if records.faults or ids.ids.max(initial=0) >= marking.first_mark:
            foreign = marking.count(ids)
            self._refuse(records, ids, foreign)
            faulty = list(records.faults)
            foreign[faulty] = np.maximum(foreign[faulty], 1)
            ids = ids._replace(ids=marking.unmarked(ids.ids))
        ids = ids._replace(ids=ids.ids.astype(self._tokenizer.engine.dtype, copy=False))
        targets = None if records.targets is None else self._tokenizer.encode_ragged(records.targets.fill_null(""))
        return Encoded(records, ids, targets), foreign

    def _refuse(self, records: Records, ids: Ragged, foreign: Array) -> None:
        """Raises for the first record that may be neither kept nor skipped."""
        if self._on_unknown == "skip":
            return
        is_keeping = self._on_unknown == "keep"
        with_symbols = [] if is_keeping and self._marking.can_keep else np.flatnonzero(foreign)[:1].tolist()
        with_faults = [row for row, fault in records.faults.items() if not (is_keeping and fault.has_text)]
        if (row := min([*with_symbols, *with_faults], default=None)) is not None:
            raise self._symbol_error(records, row, ids) if row in with_symbols else records.refusal(row)

    def _symbol_error(self, records: Records, row: int, ids: Ragged) -> InputError:
        tokenizer, marks = self._tokenizer, ids.ids[ids.ids >= self._marking.first_mark]
        found = self._marking.locate(records.texts[row].as_py(), int(marks[0]))
        symbol = clip(found.text) if found else "a symbol at the start of this stretch"
        if self._marking.is_special(int(marks[0])):
            cause, kept = f"{symbol} is a special token, not data", "that token"
        else:
            cause, kept = f"{symbol} is not in this vocabulary for {tokenizer.domain}", tokenizer.unk_token
        # The first one does not count, or a single typo in a short record would look like the wrong file.
        is_suspicious = (len(marks) - 1) / len(ids.ids) > SUSPICIOUS_SHARE
        cause += "; is this a file of another domain?" if is_suspicious else "."
        keep = f"--on-unknown keep encodes it as {kept}, and " if self._marking.can_keep else ""
        advice = f"{keep}--on-unknown skip leaves such records out. {tokenizer.policy.advice}"
        return records.error(row, f"{cause} {advice}".strip(), found.position if found else 0)
