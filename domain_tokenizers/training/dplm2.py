"""The masking noise of DPLM2's discrete diffusion."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..adapters.dplm2.tokenizer import SEQUENCE_TYPE, STRUCTURE_TYPE, DPLM2Tokenizer, Protein, as_protein
from ..engine import IGNORED_LABEL, Array
from .collator import Collator

NOISED_TRACKS = {
    "single_track": (STRUCTURE_TYPE, SEQUENCE_TYPE),
    "folding": (STRUCTURE_TYPE,),
    "inverse_folding": (SEQUENCE_TYPE,),
    "joint": (STRUCTURE_TYPE, SEQUENCE_TYPE),
}


class DPLM2Collator(Collator):
    """Gives the fields of `two_track` with noise, and `labels` at the masked places.

    Each row draws one of `tasks` (a name, or weights by name; by default all alike) and a noise level from 0 to 1.
    "folding" masks that share of the structure, "inverse_folding" of the sequence, and "joint" of both.
    "single_track" keeps one track and masks that; so does any protein that has only one.
    Proteins longer than `max_residues` are cropped at random.
    """

    def __init__(
        self,
        tokenizer: DPLM2Tokenizer,
        tasks: str | Mapping[str, float] | None = None,
        seed: int | None = None,
        *,
        max_residues: int | None = None,
    ) -> None:
        super().__init__(tokenizer, seed)
        weights = {tasks: 1.0} if isinstance(tasks, str) else dict(tasks or dict.fromkeys(NOISED_TRACKS, 1.0))
        if not weights.keys() <= NOISED_TRACKS.keys() or min(weights.values()) < 0 or not sum(weights.values()):
            raise ValueError(f"tasks must be among {', '.join(NOISED_TRACKS)}, with positive weights; got {tasks!r}")
        self.tasks = {task: weight / sum(weights.values()) for task, weight in weights.items()}
        self.max_residues = max_residues
        self._tracks = tokenizer.tracks()

    def collate(self, rows: Sequence[Any]) -> dict[str, Array]:
        proteins, random = [self._protein(row, index) for index, row in enumerate(rows)], self.random
        if self.max_residues:
            proteins = self.tokenizer.crop(proteins, self.max_residues, random)
        tasks = random.choice(list(self.tasks), len(rows), p=list(self.tasks.values())).tolist()
        for index, protein in enumerate(proteins):
            if None in protein:
                tasks[index] = "single_track"
            elif tasks[index] == "single_track":
                proteins[index] = (
                    Protein(protein.sequence) if random.random() < 0.5 else Protein(None, protein.structure)
                )

        batch = dict(self.tokenizer.two_track(proteins))
        ids, types = batch["input_ids"], batch["type_ids"]
        can_mask = np.zeros(ids.shape, bool)
        for track_type, track in enumerate(self._tracks):
            can_mask |= np.isin(ids, track.ids) & np.array([[track_type in NOISED_TRACKS[task]] for task in tasks])
        draws = np.where(can_mask, random.random(ids.shape), np.inf)
        # At least one mask a row, or the row has no loss.
        levels = np.maximum(random.random((len(ids), 1)), draws.min(axis=1, keepdims=True))
        is_masked = can_mask & (draws <= levels)
        batch["labels"] = np.where(is_masked, ids, IGNORED_LABEL)
        ids[is_masked] = np.array([track.mask_id for track in self._tracks])[types[is_masked]]
        return batch

    def _protein(self, row: Any, index: int) -> Protein:
        is_value = isinstance(row, Mapping) and "input_ids" not in row and row.keys() & {"sequence", "structure"}
        if is_value or isinstance(row, Protein):
            return as_protein(row, index)
        return self.tokenizer.parse(self._ids([row]).ids)
