"""What every reader yields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..adapters.notation import Notation
from ..adapters.rows import Example, Value
from ..engine import Array, Ragged
from ..engine.runtime import collection_paused
from ..errors import InputError
from .storage.splits import TRAIN

TEXT = pa.large_string()

OnUnknown = Literal["error", "keep", "skip"]
# A record or a window, as users get it: by column.
Row = dict[str, Any]


class Fault(NamedTuple):
    """Why a record is no value of its domain."""

    cause: str
    position: int | None = None
    # Whether it has a text all the same, which `--on-unknown keep` can encode.
    has_text: bool = True


@dataclass
class Records:
    """Whole records, or one piece of a long one. All arrays are of one length."""

    path: str
    # Null where the file gives none, until `number` puts the record's number there.
    names: pa.Array
    # As the file has them, until the renderer has made them text for the tokenizer.
    texts: pa.Array
    columns: dict[str, pa.Array] = field(default_factory=dict)
    # The text that a model should produce from each record, where the format has pairs. Null where it is withheld.
    targets: pa.Array | None = None
    # For the renderer: targets, second tracks, and the inputs that are no strings, for which `texts` has a null.
    examples: list[Example] | None = None
    # Kept by the renderer where the domain has two tracks, since windows then cut values and not tokens.
    values: list[Value] | None = None
    # Where a notation has rewritten `texts`: what they were, and how many symbols each record has. A piece knows those
    # of the whole record only if the notation needs them, and else those up to its own end.
    originals: pa.Array | None = None
    lengths: Array | None = None
    faults: dict[int, Fault] = field(default_factory=dict)
    unnamed: int = 0
    split: str = TRAIN
    # For a piece: how many symbols of the record and characters of its text came before, and whether more follow.
    start: int = 0
    text_start: int = 0
    is_open: bool = False

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_piece(self) -> bool:
        return self.is_open or self.start > 0

    def number(self, records_before: int) -> None:
        """Names each record that has no name by its number in the file, from 1."""
        self.unnamed = self.names.null_count
        if self.unnamed:
            numbers = pa.array(np.arange(len(self)) + records_before + 1).cast(TEXT)
            self.names = pc.coalesce(self.names, numbers)

    def take(self, rows: Array) -> Records:
        """These rows of rendered records, without their faults."""
        return replace(
            self,
            names=self.names.take(rows),
            texts=self.texts.take(rows),
            columns={name: column.take(rows) for name, column in self.columns.items()},
            targets=None if self.targets is None else self.targets.take(rows),
            values=self.values and [self.values[row] for row in rows],
            originals=None if self.originals is None else self.originals.take(rows),
            lengths=None if self.lengths is None else self.lengths[rows],
            faults={},
        )

    def symbol_index(self, notation: Notation, row: int, position: int) -> int:
        """Of the character at `position` in a text, counted from the start of this piece."""
        if self.lengths is None:
            return position
        return int(notation.indices(np.array(self.text_start + position), self.lengths[row])) - self.start

    def error(self, row: int, cause: str, index: int | None = None) -> InputError:
        return InputError(self.path, cause, self.names[row].as_py(), None if index is None else self.start + index + 1)

    def refusal(self, row: int) -> InputError:
        """For a row with a fault."""
        cause, position, has_text = self.faults[row]
        advice = f"{'--on-unknown keep encodes it as it is, and ' * has_text}--on-unknown skip leaves such records out."
        return self.error(row, f"{cause.rstrip('.')}. {advice}", position)


def check_on_unknown(on_unknown: str) -> None:
    if on_unknown not in get_args(OnUnknown):
        raise ValueError(f"on_unknown must be one of {', '.join(get_args(OnUnknown))}; got {on_unknown!r}")


def dicts_of(columns: Mapping[str, Sequence[object]]) -> list[Row]:
    """Several times as fast as a table's own `to_pylist`."""
    with collection_paused():
        return list(map(dict, map(zip, repeat(tuple(columns)), zip(*columns.values(), strict=True))))


def strings(values: Iterable[str | None]) -> pa.Array:
    return pa.array(values, TEXT)


def joined(*parts: pa.Array | str) -> pa.Array:
    """Row by row. A row is null where any part is."""
    cells = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*cells)


def bytes_of(texts: pa.Array) -> Ragged:
    """The UTF-8 of an array of TEXT, without a copy."""
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, texts.offset + len(texts) + 1)[texts.offset :]
    return Ragged(np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0])


def strings_of(data: Array, offsets: Array, empty_is_null: bool = False) -> pa.Array:
    """The inverse of `bytes_of`."""
    content = data[offsets[0] : offsets[-1]]
    if content.max(initial=0) > 127:
        str(content.data, "utf-8")  # Raises with the bytes at fault.
    validity = pa.py_buffer(np.packbits(np.diff(offsets) > 0, bitorder="little")) if empty_is_null else None
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)
