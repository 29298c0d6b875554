"""FASTQ, wrapped or not. Qualities are checked for length, which is what tells them from headers, and dropped."""

from collections.abc import Iterator
from typing import IO

from ...errors import clip
from ..records import Records, strings
from ..storage.streams import Stream
from . import source
from .fasta import DESCRIPTION, headed_records


class Fastq(source.Source):
    def inspect(self, head: str) -> None:
        self.schema, self.has_descriptions = DESCRIPTION, True

    def read(self, stream: Stream) -> Iterator[Records]:
        reads = self._reads(stream.text())
        while True:
            headers, sequences, size = [], [], 0
            for header, sequence in reads:
                headers.append(header)
                sequences.append(sequence)
                if (size := size + len(header) + len(sequence) + 100) >= source.BLOCK_SIZE:
                    break
            if not headers:
                return
            yield headed_records(self.location.name, strings(headers), strings(sequences))

    def _reads(self, lines: IO[str]) -> Iterator[tuple[str, str]]:
        for line in lines:
            if line.isspace():
                continue
            if line[0] != "@":
                raise self.error(f"expected a FASTQ header that starts with '@', found {clip(line.strip())}")
            header, parts = line[1:].strip(), []
            for line in lines:
                if line[0] in "+@":
                    break
                parts.append(line.strip())
            if line[0] != "+":
                raise self.error("the read has no '+' line; is the file cut short?", header)
            sequence = "".join(parts)
            missing = len(sequence)
            while missing > 0 and (line := next(lines, "")):
                missing -= len(line.strip())
            if missing:
                cause = f"the read has {len(sequence)} bases but {len(sequence) - missing} qualities"
                raise self.error(cause, header)
            yield header, sequence
