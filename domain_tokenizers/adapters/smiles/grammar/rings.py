"""Whether the aromatic atoms can lie in rings, and whether those can be kekulised.

A port is a place where a bond can still be made: an open label, or spare valence at an atom that the text is at or
will come back to. What is yet to be written can join the ports of a tree, so a bond can end up in a ring if it has a
port on each side. To kekulise is to pair the atoms that lack a double bond, along aromatic bonds that lie in rings.
"""

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import compiled, inlined
from . import state as s
from .state import find_closure, is_active, is_aromatic, is_open, label_at, next_active, share_tree, spare_bonds

# The scratch array is laid out like the atoms. Five fields are an atom's, and two are those of a place on a path.
PORTS_UNDER, TREE_PORTS, TREE_CAN_GROW, NEED, MATE, PATH, TRIED = range(7)
# Whether an atom needs a mate. One that is WILLING may also get its double bond from what is yet to be written.
SPOKEN_FOR, UNWILLING, WILLING, NEEDY = range(-1, 3)
MOST_UNDECIDED = 4
# The paths in a sheet of fused rings are too many to try them all, so the short ones come first.
MOST_PATH_STEPS, SHORT_PATH = 20_000, 6


def new_scratch() -> Array:
    return np.zeros(s.MOST_SIZE, np.int32)


@compiled
def is_sound(state: Array, is_final: bool, scratch: Array) -> bool:
    """Whether the atoms are sound as they stand or, unless `is_final`, might become so. Settles those that must be."""
    if not state[s.UNSETTLED]:
        return True
    # The last valence of an `n` serves as a port or for a double bond. Each bit of `choice` decides for one such atom.
    choice = 0
    while True:
        undecided = _count_ports(state, is_final, choice, scratch)
        may_have_rings, is_closed = _weigh_atoms(state, is_final, scratch)
        if may_have_rings and _can_kekulise(state, scratch):
            if is_closed and not is_final and _mates_share_rings(state, scratch):
                state[s.UNSETTLED] = 0
            return True
        choice += 1
        # The first choice has the most ports.
        if choice == 1 << undecided or (choice == 1 and not may_have_rings):
            return False


@inlined
def _weigh_atoms(state: Array, is_final: bool, scratch: Array) -> tuple[bool, bool]:
    """Whether each may have what it needs, and whether all are closed and in their rings."""
    is_closed = True
    for atom in range(state[s.UNSETTLED], state[s.SIZE], s.ATOM_SIZE):
        if is_aromatic(state, atom) or state[atom + s.FREE] < 0:
            may_change = not is_final and is_open(state, atom)
            if not _weigh_atom(state, atom, may_change, scratch):
                return False, False
            is_closed &= not may_change and (state[atom + s.IN_RING] > 0 or not is_aromatic(state, atom))
    return True, is_closed


@inlined
def _can_kekulise(state: Array, scratch: Array) -> bool:
    _count_labels_as_mates(state, scratch)
    for atom in range(state[s.UNSETTLED], state[s.SIZE], s.ATOM_SIZE):
        if scratch[atom + NEED] == NEEDY and not scratch[atom + MATE] and not _find_mate(state, atom, scratch):
            return False
    return True


