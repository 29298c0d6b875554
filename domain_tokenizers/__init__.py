"""Fast, lossless tokenizers for DNA, SMILES, arithmetic, ARC grids and proteins.

Importing the package makes its classes, and those of installed plugins, known to `AutoTokenizer`.
"""

from . import bridge  # noqa: F401  (first, as it quiets the import of transformers)
from .adapters.arc.tokenizer import ArcTokenizer
from .adapters.arithmetic.tokenizer import ArithmeticTokenizer
from .adapters.augmentation import Augmenter, Variant
from .adapters.base import DomainTokenizer
from .adapters.dna.tokenizer import DnaTokenizer
from .adapters.dplm2.proteins import Protein
from .adapters.dplm2.tokenizer import DPLM2Tokenizer
from .adapters.files import Fasta, FileFormat, InputFile, Lines, one_line
from .adapters.grammar import Grammar
from .adapters.notation import Notation
from .adapters.protein.tokenizer import ProteinTokenizer
from .adapters.rows import Example, RowForms, SecondTrack, Text
from .adapters.smiles.tokenizer import SmilesTokenizer
from .adapters.syntax import Syntax
from .adapters.tracks import Track, content_track
from .bridge.saved.recipes import Recipe
from .errors import InputError, UnknownSymbolError
from .grafting.tokenizer import GraftedTokenizer, graft
from .registry import adapters_by_name, load, load_plugins, presets, register

__all__ = [
    "ArcTokenizer",
    "ArithmeticTokenizer",
    "Augmenter",
    "DPLM2Tokenizer",
    "DnaTokenizer",
    "DomainTokenizer",
    "Example",
    "Fasta",
    "FileFormat",
    "GraftedTokenizer",
    "Grammar",
    "InputError",
    "InputFile",
    "Lines",
    "Notation",
    "Protein",
    "ProteinTokenizer",
    "Recipe",
    "RowForms",
    "SecondTrack",
    "SmilesTokenizer",
    "Syntax",
    "Text",
    "Track",
    "UnknownSymbolError",
    "Variant",
    "adapters_by_name",
    "content_track",
    "graft",
    "load",
    "one_line",
    "presets",
    "register",
]

load_plugins()
