"""How files and rows spell a protein with its structure."""

from collections.abc import Sequence

from ..protein.rows import ProteinRows, read_residues
from ..rows import CellReader, SecondTrack, Value
from .proteins import Protein, as_protein


def _join(sequence: str | None, structure: Value) -> Protein:
    return as_protein(Protein(sequence or None, structure))


class Dplm2Rows(ProteinRows):
    second_track = SecondTrack(("structure", "struct_seq"), _join, as_protein)

    def cell_reader(self, sample: Sequence[str]) -> CellReader:
        return _read_either_track


def _read_either_track(cell: str) -> Value:
    return _join(None, cell) if cell[:4].isdigit() else read_residues(cell)
