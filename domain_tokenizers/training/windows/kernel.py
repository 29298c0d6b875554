"""Symbols of a mapped FASTA file -> their entries in a table. It imports Numba, so it is loaded once that pays."""

import numpy as np

from ...engine import Array
from ...engine.kernels.scan import translate_letters
from ...engine.runtime import jit
from .fasta import FIRST_BYTE, LINE_BYTES, LINE_SYMBOLS

READ_AHEAD, CACHE_LINE = 1024, 64


@jit
def translate(
    data: Array,
    tables: Array,
    letters: Array,
    out: Array,
    entries: Array,
    starts: Array,
    lengths: Array,
    is_reverse: Array,
    out_starts: Array,
    is_refused: Array,
) -> None:
    lines, columns = np.divmod(starts, entries[:, LINE_SYMBOLS])
    firsts = entries[:, FIRST_BYTE] + lines * entries[:, LINE_BYTES] + columns
    # Short windows wait for memory. Reading a byte of each cache line first lets those waits overlap.
    for row in range(len(lengths)):
        for ahead in range(0, min(lengths[row], READ_AHEAD), CACHE_LINE):
            is_refused[row] |= data[firsts[row] + ahead] == 0

    for row in range(len(lengths)):
        line_symbols, line_end = entries[row, LINE_SYMBOLS], entries[row, LINE_BYTES] - entries[row, LINE_SYMBOLS]
        table, at, room = tables[int(is_reverse[row])], firsts[row], line_symbols - columns[row]
        letter_ids = letters.ctypes.data + np.uint64(is_reverse[row] * letters.shape[1])
        written, lowest = 0, table[data[at]]
        while written < lengths[row]:
            count = min(room, lengths[row] - written)
            source, first = np.uint64(at), np.uint64(out_starts[row] + written)
            done = np.uint64(0)
            if len(letters):
                done = translate_letters(data.ctypes.data + source, np.uint64(count), letter_ids, out, first)
            for place in range(done, np.uint64(count)):
                out[first + place] = item = table[data[source + place]]
                lowest = min(lowest, item)
            at, written, room = at + count + line_end, written + count, line_symbols
        is_refused[row] = lowest < 0
        if is_reverse[row]:
            target = out[out_starts[row] : out_starts[row] + written]
            for place in range(written // 2):
                target[place], target[written - 1 - place] = target[written - 1 - place], target[place]
