"""The kernels of BPE: symbols -> the last token of each prefix -> ids. See `compile.merges` for the tables."""

import numpy as np
from numba import uint64

from ..compile.merges import CANDIDATES, COUNT, DISTANCE, LOWEST, OTHER, SHORTER
from ..compile.stages import Mark
from ..ragged import Array
from ..runtime import jit
from .intrinsics import longest_formed, prefetch, remember

# A step waits for the one before it, so several stretches of the text take turns.
LANES = 8
# So early a row of candidates is asked for, since a large table is not in the cache.
STEPS_AHEAD = 6
WORD = Mark.WORD.value
NONE_FORMED, ONE, ROW_BYTES, HISTORY_BYTES = map(uint64, (2**64 - 1, 1, 8 * CANDIDATES, 2 * CANDIDATES))


@jit
def _follow(
    symbols: Array, columns: Array, steps: Array, rules: Array, last: Array, row: int, at: int, stop: int, enough: int
) -> None:
    """Fills `last[at:stop]` one by one, from the automaton's `row`. Ends once `enough` in a row were right already."""
    right = 0
    while at < stop and right < enough:
        row = steps[row + columns[symbols[at]]]
        token = steps[row]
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

    # First the longest token that ends at each place. With no branch to wait for, the lanes' cache misses overlap.
    rows = np.zeros(LANES, np.uint32)
    for step in range(size):
        for lane in range(LANES):
            at = uint64(lane * size + step)
            rows[lane] = steps[rows[lane] + columns[symbols[at]]]
            last[at] = steps[rows[lane]]

    histories = np.zeros((LANES, CANDIDATES), np.uint16)
    first_candidates, first_history = uint64(candidates.ctypes.data), uint64(histories.ctypes.data)
    for step in range(size):
        for lane in range(LANES):
            at, history = uint64(lane * size + step), first_history + uint64(lane) * HISTORY_BYTES
            prefetch(first_candidates + last[at + uint64(min(STEPS_AHEAD, size - 1 - step))] * ROW_BYTES)
            token = longest_formed(first_candidates + last[at] * ROW_BYTES, history) - ONE
            if token == NONE_FORMED:
                token = uint64(last[at])
                while rules[token, SHORTER] != OTHER:
                    before = uint64(last[at - rules[token, DISTANCE]])
                    if before - uint64(rules[token, LOWEST]) < uint64(rules[token, COUNT]):
                        break
                    token = uint64(rules[token, SHORTER])
            last[at] = remember(history, token)

    for lane in range(1, LANES + 1):
        stop, enough = ((lane + 1) * size, longest) if lane < LANES else (len(symbols), len(symbols))
        _follow(symbols, columns, steps, rules, last, int(rows[lane - 1]), lane * size, stop, enough)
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
            out[start - ONE] = ids[token] + symbol_ids[symbol]
            if wants_sizes:
                sizes[start - ONE] = lengths[token]
            start -= uint64(symbol != WORD)
            end -= lengths[token]
        for at in range(opening - 1, -1, -1):
            start -= ONE
            out[start] = frame[at]
        out_offsets[row] = start
