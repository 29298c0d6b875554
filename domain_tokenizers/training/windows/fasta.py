"""Any stretch of an indexed FASTA file. A plain file is mapped into memory, and htslib reads one in bgzip."""

import mmap
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from xopen import xopen

from ...engine import Array
from ...engine.ragged import offsets_of
from ...engine.runtime import compiled_module, even_bounds, run_parts, thread_count, worth_compiling
from ...errors import InputError, require_extra

if TYPE_CHECKING:
    from pysam import FastaFile

GZIP_MAGIC, BGZIP_FIELD = b"\x1f\x8b", b"BC\x02\x00"
NANOSECONDS_A_SYMBOL = 0.4
# NumPy reads about this many symbols while the interpreter reads one, so the first batches need not wait for Numba.
NUMPY_SPEED_UP = 64
NO_LETTERS = np.empty((0, 0), np.uint8)
# The columns of a .fai, after the name.
LENGTH, FIRST_BYTE, LINE_SYMBOLS, LINE_BYTES = range(4)


class Windows(NamedTuple):
    """One item for each window. `records` are places in the index."""

    records: Array
    starts: Array
    lengths: Array
    is_reverse: Array


class Stretches(NamedTuple):
    """Windows as bytes in memory, which may be broken into lines."""

    data: Array
    # For each window, its record's entry in the index.
    entries: Array
    windows: Windows

    def translate(self, tables: Array, out: Array, out_starts: Array, letters: Array = NO_LETTERS) -> Array:
        """Writes `tables[is_reverse, byte]` for each symbol, backwards in a reverse window.

        Returns for each window whether it met a negative entry. `letters` are the tables as the engine looks up 32 at a
        time, where they can be put so.
        """
        _, starts, lengths, is_reverse = self.windows
        total, is_refused = int(lengths.sum()), np.zeros(len(lengths), np.bool_)
        is_compiled = worth_compiling(total // NUMPY_SPEED_UP)
        run = compiled_module("kernel", __package__).translate if is_compiled else _translate_by_numpy

        def translate_part(first: int, last: int) -> None:
            per_window = (self.entries, starts, lengths, is_reverse, out_starts, is_refused)
            run(self.data, tables, letters, out, *[column[first:last] for column in per_window])

        run_parts(translate_part, even_bounds(len(lengths), thread_count(total * NANOSECONDS_A_SYMBOL)))
        return is_refused

    def looked_up(self, table: Array) -> Array:
        """`table[byte]` for the symbols of all windows, joined, in the direction of each."""
        offsets = offsets_of(self.windows.lengths)
        out = np.empty(offsets[-1], table.dtype)
        self.translate(np.stack([table, table]), out, offsets[:-1])
        return out


class IndexedFasta:
    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb") as stream:
            head = stream.read(16)
        self._is_bgzip = head.startswith(GZIP_MAGIC)
        if self._is_bgzip and head[12:] != BGZIP_FIELD:
            raise InputError(
                path, "plain gzip cannot be read from the middle. Unpack it with gunzip; then bgzip may pack it again."
            )
        if not self._is_bgzip and not head.lstrip().startswith(b">"):
            raise InputError(path, "expected FASTA, which starts with '>', either plain or in bgzip")
        suffixes = (".gzi", ".fai") if self._is_bgzip else (".fai",)
        if not all(os.path.exists(path + suffix) for suffix in suffixes):
            _write_index(path, suffixes)
        self.names, self._index = _read_index(path + ".fai")
        self.lengths = self._index[:, LENGTH]
        # A forked worker must not share its parent's place in the file.
        self._readers: dict[int, FastaFile] = {}
        if not self._is_bgzip:
            with open(path, "rb") as stream:
                self._data = np.frombuffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
            self._check_index()

    def stretches(self, windows: Windows) -> Stretches:
        if not self._is_bgzip:
            return Stretches(self._data, self._index.take(windows.records, axis=0), windows)
        if os.getpid() not in self._readers:
            self._readers[os.getpid()] = require_extra("pysam", "train").FastaFile(self.path)
        fetch, lengths = self._readers[os.getpid()].fetch, windows.lengths
        places = zip(self.names[windows.records], windows.starts.tolist(), lengths.tolist(), strict=True)
        data = "".join([fetch(name, start, start + length) for name, start, length in places]).encode()
        if len(data) != lengths.sum():
            raise self._stale_index()
        # Each window is now a record of one line.
        entries = np.stack([lengths, offsets_of(lengths)[:-1], lengths, lengths], axis=1)
        return Stretches(np.frombuffer(data, np.uint8), entries, windows._replace(starts=np.zeros_like(lengths)))

    def _check_index(self) -> None:
        """The kernel trusts the index. Each record must start after a line end and end at one, and none may follow."""
        lengths, firsts, line_symbols, line_bytes = self._index[self.lengths > 0].T
        if not len(lengths) or (line_symbols < 1).any() or (line_bytes < line_symbols).any():
            raise self._stale_index()
        lines, rest = np.divmod(lengths - 1, line_symbols)
        ends, data = firsts + lines * line_bytes + rest + 1, self._data
        if firsts.min() < 1 or (ends <= firsts).any() or ends.max() > len(data):
            raise self._stale_index()
        following = data[max(ends.max(), self._index[:, FIRST_BYTE].max()) :][:4096].tobytes()
        is_at_line_ends = (data[firsts - 1] == ord("\n")).all() and (data[ends[ends < len(data)]] <= ord(" ")).all()
        if not is_at_line_ends or following.strip():
            raise self._stale_index()

    def _stale_index(self) -> InputError:
        return InputError(self.path, "its index does not match it. Delete the .fai file, and it is made anew.")


def _read_index(path: str) -> tuple[Array, Array]:
    rows = [line.split("\t") for line in Path(path).read_text("utf-8").splitlines()]
    if not rows or not all(len(row) == 5 and all(map(str.isdecimal, row[1:])) for row in rows):
        raise InputError(path, "this is no index of a FASTA file. Delete it, and it is made anew.")
    return np.array([row[0] for row in rows], object), np.array([row[1:] for row in rows], np.int64)


def _write_index(path: str, suffixes: tuple[str, ...]) -> None:
    """Through a temporary folder, as several ranks may do this at once."""
    pysam, folder = require_extra("pysam", "train"), os.path.dirname(path)
    if not os.access(folder, os.W_OK):
        raise InputError(path, "it has no .fai index, and its folder is read-only. Link to it from one that is not.")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        made = os.path.join(scratch, "index")
        try:
            pysam.faidx(path, "--fai-idx", made + ".fai", "--gzi-idx", made + ".gzi")
        except pysam.SamtoolsError:
            raise InputError(
                path, "it cannot be indexed. The lines of a record must be of one length, as `seqkit seq` writes them."
            ) from None
        # htslib leaves out a record whose name it has seen.
        if (missing := _count_records(path) - len(_read_index(made + ".fai")[0])) > 0:
            raise InputError(path, f"{missing} of its records repeat a name; `seqkit rename` tells them apart")
        for suffix in suffixes:
            os.replace(made + suffix, path + suffix)


def _count_records(path: str) -> int:
    count, last = 0, b"\n"
    with xopen(path, "rb", threads=0) as stream:
        while block := stream.read(1 << 20):
            if b">" in block:
                count += (last + block).count(b"\n>")
            last = block[-1:]
    return count


def _translate_by_numpy(data: Array, tables: Array, _letters: Array, out: Array, *columns: Array) -> None:
    *per_window, is_refused = columns
    for row, (entry, start, length, is_reverse, out_start) in enumerate(zip(*per_window, strict=True)):
        places = np.arange(start, start + length)
        places += entry[FIRST_BYTE] + places // entry[LINE_SYMBOLS] * (entry[LINE_BYTES] - entry[LINE_SYMBOLS])
        items = tables[int(is_reverse)][data[places]]
        out[out_start : out_start + length], is_refused[row] = items[::-1] if is_reverse else items, items.min() < 0
