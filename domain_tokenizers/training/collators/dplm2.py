"""Proteins with DPLM2's noise."""

from collections.abc import Mapping, Sequence

from ...adapters.dplm2.noise import TIMESTEPS, Noise
from ...adapters.dplm2.tokenizer import DPLM2Tokenizer
from ...adapters.rows import Row
from ...engine import Array
from .base import Collator


class DPLM2Collator(Collator):
    """Gives the fields of `two_track` with noise, and what DPLM2's loss needs.

    Each row draws one of `tasks` (a name, or weights by name), and for each track a step from 1 to `timesteps`.
    "folding" masks the structure, "inverse_folding" the sequence, "joint" both at one step, and "independent" each at
    its own. So does "single_track", which also sets `single_modality`: DPLM2 then keeps the tracks from seeing each
    other. A protein with one track always gets that task. Those longer than `max_residues` are cropped at random.
    """

    tokenizer: DPLM2Tokenizer

    def __init__(
        self,
        tokenizer: DPLM2Tokenizer,
        tasks: str | Mapping[str, float] | None = None,
        seed: int | None = None,
        *,
        augment: bool = False,
        max_residues: int | None = None,
        timesteps: int = TIMESTEPS,
    ) -> None:
        super().__init__(tokenizer, seed, augment=augment)
        self.max_residues, self._noise = max_residues, Noise(tokenizer.tracks(), tasks, timesteps)

    def collate(self, rows: Sequence[Row]) -> dict[str, Array]:
        proteins = [self.tokenizer.value_of(example.input) for example in self.read(rows)]
        if self.max_residues:
            proteins = self.tokenizer.crop(proteins, self.max_residues, self.random)
        clean = self.tokenizer.two_track(proteins)
        fields = {name: clean[name] for name in ("input_ids", "type_ids", "attention_mask")}
        return fields | self._noise(clean["input_ids"], self.random)
