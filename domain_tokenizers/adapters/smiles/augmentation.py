"""Another spelling of the same molecule."""

import numpy as np

from ...errors import require_extra
from ..augmentation import Augmenter, Variant
from .chemistry import ARROW


class RandomSmiles(Augmenter):
    """Respells each side of a reaction. What RDKit refuses stays, and so does a target."""

    def vary(self, value: str, target: str | None, random: np.random.Generator) -> Variant | None:
        # A note after a space counts on the order of the atoms.
        if len(value.split()) != 1:
            return None
        chem = require_extra("rdkit.Chem", "chem")
        with require_extra("rdkit.rdBase", "chem").BlockLogs():
            molecules = [chem.MolFromSmiles(side) for side in ARROW.split(value.strip())]
        if None in molecules:
            return None

        sides: list[str] = []
        order: list[int] = []
        for molecule in molecules:
            shuffled = random.permutation(molecule.GetNumAtoms())
            if not len(shuffled):
                sides.append("")
                continue
            renumbered = chem.RenumberAtoms(molecule, shuffled.tolist())
            sides.append(chem.MolToSmiles(renumbered, canonical=False))
            written = list(renumbered.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"])
            order += (len(order) + shuffled[written]).tolist()
        return Variant(">".join(sides), target, np.array(order, np.int64))
