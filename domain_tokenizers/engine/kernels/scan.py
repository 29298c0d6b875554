"""The kernel: bytes -> ids, for every tokenizer. See `machine` for the layout of a cell.

A step has no branch that depends on the data, so its cost is one dependent load.
Where one byte is one token, a vector lookup does 32 bytes a turn instead.
"""

from numba import int64, uint64

from ..compile.machine import END_COLUMN, ID_BITS, NON_ASCII, REFUSED, STATE_BITS, UNLEARNED
from ..fast.scanner import DONE, END, POSITION, ROW, ROW_START, STATE
from ..ragged import Array
from ..runtime import jit
from .intrinsics import VECTOR, byte_at, translate_vector

# Unsigned throughout, which spares Numba's check for negative indexes.
ONE, STEP, ID_MASK, STATE_MASK = map(uint64, (1, VECTOR, (1 << ID_BITS) - 1, (1 << STATE_BITS) - 1))


@jit
def _translate(source: int, size: int, letter_ids: int, target: int) -> int:
    """Maps whole vectors while each byte is one token. Returns the number of bytes done."""
    done = uint64(0)
    while done + STEP <= size:
        if not translate_vector(source + done, letter_ids, target + done):
            return done
        done += STEP
    # The tail is the end of a vector that overlaps the one before. Where that fails, the overlap is still right.
    return size if done and translate_vector(source + size - STEP, letter_ids, target + size - STEP) else done


@jit
def scan(
    spans: Array,
    last_row: int,
    leave_open: bool,
    table: Array,
    spill: Array,
    letter_state: int,
    letter_ids: Array,
    frame: Array,
    opening: int,
    out: Array,
    offsets: Array,
    refused: Array,
    cursor: Array,
) -> int:
    """Encodes rows up to `last_row`, each between `frame[:opening]` and `frame[opening:]`.

    Returns DONE, or the column of a cell to learn before calling again with the same `cursor`.
    """
    position, state = uint64(cursor[POSITION]), uint64(cursor[STATE])
    row_start, end = uint64(cursor[ROW_START]), uint64(cursor[END])
    for row in range(cursor[ROW], last_row):
        address, size = uint64(spans[0, row]), uint64(spans[1, row])
        for at in range(opening):
            out[row_start + uint64(at)] = frame[at]
        end = max(end, row_start + uint64(opening))

        while position <= size:
            stop = size
            if len(letter_ids):
                is_at_home = state == uint64(letter_state)
                if is_at_home:
                    done = _translate(
                        address + position, size - position, letter_ids.ctypes.data, out.ctypes.data + end
                    )
                    position, end = position + done, end + done
                # A text's first letter is what leads to the state of the lookup.
                stop = min(size, position + (STEP if position or is_at_home else ONE))
            while position < stop:
                cell = table[min(byte_at(address + position), uint64(NON_ASCII)), state]
                kind = cell >> uint64(62)
                if not kind:
                    break
                # Both stores always happen. With fewer than two ids they hit the same slot, and the second wins.
                out[end + (kind & kind >> ONE)] = cell >> uint64(STATE_BITS + ID_BITS) & ID_MASK
                out[end] = cell >> uint64(STATE_BITS) & ID_MASK
                end += kind - ONE
                state = cell & STATE_MASK
                position += ONE
            if position == stop and stop < size:
                continue
            if position == size and leave_open and row == last_row - 1:
                break

            column = END_COLUMN if position == size else min(int64(byte_at(address + position)), NON_ASCII)
            cell = table[column, state]
            kind, index = cell >> uint64(62), cell >> uint64(STATE_BITS)
            if kind:
                for at in range(int64(kind) - 1):
                    out[end] = index >> uint64(at * ID_BITS) & ID_MASK
                    end += ONE
            elif index == UNLEARNED:
                cursor[ROW], cursor[POSITION], cursor[STATE] = row, position, state
                cursor[ROW_START], cursor[END] = row_start, end
                return column
            elif index == REFUSED:
                refused[row] = True
                position, end = size, row_start + uint64(opening)
            else:
                for at in range(spill[index]):
                    out[end] = spill[index + ONE + uint64(at)]
                    end += ONE
            state = cell & STATE_MASK
            position += ONE

        for at in range(opening, len(frame)):
            out[end] = frame[at]
            end += ONE
        offsets[row + 1] = end
        position, row_start = uint64(0), end
    cursor[STATE], cursor[END] = state, end
    return DONE
