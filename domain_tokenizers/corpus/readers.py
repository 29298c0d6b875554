"""The one front door to files: finds them, tells their formats, and reads them as records."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..adapters.base import DomainTokenizer
from ..errors import InputError
from .arc_json import ArcJson
from .delimited import Delimited
from .fasta import Fasta
from .fastq import Fastq
from .records import Records, Source
from .storage import Location, expand, open_stream
from .structure import WithStructure
from .tables import JsonLines, Parquet

PathLike = str | os.PathLike[str]
Inputs = PathLike | Sequence[PathLike]
# Called with the number of input bytes that were just finished, and the number in all.
Progress = Callable[[int, int], None]

HEAD_SIZE = 1 << 18
# Each format, its suffixes, and how its content starts. Content decides first, because suffixes are often wrong.
FORMATS: list[tuple[type[Source], tuple[str, ...], re.Pattern[str]]] = [
    (Fastq, (".fastq", ".fq"), re.compile(r"\s*@")),
    (JsonLines, (".json", ".jsonl", ".ndjson"), re.compile(r'\s*(?:\{\s*"|\[\s*[\[{])')),
    (Fasta, (".fasta", ".fa", ".fna", ".faa", ".ffn", ".fas"), re.compile(r"(?:[^>\n]*\n){0,30}[ \t]*>(?!>)")),
]


@dataclass(frozen=True)
class Part:
    """A source, or the records that begin in a range of its bytes."""

    source: Source
    start: int
    stop: int
    is_whole: bool = True

    def read(self, advance: Callable[[int], Any]) -> Iterator[Records]:
        with open_stream(self.source.location) as stream:
            done, source = self.start, self.source
            for records in source.read(stream) if self.is_whole else source.read_range(stream, self.start, self.stop):
                yield records
                reached = max(min(stream.raw.tell(), self.stop), done)
                advance(reached - done)
                done = reached
            advance(self.stop - done)


@dataclass
class Corpus:
    """The input files, each with its layout worked out."""

    parts: list[Part]
    # All files that the records depend on, among them those that are read beside a source.
    files: list[Location]

    @property
    def size(self) -> int:
        return sum(part.stop for part in self.parts)

    @property
    def has_targets(self) -> bool:
        return any(part.source.has_targets for part in self.parts)

    @property
    def schema(self) -> Any:
        """The columns of all files. One whose types cannot be reconciled becomes text."""
        types: dict[str, list[Any]] = defaultdict(list)
        for part in self.parts:
            for column in part.source.schema:
                types[column.name].append(pa.schema([column]))
        return pa.schema([(name, _common_type(schemas)) for name, schemas in types.items()])

    def read(self, progress: Progress | None = None) -> Iterator[Records]:
        total = self.size
        for part in self.parts:
            yield from part.read(lambda count: progress and progress(count, total))


@contextmanager
def open_corpus(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    column: str | int | None = None,
    structure: PathLike | None = None,
    outside: Location | None = None,
) -> Iterator[Corpus]:
    """Files below `outside`, where the output goes, are no input."""
    with tempfile.TemporaryDirectory() as scratch:
        names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        files = [file for name in names for file in expand(name, Path(scratch))]
        files = [file for file in files if not (outside and file.path.startswith(outside.path + "/"))]
        solutions = _kaggle_solutions(files) if tokenizer.file_format == "json" else {}
        sources = []
        for file in files:
            if file not in solutions.values() and (source := _open(file, tokenizer, column)):
                if isinstance(source, ArcJson):
                    source.solutions = solutions.get(file.path)
                sources.append(source)
        if not sources:
            raise InputError(", ".join(file.name for file in files[:3]) or "the input", "it holds no records")
        if structure is not None:
            (structures,) = expand(structure, Path(scratch))
            sources, files = [WithStructure.of(sources, structures)], [*files, structures]
        yield Corpus([Part(source, 0, source.location.info.size) for source in sources], files)


def read_records(
    tokenizer: DomainTokenizer, inputs: Inputs, *, column: str | int | None = None, structure: PathLike | None = None
) -> Iterator[dict[str, Any]]:
    """Each record as a dict: `id`, `text` as the tokenizer takes it, a pair's `text_target`, and a table's columns."""
    with open_corpus(tokenizer, inputs, column, structure) as corpus:
        pieces = []
        for records in corpus.read():
            targets = {} if records.targets is None else {"text_target": records.targets}
            others = {f"source_{name}" if name == "text" else name: values for name, values in records.columns.items()}
            rows = pa.table({"id": records.ids, "text": records.texts} | targets | others).to_pylist()
            if records.is_piece:
                pieces.append(rows[0]["text"])
                if records.is_open:
                    continue
                rows[0]["text"], pieces = "".join(pieces), []
            yield from rows


def _open(location: Location, tokenizer: DomainTokenizer, column: str | int | None) -> Source | None:
    """None for an empty file."""
    with open_stream(location) as stream:
        head, kind = [], Parquet
        if stream.content.peek(4)[:4] != b"PAR1":  # type: ignore[attr-defined]
            text = stream.text()
            while (start := text.read(HEAD_SIZE)).isspace():
                head += start.splitlines(keepends=True)
            if not start:
                return None
            if "\0" in start:
                raise InputError(location.name, "this is binary or UTF-16, not UTF-8 text; save it as UTF-8")
            kind = _format(start, location.suffix, tokenizer)
            # A table is judged by whole rows. A FASTA line may be a whole chromosome.
            rest = "" if kind is not Delimited else text.readline() + text.readline()
            head = _lines("".join(head) + start + rest)
        source = kind(location, tokenizer, None if column is None else str(column))
        source.inspect(head)
        source.is_splittable &= not stream.is_compressed
        return None if source.is_empty else source


def _lines(text: str) -> list[str]:
    # `splitlines` also splits at characters at which the readers do not.
    return [line + "\n" for line in text.split("\n")]


def _format(start: str, suffix: str, tokenizer: DomainTokenizer) -> Any:
    by_content = (kind for kind, _, pattern in FORMATS if pattern.match(start))
    by_suffix = (kind for kind, suffixes, _ in FORMATS if suffix in suffixes)
    kind = next(by_content, None) or next(by_suffix, Delimited)
    return ArcJson if kind is JsonLines and tokenizer.file_format == "json" else kind


def _kaggle_solutions(files: list[Location]) -> dict[str, Location]:
    """By the path of the challenges file that they belong to."""
    by_path = {file.path: file for file in files}
    paths = {path: "solutions".join(path.rsplit("challenges", 1)) for path in by_path if "challenges" in path}
    return {challenges: by_path[solutions] for challenges, solutions in paths.items() if solutions in by_path}


def _common_type(schemas: list[Any]) -> Any:
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.large_string()
