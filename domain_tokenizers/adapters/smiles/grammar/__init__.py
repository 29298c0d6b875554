"""SMILES that RDKit reads: sound in syntax, valence and aromaticity."""

from ...base import DomainTokenizer
from ...grammar import Grammar, spellings_of


def smiles_grammar(tokenizer: DomainTokenizer, reactions: bool, valence: bool) -> Grammar:
    from .automaton import SmilesGrammar  # It imports Numba.

    return SmilesGrammar(set(spellings_of(tokenizer.engine.decoder)), reactions, valence)
