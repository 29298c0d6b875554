"""What every reader yields, and what it is given."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..adapters.base import DomainTokenizer
from ..errors import InputError
from .storage import Location, Stream

# Readers take this many bytes at a time, which bounds their memory.
BLOCK_SIZE = 1 << 22


@dataclass
class Records:
    """Whole records, or one piece of a long one. All arrays are Arrow arrays of one length."""

    path: str
    ids: Any
    texts: Any
    columns: dict[str, Any] = field(default_factory=dict)
    # The text that a model should produce from each record, where the format has pairs. Null where it is withheld.
    targets: Any = None
    # For a piece: how many symbols of the record came before, and whether more follow.
    start: int = 0
    is_open: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def is_piece(self) -> bool:
        return self.is_open or self.start > 0

    def error(self, row: int, cause: str, index: int | None = None) -> InputError:
        return InputError(self.path, cause, self.ids[row].as_py(), None if index is None else self.start + index + 1)

    def convert(self, function: Callable[[Any], str | None], values: Sequence[Any] | None = None) -> None:
        """Replaces the texts with what `function` makes of them, or of `values`."""
        texts = []
        for row, value in enumerate(self.texts.to_pylist() if values is None else values):
            try:
                texts.append(function(value))
            except (ValueError, TypeError) as error:
                raise self.error(row, str(error)) from None
        self.texts = strings(texts)


@dataclass
class Source:
    """A file whose format and layout are known. It is picklable, so that another machine can read it."""

    location: Location
    tokenizer: DomainTokenizer
    column: str | None = None
    # The columns that travel with the ids.
    schema: Any = field(default_factory=lambda: pa.schema([]))
    has_targets: bool = False
    has_descriptions: bool = False
    is_splittable: bool = False
    is_empty: bool = False

    def inspect(self, head: list[str]) -> None:
        """Works out the layout from the first lines."""

    def read(self, stream: Stream) -> Iterator[Records]:
        raise NotImplementedError

    def read_range(self, stream: Stream, start: int, stop: int) -> Iterator[Records]:
        """The records that begin in a range of bytes, if `is_splittable`."""
        raise NotImplementedError

    def error(self, cause: str) -> InputError:
        return InputError(self.location.name, cause)


def strings(values: Any) -> Any:
    return pa.array(values, pa.large_string())


def split_first_word(texts: Any) -> tuple[Any, Any]:
    """The first word of each text, and the rest or null."""
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts), max_splits=1)
    first, has_rest = words.offsets[:-1], pc.equal(pc.list_value_length(words), 2)
    return words.values.take(first), words.values.take(pc.if_else(has_rest, pc.add(first, 1), None))


def line_blocks(stream: Stream, skip: int = 0) -> Iterator[str]:
    """Whole lines, about BLOCK_SIZE at a time, with any line end as a line feed."""
    text = stream.text()
    for _ in range(skip):
        text.readline()
    while block := text.read(BLOCK_SIZE):
        yield block + text.readline()
