"""What the masking, causal and label collators share: each row becomes one sequence of ids."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ...adapters.augmentation import whole_value
from ...adapters.base import DomainTokenizer
from ...adapters.rows import Example, Row, Text, Value, is_ids
from ...engine import IGNORED_LABEL, Array, Ragged
from ...engine.ragged import ONE_TOKEN
from ..symbols import mean_by_token
from .answers import AnswerMarkers
from .base import Collator
from .token_rows import Mark, TokenRows

LOSS_WEIGHTS = "loss_weights"
NO_TARGET = -1


class Parts(NamedTuple):
    """A batch that has been read and encoded."""

    ids: Ragged
    # Each row's input. Under `are_texts`, plain strings stand for `Text`.
    inputs: Sequence[Value]
    # Each row's other columns, and the names that any row has.
    columns: Sequence[Mapping[str, Value]]
    names: set[str]
    are_texts: bool = False
    # Where each row's target starts, or NO_TARGET. None if no row has one.
    target_starts: Array | None = None

    def input(self, row: int) -> Value:
        return Text(self.inputs[row]) if self.are_texts else self.inputs[row]


class SequenceCollator(Collator):
    def __init__(
        self,
        tokenizer: DomainTokenizer,
        seed: int | None,
        augment: bool,
        max_length: int | None,
        pad_to_multiple_of: int | None,
    ) -> None:
        super().__init__(tokenizer, seed, augment=augment, pad_to_multiple_of=pad_to_multiple_of)
        specials = len(tokenizer.engine.templates[False, True].special_ids)
        if max_length is not None and max_length <= specials:
            raise ValueError(f"max_length={max_length} leaves no room beside the {specials} special tokens")
        self.max_length, self._markers = max_length, AnswerMarkers(tokenizer)
        forms = tokenizer.row_forms
        self._input_names = ("input_ids", "text", *tokenizer.column_names)
        # A row with one of these has more parts than an input.
        self._part_names = {name for pair in forms.pairs for name in pair} - {"input_ids", "text"}
        self._part_names.update(forms.second_track.columns if forms.second_track else ())

    # From rows to ids.

    def _parts(self, rows: Sequence[Row]) -> Parts:
        if not self.augment and (parts := self._plain_parts(rows)):
            return parts
        examples = self.read(rows)
        inputs, columns = [example.input for example in examples], [example.labels for example in examples]
        names = set[str]().union(*columns)
        if all(example.target is None for example in examples):
            return Parts(self._ids(inputs), inputs, columns, names)
        joined, starts = zip(*map(self._joined, examples), strict=True)
        return Parts(self._given_ids(joined), inputs, columns, names, target_starts=np.array(starts))

    def _plain_parts(self, rows: Sequence[Row]) -> Parts | None:
        """A short cut for rows of only ids or only strings, which `read_row` would give back unchanged."""
        are_dicts = set(map(type, rows)) == {dict}
        columns, names = (rows, set[str]().union(*rows)) if are_dicts else ((), set())
        if not names.isdisjoint(self._part_names):
            return None
        name = next((name for name in self._input_names if name in names), "text")
        inputs = [row.get(name) for row in rows] if are_dicts else rows
        kinds, tokenizer = set(map(type, inputs)), self.tokenizer
        if kinds <= {list, np.ndarray, torch.Tensor} and (name == "input_ids" or all(map(is_ids, inputs))):
            return Parts(self._given_ids(inputs), inputs, columns, names)
        if kinds != {str}:
            return None
        verdicts = set(map(tokenizer.is_text, inputs))
        if verdicts <= ({True, None} if name == "text" else {True}):
            return Parts(tokenizer.encode_ragged(inputs), inputs, columns, names, are_texts=True)
        if verdicts == {None} and not any(tokenizer.row_forms.cell_reader([cell]) for cell in inputs):
            return Parts(tokenizer.encode_ragged(list(map(tokenizer.render, inputs))), inputs, columns, names)
        return None

    def _joined(self, example: Example) -> tuple[list[int], int]:
        """The ids of an input and its target as one row, and where the target starts."""
        if example.target is None:
            return self._ids([example.input]).ids.tolist(), NO_TARGET
        first, second = self._bare_ids(example.input), self._bare_ids(example.target)
        templates = self.tokenizer.engine.templates
        if self._markers.is_marker(first[-1:]).any():
            # "1+2=" and "3" need nothing between them.
            frame = templates[False, True]
            return [*frame.before, *first, *second, *frame.after], len(frame.before) + len(first)
        ids: list[int] = []
        start = NO_TARGET
        for text, token_id in templates[True, True].slots["input_ids"]:
            if text == 1:
                # A prompt ends with the marker, also where that is the target's own start token.
                start = len(ids) + int(self._markers.is_marker(second[:1]).any())
            ids += [token_id] if text == ONE_TOKEN else (first, second)[text]
        return ids, start

    def _bare_ids(self, content: Value) -> list[int]:
        if not is_ids(content):
            return self._ids([content], add_special_tokens=False).ids.tolist()
        ids = np.asarray(content)
        return ids[(ids != IGNORED_LABEL) & (ids != self._distinct_pad_id())].tolist()

    # From ids to a batch.

    def _token_rows(self, parts: Parts, **marks: Mark) -> TokenRows:
        """With the rows' weights, without padding of their own, and ended."""
        if LOSS_WEIGHTS in parts.names:
            weights = [self._weights(parts, row, length) for row, length in enumerate(parts.ids.lengths.tolist())]
            marks[LOSS_WEIGHTS] = Mark(np.concatenate(weights, dtype=np.float32), 1, 0)
        rows, pad_id = TokenRows(parts.ids, marks), self.tokenizer.pad_token_id
        if pad_id is not None and pad_id in parts.ids.ids:
            if pad_id != self.tokenizer.eos_token_id:
                rows = rows.trimmed(parts.ids.ids != pad_id)
                rows.marks["attention_mask"] = Mark((rows.ids.ids != pad_id).astype(np.int64), 1, 0)
            elif "attention_mask" in parts.names:
                rows = rows.trimmed(self._column(parts, "attention_mask", 1) != 0)
        return self._ended(rows)

    def _cut_inside_frame(self, rows: TokenRows) -> TokenRows:
        """As `tok(..., truncation=True)` cuts: the start and end tokens stay, in the rows that have them."""
        if self.max_length is None or (lengths := rows.ids.lengths).max() <= self.max_length:
            return rows
        frame = self.tokenizer.engine.templates[False, True]
        opening = sum(rows.ids_at(place) == token_id for place, token_id in enumerate(frame.before))
        closing = sum(rows.ids_at(lengths - place) == token_id for place, token_id in enumerate(frame.after[::-1], 1))
        excess = np.maximum(lengths - self.max_length, 0)
        gap = opening if self.tokenizer.truncation_side == "left" else lengths - closing - excess
        gap = np.where(excess > 0, gap, 0)
        return rows.spans((0, gap), (gap + excess, lengths))

    def _batch(self, rows: TokenRows, *unfilled: str) -> dict[str, Array]:
        """The fields that are named `unfilled` are left for the caller to fill."""
        whole_numbers = [name for name, mark in rows.marks.items() if mark.items.dtype.kind != "f"]
        names = dict.fromkeys(["input_ids", "attention_mask", *whole_numbers, *unfilled])
        block = self._new_block(len(names), rows.ids, min(rows.width, self.max_length or rows.width))
        batch = dict(zip(names, block, strict=True))
        self._pad_into(batch["input_ids"], rows.ids, mask=batch["attention_mask"])
        for name, mark in rows.marks.items():
            if name not in batch:
                batch[name] = np.empty(block.shape[1:], np.float32)
            self._pad_into(batch[name], Ragged(mark.items, rows.ids.offsets), mark.at_padding)
        return batch

    def _distinct_pad_id(self) -> int | None:
        pad_id = self.tokenizer.pad_token_id
        return None if pad_id == self.tokenizer.eos_token_id else pad_id

    # What stands beside the ids.

    def _token_types(self, parts: Parts) -> dict[str, Mark]:
        has_types = "token_type_ids" in parts.names and parts.target_starts is None
        return {"token_type_ids": Mark(self._column(parts, "token_type_ids", 0), 0, 0)} if has_types else {}

    def _column(self, parts: Parts, name: str, default: int) -> Array:
        """A column with an integer for each id, flat."""
        lengths = parts.ids.lengths.tolist()
        given = [columns.get(name) for columns in parts.columns]
        rows = Ragged.from_rows([[default] * n if row is None else row for row, n in zip(given, lengths, strict=True)])
        if (differs := rows.lengths != lengths).any():
            row = differs.argmax()
            raise ValueError(f"row {row} of the batch has {lengths[row]} ids, but {rows.lengths[row]} {name}")
        return rows.ids

    def _weights(self, parts: Parts, row: int, length: int) -> Array:
        """A row gives one weight in all, one for each id, or one for each symbol."""
        given = parts.columns[row].get(LOSS_WEIGHTS)
        weights, content = np.asarray(1 if given is None else given, np.float32), parts.input(row)
        if weights.ndim == 0:
            return np.full(length, weights)
        if is_ids(content) and len(weights) == length:
            return weights
        (places,) = self._symbol_places([content])
        if len(weights) == len(places):
            return mean_by_token(weights, places, length)
        if len(weights) != length:
            counts = f"{length} ids and {len(places)} symbols, but {len(weights)} {LOSS_WEIGHTS}"
            raise ValueError(f"row {row} of the batch has {counts}")
        return weights

    def _symbol_places(self, contents: Sequence[Value]) -> list[Array]:
        """For each symbol of each input, the place of its token among the row's ids, or -1."""
        rows = self.tokenizer.token_index([whole_value(self.tokenizer, content) for content in contents]).rows()
        pairs = zip(rows, contents, strict=True)
        return [self._among_given(places, content) if is_ids(content) else places for places, content in pairs]

    def _among_given(self, places: Array, content: Value) -> Array:
        """Given ids may lack the start token, or have padding before it."""
        ids, opening = np.asarray(content), self.tokenizer.engine.templates[False, True].before
        first = int((ids != self._distinct_pad_id()).argmax()) if len(ids) else 0
        has_opening = ids[first : first + len(opening)].tolist() == opening
        return np.where(places < 0, places, places + first - (0 if has_opening else len(opening)))

    def _reordered(self, example: Example, value: Value, order: Array | None) -> dict[str, Value]:
        columns = dict(example.labels)
        for name in ("attention_mask", "token_type_ids"):
            columns.pop(name, None)
        if np.ndim(columns.get(LOSS_WEIGHTS, 1)):
            weights = np.asarray(columns[LOSS_WEIGHTS])
            order = known_order(order, LOSS_WEIGHTS)
            if len(weights) != len(order) or (is_ids(example.input) and len(weights) == len(example.input)):
                weights = self._weights_by_symbol(example.input, weights)
            columns[LOSS_WEIGHTS] = weights[order]
        return columns

    def _weights_by_symbol(self, content: Value, by_id: Array) -> Array:
        if len(by_id) != (length := len(self._ids([content]).ids)):
            raise ValueError(f"a row has {length} ids, but {len(by_id)} {LOSS_WEIGHTS}")
        return by_id[self._symbol_places([content])[0]]


def known_order(order: Array | None, column: str) -> Array:
    if order is None:
        raise ValueError(f"this domain's augmentation does not say where symbols go, so {column!r} cannot follow it")
    return order
