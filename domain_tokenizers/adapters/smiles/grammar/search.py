"""Whether a text can be finished in so many tokens, shown by finishing it.

The search writes plain carbons and closes what is open. It is depth first and gives up after a few dead ends, so a yes
is always right, and a no may be wrong where there is next to no room to spare. The same question gets the same answer.
"""

from typing import NamedTuple

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import compiled, inlined
from ....engine.stretches import unchecked
from . import state as s
from .atoms import BRACKET_LENGTHS
from .moves import LABEL, NEVER, NO_MOVE, PAST_LAST_MOVE, fewest_tokens, is_hasty, may_become_complex, move_by_rank
from .reader import ARROW, CLOSE_BRACKET, CLOSE_BRANCH, LETTER_C, read, read_label
from .rings import is_sound, new_scratch
from .state import copy

MOST_MOVES, MOST_IDLE_MOVES = 250, 5
# After each run of dead ends the search goes half the way back. It tries harder where room is not what it lacks.
DEAD_ENDS_A_RUN, RUNS_IF_TIGHT, RUNS_IF_AMPLE, AMPLE_ROOM = 8, 1, 4, 12
# Among dative bonds it is often misled, so there it starts again: with no hope for a ring that lies in two trees, with
# no hasty move, and then in each way with moves left out at random.
PLAIN, STRICT, CAUTIOUS, WAYS = range(4)
# Around one metal, real molecules such as cobalamin need many attempts. An untrained model would ask for them anywhere.
ATTEMPTS_BY_METALS = np.array([WAYS, 200, 3 * WAYS, 1])
NOT_FOUND, GAVE_UP = -1, -2
# The columns of `Workspace.path`: the move that led to a state, and what the search may still do from there.
MOVE, ROOM, NEXT_RANK, IDLE_MOVES = range(4)
# Tokens that lead to the same state share a verdict, in a table with so many places.
VERDICTS = 1 << 9
RANDOM = np.random.default_rng(0).integers(1 << 31, size=s.MOST_SIZE, dtype=np.int32)


class Workspace(NamedTuple):
    costs: Array  # The tokens that each move takes in this vocabulary.
    states: Array  # One for each move on the path.
    path: Array
    scratch: Array


class Tokens(NamedTuple):
    """In sorted order."""

    characters: Array
    offsets: Array
    shared: Array  # How many first characters each has in common with the one before.


def new_workspace(costs: Array) -> Workspace:
    states, path = np.zeros((MOST_MOVES + 1, s.MOST_SIZE), np.int16), np.zeros((MOST_MOVES + 1, 4), np.int64)
    return Workspace(costs, states, path, new_scratch())


def read_text(state: Array, text: Array, states: Array, scratch: Array) -> int:
    """The size of the state after `text`, which is left in `states[0]`. 0 if it is refused."""
    following = unchecked(states[0])
    copy(unchecked(state), following)
    if _read_span(following, text, 0, len(text), unchecked(scratch)) < len(text):
        return 0
    is_sound(following, False, unchecked(scratch))
    return following[s.SIZE]


def find_endings(state: Array, room: int, tokens: Tokens, work: Workspace) -> Array:
    """For each token, how many moves finish the text after it, or NOT_FOUND. The last search is left on the path."""
    moves = np.full(len(tokens.shared), NOT_FOUND)
    keys, verdicts = np.zeros(VERDICTS, np.int64), np.zeros(VERDICTS, np.int16)
    trial, refused_at = unchecked(work.states[0]), NEVER
    for token in range(len(moves)):
        if tokens.shared[token] > refused_at:
            continue
        copy(unchecked(state), trial)
        start, end = tokens.offsets[token], tokens.offsets[token + 1]
        count = _read_span(trial, tokens.characters, start, end, unchecked(work.scratch))
        refused_at = count if count < end - start else NEVER
        if refused_at < NEVER or trial[s.IS_REACTION] > state[s.IS_REACTION]:
            continue
        key = _hash(trial)
        place = key % VERDICTS
        if keys[place] != key:
            keys[place], verdicts[place] = key, _find_ending(room, work)
        moves[token] = verdicts[place]
    return moves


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


