"""An input file, opened: decompressed, and decoded."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
from xopen import xopen

from ...errors import InputError
from .location import Location

NAME_THE_ENCODING = "name its encoding with --encoding, such as cp1252 or utf-16"


@dataclass
class Stream:
    raw: pa.NativeFile
    content: "io.BufferedReader[_Guarded]"
    is_compressed: bool
    # None for UTF-8.
    encoding: str | None

    def text(self) -> IO[str]:
        """With every line end as a line feed."""
        return io.TextIOWrapper(self.content, self.encoding or "utf-8")

    def blocks(self, size: int) -> Iterator[bytes]:
        """The content as UTF-8."""
        if self.encoding is None:
            yield from iter(lambda: self.content.read(size), b"")
        else:
            text = self.text()
            yield from iter(lambda: text.read(size).encode(), b"")

    def line_blocks(self, size: int, skip: int = 0) -> Iterator[str]:
        """Whole lines, about `size` characters at a time."""
        text = self.text()
        for _ in range(skip):
            text.readline()
        while block := text.read(size):
            yield block + text.readline()


@contextmanager
def open_stream(location: Location, encoding: str | None = None) -> Iterator[Stream]:
    """Faults of storage, compression and encoding are reported with the file's name. Other errors pass."""
    with blamed_on(location):
        raw = location.open_raw()
    with raw:
        with blamed_on(location):
            buffered = io.BufferedReader(_Guarded(raw, location))
            content = xopen(buffered, "rb", threads=0)
        guarded = buffered if content is buffered else io.BufferedReader(_Guarded(content, location))
        if guarded.peek(3).startswith(codecs.BOM_UTF8):
            guarded.read(3)
        try:
            yield Stream(raw, guarded, content is not buffered, encoding)
        except UnicodeDecodeError as error:
            around = error.object[max(error.start - 20, 0) : error.end + 10]
            cause = f"this is not {encoding or 'UTF-8'} text (near {around!r}); {NAME_THE_ENCODING}"
            raise InputError(location.name, cause) from None


@contextmanager
def blamed_on(location: Location) -> Iterator[None]:
    """For a call that only reads the file. Each decompressor has errors of its own, so it takes any."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(location.name, f"cannot be read, or is damaged or cut short: {error}") from error


class _Guarded(io.RawIOBase):
    """Blames what goes wrong in a read on the file, which stays open when this wrapper is collected."""

    def __init__(self, file: IO[bytes], location: Location) -> None:
        self._file, self._location = file, location

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with blamed_on(self._location):
            return self._file.readinto(buffer)  # type: ignore[attr-defined]
