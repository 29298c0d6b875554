"""The whole pipeline as one transition table, filled in as text asks for its cells.

    table[column, state]: uint64, where a column is an ASCII byte, NON_ASCII or END_COLUMN

    bits  63-62        61-47       46-32      31-0
          ids + 1      second id   first id   next state       most cells: the kernel needs no branch for them
          0            index into `spill`     next state       more or larger ids; or UNLEARNED, or REFUSED

Filling on demand keeps the table to the states that real text reaches. The full product of the stages is far larger.
"""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from ..ragged import Array
from ..runtime import LOCK
from .patterns import ASCII, InexpressibleError
from .stages import END, Stage, feed_stages

START = 0
NON_ASCII, END_COLUMN = 128, 129
UNLEARNED, REFUSED = 0, 1
ID_BITS = 15
FIRST_LETTER, NO_ID = 64, 255

MAX_STATES = 1 << 17
SPILL_SIZE = 1 << 19

Move = tuple[int, tuple[int, ...]]


class Machine:
    def __init__(self, stages: list[Stage], alphabet: str) -> None:
        """`alphabet` has the one-character tokens."""
        self._stages, self._alphabet = stages, alphabet
        self._states: list[tuple[Hashable, ...]] = [tuple(stage.start for stage in stages)]
        self._numbers = {self._states[START]: START}
        self._moves: list[dict[str, Move | None]] = [{}]
        self._spilled: dict[tuple[int, ...], int] = {}
        self._spill_end = REFUSED + 1
        # The width is no power of two, so that columns do not compete for the same cache sets.
        self.table = np.zeros((END_COLUMN + 1, 72), np.uint64)
        self.spill = np.zeros(SPILL_SIZE, np.uint32)

    def walk(self, text: str) -> list[int] | None:
        """The ids of a short text, without Numba. None if it needs the backend."""
        ids: list[int] = []
        state, moves = START, self._moves
        for character in (*text, END):
            move = moves[state].get(character) or self.move(state, character)
            if move is None:
                return None
            state, emitted = move
            ids += emitted
        return ids

    def learn(self, state: int, column: int) -> None:
        self.move(state, END if column == END_COLUMN else chr(column))

    def move(self, state: int, character: str) -> Move | None:
        character = min(character, chr(NON_ASCII))
        with LOCK:
            if character not in self._moves[state]:
                try:
                    move: Move | None = self._derive(state, character)
                    cell = self._pack(move)
                except InexpressibleError:
                    move, cell = None, self._pack(None)
                self.table[ord(character) if character else END_COLUMN, state] = cell
                self._moves[state][character] = move
            return self._moves[state][character]

    @cached_property
    def letter_ids(self) -> Array:
        """The id of each byte from FIRST_LETTER on, or NO_ID unless it is a token by itself, whatever follows.

        Empty if that fails for a letter of the vocabulary, as for the C of Cl: the lookup would seldom get far.
        """
        letters = {}
        for character in ASCII[FIRST_LETTER:]:
            state, ids = self.move(START, character) or (START, ())
            letters[character] = min(ids[0], NO_ID) if state == START and len(ids) == 1 else NO_ID
        used = [letters[character] for character in self._alphabet if character in letters]
        return np.array(list(letters.values()) if used and NO_ID not in used else [], np.uint8)

    def _derive(self, state: int, character: str) -> Move:
        if not character.isascii():
            raise InexpressibleError("Unicode normalisation is the backend's")
        following, ids = feed_stages(self._stages, self._states[state], character)
        if following not in self._numbers:
            self._add_state(following)
        return self._numbers[following], tuple(ids)

    def _add_state(self, state: tuple[Hashable, ...]) -> None:
        count = len(self._states)
        if count == MAX_STATES:
            raise InexpressibleError("the table is full")
        if count == self.table.shape[1]:
            # A kernel in another thread keeps the old table, which lacks cells but has no wrong ones.
            self.table = np.pad(self.table, [(0, 0), (0, count - 8)])
        self._moves.append({})
        self._states.append(state)
        self._numbers[state] = count

    def _pack(self, move: Move | None) -> int:
        if move is None:
            return REFUSED << 32
        state, ids = move
        if len(ids) <= 2 and all(token_id < 1 << ID_BITS for token_id in ids):
            first, second, *_ = (*ids, 0, 0)
            return (len(ids) + 1) << 62 | second << (32 + ID_BITS) | first << 32 | state
        if ids not in self._spilled:
            end = self._spill_end + 1 + len(ids)
            if end > SPILL_SIZE:
                raise InexpressibleError("the table is full")
            self.spill[self._spill_end : end] = len(ids), *ids
            self._spilled[ids], self._spill_end = self._spill_end, end
        return self._spilled[ids] << 32 | state
