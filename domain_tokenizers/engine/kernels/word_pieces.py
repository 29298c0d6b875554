"""The kernel of WordPiece: symbols -> ids. See `compile.word_pieces` for the tables."""

from ..compile.stages import Mark
from ..compile.word_pieces import DEAD_END, INSIDE_WORD, NO_TOKEN, WORD_START
from ..ragged import Array
from ..runtime import jit

WORD = Mark.WORD.value


@jit
def spell_words(
    symbols: Array,
    offsets: Array,
    columns: Array,
    children: Array,
    node_ids: Array,
    symbol_ids: Array,
    longest_word: int,
    unk_id: int,
    out: Array,
    out_offsets: Array,
    sizes: Array,
    unknowns: Array,
) -> int:
    """Fills `out` and `sizes`, and lists the unknown words as (token, first symbol). Returns how many those are."""
    count = unknown_count = 0
    for row in range(len(offsets) - 1):
        start, row_end = offsets[row], offsets[row + 1]
        while start < row_end:
            if symbols[start] == WORD or symbol_ids[symbols[start]] >= 0:
                out[count], sizes[count] = max(symbol_ids[symbols[start]], 0), 1
                count += symbols[start] != WORD
                start += 1
                continue
            end = start
            while end < row_end and symbols[end] != WORD:
                end += 1
            first_token, at, is_known = count, start, end - start <= longest_word
            while is_known and at < end:
                node, size = WORD_START if at == start else INSIDE_WORD, 0
                for ahead in range(at, end):
                    node = children[node, columns[symbols[ahead]]]
                    if node == DEAD_END:
                        break
                    if node_ids[node] != NO_TOKEN:
                        out[count], size = node_ids[node], ahead + 1 - at
                sizes[count] = size
                count, at, is_known = count + 1, at + size, size > 0
            if not is_known:
                out[first_token], sizes[first_token], count = unk_id, end - start, first_token + 1
                unknowns[unknown_count, 0], unknowns[unknown_count, 1] = first_token, start
                unknown_count += 1
            start = end
        out_offsets[row + 1] = count
    return unknown_count
