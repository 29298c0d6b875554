"""DPLM2's pair of FASTA files."""

from collections import defaultdict, deque
from collections.abc import Iterator

from ..errors import InputError
from .fasta import Fasta, read_fasta
from .records import Records, Source
from .storage import Location, Stream, open_stream


class WithStructure(Source):
    """A FASTA file of sequences, joined by id with one of structure codes."""

    structures: Location

    @classmethod
    def of(cls, sources: list[Source], structures: Location) -> "WithStructure":
        first = sources[0]
        if not first.tokenizer.structure_columns:
            raise ValueError(f"--structure is for proteins with a structure track, not for {first.tokenizer.domain}")
        if len(sources) > 1 or not isinstance(first, Fasta):
            raise ValueError("--structure goes with exactly one FASTA file of sequences")
        joined = cls(first.location, first.tokenizer, schema=first.schema, has_descriptions=True)
        joined.structures = structures
        return joined

    def read(self, stream: Stream) -> Iterator[Records]:
        # Files in the same order leave this empty.
        waiting: dict[str, deque[str]] = defaultdict(deque)
        structures = self._structures()

        def structure_of(name: str) -> str:
            while name not in waiting:
                other, codes = next(structures, (None, ""))
                if other is None:
                    raise InputError(self.location.name, f"{self.structures.name} has no structure of this id", name)
                waiting[other].append(codes)
            return waiting[name].popleft() if len(waiting[name]) > 1 else waiting.pop(name)[0]

        for records in read_fasta(stream, self.location.name):
            tracks = zip(records.texts.to_pylist(), map(structure_of, records.ids.to_pylist()), strict=True)
            records.convert(self.tokenizer.render, [{"sequence": a.upper(), "structure": b} for a, b in tracks])
            yield records
        if (unused := next(iter(waiting), None) or next(structures, (None,))[0]) is not None:
            raise InputError(self.structures.name, f"{self.location.name} has no sequence of this id", unused)

    def _structures(self) -> Iterator[tuple[str, str]]:
        with open_stream(self.structures) as stream:
            for records in read_fasta(stream, self.structures.name):
                yield from zip(records.ids.to_pylist(), records.texts.to_pylist(), strict=True)
