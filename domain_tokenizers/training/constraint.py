"""Generation that stays inside a domain's grammar, and finishes in time."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch
from transformers import LogitsProcessor

from ..adapters.base import DomainTokenizer
from ..adapters.grammar import Grammar
from ..engine import Array

# The state of a row that has ended, or of a beam that was kept only because too few were alive.
FINISHED = object()


def constrain(tokenizer: DomainTokenizer, max_new_tokens: int, **grammar_options: Any) -> LogitsProcessor:
    """A logits processor under which every row is a whole value, with its end token, within `max_new_tokens`.

    Give `generate` the same `max_new_tokens`. A prompt may hold the start of the value.
    """
    if max_new_tokens < 1:
        raise ValueError(f"max_new_tokens must be at least 1, not {max_new_tokens}")
    if tokenizer.eos_token_id is None:
        raise ValueError("this tokenizer has no end token; load it with dt.load(..., eos_token=...)")
    return GrammarConstraint(tokenizer, tokenizer.grammar(**grammar_options), max_new_tokens)


class GrammarConstraint(LogitsProcessor):
    def __init__(self, tokenizer: DomainTokenizer, grammar: Grammar, max_new_tokens: int) -> None:
        self._grammar, self._max_new_tokens = grammar, max_new_tokens
        self._tokens = tokenizer.engine.decoder.tokens
        self._end_id, self._start_id = tokenizer.eos_token_id, tokenizer.bos_token_id
        self._pad_id = self._end_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        self._opening = {self._start_id, *tokenizer.engine.templates[False, True].before}

        content = [token_id for track in tokenizer.tracks() for token_id in track.ids.tolist()]
        specials = tokenizer.engine.decoder.special_ids | set(tokenizer.all_special_ids)
        # A grammar of its own also judges the layout tokens, which are no content.
        offered = content if type(grammar) is Grammar else range(len(self._tokens))
        alike: dict[Sequence[str], list[int]] = defaultdict(list)
        for token_id in offered:
            if (token := self._tokens[token_id]) and (token_id not in specials or token in grammar.markers):
                alike[grammar.symbols(token)].append(token_id)
        self._kinds = list(alike)
        # Two more kinds: the end token, and what is never allowed.
        self._kind_of = np.full(len(self._tokens), len(alike) + 1)
        self._kind_of[self._end_id] = len(alike)
        for kind, token_ids in enumerate(alike.values()):
            self._kind_of[token_ids] = kind

        self._states: dict[bytes, Hashable] = {}
        self._written = 0

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if scores.shape[-1] < len(self._tokens):
            raise ValueError(f"the model scores {scores.shape[-1]} tokens, but the tokenizer has {len(self._tokens)}")
        allowed = np.zeros(scores.shape, bool)
        for row, state in enumerate(self._advance(input_ids.cpu().numpy())):
            if state is FINISHED:
                allowed[row, [self._pad_id, self._end_id]] = True
            else:
                allowed[row, : len(self._tokens)] = self._allowed_kinds(state)[self._kind_of]
        return torch.where(torch.from_numpy(allowed).to(scores.device), scores, -torch.inf)

    def _advance(self, rows: Array) -> list[Hashable]:
        """The state of each row. Rows are known by their ids, because beam search reorders them."""
        parents = [self._states.get(row[:-1].tobytes()) for row in rows]
        if None not in parents and self._written + 1 < self._max_new_tokens:
            self._written += 1
            states = [self._after(parent, int(row[-1])) for parent, row in zip(parents, rows, strict=True)]
        else:
            self._written = 0
            states = [self._read_prompt(row.tolist(), index) for index, row in enumerate(rows)]
        self._states = {row.tobytes(): state for row, state in zip(rows, states, strict=True)}
        return states

    def _after(self, state: Hashable, token_id: int) -> Hashable:
        kind = self._kind_of[token_id] if token_id < len(self._tokens) else len(self._kinds)
        following = self._read(state, self._kinds[kind]) if kind < len(self._kinds) and state is not FINISHED else None
        return FINISHED if following is None else following

    def _read_prompt(self, ids: list[int], row: int) -> Hashable:
        grammar, state = self._grammar, self._grammar.start
        for index, token_id in enumerate(ids):
            token = self._tokens[token_id] if token_id < len(self._tokens) else None
            if token_id == self._end_id:
                state = grammar.after_end(state)
            elif token_id != self._pad_id and (token_id not in self._opening or token in grammar.markers):
                state = self._read(state, grammar.symbols(token)) if token else None
                if state is None:
                    raise ValueError(f"prompt {row} cannot be completed: {token!r} is out of place at index {index}")
        if not grammar.can_finish(state, self._max_new_tokens - 1):
            raise ValueError(f"prompt {row} cannot be completed and ended within max_new_tokens={self._max_new_tokens}")
        return state

    def _read(self, state: Hashable, symbols: Sequence[str]) -> Hashable:
        for symbol in symbols:
            state = self._grammar.step(state, symbol)
            if state is None:
                break
        return state

    def _allowed_kinds(self, state: Hashable) -> Array:
        # This token and the end token take one place each.
        room, grammar = self._max_new_tokens - self._written - 2, self._grammar
        followers = (self._read(state, symbols) if room >= 0 else None for symbols in self._kinds)
        allowed = [it is not None and grammar.can_finish(it, room) and grammar.permits(state, it) for it in followers]
        allowed += [grammar.can_finish(state, 0), False]
        if not any(allowed):
            raise ValueError("the vocabulary has no token with which the grammar could finish this value")
        return np.array(allowed)
