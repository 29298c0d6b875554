"""The kernel: bytes -> ids, for every tokenizer. See `machine` for the layout of a cell.

A step has no branch that depends on the data, so its cost is one dependent load, and long rows take turns to hide it.
Where one byte is one token, a vector lookup does 32 bytes a turn instead, and a k-mer takes one lookup in all.
"""

import numpy as np
from numba import int64, uint64

from ..compile.machine import (
    AT_ONCE,
    COUNT_SHIFT,
    END_COLUMN,
    LONG_COUNT_SHIFT,
    NON_ASCII,
    REFUSED,
    START,
    START_SHIFT,
    UNLEARNED,
    WORD_ID_BITS,
    WORD_PLACE_BITS,
)
from ..fast.scanner import COLUMN, DONE, END, LANES, LAST_ROW, LIMIT, POSITION, ROW, ROW_START, STATE
from ..ragged import Array
from ..runtime import jit
from .intrinsics import VECTOR, byte_at, compiled, copy_short, inlined, translate_vector, word_at

# Unsigned throughout, which spares Numba's check for negative indexes.
ONE, STEP, SHORT = map(uint64, (1, VECTOR, 1 << COUNT_SHIFT))
# A word times this odd number is its hash. The highest bits of that are its place, where the others stand above its id.
SCATTER, IS_SEEN = uint64(0x9E3779B97F4A7C15), uint64(1 << WORD_ID_BITS)


@inlined
def _cell(columns: Array, address: int, state: int) -> int:
    return word_at(columns[byte_at(address)] + state * uint64(8))


@inlined
def _bits(cell: int, lowest: int, beyond: int) -> int:
    return cell % uint64(1 << beyond) >> uint64(lowest)


@inlined
def _take(cell: int, outputs: Array, out: Array, end: int) -> tuple[int, int]:
    """Writes a short output. Returns the next state and the new end."""
    copy_short(outputs, _bits(cell, START_SHIFT, COUNT_SHIFT), out, end)
    return _bits(cell, 0, 32), end + (cell >> uint64(COUNT_SHIFT)) - ONE


@inlined
def translate_letters(source: int, size: int, letter_ids: int, out: Array, end: int) -> int:
    """Maps whole vectors while each byte is one token. Returns the number of bytes done."""
    done = uint64(0)
    while done + STEP <= size and translate_vector(source + done, letter_ids, out, end + done, 64):
        done += STEP
    while done + STEP <= size:
        if not translate_vector(source + done, letter_ids, out, end + done, 32):
            return done
        done += STEP
    # The tail is the end of a vector that overlaps the one before. Where that fails, the overlap is still right.
    return size if done and translate_vector(source + size - STEP, letter_ids, out, end + size - STEP, 32) else done


@inlined
def _take_words(
    source: int, size: int, width: int, seen: Array, columns: Array, outputs: Array, out: Array, end: int
) -> int:
    """Gives the ids of whole words, from START. Returns how many there were."""
    count = done = uint64(0)
    while done + uint64(8) <= size:
        scattered = (word_at(source + done) << uint64(64) - uint64(8) * width) * SCATTER
        place, tag = scattered >> uint64(64 - WORD_PLACE_BITS), scattered << uint64(WORD_PLACE_BITS) | IS_SEEN
        token_id = seen[place] ^ tag
        if token_id >= IS_SEEN:
            token_id = _id_of_word(source + done, width, columns, outputs)
            if token_id == IS_SEEN:
                break
            seen[place] = tag | token_id
        out[end + count] = token_id
        count, done = count + ONE, done + width
    return count


@inlined
def _id_of_word(source: int, width: int, columns: Array, outputs: Array) -> int:
    """IS_SEEN, which is no id, unless the table has the bytes as a word."""
    cell = uint64(START)
    for at in range(width):
        cell = _cell(columns, source + uint64(at), _bits(cell, 0, 32))
        if cell >> uint64(COUNT_SHIFT) != ONE + uint64(uint64(at) + ONE == width):
            return IS_SEEN
    return uint64(outputs[_bits(cell, START_SHIFT, COUNT_SHIFT)]) if _bits(cell, 0, 32) == START else IS_SEEN


