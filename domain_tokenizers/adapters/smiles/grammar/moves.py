"""What the search for an ending may write, and in which order it tries that."""

from collections.abc import Collection

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import compiled, inlined
from . import state as s
from .atoms import BRACKET_LENGTHS, BRACKET_MOVES, BRACKET_START
from .graph import written_bond
from .reader import ARROW, CLOSE_BRANCH, LETTER_C, MINUS, OPEN_BRACKET, PERIOD, ZERO, find_label, read, read_label
from .state import is_aromatic, label_at, next_active, share_tree, spare_bonds

# A move is a character, or LABEL plus the name of a ring label.
PAST_LAST_MOVE, NO_MOVE, LABEL = -1, 0, 128
NEVER = 1 << 20
AROMATIC_C, EQUALS, HALF_ARROW, METAL = b"c=<W"
# W is there for a metal, and the rest for whatever element or chirality has been begun.
IN_BRACKET = np.array(list(b"]CcW+-eaginrsubdfhlmoptyHLP123456"))
# What may follow a bond where a carbon may not: the rest of a dative bond, its metal, an oxo group or an azide.
BOND_ENDS = np.zeros(s.BACKSLASH + 1, np.int64)
BOND_ENDS[[s.SINGLE, s.GIVES, s.DOUBLE, s.TRIPLE]] = list(b">[ON")
NAMES_BY_LENGTH = np.array([*range(1, 10), 0, *range(10, 100)])

# The ranks that follow those of the open labels.
DATIVE_BOND, CLOSE, NEEDED_RING, NEEDED_METAL, BEST_ATOM, OTHER_ATOM = range(6)
BOND_END, EXTRA_METAL, DOUBLE_BOND, DOT, EXTRA_RING = range(6, 11)


def tokens_of(move: int, spellings: Collection[str]) -> list[str]:
    name = move - LABEL
    text = chr(move) if name < 0 else str(name) if name < 10 else f"%{name}"
    return [text] if text in spellings else list(text)


def move_costs(spellings: Collection[str]) -> Array:
    """The tokens that each move takes."""
    moves = [tokens_of(move, spellings) for move in range(LABEL + 100)]
    costs = np.array([len(tokens) if all(token in spellings for token in tokens) else NEVER for tokens in moves])
    if ">>" in spellings:
        costs[ARROW] = 1
    return costs


@inlined
def fewest_tokens(state: Array, costs: Array) -> int:
    """What the syntax alone still calls for."""
    arrows = _missing_arrows(state)
    # An arrow still to come is followed by at least one atom.
    fewest = state[s.DEPTH] + arrows + (arrows > 0)
    for index in range(state[s.OPEN]):
        fewest += costs[LABEL + state[s.NAMES + index]]
    if state[s.BRACKET]:
        return fewest + BRACKET_LENGTHS[state[s.BRACKET]]
    if state[s.WIDE]:
        # The label that is being read may be one of the open ones.
        return max(fewest - 2, 1)
    if state[s.LAST] == s.SIDE:
        return max(fewest, 1)
    return fewest + (state[s.LAST] != s.ATOM or (state[s.BOND] > 0 and not state[s.OPEN]))


@inlined
def is_out_of_room(state: Array, room: int, costs: Array) -> bool:
    """Open labels also need valence to close at. A further carbon adds two, and one that is due anyway four."""
    spare_tokens = room - fewest_tokens(state, costs)
    lacking = state[s.OPEN] - 2 * spare_tokens - 4 * (state[s.LAST] != s.ATOM or state[s.BOND] > 0)
    if spare_tokens < 0 or lacking <= 0 or state[s.BRACKET] or state[s.WIDE] or not state[s.CHECKS_VALENCE]:
        return spare_tokens < 0
    atom = state[s.CURRENT] or state[s.TOP]
    while atom:
        lacking -= spare_bonds(state, atom)
        atom = next_active(state, atom)
    return lacking > 0


@compiled
def make_move(state: Array, move: int, scratch: Array) -> bool:
    return read_label(state, move - LABEL) if move >= LABEL else read(state, move, scratch)


@inlined
def move_by_rank(state: Array, rank: int, costs: Array) -> int:
    """The moves that are worth a try, best first. A rank that does not apply has NO_MOVE."""
    if state[s.BRACKET] == BRACKET_START and not rank and (state[s.BOND] == s.GIVES or _has_open_donor(state, 0)):
        return METAL
    if state[s.BRACKET]:
        if rank == len(IN_BRACKET):
            return PAST_LAST_MOVE
        return IN_BRACKET[rank] if BRACKET_MOVES[state[s.BRACKET], IN_BRACKET[rank]] else NO_MOVE
    if state[s.WIDE]:
        return _digit_of_wide_label(state, rank)
    if state[s.BOND] == s.HALF_ARROW:
        return PAST_LAST_MOVE if rank else MINUS
    if rank < state[s.OPEN]:
        return LABEL + state[s.NAMES + rank] if state[s.LAST] == s.ATOM and _can_bond(state) else NO_MOVE
    return _other_move(state, rank - state[s.OPEN], costs)


@compiled
def may_become_complex(state: Array) -> bool:
    atom = state[s.CURRENT]
    is_at_donor = atom > 0 and state[atom + s.MAY_GIVE] > 0
    is_leaving_metal = atom > 0 and state[atom + s.KIND] == s.METAL and state[s.BRACKET] + state[s.BOND] > 0
    return is_at_donor or is_leaving_metal or _has_open_donor(state, 0)


