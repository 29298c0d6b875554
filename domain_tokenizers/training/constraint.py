"""Generation that stays inside a domain's grammar, and finishes in time."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from transformers import LogitsProcessor

from ..adapters.base import DomainTokenizer
from ..adapters.grammar import Grammar, Vocabulary, read
from ..engine import Array


def constrain(tokenizer: DomainTokenizer, max_new_tokens: int, **grammar_options: object) -> LogitsProcessor:
    """A logits processor under which every row is a whole value, with its end token, within `max_new_tokens`.

    Give `generate` the same `max_new_tokens`. A prompt may hold the start of the value.
    """
    return GrammarConstraint(*tokenizer.generation_rules(**grammar_options), max_new_tokens)


class Row(NamedTuple):
    state: Hashable | None  # None once it has ended, or for a beam that was kept only because too few were alive.
    room: int  # The tokens that may still come before the end token.
    allowed: Array | None = None  # By kind, once that is known.


class GrammarConstraint(LogitsProcessor):
    def __init__(self, grammar: Grammar, vocabulary: Vocabulary, max_new_tokens: int) -> None:
        if max_new_tokens < 1:
            raise ValueError(f"max_new_tokens must be at least 1, not {max_new_tokens}")
        self._grammar, self._vocabulary, self._max_new_tokens = grammar, vocabulary, max_new_tokens

        # Tokens with the same symbols are of one kind, and are judged once.
        alike: dict[Sequence[str], list[int]] = defaultdict(list)
        for token_id, spelling in enumerate(vocabulary.spellings):
            if spelling and token_id != vocabulary.end_id and token_id not in vocabulary.reserved_ids:
                alike[grammar.symbols(spelling)].append(token_id)
        self._kinds = list(alike)
        self._choose = grammar.choices(self._kinds)
        # One more kind is never allowed.
        self._kind_of = np.full(len(vocabulary.spellings), len(alike))
        for kind, token_ids in enumerate(alike.values()):
            self._kind_of[token_ids] = kind
        # The domain's ids may be a small stretch of a large vocabulary.
        offered = np.flatnonzero(self._kind_of < len(alike))
        self._stretch = slice(offered[0], offered[-1] + 1) if alike else slice(0)

        # By prompt and ids, because beam search reorders the rows.
        self._rows: dict[tuple[int, bytes], Row] = {}
        self._written = 0

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if scores.shape[-1] < len(self._kind_of):
            raise ValueError(f"the model scores {scores.shape[-1]} tokens, but the tokenizer has {len(self._kind_of)}")
        ids, prompts = input_ids.cpu().numpy(), self._prompt_numbers(len(input_ids))
        rows = self._advance(ids, prompts)
        for index in self._eager_to_end(scores):
            rows[index] = self._hurry(rows[index])
        rows = [Row(row.state, row.room, self._allowed_kinds(row)) for row in rows]
        self._rows = {(prompt, key.tobytes()): row for prompt, key, row in zip(prompts, ids, rows, strict=True)}
        return self._mask(rows, scores)

    def _prompt_numbers(self, rows: int) -> list[int]:
        """`generate` puts the beams and samples of a prompt side by side."""
        prompts = self._grammar.prompts
        if rows % prompts:
            raise ValueError(f"constrain was given options for {prompts} prompts, but there are {rows} rows")
        return [row * prompts // rows for row in range(rows)]

    def _advance(self, ids: Array, prompts: list[int]) -> list[Row]:
        keys = [(prompt, row[:-1].tobytes()) for prompt, row in zip(prompts, ids, strict=True)]
        if self._written + 1 < self._max_new_tokens and all(key in self._rows for key in keys):
            self._written += 1
            return [self._after(self._rows[key], last) for key, last in zip(keys, ids[:, -1].tolist(), strict=True)]
        self._written = 0
        return [self._begin(row, index, prompts[index]) for index, row in enumerate(ids.tolist())]

    def _after(self, row: Row, token_id: int) -> Row:
        kind = self._kind_of[token_id] if token_id < len(self._kind_of) else len(self._kinds)
        if row.allowed is None or not row.allowed[kind]:
            return Row(None, 0)
        return Row(read(self._grammar, row.state, self._kinds[kind]), row.room - 1)

    def _begin(self, ids: list[int], index: int, prompt: int) -> Row:
        state = self._read_prompt(ids, index) if self._vocabulary.reads_prompt else self._grammar.start
        state, room = self._grammar.after_prompt(state, prompt), self._max_new_tokens - 1
        if not self._grammar.can_finish(state, room):
            raise ValueError(f"prompt {index} cannot be completed and ended within max_new_tokens={room + 1}")
        return Row(state, room)

    def _read_prompt(self, ids: list[int], row: int) -> Hashable:
        grammar, vocabulary, state = self._grammar, self._vocabulary, self._grammar.start
        for index, token_id in enumerate(ids):
            if token_id == vocabulary.end_id:
                state = grammar.after_end(state)
            elif token_id != vocabulary.pad_id and token_id not in vocabulary.opening_ids:
                token = vocabulary.spellings[token_id] if token_id < len(vocabulary.spellings) else ""
                state = read(grammar, state, grammar.symbols(token)) if token else None
                if state is None:
                    raise ValueError(f"prompt {row} cannot be completed: {token!r} is out of place at index {index}")
        return state

    def _eager_to_end(self, scores: torch.Tensor) -> list[int]:
        """The rows in which the end token is likelier than all others together."""
        end_id = self._vocabulary.end_id
        rows = [row for row, is_likeliest in enumerate((scores[:, end_id] == scores.amax(-1)).tolist()) if is_likeliest]
        shares = scores[rows].softmax(-1)[:, end_id].tolist() if rows else []
        return [row for row, share in zip(rows, shares, strict=True) if share > 0.5]

    def _hurry(self, row: Row) -> Row:
        """Leaves a row only the room that it needs.

        A model that takes its value for finished does not know what is missing. Denied its end token, it would write
        on to the limit.
        """
        if row.state is None:
            return row
        enough = (room for room in range(row.room) if self._grammar.can_finish(row.state, room))
        # A finished value needs no hurry: the model may end it, or go on.
        return Row(row.state, next(enough, row.room) or row.room)

    def _allowed_kinds(self, row: Row) -> Array:
        allowed = np.zeros(len(self._kinds) + 1, bool)
        if row.state is not None and row.room:
            allowed[:-1] = self._choose(row.state, row.room - 1)
        return allowed

    def _mask(self, rows: list[Row], scores: torch.Tensor) -> torch.Tensor:
        kinds = np.array([row.allowed for row in rows])
        may_end = np.array([row.state is None or self._grammar.can_finish(row.state, 0) for row in rows])
        if not (may_end | kinds.any(axis=1)).all():
            raise ValueError("the vocabulary has no token with which the grammar could finish this value")

        allowed = np.zeros(scores.shape, bool)
        allowed[:, self._stretch] = kinds.take(self._kind_of[self._stretch], axis=1)
        allowed[:, self._vocabulary.pad_id] = [row.state is None for row in rows]
        allowed[:, self._vocabulary.end_id] = may_end
        return torch.where(torch.from_numpy(allowed).to(scores.device), scores, -torch.inf)
