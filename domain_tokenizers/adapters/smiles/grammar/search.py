"""Whether a text can be finished in so many tokens, shown by finishing it.

The search writes plain carbons and closes what is open. It is depth first and gives up after a few dead ends, so a yes
is always right, and a no may be wrong where there is next to no room to spare.
"""

from typing import NamedTuple

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import compiled, inlined
from ....engine.stretches import unchecked
from . import state as s
from .atoms import BRACKET_LENGTHS
from .moves import (
    LABEL,
    NO_MOVE,
    PAST_LAST_MOVE,
    fewest_tokens,
    is_hasty,
    is_out_of_room,
    make_move,
    may_become_complex,
    move_by_rank,
)
from .reader import ARROW, CLOSE_BRACKET, CLOSE_BRANCH, LETTER_C
from .rings import is_sound, new_scratch
from .state import copy

MOST_MOVES, MOST_IDLE_MOVES = 250, 5
# After each run of dead ends the search goes half the way back. It tries harder where room is not what it lacks.
DEAD_ENDS_A_RUN, RUNS_IF_AMPLE, AMPLE_ROOM = 8, 4, 12
# Among dative bonds it is often misled, so there it starts again: with no hope for a ring that lies in two trees, with
# no hasty move, and then in each way with moves left out at random.
PLAIN, STRICT, CAUTIOUS, WAYS = range(4)
# Around one metal, real molecules such as cobalamin need many attempts. An untrained model would ask for them anywhere.
ATTEMPTS_BY_METALS = np.array([WAYS, 200, 3 * WAYS])
# With more metals there is one run, and less once so many searches for the same place in the text have given up.
MOST_GIVEN_UP, FEW_DEAD_ENDS = 2, 2
NOT_FOUND, GAVE_UP = -1, -2
# The columns of `Workspace.path`: the move that led to a state, and what the search may still do from there.
MOVE, ROOM, NEXT_RANK, IDLE_MOVES = range(4)
RANDOM = np.random.default_rng(0).integers(1 << 31, size=s.MOST_SIZE, dtype=np.int32)


class Workspace(NamedTuple):
    costs: Array  # The tokens that each move takes in this vocabulary.
    states: Array  # One for each move on the path.
    path: Array
    scratch: Array


def new_workspace(costs: Array) -> Workspace:
    states, path = np.zeros((MOST_MOVES + 1, s.MOST_SIZE), np.int16), np.zeros((MOST_MOVES + 1, 4), np.int64)
    return Workspace(costs, states, path, new_scratch())


@compiled
def find_ending(room: int, given_up: int, work: Workspace) -> int:
    """How many moves finish `work.states[0]`. They are left on the path."""
    state = unchecked(work.states[0])
    if room < AMPLE_ROOM + 2 * fewest_tokens(state, work.costs) or state[s.METALS] == s.MANY_METALS:
        is_tangle = state[s.METALS] == s.MANY_METALS and given_up >= MOST_GIVEN_UP
        return _search(room, FEW_DEAD_ENDS if is_tangle else DEAD_ENDS_A_RUN, PLAIN, work)
    attempts, is_complex = ATTEMPTS_BY_METALS[state[s.METALS]], state[s.IS_COMPLEX]
    if not is_complex:
        attempts = WAYS if may_become_complex(state) else 1
    for attempt in range(attempts):
        state[s.IS_COMPLEX] = is_complex and attempt % WAYS != STRICT
        moves = _search(room, DEAD_ENDS_A_RUN * (RUNS_IF_AMPLE if attempt < WAYS else 1), attempt, work)
        if moves >= 0 or (moves == NOT_FOUND and not attempt):
            return moves
    return GAVE_UP


@compiled
def _search(room: int, most_dead_ends: int, attempt: int, work: Workspace) -> int:
    path, scratch, depth, dead_ends = work.path, unchecked(work.scratch), 0, 0
    path[0, MOVE], path[0, ROOM], path[0, IDLE_MOVES] = NO_MOVE, room, 0
    while True:
        state, path[depth, NEXT_RANK] = unchecked(work.states[depth]), 0
        if is_out_of_room(state, path[depth, ROOM], work.costs):
            depth -= 1
        elif not fewest_tokens(state, work.costs) and is_sound(state, True, scratch):
            return depth
        elif not (state[s.BRACKET] or state[s.BOND] or is_sound(state, False, scratch)):
            depth -= 1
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
        if make_move(following, move, scratch):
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
