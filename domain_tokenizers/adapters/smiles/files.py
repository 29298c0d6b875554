"""The files of chemistry: `.smi`, and SDF through RDKit."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

from ...errors import require_extra
from ..files import FileFormat, InputFile, Lines
from ..rows import Example

END_OF_MOLECULE = "$$$$"
# The fourth line of a molecule counts its atoms and bonds.
_COUNTS_LINE = re.compile(r"(?:.*\n){3}[ \d]{6}.* V[23]000\s*\n")
_PROPERTY = re.compile(r"^>[^<\n]*<([^\n]*)>.*\n((?:.+\n)*)", re.MULTILINE)


class Smi(Lines):
    """A SMILES, its CXSMILES note, and its name."""

    columns = ("note",)

    def fields(self, example: Example) -> Iterable[object]:
        return example.input, example.labels.get("note"), example.id


class Sdf(FileFormat):
    """The id is a molecule's title, and its properties are columns."""

    suffixes = (".sdf", ".sd", ".mol")

    def recognizes(self, head: str) -> bool:
        return _COUNTS_LINE.match(head) is not None

    def read(self, file: InputFile) -> Iterator[Example]:
        chem, logs = require_extra("rdkit.Chem", "chem"), require_extra("rdkit.rdBase", "chem")
        with file.open() as lines:
            for first_line, block in _blocks(lines):
                title = block.partition("\n")[0].strip() or None
                structure, _, properties = block.partition("\nM  END")
                if "\nM  END" in properties:
                    raise file.error(f"the molecule at line {first_line} lacks its {END_OF_MOLECULE} line", title)
                with logs.BlockLogs():
                    # One that breaks a valence rule is still a SMILES, as it would be in a table.
                    molecule = chem.MolFromMolBlock(block) or chem.MolFromMolBlock(block, sanitize=False)
                if molecule is None or structure == block:
                    raise file.error(f"RDKit cannot read the molecule at line {first_line}", title)
                labels = {name: value.strip() or None for name, value in _PROPERTY.findall(properties + "\n")}
                smiles = chem.MolToCXSmiles(molecule, chem.SmilesWriteParams(), chem.CXSmilesFields.CX_ENHANCEDSTEREO)
                yield Example(smiles, labels=labels, id=title)


def _blocks(lines: IO[str]) -> Iterator[tuple[int, str]]:
    """Each molecule's text, with the number of its first line."""
    block: list[str] = []
    first_line = 1
    for number, line in enumerate(lines, start=1):
        if line.rstrip() == END_OF_MOLECULE:
            yield first_line, "".join(block)
            block, first_line = [], number + 1
        else:
            block.append(line)
    if "".join(block).strip():
        yield first_line, "".join(block)
