"""Causal language modelling."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..adapters.base import DomainTokenizer
from ..engine import IGNORED_LABEL, Array, Ragged
from .collator import Collator


class CausalLMCollator(Collator):
    """Labels are the ids, which the model shifts, without padding, unknown tokens and what rows mask with -100.

    `answer_only` leaves out everything up to the answer: what follows `=`, the product of a reaction, the last grid.
    `packing` joins the rows into one, with position ids that restart; transformers keeps attention within each.
    Nothing here is random: `seed` is taken so that all collators are made alike.
    """

    def __init__(
        self,
        tokenizer: DomainTokenizer,
        answer_only: bool = False,
        packing: bool = False,
        seed: int | None = None,
        *,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        super().__init__(tokenizer, seed)
        self.answer_only, self.packing = answer_only, packing
        self.max_length, self.pad_to_multiple_of = max_length, pad_to_multiple_of
        marker, decoder = tokenizer.answer_marker, tokenizer.engine.decoder
        self._marker_ids = [
            token_id
            for token_id, token in enumerate(decoder.tokens)
            if marker and token and (token.startswith(marker) if token_id in decoder.special_ids else marker in token)
        ]
        if answer_only and not self._marker_ids:
            raise ValueError(
                f"answer_only needs a token that starts an answer, and this one for {tokenizer.domain} has none"
            )

    def __call__(self, rows: Sequence[Any]) -> dict[str, Any]:
        # With a cache, transformers ignores the restarts, and one row would attend to another.
        return super().__call__(rows) | ({"use_cache": False} if self.packing else {})

    def collate(self, rows: Sequence[Any]) -> dict[str, Array]:
        ids, mask = self._padded(self._ids(rows, self.max_length), self.pad_to_multiple_of)
        is_token = mask.astype(bool)
        is_learned = is_token & (ids != self.tokenizer.unk_token_id)
        if all(map(self._has_own_labels, rows)):
            given = Ragged.from_rows([row["labels"][: self.max_length] for row in rows])
            is_learned &= self._padded(given, self.pad_to_multiple_of)[0] != IGNORED_LABEL
        if self.answer_only:
            is_learned &= np.arange(ids.shape[1]) > self._last_markers(ids)[:, None]
        # Nothing of its own row comes before a first token, so it cannot be predicted.
        positions = np.maximum(mask.cumsum(axis=1) - 1, 0)
        labels = np.where(is_learned & (positions > 0), ids, IGNORED_LABEL)
        if not self.packing:
            return {"input_ids": ids, "attention_mask": mask, "labels": labels}
        return {
            "input_ids": ids[is_token][None],
            "position_ids": positions[is_token][None],
            "labels": labels[is_token][None],
        }

    def _content(self, row: Any) -> Any:
        """A pair of grids, as the corpus reader gives it, is its input and then its output."""
        if self.tokenizer.file_format != "json" or not isinstance(row, Mapping) or "labels" not in row:
            return super()._content(row)
        if row["labels"] is None:
            raise ValueError(f"the pair {row.get('id', '')} has no output to learn from; leave such rows out")
        return row["input_ids"] if IGNORED_LABEL in row["labels"] else [*row["input_ids"], *row["labels"]]

    def _has_own_labels(self, row: Any) -> bool:
        """Whether `labels` lines up with the ids, and so is no class and no second grid."""
        labels = row.get("labels") if isinstance(row, Mapping) and "input_ids" in row else None
        return labels is not None and np.ndim(labels) == 1 and len(labels) == len(self._content(row))

    def _last_markers(self, ids: Array) -> Array:
        last = np.where(np.isin(ids, self._marker_ids), np.arange(ids.shape[1]), -1).max(axis=1, initial=-1)
        if (last < 0).any():
            raise ValueError(f"row {last.argmin()} of the batch has no {self.tokenizer.answer_marker!r}, so no answer")
        return last