@inlined
def _count_ports(state: Array, is_final: bool, choice: int, scratch: Array) -> int:
    """Returns how many bits of `choice` it used."""
    first = state[s.UNSETTLED]
    for atom in range(first, state[s.SIZE], s.ATOM_SIZE):
        scratch[atom + PORTS_UNDER] = scratch[atom + NEED] = scratch[atom + MATE] = 0
        _clear_tree(state, atom, is_final, scratch)
        if state[atom + s.KIND] == s.CLOSURE:
            _clear_tree(state, state[atom + s.ONE_END], is_final, scratch)
            _clear_tree(state, state[atom + s.OTHER_END], is_final, scratch)
    if is_final:
        return 0
    for index in range(state[s.OPEN]):
        _add_port(state, state[label_at(index) + s.OPENER], scratch)
    atom, undecided = state[s.CURRENT] or state[s.TOP], 0
    while atom:
        is_port = spare_bonds(state, atom) > 0
        if is_port and is_aromatic(state, atom):
            scratch[atom + NEED] = WILLING
            if state[atom + s.FREE] == 1 and undecided < MOST_UNDECIDED:
                is_port = not choice >> undecided & 1
                scratch[atom + NEED] = SPOKEN_FOR if is_port else WILLING
                undecided += 1
        if is_port:
            _add_port(state, atom, scratch)
            scratch[state[atom + s.ROOT] + TREE_CAN_GROW] = True
        atom = next_active(state, atom)
    if state[s.IS_COMPLEX]:
        _count_closures_as_ports(state, scratch)
    for atom in range(state[s.SIZE] - s.ATOM_SIZE, first, -s.ATOM_SIZE):
        if state[atom + s.PARENT] >= first and state[atom + s.ROOT] != atom:
            scratch[state[atom + s.PARENT] + PORTS_UNDER] += scratch[atom + PORTS_UNDER]
    return undecided


@inlined
def _clear_tree(state: Array, atom: int, is_final: bool, scratch: Array) -> None:
    root = state[atom + s.ROOT]
    scratch[root + TREE_PORTS], scratch[root + TREE_CAN_GROW] = 0, state[s.IS_COMPLEX] > 0 and not is_final


@compiled
def _count_closures_as_ports(state: Array, scratch: Array) -> None:
    """A bond between two trees is half of a ring, while both have a port for the other half."""
    for closure in range(state[s.UNSETTLED], state[s.SIZE], s.ATOM_SIZE):
        if state[closure + s.KIND] == s.CLOSURE and state[closure + s.JOINS_TREES]:
            one, other = state[closure + s.ONE_END], state[closure + s.OTHER_END]
            if scratch[state[one + s.ROOT] + TREE_PORTS] and scratch[state[other + s.ROOT] + TREE_PORTS]:
                _add_port(state, one, scratch)
                _add_port(state, other, scratch)


@inlined
def _add_port(state: Array, atom: int, scratch: Array) -> None:
    scratch[state[atom + s.ROOT] + TREE_PORTS] += 1
    scratch[atom + PORTS_UNDER] += 1


@inlined
def _weigh_atom(state: Array, atom: int, may_change: bool, scratch: Array) -> bool:
    """Notes what the atom needs. False if it can never have it."""
    free = state[atom + s.FREE]
    if not is_aromatic(state, atom):
        # Past its usual valence, an atom has two bonds more, or four, or six.
        return free % 2 == 0 or may_change
    if free < 0 and not may_change and not state[atom + s.NEIGHBOURS + 1]:
        return False
    if scratch[atom + NEED] == UNWILLING and (free > 0 or free % 2 == 1):
        scratch[atom + NEED] = NEEDY
    has_two_ports = may_change and is_active(state, atom) and spare_bonds(state, atom) > 1
    return state[atom + s.IN_RING] > 0 or has_two_ports or _may_join_ring(state, atom, scratch)


@inlined
def _count_labels_as_mates(state: Array, scratch: Array) -> None:
    for index in range(state[s.OPEN]):
        label = label_at(index)
        opener, bond = state[label + s.OPENER], state[label + s.LABEL_BOND]
        if is_aromatic(state, opener) and bond in (s.UNWRITTEN, s.AROMATIC):
            can_close_ring = scratch[state[opener + s.ROOT] + TREE_CAN_GROW] > 0
            if state[opener + s.MAY_GIVE] or (can_close_ring and scratch[opener + NEED] == NEEDY):
                scratch[opener + NEED] = WILLING


