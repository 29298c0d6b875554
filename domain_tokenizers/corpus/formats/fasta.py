"""FASTA, read in blocks, so that a chromosome is never in memory whole."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...adapters.files import Fasta as FastaOutput
from ...engine import Array
from ...engine.runtime import kernel
from ...engine.stretches import copy_items, find_at_most
from ...errors import InputError, clip
from ..records import TEXT, Records, strings, strings_of
from ..storage.streams import Stream
from .cells import Judge
from .source import Source

# A longer record comes in pieces of this many bytes.
PIECE_SIZE = 1 << 21
BLOCK_SIZE = 1 << 21
MAX_HEADER_SIZE = 1 << 24
DESCRIPTION = pa.schema({"description": TEXT})
COMMENT_MARKS = (";", "#", "!")

# MMseqs2 ends each entry with one NUL. Any other NUL is a symbol, so that a damaged file is noticed.
LINE_START, SEQUENCE, HEADER, COMMENT, AFTER_NUL = range(5)
NUL, NEW_LINE, RETURN, SPACE, TAB, HEADER_MARK = b"\0\n\r \t>"
SEMICOLON, HASH, BANG = "".join(COMMENT_MARKS).encode()


class Fasta(Source):
    """The id is the header's first word. The rest of it is the column `description`."""

    def inspect(self, head: str) -> None:
        self.schema, self.has_descriptions, self.is_splittable = DESCRIPTION, True, True
        lines = [line.strip(" \t") for line in head.split("\n")]
        first = next((index for index, line in enumerate(lines) if line.startswith(">")), None)
        if first is None:
            raise self.error("this is no FASTA file: no line at its start begins with '>'")
        data = [(index, line) for index, line in enumerate(lines) if line and line[0] not in (">", *COMMENT_MARKS)]
        sequences = [line for index, line in data if index > first][:1]
        judge = Judge(self.tokenizer, sequences)
        for index, line in data:
            if index < first and (judge.is_value(line) or not judge.is_word(line, sequences)):
                raise self.error(f"line {index + 1} holds a sequence, but no '>' header comes before it")
        is_usual = any(isinstance(format, FastaOutput) for format in self.tokenizer.file_formats)
        if not is_usual and not all(map(judge.is_value, sequences)):
            raise self.error(f"this is a FASTA file, and does not seem to hold {self.tokenizer.domain}")

    def read(self, stream: Stream) -> Iterator[Records]:
        return read_fasta(stream, self.location.name)

    def read_range(self, stream: Stream, start: int, stop: int) -> Iterator[Records]:
        return _parse(_blocks_of_range(stream.raw, start, stop), self.location.name)


def read_fasta(stream: Stream, path: str) -> Iterator[Records]:
    return _parse(stream.blocks(BLOCK_SIZE), path)


def headed_records(path: str, headers: pa.Array, sequences: pa.Array) -> Records:
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(headers), max_splits=1)
    first, has_rest = words.offsets[:-1], pc.equal(pc.list_value_length(words), 2)
    descriptions = words.values.take(pc.if_else(has_rest, pc.add(first, 1), None))
    return Records(path, words.values.take(first), sequences, {"description": descriptions})


def _blocks_of_range(file: pa.NativeFile, start: int, stop: int) -> Iterator[bytes]:
    """From the first header at or after `start` to the first at or after `stop`."""
    position, is_inside = start, start == 0
    file.seek(max(start - 1, 0))
    before = file.read(1) if start else b"\n"
    while (is_inside or position < stop) and (block := file.read(BLOCK_SIZE)):
        first = 0 if is_inside else _find_header(block, before, 0)
        last = _find_header(block, before, max(stop - position, 0))
        if first < last:
            is_inside = True
            yield block[first:last]
        if last < len(block):
            return
        position, before = position + len(block), block[-1:]


def _find_header(block: bytes, before: bytes, at: int) -> int:
    while (at := block.find(b">", at)) >= 0:
        if (block[at - 1 : at] if at else before) in b"\r\n":
            return at
        at += 1
    return len(block)


