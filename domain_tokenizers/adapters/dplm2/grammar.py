"""One track or two, each with its own tokens, and both of one length."""

import re
from typing import NamedTuple

from ..grammar import Grammar

CODE, RESIDUE = "0000", "A"
OPENS = {"<cls_struct>": CODE, "<cls_aa>": RESIDUE}
CLOSE_STRUCTURE = "<eos_struct>"


class State(NamedTuple):
    """A track is named by its symbol."""

    track: str | None = None
    length: int = 0
    finished: tuple[str, ...] = ()
    required: int | None = None


class Dplm2Grammar(Grammar[State]):
    start = State()
    markers = (*OPENS, CLOSE_STRUCTURE)

    def symbols(self, token: str) -> tuple[str, ...]:
        pieces = re.findall(r"<\w+>|[0-9]{4}|.", token.replace("<unk_aa>", "X"))
        return tuple(
            CODE if piece.isdigit() else RESIDUE if re.fullmatch("[A-Z.-]", piece) else piece for piece in pieces
        )

    def step(self, state: State, symbol: str) -> State | None:
        if symbol == state.track:
            return None if state.length == state.required else state._replace(length=state.length + 1)
        if symbol in OPENS and state.track is None and OPENS[symbol] not in state.finished:
            return state._replace(track=OPENS[symbol])
        is_long_enough = state.length >= (state.required or 1)
        return _close(state) if symbol == CLOSE_STRUCTURE and state.track == CODE and is_long_enough else None

    def can_finish(self, state: State, symbols: int) -> bool:
        if state.track is None:
            return bool(state.finished) or symbols >= 2
        return symbols >= max((state.required or 1) - state.length, 0) + (state.track == CODE)

    def after_end(self, state: State) -> State:
        """A prompt may give the sequence first, to have it folded."""
        return _close(state) if state.track == RESIDUE and not state.finished else self.start


def _close(state: State) -> State:
    assert state.track
    return State(finished=(*state.finished, state.track), required=state.length)
