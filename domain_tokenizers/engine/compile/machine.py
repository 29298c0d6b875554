"""The whole pipeline as one transition table, filled in as text asks for its cells.

    table[column, state]: uint64, where a column is an ASCII byte, NON_ASCII or END_COLUMN

    bits  63-56        55-36                 35-20    19-0
          count + 1    start in `outputs`    0        next state    most cells: the kernel copies AT_ONCE bytes
          0            start in `outputs`    count    next state    longer outputs
          0            0                     0        UNLEARNED or REFUSED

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
LONG_COUNT_SHIFT, START_SHIFT, COUNT_SHIFT = 20, 36, 56
# So many bytes of output are written at each step, however few of them count.
AT_ONCE = 16
FIRST_LETTER, NO_ID = 32, 255

MAX_STATES = 1 << 17
MAX_OUTPUTS = 1 << 19
FEW_ENDS = 64
# Beside the hash of a longer word, there would be no room for its id.
WORD_WIDTHS, WORD_PLACE_BITS, WORD_ID_BITS = range(2, 8), 17, 24

Move = tuple[int, tuple[int, ...]]


class Letters(NamedTuple):
    """A letter makes the same move from each of some states: it gives one id, and leads to one of them.

    `states` is True for those. `ids` has the id of each byte from FIRST_LETTER on, or NO_ID.
    """

    states: Array = np.empty(0, np.bool_)
    ids: Array = np.empty(0, np.uint8)


class Words(NamedTuple):
    """Stretches of `width` bytes that lead from START back to it, and give one id. The kernel notes those it meets."""

    width: int = 0
    seen: Array = np.empty(0, np.uint64)


class Machine:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._states: list[State] = [pipeline.start]
        self._numbers = {self._states[START]: START}
        self._moves: list[dict[str, Move | None]] = [{}]
        self._output_cells: dict[tuple[int, ...], int] = {}
        self._outputs_end = self._ends_asked_for = 0
        # The width is no power of two, so that columns do not compete for the same cache sets.
        self.table = np.zeros((END_COLUMN + 1, 72), np.uint64)
        self.table[NON_ASCII] = self._pack(None)
        self.outputs = np.zeros(MAX_OUTPUTS + AT_ONCE, pipeline.dtype)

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
        self._ends_asked_for += column == END_COLUMN
        # A text has one end, so under k-mers these cells would hold up every batch for tens of megabytes.
        if self.pipeline.may_learn_ahead and self._ends_asked_for > max(len(self._states) // 32, FEW_ENDS):
            self._ends_asked_for = 0
            for other in range(len(self._states)):
                self.move(other, END)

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
        inside_word = first and self.walk_from(START, first, is_last=False)
        if not inside_word:
            return Letters()
        moves = {letter: self.move(inside_word[0], letter) for letter in ASCII[FIRST_LETTER:]}
        single = {letter: move for letter, move in moves.items() if move and len(move[1]) == 1 and move[1][0] < NO_ID}
        usual = [letter for letter in alphabet if letter in single]
        reached = sorted({inside_word[0], *(state for state, _ in single.values())})
        states = [state for state in reached if all(self.move(state, letter) == single[letter] for letter in usual)]
        ids = {
            letter: move[1][0]
            for letter, move in single.items()
            if move[0] in states and all(self.move(state, letter) == move for state in states)
        }
        lacking = [letter for letter in alphabet if letter in moves and letter not in ids]
        if len(lacking) > (len(alphabet) // 4 if self.pipeline.second_pass else 0):
            return Letters()
        table = np.array([ids.get(letter, NO_ID) for letter in moves], np.uint8)
        return Letters(np.isin(np.arange(max(states) + 1), states), table)

    @built_once
    def words(self) -> Words:
        """Empty unless ordinary text is made of them, as under k-mers."""
        word = self.pipeline.usual_word() if self.pipeline.writes_ids else ""
        if not word or self.pipeline.highest_id >> WORD_ID_BITS:
            return Words()
        walks = {text: self.walk_from(START, text, is_last=False) for text in (word, word + " ")}
        width = next((len(text) for text, end in walks.items() if end and end[0] == START and len(end[1]) == 1), 0)
        return Words(width, np.zeros(1 << WORD_PLACE_BITS, np.uint64)) if width in WORD_WIDTHS else Words()

    @built_once
    def fixed_tables(self) -> tuple[Array | int, ...]:
        """What the kernel takes beside `table`, which is replaced as it grows."""
        return self.outputs, *self.letters, *self.words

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
            return REFUSED
        state, ids = move
        if ids not in self._output_cells:
            self._output_cells[ids] = self._store(ids)
        return self._output_cells[ids] | state

    def _store(self, ids: tuple[int, ...]) -> int:
        start, is_short = self._outputs_end, len(ids) * self.outputs.itemsize <= AT_ONCE
        if start + len(ids) >= MAX_OUTPUTS or len(ids) >> START_SHIFT - LONG_COUNT_SHIFT:
            raise InexpressibleError("the table is full")
        self._outputs_end += len(ids)
        self.outputs[start : self._outputs_end] = ids
        return (len(ids) + 1 << COUNT_SHIFT if is_short else len(ids) << LONG_COUNT_SHIFT) | start << START_SHIFT
