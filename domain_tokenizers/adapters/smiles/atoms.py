"""Atoms as a SMILES string spells them."""

import re
from collections.abc import Collection

from ..vocabulary import alphabet_and_words, mostly

_ATOM = r"Br|Cl|[BCNOPSFIbcnops*]|\[[^\[\]\s]+\]"
LOOKS_LIKE_SMILES = re.compile(rf">*(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\~.()<>%0-9])*")
# An element, a part of a bracket atom, or a stretch of a string.
_FRAGMENT = r"[A-Z][a-z]|.*[\[\]@].*|[-BCNOPSFIHbcnopslr*=#$:/\\~.()<>%+0-9]+"


def is_smiles_vocabulary(vocab: Collection[str]) -> bool:
    alphabet, words = alphabet_and_words(vocab)
    if not alphabet >= set("CNO()=1"):
        return False
    if words:
        return mostly(_FRAGMENT, words) and any("C" in word for word in words)
    # No element has a J or a Q, and any alphabet for English has.
    return "Cl" in vocab or not alphabet & set("jqJQ")
