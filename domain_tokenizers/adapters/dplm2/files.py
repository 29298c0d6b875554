"""DPLM2's pair of FASTA files: one of residues, and one of structure codes under the same ids."""

from ..files import Fasta
from .proteins import SPELLED_CODES


class StructureFasta(Fasta):
    def spell_second_track(self, track: list[int]) -> str:
        return ",".join([SPELLED_CODES[code] for code in track])
