"""A call's options, and the arrays or lists that they ask for."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .compile.pipeline import View
from .encoder import Engine
from .ragged import Array, Ragged, assemble, round_up
from .runtime import collection_paused
from .spec import parts_of
from .template import BARE, Template, kept_lengths, windows
from .texts import Texts

# By name: arrays, tensors or lists.
Fields = dict[str, Any]


class Truncation(NamedTuple):
    """As `Tokenizer.enable_truncation` takes it."""

    max_length: int
    strategy: str
    direction: str
    stride: int = 0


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


@dataclass(slots=True)
class Rows:
    """Text `t` of row `r` is `lengths[t, r]` tokens of the `sources`, from `starts[t, r]`."""

    template: Template
    sources: dict[str, Array]
    starts: Array
    lengths: Array
    longest: int
    # The text that each row is from, if some texts have several.
    samples: Array | None = None

    def field(self, name: str) -> Ragged:
        source = self.sources.get(name, self.sources["input_ids"])
        return assemble(source, self.starts, self.lengths, self.template.slots[name])


class FramedRows(Rows):
    """Whole single texts, whose ids the kernel has framed already."""

    def __init__(self, template: Template, ids: Ragged) -> None:
        self.template, self.samples, self._ids, self._lengths = template, None, ids, ids.lengths
        self.longest = self._lengths.item(self._lengths.argmax())

    def field(self, name: str) -> Ragged:
        return self._ids if name == "input_ids" else self.unframed().field(name)

    def unframed(self) -> Rows:
        template, (ids, offsets) = self.template, self._ids
        starts, lengths = offsets[None, :-1] + template.opening, self._lengths[None] - len(template.frame)
        return Rows(template, {"input_ids": ids}, starts, lengths, self.longest)


def encode_rows(
    engine: Engine,
    texts: Texts,
    template: Template,
    truncation: Truncation | None,
    overflows: bool,
    first_gets_odd_token: bool,
    with_places: bool,
) -> Rows | None:
    """None if the texts cannot be cut to length, which the backend then explains, and for its rarest quirks."""
    room = truncation.max_length - len(template.frame) if truncation else 0
    if truncation and (room <= truncation.stride or truncation.stride < 0):
        return None
    if template.is_frame and not with_places:
        framed = FramedRows(template, engine.tokens(texts, template).rows)
        if truncation is None or framed.longest <= truncation.max_length:
            return framed
        whole = framed.unframed()
        sources, starts, lengths = whole.sources, whole.starts, whole.lengths
    else:
        (ids, *places), offsets = engine.tokens(texts, BARE, View.STOCK_PLACES if with_places else View.IDS)
        sources = {"input_ids": ids}
        if places:
            may_move_start = truncation is not None and (overflows or truncation.direction == "left")
            if not _trim_spaces(engine, ids, offsets, places[0], may_move_start):
                return None
            sources |= {"offset_mapping": places[0].view(np.int64).ravel(), "words": places[1]}
        starts, lengths = offsets[:-1].reshape(texts.columns, -1), np.diff(offsets).reshape(texts.columns, -1)

    samples = None
    if truncation:
        kept = kept_lengths(lengths, room, truncation.strategy, first_gets_odd_token)
        if kept is None:
            return None
        needs_windows = (overflows or truncation.stride > 0) and (kept < lengths).any()
        if needs_windows and (((kept < lengths) & (kept <= truncation.stride)).any() or not template.overflows_alike):
            return None
        if needs_windows and overflows:
            samples, skipped, kept = windows(lengths, kept, truncation.stride)
            starts, lengths = starts.take(samples, axis=1), lengths.take(samples, axis=1)
        else:
            skipped = np.zeros_like(kept)
        starts, lengths = starts + (lengths - skipped - kept if truncation.direction == "left" else skipped), kept
    longest = int(lengths[template.texts].sum(axis=0).max())
    return Rows(template, sources, starts, lengths, longest + len(template.frame), samples)


def _trim_spaces(engine: Engine, ids: Array, offsets: Array, spans: Array, may_move_start: bool) -> bool:
    """Takes a token's spaces out of its span, as byte-level post-processors do. False if only the backend can tell."""
    for part in parts_of(engine.spec["post_processor"]):
        if not part.get("trim_offsets"):
            continue
        for token in engine.spec["added_tokens"]:
            # The spaces that such a token has taken in are not in the vocabulary's spelling.
            if (token["lstrip"] or token["rstrip"]) and (
                np.diff(spans[ids == token["id"]]) != len(token["content"])
            ).any():
                return False
        spaces = engine.decoder.edge_spaces
        tokens = np.flatnonzero(spaces.any(axis=1).take(ids))
        (leading, trailing), (starts, ends) = spaces[ids[tokens]].T, spans[tokens].astype(np.int64).T
        if part["add_prefix_space"] and len(tokens):
            if may_move_start:
                return False
            leading = np.where((leading == 1) & ((starts == 0) | np.isin(tokens, offsets)), 0, leading)
        starts = np.minimum(starts + leading, ends)
        spans[tokens, 0], spans[tokens, 1] = (
            starts,
            np.where(ends >= trailing, np.maximum(ends - trailing, starts), ends),
        )
    return True


