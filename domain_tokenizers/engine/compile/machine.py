"""The whole pipeline as one transition table, filled in as text asks for its cells.

    table[column, state]: uint64, where a column is an ASCII byte, NON_ASCII or END_COLUMN

    bits  63-62        61-41       40-20      19-0
          ids + 1      second id   first id   next state       most cells: the kernel needs no branch for them
          0            index into `spill`     next state       more or larger ids; or UNLEARNED, or REFUSED

Characters beyond ASCII have no columns: their moves are kept for Python alone.

Filling on demand keeps the table to the states that real text reaches. The full product of the stages is far larger.
"""

from typing import NamedTuple

import numpy as np

from ..ragged import Array
from ..runtime import LOCK, built_once
from .patterns import ASCII, InexpressibleError
from .pipeline import Pipeline, State
from .stages import END

START = 0
NON_ASCII, END_COLUMN = 128, 129
UNLEARNED, REFUSED = 0, 1
ID_BITS, STATE_BITS = 21, 20
FIRST_LETTER, NO_ID = 64, 255

MAX_STATES = 1 << 17
SPILL_SIZE = 1 << 19

Move = tuple[int, tuple[int, ...]]


class Letters(NamedTuple):
    """The id of each byte from FIRST_LETTER on that gives one id in `state` and stays there. NO_ID for the others."""

    state: int = START
    ids: Array = np.empty(0, np.uint8)


class Machine:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._states: list[State] = [pipeline.start]
        self._numbers = {self._states[START]: START}
        self._moves: list[dict[str, Move | None]] = [{}]
        self._spilled: dict[tuple[int, ...], int] = {}
        self._spill_end = REFUSED + 1
        # The width is no power of two, so that columns do not compete for the same cache sets.
        self.table = np.zeros((END_COLUMN + 1, 72), np.uint64)
        self.table[NON_ASCII] = self._pack(None)
        self.spill = np.zeros(SPILL_SIZE, np.uint32)

    def walk(self, text: str) -> list[int] | None:
        """The output for a whole text, without Numba. None if it needs the backend."""
        walked = self.walk_from(START, text, is_last=True) if text.isascii() else None
        return walked and walked[1]

    def walk_from(self, state: int, text: str, is_last: bool) -> tuple[int, list[int]] | None:
        ids: list[int] = []
        moves = self._moves
        for character in (*text, END) if is_last else text:
            move = moves[state].get(character) or self.move(state, character)
            if move is None:
                return None
            state, emitted = move
            ids += emitted
        return state, ids

    def learn(self, state: int, column: int) -> None:
        self.move(state, END if column == END_COLUMN else chr(column))

    def move(self, state: int, character: str) -> Move | None:
        with LOCK:
            if character not in self._moves[state]:
                try:
                    move: Move | None = self._derive(state, character)
                    cell = self._pack(move)
                except InexpressibleError:
                    move, cell = None, self._pack(None)
                if character.isascii():
                    self.table[ord(character) if character else END_COLUMN, state] = cell
                self._moves[state][character] = move
            return self._moves[state][character]

    @built_once
    def letters(self) -> Letters:
        """Empty unless most of the alphabet is like that. With the C of Cl, say, a lookup would seldom get far."""
        alphabet = self.pipeline.alphabet
        first = next((letter for letter in alphabet if letter.isalpha()), "")
        inside_word = self.walk_from(START, first, is_last=False)
        if inside_word is None or self.pipeline.dtype.itemsize > 1:
            return Letters()
        home, ids = inside_word[0], {}
        for character in ASCII[FIRST_LETTER:]:
            state, emitted = self.move(home, character) or (home, ())
            ids[character] = emitted[0] if state == home and len(emitted) == 1 else NO_ID
        if self.pipeline.second_pass:
            pays = sum(ids.get(letter, NO_ID) == NO_ID for letter in alphabet) <= len(alphabet) // 4
        else:
            pays = bool(first) and all(ids.get(letter) != NO_ID for letter in alphabet)
        return Letters(home, np.array(list(ids.values()), np.uint8)) if pays else Letters()

    def _derive(self, state: int, character: str) -> Move:
        following, ids = self.pipeline.feed(self._states[state], character)
        if following not in self._numbers:
            self._add_state(following)
        return self._numbers[following], tuple(ids)

    def _add_state(self, state: State) -> None:
        count = len(self._states)
        if count == MAX_STATES:
            raise InexpressibleError("the table is full")
        if count == self.table.shape[1]:
            # A kernel in another thread keeps the old table, which lacks cells but has no wrong ones.
            wider = np.pad(self.table, [(0, 0), (0, count - 8)])
            wider[NON_ASCII] = self._pack(None)
            self.table = wider
        self._moves.append({})
        self._states.append(state)
        self._numbers[state] = count

    def _pack(self, move: Move | None) -> int:
        if move is None:
            return REFUSED << STATE_BITS
        state, ids = move
        if len(ids) <= 2 and all(token_id < 1 << ID_BITS for token_id in ids):
            first, second, *_ = (*ids, 0, 0)
            return (len(ids) + 1) << 62 | second << (STATE_BITS + ID_BITS) | first << STATE_BITS | state
        if ids not in self._spilled:
            end = self._spill_end + 1 + len(ids)
            if end > SPILL_SIZE:
                raise InexpressibleError("the table is full")
            self.spill[self._spill_end : end] = len(ids), *ids
            self._spilled[ids], self._spill_end = self._spill_end, end
        return self._spilled[ids] << STATE_BITS | state
