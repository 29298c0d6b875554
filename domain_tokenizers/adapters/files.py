"""A domain's file formats. FASTA, FASTQ and tables are read for every domain, so here they are only written."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Protocol

import numpy as np

from ..engine import Array, Ragged
from ..engine.runtime import kernel
from ..engine.stretches import copy_items
from ..errors import InputError, printable
from .rows import Example, Value

LINE_WIDTH = 80
HEADER_MARK, NEW_LINE = b">\n"


class InputFile(Protocol):
    """A file on any storage."""

    @property
    def name(self) -> str: ...

    @property
    def companion(self) -> InputFile | None:
        """The input that `FileFormat.companion_of` names, if the user gave it."""

    def open(self) -> AbstractContextManager[IO[str]]:
        """Its text, decompressed, with every line end as a line feed."""

    def error(self, cause: str, record: str | None = None) -> InputError:
        """What to raise for a fault of the file."""


class FileFormat:
    """Files <-> examples. A format that has no `suffixes` and recognises no content is only written."""

    suffixes: tuple[str, ...] = ()
    # The labels that `write` puts back. They are text.
    columns: tuple[str, ...] = ()
    # Whether examples have a `target`.
    has_targets = False
    # Whether `write` takes the `input` of a long record as an iterator of strings, so that it is never whole in memory.
    takes_pieces = False
    # Whether `write` wants a record's number as the `id` of one that had none.
    needs_ids = True

    def recognizes(self, head: str) -> bool:
        """Whether a file that starts so is of this format, whatever its suffix."""
        return False

    def companion_of(self, path: str) -> str | None:
        """The path of a file that is read together with this one, and not by itself."""
        return None

    def is_data(self, head: str) -> bool:
        """Asked about the other files in a folder that has files of this format. False passes one over."""
        return True

    def read(self, file: InputFile) -> Iterator[Example]:
        """Examples of values. `labels` become columns."""
        raise NotImplementedError

    def write(self, examples: Iterable[Example], file: IO[str], second_file: IO[str] | None = None) -> None:
        """`second_file` is where `--structure` wants second tracks."""
        raise NotImplementedError


class Lines(FileFormat):
    """One value a line."""

    needs_ids = False

    def write(self, examples: Iterable[Example], file: IO[str], second_file: IO[str] | None = None) -> None:
        for example in examples:
            file.write(one_line(*self.fields(example)) + "\n")

    def fields(self, example: Example) -> Iterable[object]:
        return example.input, example.second_track


class Fasta(FileFormat):
    """A second track goes to a file of its own, or else follows its sequence as the record ID/structure."""

    columns = ("description",)
    takes_pieces = True

    def write(self, examples: Iterable[Example], file: IO[str], second_file: IO[str] | None = None) -> None:
        for example in examples:
            name = example.id
            if example.input is not None:
                _write_record(one_line(name, example.labels.get("description")), example.input, file)
            if example.second_track is not None:
                header = name if second_file or example.input is None else f"{name}/structure"
                _write_record(one_line(header), self.spell_second_track(example.second_track), second_file or file)

    def write_many(self, headers: Ragged, sequences: Ragged, file: IO[str]) -> None:
        """Records of one track, from rows of UTF-8. The headers must be `one_line` already."""
        lines = -(-sequences.lengths // LINE_WIDTH)
        data = np.empty(len(headers.ids) + len(sequences.ids) + int(lines.sum()) + 2 * len(lines), np.uint8)
        kernel(_lay_out_records, len(data))(*headers, *sequences, data)
        file.write(str(data.data, "utf-8"))

    def spell_second_track(self, track: Value) -> str:
        return track


def one_line(*fields: object) -> str:
    """The fields that are there, with a space between. None can start a new line or drive a terminal."""
    line = " ".join([str(field) for field in fields if field is not None])
    return line.strip() if line.isprintable() else printable(" ".join(line.split()))


def _write_record(header: str, sequence: str | Iterable[str], file: IO[str]) -> None:
    file.write(f">{header}\n")
    rest = ""
    for piece in [sequence] if isinstance(sequence, str) else sequence:
        text = rest + piece
        whole = len(text) - len(text) % LINE_WIDTH
        file.write("".join([text[at : at + LINE_WIDTH] + "\n" for at in range(0, whole, LINE_WIDTH)]))
        rest = text[whole:]
    file.write(rest and rest + "\n")


def _lay_out_records(headers: Array, header_ends: Array, symbols: Array, symbol_ends: Array, out: Array) -> None:
    end = 0
    for row in range(len(header_ends) - 1):
        out[end], end = HEADER_MARK, end + 1
        size = header_ends[row + 1] - header_ends[row]
        copy_items(headers, header_ends[row], out, end, size)
        out[end + size], end = NEW_LINE, end + size + 1
        for start in range(symbol_ends[row], symbol_ends[row + 1], LINE_WIDTH):
            size = min(LINE_WIDTH, symbol_ends[row + 1] - start)
            copy_items(symbols, start, out, end, size)
            out[end + size], end = NEW_LINE, end + size + 1
