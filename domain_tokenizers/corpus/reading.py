"""The one front door to files: finds them, tells their formats, and reads them as records."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..adapters.base import DomainTokenizer
from ..adapters.files import FileFormat
from ..errors import InputError
from .formats import regions
from .formats.detect import format_of, open_source, read_head
from .formats.fasta import Fasta
from .formats.regions import Regions
from .formats.second_track import WithSecondTrack
from .formats.source import Reading, Source
from .formats.tables.delimited import Delimited
from .formats.tables.objects import common_type
from .records import TEXT, OnUnknown, Records, Row, check_on_unknown, dicts_of
from .rendering import Renderer
from .storage.inputs import Identity, each_once, expand, identify
from .storage.location import Location, PathLike
from .storage.splits import assign_splits

Inputs = PathLike | Sequence[PathLike]
# Called with the number of input bytes that were just finished, and the number in all.
Progress = Callable[[int, int], None]
Advance = Callable[[int], None]


class ReadOptions(TypedDict, total=False):
    """What every function that reads files takes, as `domtok` does."""

    column: str | int | None
    header: bool | None
    structure: PathLike | None
    encoding: str | None
    drop: str | None
    regions: PathLike | None


@dataclass(frozen=True)
class Part:
    """A source, or the records that begin in a range of its bytes."""

    source: Source
    split: str
    start: int
    stop: int
    is_whole: bool = True
    regions: Regions | None = None

    @property
    def size(self) -> int:
        return self.stop - self.start

    def read(self, advance: Advance) -> Iterator[Records]:
        source, done = self.source, self.start
        with source.open() as stream:
            found = source.read(stream) if self.is_whole else source.read_range(stream, self.start, self.stop)
            found = self._numbered(found)
            for records in Renderer(source).render(self.regions.cut(found) if self.regions else found):
                yield records
                reached = max(min(stream.raw.tell(), self.stop), done)
                advance(reached - done)
                done = reached
        advance(self.stop - done)

    def _numbered(self, batches: Iterator[Records]) -> Iterator[Records]:
        count = 0 if self.is_whole else self.source.records_before(self.start)
        for records in batches:
            records.number(count)
            records.split = self.split
            count += 0 if records.is_open else len(records)
            yield records

    def record_lengths(self) -> Iterator[tuple[str, int]]:
        """As the file has them, and without the work of rendering."""
        with self.source.open() as stream:
            for records in self._numbered(self.source.read(stream)):
                if not records.is_open:
                    lengths = pc.add(pc.utf8_length(records.texts).fill_null(0), records.start)
                    yield from zip(records.names.to_pylist(), lengths.to_pylist(), strict=True)


@dataclass
class Corpus:
    """The input files, each with its format worked out."""

    parts: list[Part]
    # All files that the records depend on, among them those that are read beside a source.
    files: list[Location]
    identities: list[Identity]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def has_targets(self) -> bool:
        return any(part.source.has_targets for part in self.parts)

    @property
    def has_regions(self) -> bool:
        return any(part.regions for part in self.parts)

    @property
    def symbol_columns(self) -> set[str]:
        return {name for part in self.parts for name in part.source.symbol_columns}

    @cached_property
    def record_lengths(self) -> dict[str, int]:
        """By name. It takes a pass over the files, so that a name that is wrong stops a run before it starts."""
        lengths: dict[str, int] = {}
        for part in self.parts:
            for name, length in part.record_lengths():
                if name in lengths and part.source.reading.regions is not None:
                    raise part.source.error("this name comes twice, so a region on it could mean either", name)
                lengths[name] = length
        return lengths

    @property
    def needs_split_column(self) -> bool:
        """Whether rows that come one after another must say which split they are of."""
        by_regions = any(part.regions and part.regions.names_are_splits for part in self.parts)
        return by_regions or len({part.split for part in self.parts}) > 1

    @property
    def schema(self) -> pa.Schema:
        """The columns of all files. One whose types cannot be reconciled becomes text."""
        if self.has_regions:
            return regions.SCHEMA
        types = defaultdict(list)
        for part in self.parts:
            for column in part.source.schema:
                types[column.name].append(column.type)
        return pa.schema({name: common_type(found) for name, found in types.items()})

    def read(self, progress: Progress | None = None) -> Iterator[Records]:
        total, count = self.size, 0
        for part in self.parts:
            for records in part.read(lambda done: progress(done, total) if progress else None):
                count += len(records)
                yield records
        self.check_unchanged()
        if not count:
            raise self.empty()

    def check_unchanged(self) -> None:
        for file, identity in zip(self.files, self.identities, strict=True):
            if not file.is_copy_of_pipe and identify(file) != identity:
                raise InputError(file.name, "it changed while it was read; start again once it is finished")

    def empty(self, cause: str = "it holds no records") -> InputError:
        return InputError(", ".join(file.name for file in self.files[:3]) + ", ..." * (len(self.files) > 3), cause)


@contextmanager
def open_corpus(tokenizer: DomainTokenizer, inputs: Inputs, options: ReadOptions) -> Iterator[Corpus]:
    reading, droppable = Reading(**options), tokenizer.row_forms.droppable
    if reading.drop is not None and reading.drop not in droppable:
        raise ValueError(
            f"--drop takes {' or '.join(droppable) or 'nothing'} for {tokenizer.domain}, not {reading.drop!r}"
        )
    with tempfile.TemporaryDirectory() as scratch:
        names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        found = [(file, name) for name in names for file in expand(name, Path(scratch))]
        second_files = [] if reading.structure is None else expand(reading.structure, Path(scratch))
        if not found or len(second_files) > 1:
            raise ValueError("--structure takes one file" if found else "there is no input")
        files = each_once([*(file for file, _ in found), *second_files])
        corpus = Corpus([], files, list(map(identify, files)))

        arguments = {file.path: file if file.is_copy_of_pipe else Location.of(name) for file, name in found}
        named_alone = {path for path, argument in arguments.items() if argument.path == path}
        second_paths = {file.real_path for file in second_files}
        sources = _sources([it for it in files if it.real_path not in second_paths], named_alone, tokenizer, reading)
        if not sources:
            raise corpus.empty()
        if second_files:
            sources = [WithSecondTrack.of(sources, second_files[0])]
        splits = assign_splits({source.location.path: arguments[source.location.path] for source in sources})
        corpus.parts = [Part(it, splits[it.location.path], 0, it.location.info.size) for it in sources]
        if reading.regions is not None:
            _narrow_to_regions(corpus, tokenizer, reading.regions)
        yield corpus


def _narrow_to_regions(corpus: Corpus, tokenizer: DomainTokenizer, path: PathLike) -> None:
    if not all(isinstance(part.source, Fasta) for part in corpus.parts):
        raise ValueError("--regions goes with FASTA files of one track")
    bed = Location.of(path)
    if not (bed.is_local and bed.exists()):
        raise FileNotFoundError(f"{bed.name}: no such local file")
    chosen = Regions.read(bed.path, tokenizer, corpus.record_lengths)
    corpus.parts = [replace(part, regions=chosen) for part in corpus.parts]
    corpus.files, corpus.identities = [*corpus.files, bed], [*corpus.identities, identify(bed)]


def read_records(
    tokenizer: DomainTokenizer, inputs: Inputs, *, on_unknown: OnUnknown = "error", **options: Unpack[ReadOptions]
) -> Iterator[Row]:
    """Each record as a dict: `id`, `text` as the tokenizer takes it, a pair's `text_target`, and a table's columns.

    `on_unknown` is for records that are no value of the domain. Symbols are not looked up here.
    """
    check_on_unknown(on_unknown)
    with open_corpus(tokenizer, inputs, options) as corpus:
        pieces, with_split = [], corpus.needs_split_column
        for records in corpus.read():
            rows = _as_rows(_without_faults(records, on_unknown), with_split)
            if records.is_piece:
                pieces.append(rows[0]["text"])
                if records.is_open:
                    continue
                rows[0]["text"], pieces = "".join(pieces), []
            yield from rows


def split_column(taken: Container[str]) -> str:
    """ARC's pairs have a `split` of their own."""
    return "corpus_split" if "split" in taken else "split"


