"""A FASTA file of sequences, joined by id with the file of second tracks that `--structure` names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...adapters.rows import Example
from ...errors import InputError
from ..records import Records
from ..storage.location import Location
from ..storage.streams import Stream, open_stream
from .fasta import DESCRIPTION, Fasta, read_fasta
from .source import Source


@dataclass(kw_only=True)
class WithSecondTrack(Source):
    second_file: Location

    @classmethod
    def of(cls, sources: list[Source], second_file: Location) -> WithSecondTrack:
        first = sources[0]
        if first.tokenizer.row_forms.second_track is None:
            raise ValueError(f"--structure is for a domain with a structure track, not for {first.tokenizer.domain}")
        if len(sources) > 1 or not isinstance(first, Fasta):
            raise ValueError("--structure goes with exactly one FASTA file of sequences")
        return cls(
            first.location, first.tokenizer, first.reading, DESCRIPTION, has_descriptions=True, second_file=second_file
        )

    def read(self, stream: Stream) -> Iterator[Records]:
        # Files in the same order leave this empty.
        waiting: dict[str, str] = {}
        tracks = self._tracks()
        for records in _with_unique_names(read_fasta(stream, self.location.name)):
            records.examples = []
            for name in records.names.to_pylist():
                while name not in waiting:
                    other, track = next(tracks, (None, ""))
                    if other is None:
                        raise self.error(f"{self.second_file.name} has no structure of this id", name)
                    waiting[other] = track
                records.examples.append(Example(None, second_track=waiting.pop(name)))
            yield records
        if (unused := next(iter(waiting or dict(tracks)), None)) is not None:
            raise InputError(self.second_file.name, f"{self.location.name} has no sequence of this id", unused)

    def _tracks(self) -> Iterator[tuple[str, str]]:
        with open_stream(self.second_file, self.reading.encoding) as stream:
            for records in _with_unique_names(read_fasta(stream, self.second_file.name)):
                yield from zip(records.names.to_pylist(), records.texts.to_pylist(), strict=True)


def _with_unique_names(batches: Iterable[Records]) -> Iterator[Records]:
    seen = set()
    for records in batches:
        for row, name in enumerate(records.names.to_pylist()):
            if records.is_piece:
                raise records.error(row, "it is too long for a record of two tracks")
            if name in seen:
                raise records.error(row, "this id comes twice, so sequences and structures cannot be paired by it")
            seen.add(name)
        yield records
