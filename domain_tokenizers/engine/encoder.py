"""Texts -> ragged ids, by the kernel where it can and by the backend where it cannot."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from .backend import Backend
from .compile.machine import START, Machine
from .compile.patterns import InexpressibleError
from .compile.pipeline import build_stages
from .compile.stages import MAX_HELD
from .decoder import Decoder
from .policy import Policy
from .ragged import Array, Ragged, assemble, offsets_of
from .runtime import compiled_module, is_warm, run_parts, thread_count, worth_compiling
from .template import BARE, Template
from .texts import Texts

_NO_LETTERS = np.empty(0, np.uint8)
# What the kernel needs, to judge whether threads pay.
NANOSECONDS_A_BYTE, NANOSECONDS_A_LETTER, NANOSECONDS_A_ROW = 2, 0.1, 15


@dataclass
class Carry:
    """Lets a long text arrive in parts. While `is_open`, a batch's last text goes on in the next batch's first."""

    is_open: bool = False
    state: int = START


class Engine:
    """Everything that is derived from a tokenizer. It is a snapshot: after a change, make a new one."""

    def __init__(self, tokenizer: Tokenizer, policy: Policy) -> None:
        self.serialized = tokenizer.to_str()
        self.policy = policy
        # For callers to keep what they derive from this snapshot.
        self.calls: dict[Any, Any] = {}
        self.spec = json.loads(self.serialized)
        self.backend = Backend(self.spec, policy)
        self.vocab: dict[str, int] = self.backend.tokenizer.get_vocab()
        self.size = max(self.vocab.values(), default=0) + 1
        self.templates = {
            (pair, specials): Template(tokenizer.post_processor, pair, specials)
            for pair in (False, True)
            for specials in (False, True)
        }
        framing = [token_id for template in self.templates.values() for token_id in template.special_ids]
        self.dtype = np.min_scalar_type(max([self.size - 1 + policy.spare_ids, *framing]))
        try:
            alphabet = "".join(token for token in self.vocab if len(token) == 1 and token.isascii())
            self.machine: Machine | None = Machine(build_stages(self.spec, self.backend.tokenizer, policy), alphabet)
        except (InexpressibleError, RecursionError):
            self.machine = None

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.backend.tokenizer, self.spec, self.size, self.backend.unk_id)

    def encode(self, texts: Texts, add_special_tokens: bool = False, carry: Carry | None = None) -> Ragged:
        template = self.templates[False, add_special_tokens]
        if template.is_frame:
            return self.encode_framed(texts, template, carry)
        bare = self.encode_framed(texts, BARE, carry)
        return assemble(bare.ids, bare.offsets[None, :-1], bare.lengths[None], template.slots["input_ids"])

    def encode_short(self, text: str, add_special_tokens: bool) -> list[int] | None:
        """One text without NumPy or Numba. None if it needs more."""
        template = self.templates[False, add_special_tokens]
        ids = self.machine.walk(text) if self.machine and template.is_frame else None
        return None if ids is None else template.before + ids + template.after

    def encode_framed(self, texts: Texts, template: Template, carry: Carry | None = None) -> Ragged:
        is_continued = carry is not None and (carry.is_open or carry.state != START)
        if self.machine and (is_warm() or is_continued or worth_compiling(texts.size())):
            encoded, refused = self._scan(self.machine, texts, template, carry)
        else:
            encoded, refused = self._walk(texts, template)
        if not len(refused):
            return encoded
        rows = refused.tolist()
        found = Ragged.from_rows(
            self.backend.encode([texts[i] for i in rows], list(map(texts.number, rows))), self.dtype
        )
        added = np.zeros(len(texts), np.int64)
        added[refused] = found.lengths
        places = np.repeat(encoded.offsets[refused] + template.opening, found.lengths)
        return Ragged(np.insert(encoded.ids, places, found.ids), encoded.offsets + offsets_of(added))

    def _walk(self, texts: Texts, template: Template) -> tuple[Ragged, Array]:
        walked = [self.machine.walk(texts[row]) if self.machine else None for row in range(len(texts))]
        rows = [template.before + (ids or []) + template.after for ids in walked]
        return Ragged.from_rows(rows, self.dtype), np.flatnonzero([ids is None for ids in walked])

    def _scan(self, machine: Machine, texts: Texts, template: Template, carry: Carry | None) -> tuple[Ragged, Array]:
        kernels, (spans, size), count = compiled_module("scan"), texts.spans(), len(texts)
        letters = machine.letter_ids if self.dtype.itemsize == 1 else _NO_LETTERS
        # A byte yields at most one id. Pages that stay untouched cost nothing.
        room = size + count * len(template.frame)
        out = np.empty(room + (8 * MAX_HELD if carry else 0), self.dtype)
        offsets, refused = np.zeros(count + 1, np.int64), np.zeros(count, np.bool_)
        nanoseconds = size * (NANOSECONDS_A_LETTER if len(letters) else NANOSECONDS_A_BYTE) + count * NANOSECONDS_A_ROW
        bounds, starts = _split_rows(spans, len(template.frame), 1 if carry else thread_count(nanoseconds))

        def scan_rows(first: int, last: int) -> Any:
            cursor = np.array([first, 0, carry.state if carry else START, starts[first], starts[first]], np.int64)
            is_open = carry is not None and carry.is_open
            rest = (machine.spill, letters, template.frame, template.opening, out, offsets, refused, cursor)
            while (column := kernels.scan(spans, last, is_open, machine.table, *rest)) != kernels.DONE:
                machine.learn(int(cursor[2]), column)
            return first, last, cursor

        end = 0
        for first, last, cursor in run_parts(scan_rows, bounds):
            start, stop = starts[first], int(cursor[4])
            if start != end:
                out[end : end + stop - start] = out[start:stop]
                offsets[first + 1 : last + 1] -= start - end
            end += stop - start
        if carry:
            carry.state = int(cursor[2])
        if end < len(out) // 2:
            out.resize(end, refcheck=False)
        return Ragged(out[:end], offsets), refused.nonzero()[0]


def _split_rows(spans: Array, frame_size: int, parts: int) -> tuple[list[int], dict[int, int]]:
    """Row ranges of about equal work, and where in the output each may start."""
    if parts == 1:
        return [0, spans.shape[1]], {0: 0}
    room = offsets_of(spans[1] + frame_size)
    cuts = np.searchsorted(room, np.arange(1, parts) * (room[-1] // parts))
    bounds = sorted({0, *cuts.tolist(), spans.shape[1]})
    return bounds, {row: int(room[row]) for row in bounds}
