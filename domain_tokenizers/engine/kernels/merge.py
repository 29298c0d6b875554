"""The kernels of BPE: symbols -> the last token of each prefix -> ids. See `compile.merges` for the tables."""

import numpy as np
from numba import uint64

from ..compile.merges import CANDIDATES, COUNT, DISTANCE, LOWEST, OTHER, SHORTER, TOO_LONG
from ..compile.stages import Mark
from ..ragged import Array
from ..runtime import jit
from .intrinsics import longest_formed, remember

# A step waits for the one before it, so several stretches of the text take turns.
LANES = 8
WORD = Mark.WORD.value
ONE, ROW_BYTES, HISTORY_BYTES, TOKEN_MASK = map(uint64, (1, 8 * CANDIDATES, 2 * CANDIDATES, TOO_LONG - 1))


@jit
def _follow(
    symbols: Array, columns: Array, steps: Array, rules: Array, last: Array, row: int, at: int, stop: int, enough: int
) -> None:
    """Fills `last[at:stop]` one by one, from the automaton's `row`. Ends once `enough` in a row were right already."""
    right = 0
    while at < stop and right < enough:
        row = steps[row + columns[symbols[at]]]
        token = steps[row] & (TOO_LONG - 1)
        while token != OTHER and rules[token, SHORTER] != OTHER:
            if 0 <= np.int64(last[at - rules[token, DISTANCE]]) - rules[token, LOWEST] < rules[token, COUNT]:
                break
            token = rules[token, SHORTER]
        right = right + 1 if last[at] == token else 0
        last[at] = token
        at += 1


@jit
def find_last_tokens(
    symbols: Array, columns: Array, steps: Array, rules: Array, candidates: Array, longest: int, last: Array
) -> None:
    """Each lane starts as if the text did. What that gets wrong is then mended, and it is seldom more than a token."""
    size = len(symbols) // LANES
    if size < 2 * longest:
        _follow(symbols, columns, steps, rules, last, 0, 0, len(symbols), len(symbols))
        return

    rows, histories = np.zeros(LANES, np.int64), np.zeros((LANES, CANDIDATES), np.uint16)
    first_candidates, first_history = uint64(candidates.ctypes.data), uint64(histories.ctypes.data)
    for step in range(size):
        for lane in range(LANES):
            at, history = uint64(lane * size + step), first_history + uint64(lane) * HISTORY_BYTES
            row = uint64(steps[uint64(rows[lane]) + columns[symbols[at]]])
            rows[lane] = row
            token = uint64(steps[row])
            if token <= TOKEN_MASK:
                token = longest_formed(first_candidates + token * ROW_BYTES, history)
            else:
                token &= TOKEN_MASK
                while rules[token, SHORTER] != OTHER:
                    before = uint64(last[at - rules[token, DISTANCE]])
                    if before - uint64(rules[token, LOWEST]) < uint64(rules[token, COUNT]):
                        break
                    token = uint64(rules[token, SHORTER])
            last[at] = remember(history, token)

    for lane in range(1, LANES + 1):
        stop = min((lane + 1) * size, len(symbols)) if lane < LANES else len(symbols)
        _follow(
            symbols, columns, steps, rules, last, rows[lane - 1], lane * size, stop, longest if lane < LANES else stop
        )
    # The addresses above do not keep their array alive.
    histories[0, 0] = 0


@jit
def settled_end(last: Array, lengths: Array, longest: int) -> int:
    """The end of the last token that no further text can change: where all walks back from near the end meet."""
    is_reached = np.zeros(len(last) + 1, np.bool_)
    earliest = max(len(last) - longest, 0)
    is_reached[earliest:] = True
    end = len(last)
    while end > earliest:
        if is_reached[end]:
            start = end - int(lengths[last[end - 1]])
            is_reached[start], earliest = True, min(earliest, start)
        end -= 1
    return end


@jit
def read_back(
    symbols: Array,
    offsets: Array,
    last: Array,
    lengths: Array,
    ids: Array,
    symbol_ids: Array,
    frame: Array,
    opening: int,
    out: Array,
    out_offsets: Array,
    sizes: Array,
) -> None:
    """Fills `out` from its end, and `sizes`, unless it is empty, with the number of symbols in each token."""
    start, wants_sizes = uint64(len(out)), len(sizes) > 0
    out_offsets[-1] = start
    for row in range(len(offsets) - 2, -1, -1):
        for at in range(len(frame) - 1, opening - 1, -1):
            start -= ONE
            out[start] = frame[at]
        end, row_start = uint64(offsets[row + 1]), uint64(offsets[row])
        while end > row_start:
            token, symbol = last[end - ONE], symbols[end - ONE]
            # One of the two is 0, which spares a branch. The end of a word is written, and then overwritten.
            out[start - ONE] = ids[token] + symbol_ids[symbol] * (token == OTHER)
            if wants_sizes:
                sizes[start - ONE] = lengths[token]
            start -= uint64(symbol != WORD)
            end -= lengths[token]
        for at in range(opening - 1, -1, -1):
            start -= ONE
            out[start] = frame[at]
        out_offsets[row] = start