@dataclass
class _Unfinished:
    """The record that reaches past the end of a block."""

    path: str
    header: bytes
    symbols: Array
    start: int = 0
    named: Records | None = None

    def take(self, count: int, is_open: bool) -> Records:
        # A piece ends between characters: a byte 10xxxxxx continues one.
        cuts = range(count, min(count + 4, len(self.symbols)))
        count = next((cut for cut in cuts if self.symbols[cut] >> 6 != 0b10), cuts.stop)
        texts = strings_of(self.symbols, np.array([0, count]))
        self.named = self.named or headed_records(self.path, strings([self.header.decode()]), texts)
        records = replace(self.named, texts=texts, columns=dict(self.named.columns), faults={})
        records.start, records.is_open = self.start, is_open
        is_ascii = self.symbols[:count].max(initial=0) < 128
        self.start += count if is_ascii else len(records.texts[0].as_py())
        self.symbols = self.symbols[count:]
        return records


def _parse(blocks: Iterable[bytes], path: str) -> Iterator[Records]:
    mode, current = LINE_START, None
    for number, block in enumerate(blocks):
        data = np.frombuffer(block if number else block.removeprefix(codecs.BOM_UTF8), np.uint8)
        symbols, headers = np.empty((2, len(data) + 1), np.uint8)
        ends = np.empty((2, np.count_nonzero(data == HEADER_MARK) + 1), np.int64)
        mode, count = kernel(_split, len(data))(data, mode, symbols, headers, ends)
        symbol_ends, header_ends = ends[:, :count]
        if current:
            current.header += headers[: header_ends[0]].tobytes()
            current.symbols = np.concatenate([current.symbols, symbols[: symbol_ends[0]]])
            if len(current.header) > MAX_HEADER_SIZE:
                raise InputError(path, f"the header {clip(current.header)} is over {MAX_HEADER_SIZE:,} bytes long")
            yield from _pieces(current, is_complete=count > 1)
        if count > 2:
            yield _records(path, symbols, symbol_ends[:-1], headers, header_ends[:-1])
        if count > 1:
            header = headers[header_ends[-2] : header_ends[-1]].tobytes()
            current = _Unfinished(path, header, symbols[symbol_ends[-2] : symbol_ends[-1]])
    if current:
        yield from _pieces(current, is_complete=True)


def _pieces(record: _Unfinished, is_complete: bool) -> Iterator[Records]:
    # Three more bytes show where the last character of a piece ends.
    while len(record.symbols) > PIECE_SIZE + 3:
        yield record.take(PIECE_SIZE, is_open=True)
    if is_complete:
        yield record.take(len(record.symbols), is_open=False)


def _records(path: str, symbols: Array, symbol_ends: Array, headers: Array, header_ends: Array) -> Records:
    return headed_records(path, strings_of(headers, header_ends), strings_of(symbols, symbol_ends))


def _split(data: Array, mode: int, symbols: Array, headers: Array, ends: Array) -> tuple[int, int]:
    """Sorts a block's bytes into symbols and headers. `ends` gets their counts at every '>', and at the end."""
    at = symbol_count = header_count = count = 0
    while at < len(data):
        if mode == SEQUENCE:
            length = find_at_most(data, at, SPACE) - at
            copy_items(data, at, symbols, symbol_count, length)
            at, symbol_count = at + length, symbol_count + length
        elif mode == HEADER:
            length = find_at_most(data, at, RETURN) - at
            copy_items(data, at, headers, header_count, length)
            at, header_count = at + length, header_count + length
        if at == len(data):
            break
        byte = data[at]
        at += 1
        if mode == AFTER_NUL:
            mode = LINE_START
            if byte not in (NEW_LINE, RETURN, HEADER_MARK):
                symbols[symbol_count] = NUL
                mode, symbol_count = SEQUENCE, symbol_count + 1
        if byte == NEW_LINE or byte == RETURN:  # noqa: SIM109
            mode = LINE_START
        elif mode == HEADER:
            headers[header_count] = byte
            header_count += 1
        elif mode == COMMENT or byte == SPACE or byte == TAB:  # noqa: SIM109
            continue
        elif mode == LINE_START and byte == HEADER_MARK:
            ends[0, count], ends[1, count] = symbol_count, header_count
            mode, count = HEADER, count + 1
        elif mode == LINE_START and byte in (SEMICOLON, HASH, BANG):
            mode = COMMENT
        elif byte == NUL:
            mode = AFTER_NUL
        else:
            symbols[symbol_count] = byte
            mode, symbol_count = SEQUENCE, symbol_count + 1
    ends[0, count], ends[1, count] = symbol_count, header_count
    return mode, count + 1