def _without_faults(records: Records, on_unknown: OnUnknown) -> Records:
    if records.faults and on_unknown == "skip":
        return records.take(np.setdiff1d(np.arange(len(records)), list(records.faults)))
    if refused := [row for row, fault in records.faults.items() if on_unknown == "error" or not fault.has_text]:
        raise records.refusal(min(refused))
    return records


def _as_rows(records: Records, with_split: bool) -> list[Row]:
    columns = {"id": records.names, "text": records.texts}
    if records.targets is not None:
        columns["text_target"] = records.targets
    columns |= {f"source_{name}" if name in columns else name: values for name, values in records.columns.items()}
    if with_split:
        columns[split_column(columns)] = pa.repeat(pa.scalar(records.split, TEXT), len(records))
    return dicts_of({name: column.to_pylist() for name, column in columns.items()})


def _sources(
    files: list[Location], named_alone: set[str], tokenizer: DomainTokenizer, reading: Reading
) -> list[Source]:
    """Leaves out empty files, companions, and the lists that lie beside a domain's own files."""
    by_path, formats = {file.path: file for file in files}, tokenizer.file_formats
    pairs = [(file.path, format.companion_of(file.path)) for file in files for format in formats]
    companions = {path: by_path[other] for path, other in pairs if other in by_path}
    taken = {file.path for file in companions.values()}
    present = [format for format in formats if any(file.suffix in format.suffixes for file in files)]
    sources = []
    for file in files:
        head = None if file.path in taken else read_head(file, reading)
        if file.path in taken or (head is not None and not head.strip()):
            continue
        if head is None or file.path in named_alone or _is_data(file, head, tokenizer, present):
            sources.append(open_source(file, head, tokenizer, reading, companions.get(file.path)))
    return [source for source in sources if not source.is_empty]


def _is_data(file: Location, head: str, tokenizer: DomainTokenizer, formats: list[FileFormat]) -> bool:
    return all(format.is_data(head) for format in formats) or format_of(file, head, tokenizer) is not Delimited
