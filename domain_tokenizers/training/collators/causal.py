"""Causal language modelling."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from ...adapters.base import DomainTokenizer
from ...adapters.rows import COMPLETION_MASK, Example, Row, Value, is_ids
from ...engine import IGNORED_LABEL, Array
from ..packing import UNCHECKED, packed, require_rows_apart
from ..positions import Positions
from .base import Batch
from .sequences import NO_TARGET, Parts, SequenceCollator
from .token_rows import Mark, TokenRows

if TYPE_CHECKING:
    from transformers import PreTrainedModel

IS_WANTED = "is_wanted"


class CausalLMCollator(SequenceCollator):
    """Labels are the ids, which the model shifts, without padding, unknowns and what rows mask with -100.

    A row with a target is its input, then its target. A row that `max_length` cuts gets no end token.
    `answer_only` leaves out everything up to the answer: what follows `=`, the product of a reaction, the last grid.
    `packing` joins the rows into one, with position ids that restart. It refuses a `model` that would mix them.
    `positions`, such as `tok.abacus_positions`, makes the position ids, each row's raised by up to `max_offset`.
    """

    def __init__(
        self,
        tokenizer: DomainTokenizer,
        answer_only: bool = False,
        packing: bool = False,
        seed: int | None = None,
        *,
        model: "PreTrainedModel | None" = None,
        augment: bool = False,
        positions: Positions | None = None,
        max_offset: int = 0,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        super().__init__(tokenizer, seed, augment, max_length, pad_to_multiple_of)
        if answer_only and not (self._markers.ids or tokenizer.answer_mask):
            raise ValueError(
                f"answer_only needs a token that starts an answer, and this one for {tokenizer.domain} has none"
            )
        if packing and positions:
            raise ValueError("packing tells the rows apart by their position ids, so it cannot go with `positions`")
        if max_offset and not positions:
            raise ValueError("max_offset needs `positions`, such as tok.abacus_positions")
        if packing and model is None:
            warnings.warn(UNCHECKED, stacklevel=2)
        elif packing:
            require_rows_apart(model)
        self.answer_only, self.packing, self.positions, self.max_offset = answer_only, packing, positions, max_offset
        self._label_of = _labels_by_id(tokenizer)

    def __call__(self, rows: Batch) -> dict[str, torch.Tensor | bool]:
        # With a cache, transformers ignores the restarts, and one row would attend to another.
        return super().__call__(rows) | ({"use_cache": False} if self.packing else {})

    def collate(self, rows: Sequence[Row]) -> dict[str, Array]:
        parts = self._parts(rows)
        is_wanted = self._wanted(parts)
        marks = {} if is_wanted is None else {IS_WANTED: Mark(is_wanted, True, False)}
        token_rows = self._cut(self._token_rows(parts, **marks))
        token_rows.marks["labels"] = Mark(self._labels(token_rows), IGNORED_LABEL, IGNORED_LABEL)
        token_rows.marks.pop(IS_WANTED, None)
        batch = self._batch(token_rows)
        if self.positions:
            batch["position_ids"] = self.positions(batch["input_ids"], self.max_offset, self.random)
        return packed(batch) if self.packing else batch

    def _labels(self, rows: TokenRows) -> Array:
        ids = rows.ids.ids
        if ids.size and ids.max() >= len(self._label_of):
            self._label_of = _labels_by_id(self.tokenizer)
        labels = self._label_of.take(ids)
        if IS_WANTED in rows.marks:
            labels[~rows.marks[IS_WANTED].items] = IGNORED_LABEL
        # Nothing of its own row comes before a first token, so it cannot be predicted.
        labels[rows.ids.offsets[:-1][rows.ids.lengths > 0]] = IGNORED_LABEL
        return labels

    def _wanted(self, parts: Parts) -> Array | None:
        """For each id, whether the row's own labels and `answer_only` let it be learned. None if all may be."""
        is_wanted = self._answers(parts) if self.answer_only else None
        if "labels" not in parts.names:
            return is_wanted
        own = [
            {"labels": columns["labels"]} if _are_own_labels(columns.get("labels"), length) else {}
            for columns, length in zip(parts.columns, parts.ids.lengths.tolist(), strict=True)
        ]
        is_labelled = self._column(parts._replace(columns=own), "labels", 0) != IGNORED_LABEL
        return is_labelled if is_wanted is None else is_wanted & is_labelled

    def _answers(self, parts: Parts) -> Array:
        """For each id, whether it is of an answer."""
        rows, answer_mask = TokenRows(parts.ids), self.tokenizer.answer_mask
        if answer_mask is None:
            return rows.from_place(self._answer_starts(parts))
        masks = []
        for row, ids in enumerate(parts.ids.rows()):
            given = parts.columns[row].get(COMPLETION_MASK) if parts.columns else None
            masks.append({COMPLETION_MASK: np.asarray(answer_mask(ids) if given is None else given, np.int8)})
            if not np.any(masks[-1][COMPLETION_MASK]):
                raise ValueError(f"row {row} of the batch has no turn of the assistant, so no answer")
        return self._column(parts._replace(columns=masks), COMPLETION_MASK, 0) != 0

    def _answer_starts(self, parts: Parts) -> Array:
        rows, is_marker = TokenRows(parts.ids), self._markers.is_marker(parts.ids.ids)
        first, last = rows.first_and_last(is_marker)
        starts = np.where(last < 0, NO_TARGET, last + 1)
        if self._markers.start_values:
            # One value alone is an input, and a marker at the end only opens an answer.
            starts[(first == last) | (starts == parts.ids.lengths)] = NO_TARGET
        if parts.target_starts is not None:
            starts = np.where(parts.target_starts == NO_TARGET, starts, parts.target_starts)
        if (starts == NO_TARGET).any():
            row = starts.argmin()
            if self._markers.start_values:
                raise ValueError(f"row {row} of the batch has no output to learn from; leave such rows out")
            raise ValueError(f"row {row} of the batch has no {self.tokenizer.answer_marker!r}, so no answer")
        return starts

    def _cut(self, rows: TokenRows) -> TokenRows:
        limit, lengths = self.max_length, rows.ids.lengths
        if limit is None or lengths.max() <= limit:
            return rows
        if self.answer_only and self._markers.start_values:
            starts = [self._first_that_fits(ids, row, limit) for row, ids in enumerate(rows.ids.rows())]
            return rows.spans((np.array(starts), lengths))
        if self.tokenizer.truncation_side == "left":
            return self._cut_inside_frame(rows)
        if self.answer_only:
            answer_starts, _ = rows.first_and_last(rows.marks[IS_WANTED].items)
            if (answer_starts >= limit).any():
                row = answer_starts.argmax()
                raise ValueError(f"max_length={limit} leaves nothing of the answer in row {row} of the batch")
        return rows.spans((0, np.minimum(lengths, limit)))

    def _first_that_fits(self, ids: Array, row: int, limit: int) -> int:
        """Where a series starts once enough of its earliest demonstrations have gone."""
        pair_starts = np.flatnonzero(self._markers.is_marker(ids))[-2::-2]
        fitting = [start for start in [*pair_starts.tolist(), 0] if len(ids) - start <= limit]
        if not fitting:
            needed = len(ids) - pair_starts[:1].sum()
            raise ValueError(
                f"in row {row} of the batch, the answer and its input take {needed} ids, but max_length is {limit}"
            )
        return fitting[-1]

    def _reordered(self, example: Example, value: Value, order: Array | None) -> dict[str, Value]:
        columns = super()._reordered(example, value, order)
        labels = columns.pop("labels", None)
        if is_ids(labels) and IGNORED_LABEL in labels:
            raise ValueError("augment=True moves the ids, so the rows' own `labels` cannot mask them; use answer_only")
        return columns


def _are_own_labels(labels: Value, length: int) -> bool:
    """Whether `labels` lines up with the ids, and so is no class and no list of measurements."""
    return is_ids(labels) and len(labels) == length and IGNORED_LABEL in labels


def _labels_by_id(tokenizer: DomainTokenizer) -> Array:
    """Each id, or IGNORED_LABEL for one that is never a target: padding, the unknown token, an ambiguity code."""
    decoder, codes = tokenizer.engine.decoder, set(tokenizer.ambiguity_codes)
    labels = np.arange(len(decoder.tokens))
    content = np.concatenate([track.ids for track in tokenizer.tracks()])
    others = set(np.setdiff1d(labels, content).tolist()) - decoder.special_ids - set(tokenizer.all_special_ids)
    ambiguous = {token_id for token_id in others if codes.intersection((decoder.tokens[token_id] or "").upper())}
    # Some checkpoints pad with their end token, or call it unknown.
    labels[list({*ambiguous, tokenizer.unk_token_id, tokenizer.pad_token_id} - {None, tokenizer.eos_token_id})] = (
        IGNORED_LABEL
    )
    return labels
