"""FASTQ, wrapped or not. Qualities are checked for length, which is what tells them from headers, and dropped."""

from collections.abc import Iterator
from typing import IO

from ..errors import InputError, clip
from .fasta import DESCRIPTION
from .records import BLOCK_SIZE, Records, Source, split_first_word, strings
from .storage import Stream


class Fastq(Source):
    def inspect(self, head: list[str]) -> None:
        self.schema, self.has_descriptions = DESCRIPTION, True

    def read(self, stream: Stream) -> Iterator[Records]:
        reads = self._reads(stream.text())
        while True:
            headers, sequences, size = [], [], 0
            for header, sequence in reads:
                headers.append(header)
                sequences.append(sequence)
                if (size := size + len(header) + len(sequence) + 100) >= BLOCK_SIZE:
                    break
            if not headers:
                return
            ids, descriptions = split_first_word(strings(headers))
            records = Records(self.location.name, ids, strings(sequences), {"description": descriptions})
            if read_record := self.tokenizer.record_reader([]):
                records.convert(read_record)
            yield records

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
                raise InputError(self.location.name, "the read has no '+' line; is the file cut short?", header)
            sequence = "".join(parts)
            missing = len(sequence)
            while missing > 0 and (line := next(lines, "")):
                missing -= len(line.strip())
            if missing:
                cause = f"the read has {len(sequence)} bases but {len(sequence) - missing} qualities"
                raise InputError(self.location.name, cause, header)
            yield header, sequence
