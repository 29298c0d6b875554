"""Proteins as sequences of amino acids."""

from ...registry import register
from ..base import DomainTokenizer
from ..files import Fasta
from ..notation import Notation, upper_symbols
from ..tracks import Track, content_track
from . import residues
from .recipes import RECIPES
from .rows import LOOKS_LIKE_VALUE, ProteinRows


@register
class ProteinTokenizer(DomainTokenizer):
    """The preset has the ids of ESM-2 (Lin et al.). `parse` shows an unknown as X."""

    domain = "proteins"
    presets = {"protein": residues.build_preset}
    recipes = RECIPES
    roles = {f"{role}_token": f"<{role}>" for role in ("cls", "pad", "eos", "unk", "mask")} | {"bos_token": "<cls>"}
    examples = ("MKTAYIAKQR", residues.AMINO_ACIDS)
    inline_roles = ("unk_token",)
    file_formats = (Fasta(),)
    column_names = ("sequence", "seq", "protein", "text")
    row_forms = ProteinRows()
    ambiguity_codes = "XBZ"
    pairs_like_python_backend = True

    @classmethod
    def recognizes(cls, vocab: dict[str, int]) -> bool:
        return residues.is_protein_vocabulary(vocab)

    def infer_notation(self) -> Notation:
        return residues.notation_of(self.backend_tokenizer)

    def from_text(self, text: str) -> str:
        sequence = self.notation.read(text, self.unk_token, "X")
        return upper_symbols(sequence) if self.notation.case == "lower" else sequence

    def looks_like_value(self, cell: str) -> bool:
        return LOOKS_LIKE_VALUE.fullmatch(cell) is not None or bool(
            self.is_text(cell) and self.notation.has_structure(cell)
        )

    def tracks(self) -> list[Track]:
        added = self.get_added_vocab()
        return [content_track(self, lambda token: token in added or residues.holds_residues(token, self.notation))]
