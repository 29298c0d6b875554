"""`tok.decode` and `tok.batch_decode`."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from ..engine import Array, Ragged
from .encoding import EncodingOnEngine
from .tensors import is_torch_tensor


def to_numpy(values: Any) -> Any:
    return values.detach().cpu().numpy() if is_torch_tensor(values) else values


def as_ids(values: object) -> Array:
    """Ids from a list, an array or a tensor, as int64."""
    ids = np.asarray(to_numpy(values))
    if ids.size and ids.dtype.kind not in "iu":
        raise TypeError(f"ids must be integers, not {ids.dtype}")
    return ids.astype(np.int64, copy=False)


def as_row(values: object) -> Array:
    """As `as_ids`, for one row, which may stand in a batch of one."""
    ids = as_ids(values)
    if ids.ndim != 1 and ids.shape[:-1] != (1,):
        raise ValueError(f"expected one row of ids, got an array of shape {ids.shape}")
    return ids.ravel()


class DecodingOnEngine(EncodingOnEngine):
    def decode(self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: object) -> Any:
        """As in transformers, but -100 is skipped and an id outside the vocabulary shows as U+FFFD."""
        ids = to_numpy(token_ids["input_ids"] if isinstance(token_ids, Mapping) else token_ids)
        is_batch = isinstance(ids, list | tuple) or getattr(ids, "ndim", 0) > 0
        is_batch = is_batch and len(ids) > 0 and np.ndim(to_numpy(ids[0])) > 0
        if is_batch and getattr(ids, "ndim", 0) != 2:
            rows = Ragged.from_rows([to_numpy(row) for row in ids] if is_torch_tensor(ids[0]) else ids)
        else:
            flat, count = as_ids(ids).ravel(), len(ids) if is_batch else 1
            rows = Ragged(flat, np.arange(count + 1) * (len(flat) // count))
        texts = self.engine.decoder.decode(rows._replace(ids=self._current_ids(rows.ids)), skip_special_tokens)

        clean_up = kwargs.get("clean_up_tokenization_spaces")
        clean_up = self.clean_up_tokenization_spaces if clean_up is None else clean_up
        if clean_up and self.engine.spec["model"]["type"] != "BPE":
            texts = [self.clean_up_tokenization(text) for text in texts]
        return texts if is_batch else texts[0]

    def batch_decode(
        self,
        sequences: Sized,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: object,
    ) -> list[str]:
        if len(sequences) == 0:
            return []
        texts = self.decode(sequences, skip_special_tokens, clean_up_tokenization_spaces=clean_up_tokenization_spaces)
        return [texts] if isinstance(texts, str) else texts

    def _decode(self, token_ids: object, skip_special_tokens: bool = False, **kwargs: object) -> str:
        return self.decode(token_ids, skip_special_tokens, **kwargs)

    def _current_ids(self, ids: Array) -> Array:
        """Where an adapter maps ids that other software has written to its own."""
        return ids
