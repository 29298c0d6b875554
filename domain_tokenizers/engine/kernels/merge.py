"""The kernels of BPE: symbols -> the last token of each prefix -> ids. See `compile.merges` for the tables."""

import numpy as np
from numba import uint64

from ..compile.merges import CANDIDATES, COUNT, DISTANCE, LOWEST, OTHER, SHORTER
from ..compile.stages import Mark
from ..ragged import Array
from ..runtime import jit
from .intrinsics import BPE_LANES, compiled, inlined, settle_groups

WORD = Mark.WORD.value
ONE, MET_THE_LANE = uint64(1), -1


@inlined
def _longest_formed(token: int, rules: Array, last: Array, at: int) -> int:
    """Of `token` and the shorter ones that end at `at`."""
    while token != OTHER and rules[token, SHORTER] != OTHER:
        if 0 <= np.int64(last[at - rules[token, DISTANCE]]) - rules[token, LOWEST] < rules[token, COUNT]:
            break
        token = rules[token, SHORTER]
    return token


@compiled
def _follow(
    symbols: Array, columns: Array, steps: Array, rules: Array, last: Array, row: int, at: int, stop: int, enough: int
) -> int:
    """Fills `last[at:stop]` one by one, from the automaton's `row`. Ends once `enough` in a row were right already.

    Returns the row at `stop`, or MET_THE_LANE.
    """
    right = 0
    while at < stop and right < enough:
        row = steps[row + columns[symbols[at]]]
        token = _longest_formed(steps[row], rules, last, at)
        right = right + 1 if last[at] == token else 0
        last[at] = token
        at += 1
    return row if at == stop else MET_THE_LANE


@jit
def find_last_tokens(
    symbols: Array, columns: Array, steps: Array, rules: Array, candidates: Array, longest: int
) -> Array:
    """Each lane starts as if the text did. What that gets wrong is then mended, and it is seldom more than a token."""
    # `settle_groups` looks at the group before its own, and at the one after.
    with_margins = np.empty(len(symbols) + 2 * CANDIDATES, np.uint16)
    last, size = with_margins[CANDIDATES:-CANDIDATES], len(symbols) // (BPE_LANES * CANDIDATES) * CANDIDATES
    if size < 2 * longest:
        _follow(symbols, columns, steps, rules, last, 0, 0, len(symbols), len(symbols))
        return last

    # First the automaton's token for each place. With no branch to wait for, the lanes' cache misses overlap.
    with_margins[:CANDIDATES] = with_margins[CANDIDATES + BPE_LANES * size :] = OTHER
    rows = np.zeros(BPE_LANES, np.uint32)
    for step in range(size):
        for lane in range(BPE_LANES):
            at = uint64(lane * size + step)
            rows[lane] = reached = steps[rows[lane] + columns[symbols[at]]]
            last[at] = steps[reached]

    for step in range(0, size if len(candidates) else 0, CANDIDATES):
        failures = settle_groups(last.ctypes.data + uint64(2 * step), 2 * size, candidates.ctypes.data)
        for lane in range(BPE_LANES if failures else 0):
            for place in range(lane * size + step, lane * size + step + CANDIDATES * (failures >> lane & 1)):
                last[place] = _longest_formed(last[place], rules, last, place)

    for lane in range(1, BPE_LANES + 1):
        stop, enough = ((lane + 1) * size, longest) if lane < BPE_LANES else (len(symbols), len(symbols))
        row = _follow(symbols, columns, steps, rules, last, int(rows[lane - 1]), lane * size, stop, enough)
        if row != MET_THE_LANE and lane < BPE_LANES:
            rows[lane] = row
    return last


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
    # The walk waits for each length, so they are all looked up first.
    last_lengths = np.empty(len(last), lengths.dtype)
    for at in range(len(last)):
        last_lengths[at] = lengths[last[at]]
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
            end -= last_lengths[end - ONE]
        for at in range(opening - 1, -1, -1):
            start -= ONE
            out[start] = frame[at]
        out_offsets[row] = start
