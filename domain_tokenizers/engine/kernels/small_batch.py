"""Strings -> a padded batch in one call. In a small batch, the calls between kernels cost the most."""

import numpy as np

from ..fast.scanner import CURSOR_SIZE, DONE, LAST_ROW, LIMIT
from ..ragged import Array
from ..runtime import jit
from ..small_batch import MAX_BYTES, MAX_CELLS
from .objects import locate_texts
from .scan import scan


def _encode_padded(
    texts: int,
    count: int,
    table: Array,
    outputs: Array,
    letter_states: Array,
    letter_ids: Array,
    word_width: int,
    seen_words: Array,
    frame: Array,
    opening: int,
    growth: int,
    plan: Array,
) -> Array:
    """The ids and the mask of the tuple whose id is `texts`. Empty if anything is out of the ordinary."""
    max_length, cuts_left, length, multiple, pads_left, pad_id = plan
    spans, nothing = np.empty((2, count), np.int64), np.empty((0, 0, 0), np.int64)
    size = locate_texts(texts, False, spans)
    if not 0 <= size <= MAX_BYTES:
        return nothing
    ids = np.empty(size * growth + count * len(frame), outputs.dtype)
    offsets, refused = np.zeros(count + 1, np.int64), np.zeros(count, np.bool_)
    cursors = np.zeros((1, CURSOR_SIZE), np.int64)
    cursors[0, LAST_ROW], cursors[0, LIMIT] = count, len(ids)
    tables = table, outputs, letter_states, letter_ids, word_width, seen_words
    lane = scan(spans, False, *tables, frame, opening, ids, offsets, refused, cursors)
    longest = 0
    for row in range(count):
        if lane != DONE or refused[row]:
            return nothing
        longest = max(longest, min(offsets[row + 1] - offsets[row], max_length))
    width = -(-(longest if length < 0 else length) // multiple) * multiple
    if longest > width or width > MAX_CELLS // count:
        return nothing

    block = np.empty((2, count, width), np.int64)
    for row in range(count):
        source, padded, mask = ids[offsets[row] : offsets[row + 1]], block[0, row], block[1, row]
        kept = min(len(source), max_length)
        start = width - kept if pads_left else 0
        for at in range(width):
            padded[at], mask[at] = pad_id, start <= at < start + kept
        # What is cut lies just inside the frame.
        before_cut = opening if cuts_left else kept - len(frame) + opening
        head, tail, rest = padded[start:], padded[start + before_cut :], source[len(source) - kept + before_cut :]
        for at in range(before_cut):
            head[at] = source[at]
        for at in range(len(rest)):
            tail[at] = rest[at]
    return block


encode_padded = jit(_encode_padded, nogil=False)
