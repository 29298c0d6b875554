"""The grammar of a domain whose text has an end token of its own, which must come before the model's."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ..adapters.grammar import Grammar


class State(NamedTuple):
    inner: Hashable
    is_closed: bool = False
    # A marker such as DPLM2's <eos_struct> may end the text too.
    is_at_marker: bool = False


class Closed(Grammar[State]):
    def __init__(self, grammar: Grammar, end: str) -> None:
        self._grammar, self._end = grammar, end
        self.start, self.markers, self.prompts = State(grammar.start), (*grammar.markers, end), grammar.prompts

    def symbols(self, token: str) -> Sequence[str]:
        return (token,) if token == self._end else self._grammar.symbols(token)

    def step(self, state: State, symbol: str) -> State | None:
        if state.is_closed:
            return None
        if symbol == self._end:
            is_due = not state.is_at_marker and self._grammar.can_finish(state.inner, 0)
            return State(state.inner, is_closed=True) if is_due else None
        following = self._grammar.step(state.inner, symbol)
        return None if following is None else State(following, is_at_marker=symbol in self._grammar.markers)

    def permits(self, state: State, following: State) -> bool:
        return following.is_closed or self._grammar.permits(state.inner, following.inner)

    def can_finish(self, state: State, symbols: int) -> bool:
        if state.is_closed or (state.is_at_marker and self._grammar.can_finish(state.inner, 0)):
            return True
        return symbols > 0 and self._grammar.can_finish(state.inner, symbols - 1)

    def after_prompt(self, state: State, prompt: int) -> State:
        return State(self._grammar.after_prompt(state.inner, prompt))
