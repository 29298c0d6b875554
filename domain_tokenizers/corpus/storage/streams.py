"""An input file, opened: decompressed, and decoded."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

import pyarrow as pa
from xopen import xopen

from ...errors import InputError
from ..threads import ahead
from . import bgzip
from .location import Location

NAME_THE_ENCODING = "name its encoding with --encoding, such as cp1252 or utf-16"


@dataclass
class Stream:
    """Read it once, in one of these ways."""

    location: Location
    raw: pa.NativeFile
    content: "io.BufferedReader[_Guarded]"
    is_compressed: bool
    is_bgzip: bool
    # None for UTF-8.
    encoding: str | None
    # In a plain UTF-8 file: the byte at which the next of the `line_blocks` starts.
    position: int = 0

    def text(self) -> IO[str]:
        """With every line end as a line feed."""
        return io.TextIOWrapper(self.content, self.encoding or "utf-8")

    def blocks(self, size: int) -> Iterator[bytes]:
        """The content as UTF-8, about `size` bytes at a time."""
        if self.encoding is not None:
            text = self.text()
            return iter(lambda: text.read(size).encode(), b"")
        blocks = iter(lambda: self.content.read(size), b"")
        if not self.is_compressed:
            return blocks
        return self._bgzip_blocks() if self.is_bgzip else ahead(blocks)

    def line_blocks(self, size: int, skip: int = 0) -> Iterator[str]:
        """Whole lines, with every line end as a line feed, after the first `skip`."""
        for data in _whole_lines(self.blocks(size)):
            self.position += len(data)
            block = data.decode()
            if "\r" in block:
                block = block.replace("\r\n", "\n").replace("\r", "\n")
            if skip:
                *skipped, block = block.split("\n", skip)
                skip -= len(skipped)
            if block and not skip:
                yield block

    def between(self, start: int, stop: int) -> Stream:
        """A range of the bytes of a plain file."""
        start = max(start, self.position)
        part = self.raw.get_stream(start, max(stop - start, 0))
        return replace(self, content=io.BufferedReader(_Guarded(part, self.location)), position=start)

    def _bgzip_blocks(self) -> Iterator[bytes]:
        with blamed_on(self.location):
            blocks = bgzip.unpack(self.raw)
            yield next(blocks).removeprefix(codecs.BOM_UTF8)
            yield from blocks


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    held: list[bytes | memoryview] = []
    for block in blocks:
        # A carriage return at the very end may be half of a line end.
        if end := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
            yield b"".join([*held, memoryview(block)[:end]])
            held = []
        held.append(block[end:])
    if last := b"".join(held):
        yield last


@contextmanager
def open_stream(location: Location, encoding: str | None = None) -> Iterator[Stream]:
    """Faults of storage, compression and encoding are reported with the file's name. Other errors pass."""
    with blamed_on(location):
        raw = location.open_raw()
    with raw:
        with blamed_on(location):
            buffered = io.BufferedReader(_Guarded(raw, location))
            is_bgzip = bgzip.is_bgzip(buffered.peek(bgzip.HEADER_SIZE))
            content = xopen(buffered, "rb", threads=0)
        guarded = buffered if content is buffered else io.BufferedReader(_Guarded(content, location))
        mark = guarded.read(3) if guarded.peek(3).startswith(codecs.BOM_UTF8) else b""
        try:
            yield Stream(location, raw, guarded, content is not buffered, is_bgzip, encoding, len(mark))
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