@compiled
def _in_turn(spans: Array, columns: Array, outputs: Array, out: Array, cursors: Array) -> int:
    """Steps through four rows at once, until one needs more than short steps. Returns the lane of that."""
    steps, shortest = int64(1 << 62), 0
    for lane in range(LANES):
        cursor = cursors[lane]
        left = min(spans[1, cursor[ROW]] - cursor[POSITION], (cursor[LIMIT] - cursor[END]) // AT_ONCE)
        steps, shortest = min(steps, left), lane if left < steps else shortest

    # In a queue of plain variables, which stay in registers.
    first, second = _place(spans, cursors[0]), _place(spans, cursors[1])
    third, fourth = _place(spans, cursors[2]), _place(spans, cursors[3])
    done, turn = uint64(0), LANES
    while done < uint64(steps):
        for lane in range(LANES):
            address, state, end = first
            cell = _cell(columns, address + done, state)
            if cell < SHORT:
                turn = lane
                break
            state, end = _take(cell, outputs, out, end)
            first, second, third, fourth = second, third, fourth, (address, state, end)
        if turn < LANES:
            break
        done += ONE
    for waiting, (_, state, end) in enumerate((first, second, third, fourth)):
        lane = (turn + waiting) % LANES
        cursors[lane, POSITION] += int64(done) + (lane < turn < LANES)
        cursors[lane, STATE], cursors[lane, END] = state, end
    return turn if turn < LANES else shortest


@inlined
def _place(spans: Array, cursor: Array) -> tuple[int, int, int]:
    return uint64(spans[0, cursor[ROW]] + cursor[POSITION]), uint64(cursor[STATE]), uint64(cursor[END])


@compiled
def _alone(
    spans: Array,
    last_row: int,
    leave_open: bool,
    tables: tuple[Array, Array, Array, Array, Array, int, Array],
    frame: Array,
    opening: int,
    results: tuple[Array, Array, Array],
    cursor: Array,
) -> bool:
    """Takes one cursor up to `last_row`. False if it stopped at a cell that has to be learned."""
    (table, columns, outputs, letter_states, letter_ids, width, seen), (out, offsets, refused) = tables, results
    position, state = uint64(cursor[POSITION]), uint64(cursor[STATE])
    row_start, end = uint64(cursor[ROW_START]), uint64(cursor[END])
    # From here on, a short step would write into the output of the next cursor.
    near_limit = uint64(max(cursor[LIMIT] - AT_ONCE, 0))
    for row in range(cursor[ROW], last_row):
        address, size = uint64(spans[0, row]), uint64(spans[1, row])
        for at in range(opening):
            out[row_start + uint64(at)] = frame[at]
        end = max(end, row_start + uint64(opening))

        while position <= size:
            stop = size
            if len(letter_ids):
                is_at_home = state < uint64(len(letter_states)) and letter_states[state]
                if is_at_home:
                    done = translate_letters(address + position, size - position, letter_ids.ctypes.data, out, end)
                    position, end = position + done, end + done
                    state = _bits(_cell(columns, address + position - ONE, state), 0, 32) if done else state
                # A text's first letter is what leads to the state of the lookup.
                stop = min(size, position + (STEP if position or is_at_home else ONE))
            elif width:
                if state == uint64(START):
                    count = _take_words(address + position, size - position, width, seen, columns, outputs, out, end)
                    position, end = position + count * width, end + count
                stop = min(size, position + (STEP if state == uint64(START) else ONE))
            while position < stop:
                cell = _cell(columns, address + position, state)
                if cell < SHORT or end >= near_limit:
                    break
                state, end = _take(cell, outputs, out, end)
                position += ONE
            if position == stop and stop < size:
                continue
            if position == size and leave_open:
                break

            column = END_COLUMN if position == size else min(int64(byte_at(address + position)), NON_ASCII)
            cell = table[column, state]
            if cell >= SHORT and end < near_limit:
                state, end = _take(cell, outputs, out, end)
            elif cell == UNLEARNED:
                cursor[ROW], cursor[POSITION], cursor[STATE] = row, position, state
                cursor[ROW_START], cursor[END], cursor[COLUMN] = row_start, end, column
                return False
            elif cell == REFUSED:
                refused[row] = True
                state, position, end = uint64(START), size, row_start + uint64(opening)
            else:
                start, count = _bits(cell, START_SHIFT, COUNT_SHIFT), _bits(cell, LONG_COUNT_SHIFT, START_SHIFT)
                count = (cell >> uint64(COUNT_SHIFT)) - ONE if cell >= SHORT else count
                for item in range(count):
                    out[end + item] = outputs[start + item]
                state, end = _bits(cell, 0, LONG_COUNT_SHIFT), end + count
            position += ONE

        for at in range(opening, len(frame)):
            out[end] = frame[at]
            end += ONE
        offsets[row + 1] = end
        position, row_start = uint64(0), end
    cursor[ROW], cursor[POSITION], cursor[STATE], cursor[ROW_START], cursor[END] = last_row, 0, state, end, end
    return True


@compiled
def _all_have_rows(cursors: Array, opening: int) -> bool:
    """Also leaves room for the opening of each row that is yet to begin."""
    for cursor in cursors:
        if cursor[ROW] == cursor[LAST_ROW]:
            return False
    for cursor in cursors:
        cursor[END] = max(cursor[END], cursor[ROW_START] + opening)
    return True


@jit
def scan(
    spans: Array,
    leave_open: bool,
    table: Array,
    outputs: Array,
    letter_states: Array,
    letter_ids: Array,
    word_width: int,
    seen_words: Array,
    frame: Array,
    opening: int,
    out: Array,
    offsets: Array,
    refused: Array,
    cursors: Array,
) -> int:
    """Encodes the rows of each cursor, each between `frame[:opening]` and `frame[opening:]`.

    Returns DONE, or the lane of a cursor whose cell has to be learned before the next call.
    """
    # The address of each byte's column.
    columns = np.empty(256, np.uint64)
    for byte in range(len(columns)):
        columns[byte] = table.ctypes.data + uint64(min(byte, NON_ASCII) * table.strides[0])
    tables = table, columns, outputs, letter_states, letter_ids, uint64(word_width), seen_words
    results = out, offsets, refused
    while len(cursors) == LANES and _all_have_rows(cursors, opening):
        lane = _in_turn(spans, columns, outputs, out, cursors)
        if not _alone(spans, cursors[lane, ROW] + 1, leave_open, tables, frame, opening, results, cursors[lane]):
            return lane
    for lane in range(len(cursors)):
        if not _alone(spans, cursors[lane, LAST_ROW], leave_open, tables, frame, opening, results, cursors[lane]):
            return lane
    return DONE
