"""The kernel: bytes -> ids, for every tokenizer. See `machine` for the layout of a cell.

A step has no branch that depends on the data, so its cost is one dependent load.
Where one byte is one token, a table of byte pairs does eight bytes a turn instead.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types, uint64
from numba.extending import intrinsic

from .machine import END_COLUMN, ID_BITS, NON_ASCII, REFUSED, START, UNLEARNED
from .ragged import Array
from .runtime import jit

DONE = -1
ONE, ID_MASK, STATE_MASK = np.uint64(1), np.uint64((1 << ID_BITS) - 1), np.uint64(0xFFFFFFFF)
LOW_BITS, HIGH_BITS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


@intrinsic
def _load(_: Any, address: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.load(builder.inttoptr(arguments[0], kind.as_pointer()), align=1)

    return dtype.instance_type(types.uint64, dtype), emit


@intrinsic
def _store_word(_: Any, address: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], builder.inttoptr(arguments[0], ir.IntType(64).as_pointer()), align=1)

    return types.void(types.uint64, types.uint64), emit


@jit
def _translate(source: Any, size: Any, pairs: Any, target: Any) -> Any:
    """Maps whole words while each byte is one token. Returns the number of bytes done."""
    done = uint64(0)
    while done + uint64(8) <= size:
        word = uint64(0)
        for part in range(4):
            pair = uint64(_load(source + done + uint64(2 * part), np.uint16))
            word |= uint64(_load(pairs + uint64(2) * pair, np.uint16)) << uint64(16 * part)
        if (~word - LOW_BITS) & word & HIGH_BITS:  # Some byte is NO_ID.
            break
        _store_word(target + done, word)
        done += uint64(8)
    return done


@jit
def scan(
    spans: Array,
    last_row: int,
    leave_open: bool,
    table: Array,
    spill: Array,
    pairs: Array,
    frame: Array,
    opening: int,
    out: Array,
    offsets: Array,
    refused: Array,
    cursor: Array,
) -> int:
    """Encodes rows up to `last_row`, each between `frame[:opening]` and `frame[opening:]`.

    Returns DONE, or the column of a cell to learn before calling again.
    `cursor` is (row, position in it, state, start of its ids, end of its ids).
    """
    position, state, row_start, end = uint64(cursor[1]), uint64(cursor[2]), uint64(cursor[3]), uint64(cursor[4])
    for row in range(cursor[0], last_row):
        address, size = uint64(spans[0, row]), uint64(spans[1, row])
        for at in range(opening):
            out[row_start + uint64(at)] = frame[at]
        end = max(end, row_start + uint64(opening))

        while position <= size:
            stop = size
            if len(pairs):
                if state == START:
                    done = _translate(address + position, size - position, pairs.ctypes.data, out.ctypes.data + end)
                    position, end = position + done, end + done
                stop = min(size, position + uint64(8))
            while position < stop:
                cell = table[min(uint64(_load(address + position, np.uint8)), uint64(NON_ASCII)), state]
                kind = cell >> uint64(62)
                if not kind:
                    break
                # Both stores always happen. With fewer than two ids they hit the same slot, and the second wins.
                out[end + (kind & kind >> ONE)] = cell >> uint64(32 + ID_BITS) & ID_MASK
                out[end] = cell >> uint64(32) & ID_MASK
                end += kind - ONE
                state = cell & STATE_MASK
                position += ONE
            if position == stop and stop < size:
                continue
            if position == size and leave_open and row == last_row - 1:
                break

            column = END_COLUMN if position == size else min(int64(_load(address + position, np.uint8)), NON_ASCII)
            cell = table[column, state]
            kind, index = cell >> uint64(62), cell >> uint64(32)
            if kind:
                for at in range(int64(kind) - 1):
                    out[end] = index >> uint64(at * ID_BITS) & ID_MASK
                    end += ONE
            elif index == UNLEARNED:
                cursor[0], cursor[1], cursor[2], cursor[3], cursor[4] = row, position, state, row_start, end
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
    cursor[2], cursor[4] = state, end
    return DONE
