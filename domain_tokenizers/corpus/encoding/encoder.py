"""Records -> ids, with a decision on every foreign symbol, and on every record that is no value."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Array, Carry, Ragged
from ...engine.texts import Texts
from ...errors import InputError, clip
from ..records import OnUnknown, Records, check_on_unknown
from .marking import MarkingEncoder

# With this share of foreign symbols, the file is probably of another domain.
SUSPICIOUS_SHARE = 0.1


@dataclass
class Encoded:
    """Records with their ids, without the template's special tokens."""

    records: Records
    ids: Ragged
    targets: Ragged | None = None
    # Under a notation, where records are cut: how many symbols each token stands for.
    widths: Ragged | None = None

    def take(self, rows: Array) -> Encoded:
        targets, widths = (ragged and ragged.take(rows) for ragged in (self.targets, self.widths))
        return Encoded(self.records.take(rows), self.ids.take(rows), targets, widths)


@dataclass
class _LongRecord:
    """How far the pieces of a record have got."""

    marked: Carry = field(default_factory=Carry)
    plain: Carry = field(default_factory=Carry)
    symbols: int = 0


class RecordEncoder:
    def __init__(self, tokenizer: DomainTokenizer, on_unknown: OnUnknown, longest_row: int) -> None:
        """The tokens of a record of over `longest_row` get their widths, since it will be cut."""
        check_on_unknown(on_unknown)
        self._longest_row = longest_row
        self._tokenizer, self._on_unknown, self._marking = tokenizer, on_unknown, MarkingEncoder.shared(tokenizer)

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
        progress, total, held = _LongRecord(), np.zeros(1, np.int64), 0
        # Whether to skip a record is known only at its end. Until then its ids wait on disk.
        with tempfile.TemporaryFile() as waiting:
            while True:
                encoded, foreign = self._encode(records, progress)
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

    def _encode(self, records: Records, long: _LongRecord | None) -> tuple[Encoded, Array]:
        """Also gives the number of foreign symbols in each record. One that is no value has at least one."""
        marking, engine, foreign = self._marking, self._tokenizer.engine, np.zeros(len(records), np.int64)
        ids = marking.encode(records, long.marked if long else None)
        if records.faults or ids.ids.max(initial=0) >= marking.first_mark:
            foreign = marking.count(ids)
            self._refuse(records, ids, foreign)
            faulty = list(records.faults)
            foreign[faulty] = np.maximum(foreign[faulty], 1)

        widths, carry = None, long.plain if long else None
        if carry:
            carry.is_open = records.is_open
        if records.lengths is not None and (long or ids.lengths.max(initial=0) > self._longest_row):
            ids, _, ends = engine.locate(Texts.of(records.texts), carry=carry)
            widths = self._widths(records.lengths, ids._replace(ids=ends), long)
        elif self._on_unknown == "keep" and (long or foreign.any()):
            ids = engine.encode(Texts.of(records.texts), carry=carry)
        ids = ids._replace(ids=ids.ids.astype(engine.dtype, copy=False))
        targets = None if records.targets is None else self._tokenizer.encode_ragged(records.targets.fill_null(""))
        return Encoded(records, ids, targets, widths), foreign

    def _widths(self, lengths: Array, text_ends: Ragged, long: _LongRecord | None) -> Ragged:
        """Under a notation, a token's spelling does not tell: it may stand for a run of N, or for a line break."""
        ends = self._tokenizer.notation.indices(text_ends.ids, np.repeat(lengths, text_ends.lengths))
        widths, firsts = np.diff(ends, prepend=0), text_ends.offsets[:-1][text_ends.lengths > 0]
        widths[firsts] = ends[firsts] - (long.symbols if long else 0)
        if long and len(ends):
            long.symbols = int(ends[-1])
        return text_ends._replace(ids=widths)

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
        elif self._marking.is_dropped(int(marks[0])):
            cause, kept = f"{symbol} would vanish under this vocabulary for {tokenizer.domain}", "nothing"
        else:
            cause, kept = (
                f"{symbol} is not in this vocabulary for {tokenizer.domain}",
                tokenizer.unk_token or "the unknown token",
            )
        # The first one does not count, or a single typo in a short record would look like the wrong file.
        is_suspicious = (len(marks) - 1) / len(ids.ids) > SUSPICIOUS_SHARE
        cause += "; is this a file of another domain?" if is_suspicious else "."
        keep = f"--on-unknown keep encodes it as {kept}, and " if self._marking.can_keep else ""
        advice = f"{keep}--on-unknown skip leaves such records out. {tokenizer.policy.advice}"
        return records.error(
            row,
            f"{cause} {advice}".strip(),
            records.symbol_index(tokenizer.notation, row, found.position) if found else 0,
        )
