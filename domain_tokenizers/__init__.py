"""Fast, lossless tokenizers for DNA, SMILES, arithmetic, ARC grids and proteins.

Importing the package makes its classes, and those of installed plugins, known to `AutoTokenizer`.
"""

from . import bridge  # noqa: F401  (first, as it quiets the import of transformers)
from .adapters.arc.tokenizer import ArcTokenizer
from .adapters.arithmetic.tokenizer import ArithmeticTokenizer
from .adapters.base import DomainTokenizer
from .adapters.dna.tokenizer import DnaTokenizer
from .adapters.dplm2.tokenizer import DPLM2Tokenizer, Protein
from .adapters.grammar import Grammar
from .adapters.protein.tokenizer import ProteinTokenizer
from .adapters.smiles.tokenizer import SmilesTokenizer
from .errors import InputError, UnknownSymbolError
from .registry import adapters_by_name, load, load_plugins, presets, register

__all__ = [
    "ArcTokenizer",
    "ArithmeticTokenizer",
    "DPLM2Tokenizer",
    "DnaTokenizer",
    "DomainTokenizer",
    "Grammar",
    "InputError",
    "Protein",
    "ProteinTokenizer",
    "SmilesTokenizer",
    "UnknownSymbolError",
    "adapters_by_name",
    "load",
    "presets",
    "register",
]

load_plugins()