@inlined
def _may_join_ring(state: Array, atom: int, scratch: Array) -> bool:
    """Whether ports lie in two directions from the atom. Its own count as a direction each."""
    under, total = scratch[atom + PORTS_UNDER], scratch[state[atom + s.ROOT] + TREE_PORTS]
    if not (under and scratch[state[atom + s.ROOT] + TREE_CAN_GROW]):
        return False
    if under < total:
        return True
    for child in range(atom + s.ATOM_SIZE, state[s.SIZE], s.ATOM_SIZE):
        if state[child + s.PARENT] == atom and state[child + s.ROOT] != child and scratch[child + PORTS_UNDER] == total:
            return False
    return total > 1


@inlined
def _may_be_double(state: Array, one: int, other: int, scratch: Array) -> bool:
    if _is_ring_bond(state, one, other):
        return True
    child, total = max(one, other), scratch[state[one + s.ROOT] + TREE_PORTS]
    if not scratch[state[one + s.ROOT] + TREE_CAN_GROW]:
        return False
    if state[child + s.PARENT] != min(one, other):
        return state[s.IS_COMPLEX] > 0 and total > 0
    return 0 < scratch[child + PORTS_UNDER] < total


@inlined
def _is_ring_bond(state: Array, one: int, other: int) -> bool:
    child = max(one, other)
    if state[child + s.PARENT] == min(one, other):
        return state[child + s.PARENT_BOND_IN_RING] > 0
    return share_tree(state, one, other) or state[find_closure(state, one, other) + s.IN_RING] > 0


@inlined
def _find_mate(state: Array, atom: int, scratch: Array) -> bool:
    """Looks for a path on which each atom takes the mate of the next, and the last one finds a mate or needs none."""
    depth, scratch[_record(0) + PATH], scratch[_record(0) + TRIED] = 0, atom, 0
    deepest, was_cut = SHORT_PATH, False
    for _ in range(MOST_PATH_STEPS):
        seeker, tried = scratch[_record(depth) + PATH], scratch[_record(depth) + TRIED]
        if tried == s.ATOM_SIZE - s.NEIGHBOURS or not state[seeker + s.NEIGHBOURS + tried]:
            if depth:
                depth -= 1
            elif was_cut:
                deepest, was_cut, scratch[_record(0) + TRIED] = 2 * deepest, False, 0
            else:
                return False
            continue
        other = state[seeker + s.NEIGHBOURS + tried]
        scratch[_record(depth) + TRIED] += 1
        if scratch[other + NEED] < WILLING or not _may_be_double(state, seeker, other, scratch):
            continue
        rival = scratch[other + MATE]
        if _is_on_path(other, rival, depth, scratch):
            continue
        if rival and scratch[rival + NEED] == NEEDY:
            was_cut |= depth == deepest
            if depth < deepest:
                depth += 1
                scratch[_record(depth) + PATH], scratch[_record(depth) + TRIED] = rival, 0
            continue
        scratch[rival + MATE] = 0
        for place in range(depth, -1, -1):
            seeker = scratch[_record(place) + PATH]
            given_up = scratch[seeker + MATE]
            scratch[seeker + MATE], scratch[other + MATE] = other, seeker
            other = given_up
        return True
    return False


@inlined
def _record(place: int) -> int:
    """A place on a path is kept in the record of the atom with that number."""
    return s.ATOMS + place * s.ATOM_SIZE


@inlined
def _is_on_path(atom: int, mate: int, depth: int, scratch: Array) -> bool:
    is_on_path = False
    for place in range(depth + 1):
        is_on_path |= scratch[_record(place) + PATH] == atom or scratch[_record(place) + PATH] == mate
    return is_on_path


@inlined
def _mates_share_rings(state: Array, scratch: Array) -> bool:
    """Whether no double bond still counts on a ring that is yet to be closed."""
    for atom in range(state[s.UNSETTLED], state[s.SIZE], s.ATOM_SIZE):
        mate = scratch[atom + MATE]
        if mate and not _is_ring_bond(state, atom, mate):
            return False
    return True