@compiled
def _find_ending(room: int, work: Workspace) -> int:
    state = unchecked(work.states[0])
    is_ample = room >= AMPLE_ROOM + 2 * fewest_tokens(state, work.costs)
    most_dead_ends = DEAD_ENDS_A_RUN * (RUNS_IF_AMPLE if is_ample else RUNS_IF_TIGHT)
    attempts, is_complex = ATTEMPTS_BY_METALS[state[s.METALS]] if is_ample else 1, state[s.IS_COMPLEX]
    if not is_complex:
        attempts = min(attempts, WAYS if may_become_complex(state) else 1)
    for attempt in range(attempts):
        state[s.IS_COMPLEX] = is_complex and attempt % WAYS != STRICT
        moves = _search(room, most_dead_ends if attempt < WAYS else DEAD_ENDS_A_RUN, attempt, work)
        if moves >= 0 or (moves == NOT_FOUND and not attempt):
            return moves
    return NOT_FOUND


@compiled
def _search(room: int, most_dead_ends: int, attempt: int, work: Workspace) -> int:
    path, scratch, depth, dead_ends = work.path, unchecked(work.scratch), 0, 0
    path[0, MOVE], path[0, ROOM], path[0, IDLE_MOVES] = NO_MOVE, room, 0
    while True:
        state, path[depth, NEXT_RANK] = unchecked(work.states[depth]), 0
        fewest = fewest_tokens(state, work.costs)
        if fewest > path[depth, ROOM] or not is_sound(state, False, scratch):
            depth -= 1
        elif not fewest and is_sound(state, True, scratch):
            return depth
        while depth >= 0:
            if _make_next_move(depth, attempt, work):
                break
            dead_ends += 1
            depth = depth - 1 if dead_ends % DEAD_ENDS_A_RUN else (depth - 1) // 2
        if depth < 0 or dead_ends >= most_dead_ends:
            return NOT_FOUND if dead_ends < DEAD_ENDS_A_RUN else GAVE_UP
        depth += 1


@compiled
def _make_next_move(depth: int, attempt: int, work: Workspace) -> bool:
    """Puts the state after the next move that can be read at `depth + 1`."""
    state, path, scratch = unchecked(work.states[depth]), work.path, unchecked(work.scratch)
    while depth < MOST_MOVES and path[depth, IDLE_MOVES] < MOST_IDLE_MOVES:
        rank = path[depth, NEXT_RANK]
        path[depth, NEXT_RANK] += 1
        move = move_by_rank(state, rank, work.costs)
        if move == PAST_LAST_MOVE:
            break
        if move == NO_MOVE or work.costs[move] > path[depth, ROOM] or _is_pointless(state, move, depth, path):
            continue
        if attempt % WAYS != PLAIN and is_hasty(state, move):
            continue
        if attempt >= WAYS and RANDOM[(attempt * 997 + depth * 61 + rank) % len(RANDOM)] % 3 == 0:
            continue
        following = unchecked(work.states[depth + 1])
        copy(state, following)
        if read_label(following, move - LABEL) if move >= LABEL else read(following, move, scratch):
            is_progress = move >= LABEL or move in (CLOSE_BRANCH, ARROW) or state[s.BRACKET] > 0
            path[depth + 1, MOVE], path[depth + 1, ROOM] = move, path[depth, ROOM] - work.costs[move]
            path[depth + 1, IDLE_MOVES] = 0 if is_progress else path[depth, IDLE_MOVES] + 1
            return True
    return False


@inlined
def _is_pointless(state: Array, move: int, depth: int, path: Array) -> bool:
    """A third carbon in a row, or more of a bracket atom that the search has itself made whole."""
    if state[s.BRACKET]:
        return depth > 0 and BRACKET_LENGTHS[state[s.BRACKET]] == 1 and move != CLOSE_BRACKET
    return depth > 1 and move == path[depth, MOVE] == path[depth - 1, MOVE] == LETTER_C
