"""The SMILES operations that need RDKit. A reaction is handled side by side."""

import re
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...bridge.tokenizer import strings
from ...errors import clip, require_extra

if TYPE_CHECKING:
    from rdkit.Chem import Mol

# The > of a dative bond, ->, parts no reaction.
ARROW = re.compile(r"(?<!-)>")
# A CXSMILES note, which numbers the atoms or the molecules before it.
_NOTE = re.compile(r"\s(\|.*\|)$")


class _Parsed(NamedTuple):
    sides: "list[Mol]"
    note: str


def is_valid(texts: Sequence[str]) -> list[bool]:
    return [parsed is not None for parsed in _read(strings(texts))]


def canonical(texts: Sequence[str]) -> list[str]:
    return _rewrite(strings(texts), lambda molecule: molecule, is_canonical=True)


def randomized(texts: Sequence[str], seed: int | None) -> list[str]:
    chem, random = _chem(), np.random.default_rng(seed)

    def shuffled(molecule: "Mol") -> "Mol":
        order = random.permutation(molecule.GetNumAtoms()).tolist()
        return chem.RenumberAtoms(molecule, order) if order else molecule

    return _rewrite(strings(texts), shuffled, is_canonical=False)


def kept_atoms(text: str) -> list[bool] | None:
    """For each atom that is written, whether RDKit keeps it: most [H] become counts. None if it cannot be read."""
    chem = _chem()
    parameters = chem.SmilesParserParams()
    parameters.removeHs = parameters.sanitize = False
    kept: list[bool] = []
    with require_extra("rdkit.rdBase", "chem").BlockLogs():
        for side in ARROW.split("".join(text.partition("|")[0].split())):
            if (molecule := chem.MolFromSmiles(side, parameters)) is None:
                return None
            for atom in molecule.GetAtoms():
                atom.SetIntProp("place", atom.GetIdx())
            places = {atom.GetIntProp("place") for atom in chem.RemoveHs(molecule, sanitize=False).GetAtoms()}
            kept += [place in places for place in range(molecule.GetNumAtoms())]
    return kept


def _rewrite(texts: list[str], arrange: "Callable[[Mol], Mol]", is_canonical: bool) -> list[str]:
    chem, written = _chem(), []
    parameters = chem.SmilesWriteParams()
    parameters.canonical = is_canonical
    for row, parsed in enumerate(_read(texts)):
        if parsed is None:
            raise ValueError(f"text {row} is not valid SMILES: {clip(texts[row])}")
        if not parsed.note:
            written.append(">".join(chem.MolToSmiles(arrange(side), parameters) for side in parsed.sides))
        elif len(parsed.sides) == 1 and _keeps_note(parsed):
            written.append(chem.MolToCXSmiles(arrange(parsed.sides[0]), parameters))
        else:
            # RDKit cannot renumber this note, and in any other order it would mean something else.
            written.append(texts[row].strip())
    return written


def _keeps_note(parsed: _Parsed) -> bool:
    """Fragment groups, f:, are dropped by RDKit, as is any field that it does not know."""
    return not re.search(r"[|,]f:", parsed.note) and "|" in _chem().MolToCXSmiles(parsed.sides[0])


def _read(texts: list[str]) -> list[_Parsed | None]:
    chem = _chem()
    # By default RDKit takes what follows a space as a name, and drops it.
    parameters = chem.SmilesParserParams()
    parameters.parseName = False

    def read(text: str) -> _Parsed | None:
        smiles, note = (*_NOTE.split(text, maxsplit=1), "")[:2]
        parts = ARROW.split(smiles.rstrip())
        sides = [chem.MolFromSmiles(part, parameters) for part in (parts if len(parts) > 1 else [text])]
        is_sound = len(sides) in (1, 3) and None not in sides and any(side.GetNumAtoms() for side in sides)
        return _Parsed(sides, note) if is_sound else None

    with require_extra("rdkit.rdBase", "chem").BlockLogs():
        return [read(text.strip()) for text in texts]


def _chem() -> ModuleType:
    return require_extra("rdkit.Chem", "chem")
