"""Atoms as a SMILES string spells them."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ...engine import Array, Ragged
from ...engine.runtime import kernel
from ..symbols import characters, places_where
from ..vocabulary import alphabet_and_words, mostly
from .chemistry import kept_atoms

_ATOM = r"Br|Cl|[BCNOPSFIbcnops*]|\[[^\[\]\s]+\]"
LOOKS_LIKE_SMILES = re.compile(rf">*(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\~.()<>%0-9])*")
# An element, a part of a bracket atom, or a stretch of a string.
_FRAGMENT = r"[A-Z][a-z]|.*[\[\]@].*|[-BCNOPSFIHbcnopslr*=#$:/\\~.()<>%+0-9]+"
_HYDROGEN = re.compile(r"\[H[]:]")
_OPEN, _CLOSE, _NOTE = b"[]|"
_STARTS_ATOM = np.isin(np.arange(256), list(b"BCNOPSFIbcnops*"))
_STARTS_ELEMENT = np.array([chr(byte).isalpha() or chr(byte) in "*#" for byte in range(256)])


def atom_places(texts: Sequence[str], tokens: Collection[str] = ()) -> Ragged:
    """Where the element of each atom stands, for the atoms of `Chem.MolFromSmiles`, side after side.

    >>> atom_places(["Cl[13CH3]"]).tolist()
    [[0, 5]]
    """
    letters = characters(texts, tokens)
    is_atom = np.zeros(len(letters.ids), np.bool_)
    kernel(_mark_atoms, len(is_atom))(*letters, _STARTS_ATOM, _STARTS_ELEMENT, is_atom)

    # Which [H] stay atoms is a matter of chemistry, so RDKit is asked about those rows.
    hydrogens = [found.start() for found in _HYDROGEN.finditer(letters.ids.tobytes().decode())]
    for row in np.unique(np.searchsorted(letters.offsets, hydrogens, "right") - 1).tolist():
        span = slice(*letters.offsets[row : row + 2])
        if (kept := kept_atoms(letters.ids[span].tobytes().decode())) is not None:
            is_atom[span][np.flatnonzero(is_atom[span])] = kept
    return places_where(is_atom, letters.offsets)


def _mark_atoms(letters: Array, offsets: Array, starts_atom: Array, starts_element: Array, is_atom: Array) -> None:
    for row in range(len(offsets) - 1):
        in_bracket = lacks_element = False
        for place in range(offsets[row], offsets[row + 1]):
            letter = letters[place]
            if letter == _NOTE:
                break
            is_atom[place] = (lacks_element and starts_element[letter]) if in_bracket else starts_atom[letter]
            lacks_element = letter == _OPEN or (lacks_element and not is_atom[place])
            in_bracket = letter == _OPEN or (in_bracket and letter != _CLOSE)


def is_smiles_vocabulary(vocab: Collection[str]) -> bool:
    alphabet, words = alphabet_and_words(vocab)
    if not alphabet >= set("CNO()=1"):
        return False
    if words:
        return mostly(_FRAGMENT, words) and any("C" in word for word in words)
    # No element has a J or a Q, and any alphabet for English has.
    return "Cl" in vocab or not alphabet & set("jqJQ")
