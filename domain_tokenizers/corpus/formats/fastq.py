"""FASTQ, wrapped or not. Qualities are checked for length, which is what tells them from headers, and dropped."""

import re
from collections.abc import Iterator

import numpy as np

from ...engine import Array
from ...engine.runtime import kernel
from ...engine.stretches import copy_items, find_at_most
from ...errors import InputError, clip
from ..records import Records, strings_of
from ..storage.streams import Stream
from . import fasta, source
from .source import Source

NEW_LINE, RETURN, SPACE, HEADER_MARK, PLUS = b"\n\r @+"
# The parts of a read that are kept.
NAME, DESCRIPTION, BASES = range(3)
SHORTEST_READ = len("@\n+\n")
# Why the kernel stopped.
DONE, NO_HEADER, NO_PLUS, WRONG_QUALITIES = range(4)
# A line of qualities may start with @ too, but then the line after the next is no + line.
_UNWRAPPED_READ = re.compile(rb"\n(?=@.*\n([A-Za-z.-]+)\r?\n\+.*\n([!-~]+)\r?\n@)")


class Fastq(Source):
    def inspect(self, head: str) -> None:
        self.schema, self.has_descriptions = fasta.DESCRIPTION, True
        self.is_splittable = all(line.startswith("+") for line in head.split("\n")[:-1][2::4])

    def read(self, stream: Stream) -> Iterator[Records]:
        held: list[bytes] = []
        size = wanted = 0
        for block in stream.blocks(source.BLOCK_SIZE):
            held.append(block)
            # A read that is longer than a block is tried again only when there is twice as much of it.
            if (size := size + len(block)) >= wanted:
                records, rest = self._parse(b"".join(held), is_last=False)
                held, size, wanted = [rest], len(rest), 2 * len(rest)
                yield from records
        yield from self._parse(b"".join([*held, b"\n"]), is_last=True)[0]

    def read_range(self, stream: Stream, start: int, stop: int) -> Iterator[Records]:
        return self.read(stream.between(_read_start(stream, start), _read_start(stream, stop)))

    def _parse(self, block: bytes, is_last: bool) -> tuple[list[Records], bytes]:
        """The whole reads, and what is left of the block."""
        data = np.frombuffer(block, np.uint8)
        # Pages that stay untouched cost nothing.
        parts, ends = np.empty((3, len(data)), np.uint8), np.empty((3, len(data) // SHORTEST_READ + 2), np.int64)
        count, used, status, qualities = kernel(_split, len(data))(data, is_last, parts, ends)
        if status != DONE:
            raise self._fault(status, block[used:], int(ends[BASES, count + 1] - ends[BASES, count]), qualities)
        names, descriptions, bases = ((parts[part], ends[part, : count + 1]) for part in (NAME, DESCRIPTION, BASES))
        columns = {"description": strings_of(*descriptions, empty_is_null=True)}
        return [Records(self.location.name, strings_of(*names), strings_of(*bases), columns)][:count], block[used:]

    def _fault(self, status: int, rest: bytes, bases: int, qualities: int) -> InputError:
        line = rest.strip()[:1000].splitlines()[0].decode(errors="replace")
        if status == NO_HEADER:
            return self.error(f"expected a FASTQ header that starts with '@', found {clip(line)}")
        if status == NO_PLUS:
            return self.error("the read has no '+' line; is the file cut short?", line[1:].strip())
        return self.error(f"the read has {bases} bases but {qualities} qualities", line[1:].strip())


def _read_start(stream: Stream, byte: int) -> int:
    """Of the first unwrapped read at or after a byte, or else the end of the file."""
    size, length = stream.raw.size(), 1 << 14
    while 0 < byte < size:
        for found in _UNWRAPPED_READ.finditer(stream.raw.read_at(length, byte - 1)):
            if len(found[1]) == len(found[2]):
                return byte + found.start()
        if length > size - byte:
            return size
        length *= 4
    return byte


def _split(data: Array, is_last: bool, parts: Array, ends: Array) -> tuple[int, int, int, int]:
    """Copies each read's parts, and notes their ends. Gives the count, the bytes used, a status, and the qualities."""
    in_header, in_bases, in_qualities = 0, 1, 2
    names, descriptions, all_bases = parts[NAME], parts[DESCRIPTION], parts[BASES]
    mode = count = used = following = bases = qualities = 0
    ends[:, 0] = 0
    while True:
        start, stop = following, find_at_most(data, following, RETURN)
        while stop < len(data) and data[stop] != NEW_LINE and data[stop] != RETURN:
            stop = find_at_most(data, stop + 1, RETURN)
        if stop == len(data):
            break
        following = stop + 1
        while start < stop and data[stop - 1] <= SPACE:
            stop -= 1
        if start == stop:
            continue
        if mode == in_header:
            if data[start] != HEADER_MARK:
                return count, used, NO_HEADER, 0
            start += 1
            for part in (NAME, DESCRIPTION):
                while start < stop and data[start] <= SPACE:
                    start += 1
                length = (find_at_most(data, start, SPACE) if part == NAME else stop) - start
                copy_items(data, start, names if part == NAME else descriptions, ends[part, count], length)
                ends[part, count + 1], start = ends[part, count] + length, start + length
            mode, bases, qualities = in_bases, 0, 0
        elif mode == in_qualities:
            qualities += stop - start
        elif data[start] == PLUS:
            mode, ends[BASES, count + 1] = in_qualities, ends[BASES, count] + bases
        elif data[start] == HEADER_MARK:
            return count, used, NO_PLUS, 0
        else:
            copy_items(data, start, all_bases, ends[BASES, count] + bases, stop - start)
            bases += stop - start
        if mode == in_qualities and qualities >= bases:
            if qualities > bases:
                return count, used, WRONG_QUALITIES, qualities
            mode, count, used = in_header, count + 1, following
    is_cut_short = is_last and mode != in_header
    return count, used, (NO_PLUS if mode == in_bases else WRONG_QUALITIES) if is_cut_short else DONE, qualities
