"""Predicting base pairs. In a module of its own, since it needs torch."""

from collections.abc import Sequence

import numpy as np

from domain_tokenizers.training import Collator

from .folds import UNPAIRED, partners
from .tokenizer import fold_of


class PartnerCollator(Collator):
    """The input is the bases alone. A base's label is the place of its partner's token, or 0 if it has none."""

    def collate(self, rows: Sequence[object]) -> dict[str, np.ndarray]:
        folds = [fold_of(self.tokenizer.value_of(example.input)) for example in self.read(rows)]
        ids, mask = self.pad(self.encode([fold.sequence for fold in folds]))
        labels = np.full(ids.shape, -100)
        for row, fold in enumerate(folds):
            if fold.structure is None:
                raise ValueError(f"row {row} of the batch has no structure to learn")
            places = np.flatnonzero(mask[row])[1 : 1 + len(fold.sequence)]
            labels[row, places] = [0 if other == UNPAIRED else places[other] for other in partners(fold.structure)]
        return {"input_ids": ids, "attention_mask": mask, "labels": labels}
