"""What the collators share: randomness that differs between workers, and the forms that a row can take."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ..adapters.base import DomainTokenizer
from ..bridge.tensors import as_tensors
from ..engine import Array, Ragged

DROPPED_COLUMNS = "If the rows have it, Trainer removed it: set TrainingArguments(remove_unused_columns=False)."


class Collator:
    def __init__(self, tokenizer: DomainTokenizer, seed: int | None) -> None:
        if not isinstance(tokenizer, DomainTokenizer):
            raise TypeError(f"expected a tokenizer from domain_tokenizers.load, got {type(tokenizer).__name__}")
        self.tokenizer, self.seed = tokenizer, seed
        self._streams: dict[int | None, np.random.Generator] = {}

    def __call__(self, rows: Sequence[Any]) -> dict[str, torch.Tensor]:
        if not len(rows):
            raise ValueError("cannot collate a batch without rows")
        return as_tensors(self.collate(rows), "pt")

    def collate(self, rows: Sequence[Any]) -> dict[str, Array]:
        raise NotImplementedError

    @property
    def random(self) -> np.random.Generator:
        """Workers are fresh copies of this object in each epoch. Only torch's worker seed tells them apart."""
        worker = torch.utils.data.get_worker_info()
        stream = worker and worker.seed
        if stream not in self._streams:
            # Without a seed of its own it follows torch's, which Trainer sets.
            seed = int(torch.randint(2**62, ())) if self.seed is None else self.seed
            self._streams[stream] = np.random.default_rng([seed, stream or 0, int(os.environ.get("RANK", 0))])
        return self._streams[stream]

    def _ids(self, rows: Sequence[Any], max_length: int | None = None) -> Ragged:
        """From rows of ids, of text, or of domain values, bare or in dicts."""
        items = [self._content(row) for row in rows]
        if not isinstance(items[0], str):
            ids = Ragged.from_rows(items if max_length is None else [item[:max_length] for item in items])
        elif max_length is None:
            ids = self.tokenizer.encode_ragged(items)
        else:
            ids = Ragged.from_rows(self.tokenizer(items, truncation=True, max_length=max_length)["input_ids"])
        size = self.tokenizer.engine.size
        if ids.ids.size and not 0 <= ids.ids.min() <= ids.ids.max() < size:
            raise ValueError(f"the rows hold ids from {ids.ids.min()} to {ids.ids.max()}, but there are {size} tokens")
        return ids

    def _content(self, row: Any) -> Any:
        if not isinstance(row, dict | Mapping):
            return row if isinstance(row, str) or _is_flat_ids(row) else self.tokenizer.render(row)
        for name in ("input_ids", "text"):
            if name in row:
                return row[name]
        for name in self.tokenizer.column_names:
            if name in row:
                return self.tokenizer.render(row[name])
        raise ValueError(f"a row needs 'input_ids' or 'text', but has {list(row)}. {DROPPED_COLUMNS}")

    def _padded(self, ids: Ragged, multiple: int | None) -> tuple[Array, Array]:
        tokenizer, pad_id = self.tokenizer, self.tokenizer.pad_token_id
        if pad_id is None:
            raise ValueError('this tokenizer has no padding token; load it with dt.load(..., pad_token="[PAD]")')
        padded, mask = ids.padded(pad_id, multiple, left=tokenizer.padding_side == "left")
        if tokenizer.pad_token != tokenizer.eos_token and pad_id in ids.ids:
            mask[padded == pad_id] = 0
        return padded, mask


def _is_flat_ids(row: Any) -> bool:
    return getattr(row, "ndim", None) == 1 or (
        isinstance(row, list) and (not row or isinstance(row[0], int | np.integer))
    )
