"""Molecules and reactions as SMILES.

The published vocabulary has 42 tokens and loses salts, most metals and every reaction. The presets append the rest.
"""

from collections.abc import Sequence

from ...engine import Ragged
from ...registry import register
from ..base import DomainTokenizer, bundled
from ..grammar import Grammar
from ..tracks import Track, content_track
from ..vocabulary import TAG
from . import atoms, chemistry
from .augmentation import RandomSmiles
from .files import Sdf, Smi
from .grammar import smiles_grammar
from .recipes import RECIPES
from .rows import SmilesRows


@register
class SmilesTokenizer(DomainTokenizer):
    """`parse` returns the string exactly as it was, and does not judge its chemistry: `is_valid` does."""

    domain = "molecules and reactions (SMILES)"
    presets = bundled("smiles", "smiles-atoms")
    # The published template ends a text with <s>.
    roles = {"pad_token": "<pad>", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "<s>", "sep_token": "</s>"}
    examples = (
        "CC(=O)Oc1ccccc1C(=O)O",
        "C[C@H](N)C(=O)[O-]",
        "[Na+].[Cl-]",
        "[Li+].[Mg+2].[K+].[Zn+2].[Fe+3]",
        "c1cc[se]c1",
        "C%10CC%10",
        "[CH3:1][OH:2]>>[CH2:1]=[O:2]",
    )
    recipes = RECIPES
    file_formats = (Smi(), Sdf())
    column_names = (
        *("smiles", "canonical_smiles", "isomeric_smiles", "smi", "mol", "molecule"),
        *("rxn_smiles", "reaction_smiles", "rxn", "reaction", "reactants>reagents>production", "text"),
    )
    row_forms = SmilesRows()
    augmenter = RandomSmiles()
    answer_marker = ">"
    marker_lookalikes = ("->",)

    @classmethod
    def recognizes(cls, vocab: dict[str, int]) -> bool:
        return atoms.is_smiles_vocabulary(vocab)

    def looks_like_value(self, cell: str) -> bool:
        return atoms.LOOKS_LIKE_SMILES.fullmatch(cell) is not None

    def tracks(self) -> list[Track]:
        added = self.get_added_vocab()
        return [content_track(self, lambda token: token in added or not TAG.fullmatch(token))]

    def symbol_places(self, values: Sequence[str], texts: Sequence[str]) -> Ragged:
        return atoms.atom_places(texts, self.all_special_tokens)

    def grammar(self, reactions: bool = False, valence: bool = True) -> Grammar:
        """A molecule; or a reaction, if `reactions` is set or the prompt has a `>`.

        Without `valence`, only the syntax is held to.
        """
        return smiles_grammar(self, reactions, valence)

    def is_valid(self, texts: Sequence[str]) -> list[bool]:
        """Whether RDKit reads each text as a sound molecule or reaction."""
        return chemistry.is_valid(texts)

    def canonical(self, texts: Sequence[str]) -> list[str]:
        """RDKit's one spelling of each molecule or reaction. Raises ValueError for an invalid one."""
        return chemistry.canonical(texts)

    def randomized(self, texts: Sequence[str], seed: int | None = None) -> list[str]:
        """Another spelling of each molecule or reaction, for augmentation. Raises ValueError for an invalid one."""
        return chemistry.randomized(texts, seed)
