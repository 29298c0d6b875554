"""Records as a file has them -> text for the tokenizer. A record that is no value of its domain gets a fault."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..adapters.base import DomainTokenizer
from ..adapters.rows import Example, RowForms, Text, Value
from ..adapters.syntax import SOUND
from ..errors import clip
from .formats import fasta
from .formats.source import Source
from .formats.tables.table import NOTE
from .notating import notate
from .records import TEXT, Fault, Records, bytes_of, strings

SPACE = ord(" ")


class Renderer:
    def __init__(self, source: Source) -> None:
        self._source, self._tokenizer, self._forms = source, source.tokenizer, source.tokenizer.row_forms
        self._read_cell = self._forms.cell_reader(source.sample)
        self._reads_cells = bool(self._read_cell) or type(self._forms).check_record is not RowForms.check_record
        self._renders = type(source.tokenizer).render is not DomainTokenizer.render

    def render(self, batches: Iterable[Records]) -> Iterator[Records]:
        rendered, notation = map(self._render, batches), self._tokenizer.notation
        return rendered if self._renders or notation.is_identity else notate(rendered, notation)

    def _render(self, records: Records) -> Records:
        """All steps but the last take the batch whole, and the last is left out where it would change nothing."""
        self._mark_placeholders(records)
        self._split_notes(records)
        self._drop(records)
        self._check_syntax(records)
        if records.examples or self._renders or (self._reads_cells and not self._are_plain(records)):
            self._render_each(records)
        return records

    def _mark_placeholders(self, records: Records) -> None:
        if self._source.placeholders:
            is_placeholder = pc.is_in(records.texts, strings(list(self._source.placeholders)))
            for row in pc.indices_nonzero(is_placeholder).to_pylist():
                records.faults[row] = Fault(f"{clip(records.texts[row].as_py())} stands where a value should be")

    def _split_notes(self, records: Records) -> None:
        """Where a note may follow a value, the spaces inside the value are no part of it."""
        if NOTE in self._source.schema.names and self._forms.note:
            records.columns[NOTE] = pa.nulls(len(records), TEXT)
        if self._forms.note is None or bytes_of(records.texts).ids.min(initial=SPACE + 1) > SPACE:
            return
        note = re.compile(rf"\s({self._forms.note})$", re.DOTALL)
        texts = records.texts.to_pylist()
        notes: list[str | None] = [None] * len(records)
        for row in pc.indices_nonzero(pc.match_substring_regex(records.texts, r"\s")).to_pylist():
            if found := note.search(texts[row]):
                texts[row], notes[row] = texts[row][: found.start()], found[1]
            texts[row] = "".join(texts[row].split())
        records.texts = strings(texts)
        if NOTE in self._source.schema.names:
            records.columns[NOTE] = strings(notes)

    def _drop(self, records: Records) -> None:
        if (name := self._source.reading.drop) is not None:
            pattern = rf"(<\w+>)|{self._forms.droppable[name]}"
            records.texts = pc.replace_substring_regex(records.texts, pattern, r"\1")

    def _check_syntax(self, records: Records) -> None:
        if self._forms.syntax is None or records.is_piece:
            return
        places = self._forms.syntax.faults(bytes_of(records.texts))
        for row in np.flatnonzero(places != SOUND).tolist():
            if not self._tokenizer.is_text(text := records.texts[row].as_py()):
                cause = f"{clip(text)} is no value of {self._tokenizer.domain}"
                records.faults.setdefault(row, Fault(cause, int(places[row])))

    def _are_plain(self, records: Records) -> bool:
        return not bytes_of(records.texts).ids.tobytes().translate(None, self._forms.plain_symbols.encode())

    def _render_each(self, records: Records) -> None:
        tokenizer = self._tokenizer
        if records.is_piece:
            raise records.error(0, f"a record of {tokenizer.domain} is limited to {fasta.PIECE_SIZE:,} symbols")
        texts, targets, values = [], [], []
        for row, cell in enumerate(records.texts.to_pylist()):
            self._check_record(records, row, cell)
            try:
                value, target = self._read(cell, records.examples[row] if records.examples else None)
                # A notation is applied later, to the whole batch.
                text = tokenizer.text_of(value) if self._renders or not isinstance(value, str) else value
                target = None if target is None else tokenizer.text_of(target)
            except ValueError as error:
                records.faults[row] = Fault(str(error), has_text=False)
                value, text, target = None, "", None
            texts.append(text)
            targets.append(target)
            values.append(value)
        records.texts, records.examples = strings(texts), None
        records.targets = strings(targets) if self._source.has_targets else None
        records.values = values if self._forms.second_track else None

    def _check_record(self, records: Records, row: int, cell: str | None) -> None:
        """What could be meant in several ways stops the run, whatever `--on-unknown` says."""
        if self._reads_cells and cell and self._source.reading.drop is None and row not in records.faults:
            try:
                self._forms.check_record(cell)
            except ValueError as error:
                if not self._tokenizer.is_text(cell):
                    raise records.error(row, str(error)) from None

    def _read(self, cell: str | None, example: Example | None) -> tuple[Value, Value]:
        if example is not None:
            example = self._tokenizer.read_row(example if cell is None else example._replace(input=cell or None))
            return example.input if example.input is not None else "", example.target
        assert cell is not None
        if self._tokenizer.is_text(cell):
            return Text(cell), None
        return self._read_cell(cell) if self._read_cell else cell, None
