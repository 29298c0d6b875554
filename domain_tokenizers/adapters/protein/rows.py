"""How files and rows spell a protein."""

import re
import string
from collections.abc import Sequence

from ..rows import CellReader, RowForms

TOKEN = re.compile(r"(<[^<>]*>)")
# In lower case, any word would pass.
LOOKS_LIKE_VALUE = re.compile(r"[-.]*[A-Z](?:[-A-Z.|]|<\w+>)*\*?|[A-Z](?: [A-Z])+")


class ProteinRows(RowForms):
    droppable = {"insertions": r"[a-z.]", "gaps": r"[-.]"}
    plain_symbols = string.ascii_uppercase + "-"

    def cell_reader(self, sample: Sequence[str]) -> CellReader:
        return read_residues

    def check_record(self, record: str) -> None:
        residues = TOKEN.sub("", record) if "<" in record else record
        if not residues.isupper() and not residues.islower() and re.search("[a-z]", residues):
            raise ValueError(
                "it mixes upper and lower case, which in an alignment (a3m) marks insertions. "
                "--drop insertions keeps the aligned columns, and --drop gaps keeps every residue"
            )


def read_residues(cell: str) -> str:
    """In upper case, and without the * that gene callers put at the end. A token such as <mask> stays as it is."""
    cell = cell.rstrip().removesuffix("*")
    if "<" not in cell:
        return cell.upper()
    return "".join(part if TOKEN.fullmatch(part) else part.upper() for part in TOKEN.split(cell))
