"""The formats that an adapter brings, as sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import IO

import pyarrow as pa

from ...adapters.files import FileFormat
from ...adapters.rows import Example
from ...errors import InputError
from ..records import TEXT, Records, strings
from ..storage.location import Location
from ..storage.streams import Stream, open_stream
from ..symbol_labels import has_label_per_symbol
from .source import SAMPLED_ROWS, Source
from .tables.numbers import NumberSurvey, as_type
from .tables.objects import columns_of, schema_of
from .tables.table import NOTE, label_names

EXAMPLES_A_BATCH = 256


@dataclass(frozen=True)
class _File:
    """The `InputFile` of the contract."""

    location: Location
    encoding: str | None
    companion: _File | None = None

    @property
    def name(self) -> str:
        return self.location.name

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        with open_stream(self.location, self.encoding) as stream:
            yield stream.text()

    def error(self, cause: str, record: str | None = None) -> InputError:
        return InputError(self.name, cause, record)


@dataclass(kw_only=True)
class OwnFormat(Source):
    format: FileFormat
    companion: Location | None = None

    def inspect(self, head: str) -> None:
        """Reads the whole file, for the names and types of its labels."""
        surveys: dict[str, NumberSurvey] = {}
        first: list[Example] = []
        has_notes = False

        def labels() -> Iterator[list]:
            nonlocal has_notes
            for batch in self._batches():
                first.extend(batch[: SAMPLED_ROWS - len(first)])
                has_notes = has_notes or any(isinstance(it.input, str) and " " in it.input for it in batch)
                rows = [example.labels for example in batch]
                for name, column in columns_of(rows, schema_of([rows])).items():
                    if column.type == TEXT:
                        surveys.setdefault(name, NumberSurvey()).add(column)
                yield rows

        self._file_schema = schema_of(labels())
        note = [NOTE] if self.tokenizer.row_forms.note else []
        self._names = list(label_names(enumerate(self._file_schema.names), note).values())
        # The format's own columns, such as a task's name, stay text even where they are all digits.
        types = [
            surveys[it.name].type if it.name in surveys and it.name not in self.format.columns else it.type
            for it in self._file_schema
        ]
        self.schema = pa.schema([*zip(self._names, types, strict=True), *[(name, TEXT) for name in note if has_notes]])
        self.sample = [example.input if isinstance(example.input, str) else "" for example in first]
        self.symbol_columns = tuple(
            name
            for name, key in zip(self._names, self._file_schema.names, strict=True)
            if has_label_per_symbol([example.labels.get(key) for example in first], self.sample)
        )
        self.has_targets, self.is_empty = self.format.has_targets, not first

    def read(self, stream: Stream) -> Iterator[Records]:
        for batch in self._batches():
            names = strings([None if example.id is None else str(example.id) for example in batch])
            found = columns_of([example.labels for example in batch], self._file_schema).values()
            columns = {
                name: as_type(column, self.schema.field(name).type) if column.type == TEXT else column
                for name, column in zip(self._names, found, strict=True)
            }
            texts = strings([example.input if isinstance(example.input, str) else None for example in batch])
            yield Records(self.location.name, names, texts, columns, examples=batch)

    def _batches(self) -> Iterator[list[Example]]:
        companion = _File(self.companion, self.reading.encoding) if self.companion else None
        examples = self.format.read(_File(self.location, self.reading.encoding, companion))
        return map(list, batched(examples, EXAMPLES_A_BATCH, strict=False))
