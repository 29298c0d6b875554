"""What every reader is given, and what it promises."""

import codecs
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ...errors import InputError
from ..records import Records
from ..storage.location import Location, PathLike
from ..storage.streams import Stream, open_stream

# Readers take this many bytes at a time, which bounds their memory.
BLOCK_SIZE = 1 << 22
# What is found out about a file is found from this many rows.
SAMPLED_ROWS = 100


@dataclass(frozen=True)
class Reading:
    """The user's word on how to read the files."""

    column: str | int | None = None
    header: bool | None = None
    structure: PathLike | None = None
    encoding: str | None = None
    drop: str | None = None
    regions: PathLike | None = None

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"there is no encoding {self.encoding!r}; Excel writes cp1252 or utf-16") from None


@dataclass
class Source:
    """A file whose format is known. It is picklable, so that another machine can read it."""

    location: Location
    tokenizer: DomainTokenizer
    reading: Reading

    # What `inspect` finds. The columns that travel with the ids, and those of them with a label for each symbol:
    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    symbol_columns: tuple[str, ...] = ()
    # The first records, as the file has them:
    sample: list[str] = field(default_factory=list)
    # Cells that stand where a value is missing:
    placeholders: frozenset[str] = frozenset()
    has_targets: bool = False
    has_descriptions: bool = False
    is_splittable: bool = False
    is_empty: bool = False

    def inspect(self, head: str) -> None:
        """Sets the fields above, given the start of the file."""

    def read(self, stream: Stream) -> Iterator[Records]:
        """Every line is part of a record, a header, a comment or blank, or else this raises an InputError."""
        raise NotImplementedError

    def read_range(self, stream: Stream, start: int, stop: int) -> Iterator[Records]:
        """The records that begin in a range of bytes, if `is_splittable`."""
        raise NotImplementedError

    def prepare_ranges(self) -> None:
        """Called before `read_range` is."""

    def records_before(self, start: int) -> int:
        """Of a range that starts at this byte, where records may lack a name."""
        return 0

    def open(self) -> AbstractContextManager[Stream]:
        return open_stream(self.location, self.reading.encoding)

    def error(self, cause: str, record: str | None = None) -> InputError:
        return InputError(self.location.name, cause, record)
