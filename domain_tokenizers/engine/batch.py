"""A call's options, and the arrays or lists that they ask for."""

from typing import Any, NamedTuple

import numpy as np

from .encoder import Engine
from .ragged import Array, Ragged, assemble, round_up
from .runtime import collection_paused
from .template import BARE, kept_lengths
from .texts import Texts


class Truncation(NamedTuple):
    """As `Tokenizer.enable_truncation` takes it."""

    max_length: int
    strategy: str
    direction: str


class Padding(NamedTuple):
    """As `Tokenizer.enable_padding` takes it. Without a `length`, rows are padded to the longest."""

    length: int | None
    pad_to_multiple_of: int | None
    direction: str
    pad_id: int
    pad_type_id: int
    pad_token: str

    def width(self, longest: int) -> int:
        return round_up(longest if self.length is None else self.length, self.pad_to_multiple_of)

    def fill(self, field: str) -> int:
        return {"input_ids": self.pad_id, "token_type_ids": self.pad_type_id, "special_tokens_mask": 1}.get(field, 0)


def encode_fields(
    engine: Engine,
    texts: Texts,
    add_special_tokens: bool,
    truncation: Truncation | None,
    names: list[str],
    first_gets_odd_token: bool,
) -> dict[str, Ragged] | None:
    """The unpadded fields in `names`. None if the texts cannot be cut to length, which the backend then explains."""
    pair = texts.columns == 2
    template = engine.templates[pair, add_special_tokens]
    encoded = engine.tokens(texts, template if template.is_frame else BARE).rows
    must_cut = truncation is not None and (pair or encoded.lengths.max(initial=0) > truncation.max_length)
    if template.is_frame and not must_cut and names == ["input_ids"]:
        return {"input_ids": encoded}

    shape = (1 + pair, len(texts) // (1 + pair))
    starts, lengths = encoded.offsets[:-1].reshape(shape), encoded.lengths.reshape(shape)
    if template.is_frame:
        starts, lengths = starts + template.opening, lengths - len(template.frame)
    if truncation:
        room = truncation.max_length - len(template.frame)
        kept = kept_lengths(lengths, room, truncation.strategy, first_gets_odd_token) if room > 0 else None
        if kept is None:
            return None
        if truncation.direction == "left":
            starts = starts + lengths - kept
        lengths = kept
    return {name: assemble(encoded.ids, starts, lengths, template.slots[name]) for name in names}


def pad_fields(fields: dict[str, Ragged], width: int, padding: Padding | None, add_mask: bool) -> dict[str, Array]:
    """The fields as int64 arrays of one width. Without `padding`, every row already has that width."""
    names = [*fields, "attention_mask"] if add_mask else list(fields)
    # One block: separate allocations are handed back to the system, and page-faulted in again at every call.
    block = np.empty((len(names), len(fields["input_ids"].offsets) - 1, width), np.int64)
    left = padding is not None and padding.direction == "left"
    for index, (name, rows) in enumerate(fields.items()):
        mask = block[-1] if add_mask and name == "input_ids" else None
        rows.pad_into(block[index], padding.fill(name) if padding else 0, left, mask)
    return {name: block[index] for index, name in enumerate(names)}


def list_fields(fields: dict[str, Ragged], add_mask: bool, as_arrays: bool) -> dict[str, Any]:
    """Rows of different lengths: lists, or object arrays of int64 rows as transformers makes them."""
    ids = fields["input_ids"]
    if as_arrays:
        fields = fields | ({"attention_mask": ids._replace(ids=np.ones_like(ids.ids))} if add_mask else {})
        wide = {name: rows._replace(ids=rows.ids.astype(np.int64)) for name, rows in fields.items()}
        return {name: np.fromiter(rows.rows(), object) for name, rows in wide.items()}
    with collection_paused():
        mask = {"attention_mask": [[1] * length for length in ids.lengths.tolist()]} if add_mask else {}
        return {name: rows.tolist() for name, rows in fields.items()} | mask
