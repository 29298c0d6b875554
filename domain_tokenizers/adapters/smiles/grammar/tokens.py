"""Which tokens may come next: those after which the molecule has an ending.

Most tokens leave nearly the same to be done. So before a search, this token's ending of a step earlier is tried,
and those of other tokens. That is quick, since only the finished molecule is judged.
"""

from typing import NamedTuple

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import compiled, inlined
from ....engine.stretches import copy_items, unchecked
from . import state as s
from .moves import LABEL, NEVER, NO_MOVE, fewest_tokens, is_out_of_room, make_move, unused_label
from .reader import find_label, read
from .rings import is_sound
from .search import GAVE_UP, MOST_MOVES, MOVE, NOT_FOUND, RANDOM, Workspace, find_ending
from .state import copy

# Tokens that lead to the same state share a verdict, in a table with so many places.
VERDICTS = 1 << 9
# An ending is the outline of the state that it was found for, its moves, and NO_MOVE. It closes a label by its place
# among the open ones, so that it also fits where the names differ.
OUTLINE, ENDING_SIZE, NEW_LABEL = 0, MOST_MOVES + 2, LABEL - 1


class Tokens(NamedTuple):
    """In sorted order."""

    characters: Array
    offsets: Array
    shared: Array  # How many first characters each has in common with the one before.


class Endings(NamedTuple):
    rows: Array  # By token: the row of `moves` that finishes the text after it, or NOT_FOUND.
    moves: Array


def read_text(state: Array, text: Array, states: Array, scratch: Array) -> int:
    """The size of the state after `text`, which is left in `states[0]`. 0 if it is refused."""
    following = unchecked(states[0])
    copy(unchecked(state), following)
    if _read_span(following, text, 0, len(text), unchecked(scratch)) < len(text):
        return 0
    is_sound(following, False, unchecked(scratch))
    return following[s.SIZE]


def find_endings(state: Array, room: int, tokens: Tokens, earlier: Endings, work: Workspace) -> tuple[Array, Array]:
    """The fields of `Endings`. The last ending that was found is also left on the path."""
    rows, moves = np.full(len(tokens.shared), NOT_FOUND), np.empty((len(tokens.shared), ENDING_SIZE), np.uint8)
    keys, verdicts = np.zeros(VERDICTS, np.int64), np.zeros(VERDICTS, np.int32)
    trial, scratch, refused_at, found, given_up = unchecked(work.states[0]), unchecked(work.scratch), NEVER, 0, 0
    for token in range(len(rows)):
        if tokens.shared[token] > refused_at:
            continue
        copy(unchecked(state), trial)
        start, end = tokens.offsets[token], tokens.offsets[token + 1]
        count = _read_span(trial, tokens.characters, start, end, scratch)
        refused_at = count if count < end - start else NEVER
        if refused_at < NEVER or trial[s.IS_REACTION] > state[s.IS_REACTION] or is_out_of_room(trial, room, work.costs):
            continue
        key = _hash(trial)
        place = key % VERDICTS
        if keys[place] != key:
            before = earlier.rows[token] if token < len(earlier.rows) else NOT_FOUND
            row = _judge(room, earlier.moves, before, moves, found, given_up, work)
            found, given_up = found + int(row == found), given_up + int(row == GAVE_UP)
            keys[place], verdicts[place] = key, max(row, NOT_FOUND)
        rows[token] = verdicts[place]
    return rows, moves[:found].copy()


@compiled
def _judge(room: int, earlier: Array, before: int, moves: Array, found: int, given_up: int, work: Workspace) -> int:
    """The row of `moves` that finishes `work.states[0]`. A new one is written after the `found` that are there."""
    state = unchecked(work.states[0])
    if not is_sound(state, False, unchecked(work.scratch)):
        return NOT_FOUND
    outline = _outline(state)
    if before != NOT_FOUND and earlier[before, OUTLINE] == outline and _fits(unchecked(earlier[before]), room, work):
        copy_items(earlier[before], 0, moves[found], 0, ENDING_SIZE)
        return found
    for row in range(found - 1, -1, -1):
        if moves[row, OUTLINE] == outline and _fits(unchecked(moves[row]), room, work):
            return row
    length = find_ending(room, given_up, work)
    if length < 0:
        return length
    moves[found, OUTLINE], moves[found, length + 1] = outline, NO_MOVE
    for depth in range(1, length + 1):
        move, state = work.path[depth, MOVE], unchecked(work.states[depth - 1])
        moves[found, depth] = LABEL + find_label(state, move - LABEL) if move >= LABEL else move
    return found


@compiled
def _read_span(state: Array, characters: Array, start: int, end: int, scratch: Array) -> int:
    """How many of the characters could be read."""
    for at in range(start, end):
        if not read(state, np.int64(characters[at]).item(), scratch):
            return at - start
    return end - start


@compiled
def _hash(state: Array) -> int:
    """The names of the open labels matter only while a label is half read."""
    key = np.int64(1)
    for index in range(np.uint32(s.NAMES if state[s.WIDE] else s.MOLECULE), np.uint32(state[s.SIZE])):
        key += np.int64(state[index]) * np.int64(RANDOM[index])
    return int(key)


@inlined
def _outline(state: Array) -> int:
    """One byte that tells most states apart in which different things are open."""
    return (state[s.OPEN] * 16 + state[s.DEPTH] * 2 + (state[s.BRACKET] > 0)) % 256


@compiled
def _fits(ending: Array, room: int, work: Workspace) -> bool:
    state, scratch = unchecked(work.states[1]), unchecked(work.scratch)
    copy(unchecked(work.states[0]), state)
    for depth in range(1, ENDING_SIZE):
        move = np.int64(ending[depth]).item()
        if move == NO_MOVE:
            break
        if move >= NEW_LABEL:
            if move - LABEL >= state[s.OPEN] or state[s.BRACKET] or state[s.WIDE] or state[s.BOND] == s.HALF_ARROW:
                return False
            move = unused_label(state, work.costs) if move == NEW_LABEL else LABEL + state[s.NAMES + move - LABEL]
        work.path[depth, MOVE], room = move, room - work.costs[move]
        if room < 0 or not make_move(state, move, scratch):
            return False
    return not fewest_tokens(state, work.costs) and is_sound(state, True, scratch)
