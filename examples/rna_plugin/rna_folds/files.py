"""The Vienna format: a header, the bases, and their structure, which RNAfold follows with an energy."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import IO

import domain_tokenizers as dt

STRUCTURE_LINE = re.compile(r"([.()]+)(?: +\( *(-?[\d.]+)\))?")


class Vienna(dt.FileFormat):
    suffixes = (".dbn",)

    def recognizes(self, head: str) -> bool:
        return re.match(r">.*\n[A-Za-z]+\n[.()]+\s", head) is not None

    def read(self, file: dt.InputFile) -> Iterator[dt.Example]:
        with file.open() as text:
            lines = filter(None, map(str.strip, text))
            for header, bases, last in zip_longest(lines, lines, lines, fillvalue=""):
                if not (header.startswith(">") and (found := STRUCTURE_LINE.fullmatch(last))):
                    raise file.error("expected a header, a line of bases and a line of dots and brackets", header)
                energy = found[2] and float(found[2])
                yield dt.Example(bases, second_track=found[1], labels={"energy": energy}, id=header[1:])

    def write(self, examples: Iterable[dt.Example], file: IO[str], second_file: IO[str] | None = None) -> None:
        for example in examples:
            lines = (f">{dt.one_line(example.id)}", example.input, example.second_track)
            file.writelines(f"{line}\n" for line in lines if line is not None)
