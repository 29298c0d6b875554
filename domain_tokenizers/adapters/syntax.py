"""What a value looks like, checked on a whole batch of records at the speed of reading them."""

from functools import cached_property

import numpy as np

from ..engine import Array, Ragged
from ..engine.compile.patterns import ASCII, Pattern, Threads
from ..engine.runtime import kernel

SOUND = -1
DEAD, START = 0, 1
OPEN, CLOSE = b"()"
# Ends the pattern, so that a match has to reach the end of the record.
END_MARK = "\0"


class Syntax:
    """A regex that every value matches whole, in the engine's dialect. Parentheses must also pair up."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def faults(self, records: Ragged) -> Array:
        """For each row of bytes, the index of the first byte that no value could have there, or SOUND."""
        places = np.empty(len(records.offsets) - 1, np.int64)
        kernel(_find_faults, len(records.ids))(*records, *self._automaton, places)
        return places

    @cached_property
    def _automaton(self) -> tuple[Array, Array]:
        """The next state by state and byte, and whether a value may end in each state."""
        pattern = Pattern(rf"(?:{self.pattern})\x00")
        states: list[Threads] = [(), pattern.start]
        numbers, moves = {threads: number for number, threads in enumerate(states)}, []
        for threads in states:
            moves.append([DEAD] * 256)
            for character in ASCII.replace(END_MARK, ""):
                following = pattern.advance(threads, character)[1]
                if following not in numbers:
                    numbers[following] = len(states)
                    states.append(following)
                moves[-1][ord(character)] = numbers[following]
        return np.array(moves, np.uint16), np.array([bool(pattern.advance(it, END_MARK)[1]) for it in states])


def _find_faults(data: Array, offsets: Array, moves: Array, can_end: Array, places: Array) -> None:
    for row in range(len(places)):
        record = data[offsets[row] : offsets[row + 1]]
        state, depth, place = np.uint16(START), 0, SOUND
        for at in range(len(record)):
            state = moves[state, record[at]]
            depth += int(record[at] == OPEN) - int(record[at] == CLOSE)
            if state == DEAD or depth < 0:
                place = at
                break
        is_unfinished = place == SOUND and len(record) > 0 and (depth > 0 or not can_end[state])
        places[row] = len(record) - 1 if is_unfinished else place