@compiled
def is_hasty(state: Array, move: int) -> bool:
    """Whether it crosses to a metal or another tree, and so leaves an aromatic atom with little hope of its ring."""
    atom = state[s.CURRENT]
    if not atom or state[s.BRACKET]:
        return False
    if move == OPEN_BRACKET:
        return not state[s.BOND] and _awaits_ring(state, atom)
    if move == CLOSE_BRANCH:
        return not share_tree(state, state[s.TOP], atom) and _lacks_ring(state, in_current_tree=True)
    index = find_label(state, move - LABEL) if move >= LABEL else -1
    if index < 0:
        return False
    opener = state[label_at(index) + s.OPENER]
    is_apart = not share_tree(state, opener, atom) or state[atom + s.KIND] == s.METAL
    return is_apart and _awaits_ring(state, atom) != _awaits_ring(state, opener)


@inlined
def _awaits_ring(state: Array, atom: int) -> bool:
    return is_aromatic(state, atom) and not state[atom + s.IN_RING]


@inlined
def _other_move(state: Array, rank: int, costs: Array) -> int:
    bond, is_watching = state[s.BOND], state[s.UNSETTLED] > 0
    follows_atom = state[s.LAST] == s.ATOM and not bond
    if rank == CLOSE and not bond:
        return CLOSE_BRANCH if state[s.DEPTH] else ARROW if _missing_arrows(state) else NO_MOVE
    if rank in (NEEDED_RING, EXTRA_RING) and is_watching and state[s.LAST] == s.ATOM and _can_bond(state):
        is_due = not _has_label_in_tree(state) and _lacks_ring(state, in_current_tree=False) == (rank == NEEDED_RING)
        return unused_label(state, costs) if is_due else NO_MOVE
    if rank == DATIVE_BOND and follows_atom and state[state[s.CURRENT] + s.KIND] == s.METAL:
        return HALF_ARROW if _has_open_donor(state, 0) else NO_MOVE
    if rank in (BEST_ATOM, OTHER_ATOM) and is_watching and _can_bond(state):
        # An aromatic carbon may give a neighbour its double bond, but must itself be in a ring.
        prefers_aromatic = _has_label_in_tree(state) and not written_bond(state)
        return AROMATIC_C if prefers_aromatic == (rank == BEST_ATOM) else LETTER_C
    if rank == BEST_ATOM and _can_bond(state):
        return LETTER_C
    if rank == BOND_END:
        # A vocabulary without dative bonds may have `>` only as half of `>>`.
        return NO_MOVE if bond == s.SINGLE and costs[HALF_ARROW] == NEVER else BOND_ENDS[bond]
    if rank in (NEEDED_METAL, EXTRA_METAL) and not bond and is_watching and _can_bond(state):
        return OPEN_BRACKET if _has_open_donor(state, -1 if rank == NEEDED_METAL else 0) else NO_MOVE
    if rank == DOUBLE_BOND and not bond and (state[s.LAST] == s.BRANCH or (follows_atom and is_watching)):
        return EQUALS
    if rank == DOT and follows_atom and state[s.OPEN]:
        return PERIOD
    return NO_MOVE if rank <= EXTRA_RING else PAST_LAST_MOVE


@inlined
def _can_bond(state: Array) -> bool:
    atom = state[s.CURRENT]
    return not atom or not state[s.CHECKS_VALENCE] or state[s.BOND] > 0 or spare_bonds(state, atom) > 0


@inlined
def _missing_arrows(state: Array) -> int:
    return 2 - state[s.ARROWS] if state[s.IS_REACTION] else 0


@compiled
def _lacks_ring(state: Array, in_current_tree: bool) -> bool:
    lacks = False
    for atom in range(state[s.UNSETTLED] or state[s.SIZE], state[s.SIZE], s.ATOM_SIZE):
        lacks |= _awaits_ring(state, atom) and (not in_current_tree or share_tree(state, atom, state[s.CURRENT]))
    return lacks


@compiled
def _has_open_donor(state: Array, most_free: int) -> bool:
    """Whether a label may close as a dative bond. It must, if its atom has less than no free valence."""
    has_donor = False
    for index in range(state[s.OPEN]):
        opener = state[label_at(index) + s.OPENER]
        has_donor |= state[opener + s.MAY_GIVE] > 0 and state[opener + s.FREE] <= most_free
    return has_donor


@compiled
def _digit_of_wide_label(state: Array, index: int) -> int:
    """First the digits that lead to an open label, then any."""
    if index >= state[s.OPEN]:
        return ZERO + index - state[s.OPEN] if index - state[s.OPEN] < 10 else PAST_LAST_MOVE
    tens, units = divmod(state[s.NAMES + index], 10)
    if tens and state[s.WIDE] == 1:
        return ZERO + tens
    return ZERO + units if state[s.WIDE] == 10 + tens else NO_MOVE


@compiled
def _has_label_in_tree(state: Array) -> bool:
    has_label = False
    for index in range(state[s.OPEN]):
        opener = state[label_at(index) + s.OPENER]
        has_label |= share_tree(state, opener, state[s.CURRENT])
    return has_label


@compiled
def unused_label(state: Array, costs: Array) -> int:
    for name in NAMES_BY_LENGTH:
        if costs[LABEL + name] < NEVER and find_label(state, name) < 0:
            return LABEL + name
    return NO_MOVE
