"""The SMILES operations that need RDKit. A reaction is handled side by side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine.texts import Texts
from ...errors import clip, require_extra


def is_valid(texts: Sequence[str]) -> list[bool]:
    return [sides is not None for sides in _read(texts)]


def canonical(texts: Sequence[str]) -> list[str]:
    return _rewrite(texts, require_extra("rdkit.Chem", "chem").MolToSmiles)


def randomized(texts: Sequence[str], seed: int | None) -> list[str]:
    chem, random = require_extra("rdkit.Chem", "chem"), np.random.default_rng(seed)

    def shuffled(molecule: Any) -> str:
        order = random.permutation(molecule.GetNumAtoms()).tolist()
        return chem.MolToSmiles(chem.RenumberAtoms(molecule, order), canonical=False) if order else ""

    return _rewrite(texts, shuffled)


def _rewrite(texts: Sequence[str], write: Callable[[Any], str]) -> list[str]:
    written = []
    for row, sides in enumerate(_read(texts)):
        if sides is None:
            raise ValueError(f"text {row} is not valid SMILES: {clip(texts[row])}")
        written.append(">".join(map(write, sides)))
    return written


def _read(texts: Sequence[str]) -> list[list[Any] | None]:
    """The molecules of each text, or None."""
    chem, batch = require_extra("rdkit.Chem", "chem"), Texts(texts)
    # By default RDKit takes what follows a space as a name, and drops it.
    parameters = chem.SmilesParserParams()
    parameters.parseName = False
    with require_extra("rdkit.rdBase", "chem").BlockLogs():
        read = [
            [chem.MolFromSmiles(side, parameters) for side in batch[i].strip().split(">")] for i in range(len(batch))
        ]
    return [
        sides if len(sides) in (1, 3) and None not in sides and any(side.GetNumAtoms() for side in sides) else None
        for sides in read
    ]
