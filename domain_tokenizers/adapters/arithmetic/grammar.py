"""Well-formed expressions and equations. Whether they are true is the model's business."""

import re
from typing import NamedTuple

from ..grammar import Grammar

# What was read last.
OPERATOR, SIGN, WHOLE, POINT, FRACTION, CLOSED = range(6)


class State(NamedTuple):
    last: int = OPERATOR
    depth: int = 0


class ArithmeticGrammar(Grammar[State]):
    start = State()

    def __init__(self, whole_numbers: bool, has_parentheses: bool) -> None:
        self._whole_numbers, self._has_parentheses = whole_numbers, has_parentheses

    def symbols(self, token: str) -> str:
        return re.sub(r"\d+", "0", token)

    def step(self, state: State, symbol: str) -> State | None:
        last, depth = state
        if symbol.isdigit():
            if last == CLOSED:
                return None
            if self._whole_numbers:
                return State(CLOSED, depth)
            return State(FRACTION if last in (POINT, FRACTION) else WHOLE, depth)
        if last in (OPERATOR, SIGN):
            if symbol == "(" and self._has_parentheses:
                return State(OPERATOR, depth + 1)
            return State(SIGN, depth) if symbol == "-" and last == OPERATOR else None
        if last == POINT:
            return None
        if symbol == "." and last == WHOLE:
            return State(POINT, depth)
        if symbol == ")" and depth:
            return State(CLOSED, depth - 1)
        return State(OPERATOR, depth) if symbol in "+-*/^%" or (symbol == "=" and not depth) else None

    def can_finish(self, state: State, symbols: int) -> bool:
        return symbols >= state.depth + (state.last in (OPERATOR, SIGN, POINT))