class RowPlaces:
    """Answers questions about one padded row at a time."""

    def __init__(self, rows: Rows, padding: Padding | None) -> None:
        (self._words, self._offsets), self._sequences = rows.field("words"), rows.field("sequences").ids
        self._spans = rows.field("offset_mapping").ids.view(np.uint32).reshape(-1, 2)
        self._word_ids = np.array([None, *range(self._words.max(initial=0))], object)
        self._width = padding.width(rows.longest) if padding else 0
        self._pads_left = padding is not None and padding.direction == "left"

    def word_ids(self, row: int) -> list[int | None]:
        tokens, before, after = self._row(row)
        return [None] * before + self._word_ids.take(self._words[tokens]).tolist() + [None] * after

    def token_at(self, row: int, position: int, sequence: int) -> int | None:
        tokens, before, _ = self._row(row)
        starts, ends = self._spans[tokens].T
        found = np.flatnonzero((self._sequences[tokens] == sequence + 1) & (starts <= position) & (position < ends))
        return before + found.item(0) if len(found) else None

    def _row(self, row: int) -> tuple[slice, int, int]:
        """Its tokens, and the padding before and after them."""
        start, end = self._offsets[:-1].item(row), self._offsets[1:].item(row)
        padding = max(self._width - (end - start), 0)
        return (slice(start, end), padding, 0) if self._pads_left else (slice(start, end), 0, padding)


def offset_lists(rows: Ragged) -> list[list[tuple[int, int]]]:
    """Packed spans as lists of (start, end). Rows share their tuples, since making one costs more than all else."""
    starts, ends = rows.ids.view(np.uint32).reshape(-1, 2).T
    sizes = ends - starts
    kinds = int(sizes.max(initial=0)) + 1
    possible = (int(starts.max(initial=0)) + 1) * kinds
    with collection_paused():
        if possible > 8 * len(starts):
            pairs = list(zip(starts.tolist(), ends.tolist(), strict=True))
            return [pairs[start:end] for start, end in pairwise(rows.offsets.tolist())]
        keys, is_used, shared = (
            starts * np.int64(kinds) + sizes,
            np.zeros(possible, np.bool_),
            np.empty(possible, object),
        )
        is_used[keys] = True
        start, size = np.divmod(np.flatnonzero(is_used), kinds)
        shared[is_used] = np.fromiter(zip(start.tolist(), (start + size).tolist(), strict=True), object)
        return [shared.take(row).tolist() for row in Ragged(keys, rows.offsets).rows()]


def pad_fields(fields: dict[str, Ragged], width: int, padding: Padding | None, add_mask: bool) -> Fields:
    """The fields as int64 arrays of one width. Without `padding`, every row already has that width."""
    names = [*fields, "attention_mask"] if add_mask else list(fields)
    # One block: separate allocations are handed back to the system, and page-faulted in again at every call.
    block = np.empty((len(names), len(fields["input_ids"].offsets) - 1, width), np.int64)
    left = padding is not None and padding.direction == "left"
    for index, (name, rows) in enumerate(fields.items()):
        mask = block[-1] if add_mask and name == "input_ids" else None
        rows.pad_into(block[index], padding.fill(name) if padding else 0, left, mask)
    return {name: block[index] for index, name in enumerate(names)}


def list_fields(fields: dict[str, Ragged], add_mask: bool, as_arrays: bool) -> Fields:
    """Rows of different lengths: lists, or object arrays of int64 rows as transformers makes them."""
    ids = fields["input_ids"]
    if as_arrays:
        fields = fields | ({"attention_mask": ids._replace(ids=np.ones_like(ids.ids))} if add_mask else {})
        wide = {name: rows._replace(ids=rows.ids.astype(np.int64)) for name, rows in fields.items()}
        return {name: np.fromiter(rows.rows(), object) for name, rows in wide.items()}
    with collection_paused():
        mask = {"attention_mask": [[1] * length for length in ids.lengths.tolist()]} if add_mask else {}
        return {name: rows.tolist() for name, rows in fields.items()} | mask
