"""Adding atoms and bonds to a state. A function that returns False has refused, and left the state unusable."""

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import compiled, inlined
from . import state as s
from .atoms import (
    BROMINE,
    CARBON,
    CHLORINE,
    HYDROGEN,
    IODINE,
    IS_METAL,
    MOST_CHARGE,
    NITROGEN,
    OXYGEN,
    SULFUR,
    VALENCES,
)
from .chains import shorten_chain
from .state import find_closure, is_aromatic, is_open, label_at, lowest_free, most_degree, share_tree

# By bond: the valence that it takes from the atom that it is seen from, and the bond as seen from the other atom.
ORDERS = np.array([1, 1, 2, 3, 4, 1, 0, 0, 1])
REVERSED = np.array([*range(s.GIVES), s.TAKES, s.GIVES])


@compiled
def add_atom(state: Array, number: int, aromatic: bool, charge: int, hydrogens: int) -> bool:
    before, bond = state[s.CURRENT], written_bond(state)
    atom = _append(state)
    if not atom or not _describe(state, atom, number, aromatic, charge, hydrogens):
        return False
    state[s.CURRENT], state[s.LAST], state[s.BOND], state[s.ARRIVAL] = atom, s.ATOM, s.UNWRITTEN, bond
    state[atom + s.ROOT] = atom
    if not before:
        return True
    if not _join(state, before, atom, bond):
        return False
    state[atom + s.PARENT] = before
    if _may_be_dative(state, before, atom, bond):
        state[s.IS_COMPLEX] |= state[before + s.MAY_GIVE]
    else:
        state[atom + s.ROOT] = state[before + s.ROOT]
    leave(state, before)
    shorten_chain(state)
    return True


@compiled
def become_halogen(state: Array) -> bool:
    """Turns the `C` or `B` that was just read into `Cl` or `Br`."""
    atom = state[s.CURRENT]
    if not state[s.CHECKS_VALENCE]:
        return True
    state[atom + s.FREE] = 1 - (ORDERS[REVERSED[state[s.ARRIVAL]]] if state[atom + s.DEGREE] else 0)
    has_only_oxygen = not state[atom + s.PARENT] or state[s.ARRIVED_FROM] in (s.OXO_ATOM, s.OXIDE)
    state[atom + s.KIND] = s.HALOGEN if has_only_oxygen else s.PLAIN
    return _is_within_valence(state, atom)


@compiled
def open_label(state: Array, name: int) -> bool:
    atom, bond, count = state[s.CURRENT], written_bond(state), state[s.OPEN]
    if count == s.MOST_LABELS or not _suits(state, atom, bond):
        return False
    label = label_at(count)
    state[label + s.OPENER], state[label + s.LABEL_BOND], state[label + s.IS_WIDE] = atom, bond, name > 9
    state[s.NAMES + count], state[s.OPEN] = name, count + 1
    state[atom + s.OPENED] += 1
    return _take(state, atom, ORDERS[bond], s.PLAIN)


@compiled
def close_label(state: Array, index: int) -> bool:
    label = label_at(index)
    atom, opener, promised = state[s.CURRENT], state[label + s.OPENER], state[label + s.LABEL_BOND]
    bond = REVERSED[written_bond(state)]
    if _are_bonded(state, opener, atom) or (bond and promised and bond != promised and state[s.CHECKS_VALENCE]):
        return False
    _remove_label(state, index)
    # The opener gets back what it set aside, and then takes the bond as it has turned out.
    state[opener + s.FREE] += ORDERS[promised]
    state[opener + s.DEGREE] -= _adds_degree(state, opener, ORDERS[promised])
    state[opener + s.OPENED] -= 1
    bond = bond or promised
    if not _join(state, opener, atom, bond):
        return False
    closure = _append(state)
    if closure:
        state[closure + s.KIND] = s.CLOSURE
        state[closure + s.ONE_END], state[closure + s.OTHER_END] = min(opener, atom), max(opener, atom)
        if not _may_be_dative(state, opener, atom, bond):
            _find_rings(state, closure)
    leave(state, opener)
    return closure > 0


@inlined
def leave(state: Array, atom: int) -> None:
    """Forgets what an atom was once that cannot matter, so that texts with the same future have the same state."""
    is_watched = is_aromatic(state, atom) or state[atom + s.FREE] < 0
    if not (is_watched or is_open(state, atom)):
        state[atom + s.KIND] = s.SPENT
        state[atom + s.FREE] = state[atom + s.DEGREE] = state[atom + s.OXO] = state[atom + s.MAY_GIVE] = 0


@compiled
def move_to(state: Array, atom: int) -> None:
    """Goes back to the start of a branch, or to no atom, and drops the side chain that this ends."""
    before, state[s.CURRENT] = state[s.CURRENT], atom
    leave(state, before)
    while state[s.SIZE] > s.ATOMS and state[state[s.SIZE] - s.ATOM_SIZE + s.KIND] == s.SPENT:
        state[s.SIZE] -= s.ATOM_SIZE


@inlined
def written_bond(state: Array) -> int:
    """A slash gives a direction and no order."""
    return s.UNWRITTEN if state[s.BOND] >= s.SLASH else state[s.BOND]


@inlined
def _append(state: Array) -> int:
    record = state[s.SIZE]
    if record + s.ATOM_SIZE > s.MOST_SIZE:
        return 0
    state[s.SIZE] += s.ATOM_SIZE
    for field in range(s.ATOM_SIZE):
        state[record + field] = 0
    return record


@compiled
def _describe(state: Array, atom: int, number: int, aromatic: bool, charge: int, hydrogens: int) -> bool:
    if not state[s.CHECKS_VALENCE]:
        state[atom + s.KIND] = s.PLAIN
        return True
    if abs(charge) > MOST_CHARGE:
        return False
    valence, neutral = VALENCES[int(aromatic), number, charge + MOST_CHARGE], 0 if charge else number
    if aromatic:
        kind = s.ARENE if neutral == CARBON else s.ARENE_OTHER
        kind = s.ARENE_N if neutral == NITROGEN else s.ARENE_S if neutral == SULFUR else kind
        state[atom + s.DEGREE] = hydrogens
        _watch(state, atom)
    elif neutral in (CHLORINE, BROMINE, IODINE):
        kind = s.IODINE if neutral == IODINE else s.HALOGEN
    elif number == OXYGEN:
        kind = s.OXIDE if charge else s.OXO_ATOM
    elif IS_METAL[number]:
        kind, state[s.METALS] = s.METAL, min(state[s.METALS] + 1, s.MANY_METALS)
    elif number == HYDROGEN:
        kind = s.HYDROGEN
    else:
        kind = s.AMINE if neutral == NITROGEN else s.PLAIN
    state[atom + s.KIND], state[atom + s.FREE] = kind, valence - hydrogens
    return valence >= hydrogens


@compiled
def _join(state: Array, one: int, other: int, bond: int) -> bool:
    if not (_suits(state, one, bond) and _suits(state, other, REVERSED[bond])):
        return False
    one_kind, other_kind = state[one + s.KIND], state[other + s.KIND]
    state[s.ARRIVED_FROM] = one_kind
    if bond == s.TRIPLE and one_kind == other_kind == s.AMINE:
        # An azide may be written `N=N#N`, as a nitro group may be `N(=O)=O`.
        middle, end = (one, other) if state[one + s.DEGREE] else (other, one)
        state[middle + s.OXO] += 1
        state[end + s.KIND] = s.PLAIN
    if not (_take(state, one, ORDERS[bond], other_kind) and _take(state, other, ORDERS[REVERSED[bond]], one_kind)):
        return False
    if bond in (s.UNWRITTEN, s.AROMATIC) and is_aromatic(state, one) and is_aromatic(state, other):
        return _add_neighbour(state, one, other) and _add_neighbour(state, other, one)
    return True


@inlined
def _may_be_dative(state: Array, one: int, other: int, bond: int) -> bool:
    kinds = state[one + s.KIND], state[other + s.KIND]
    is_covalent = s.OXO_ATOM in kinds or s.ARENE in kinds
    return bond >= s.LOOSE or (s.METAL in kinds and not is_covalent)


@inlined
def _suits(state: Array, atom: int, bond: int) -> bool:
    """Whether the atom can have this bond, as seen from it."""
    if not state[s.CHECKS_VALENCE]:
        return True
    kind = state[atom + s.KIND]
    if bond in (s.GIVES, s.TAKES):
        return (kind == s.METAL) == (bond == s.TAKES) and kind != s.HYDROGEN
    if is_aromatic(state, atom):
        return bond not in (s.TRIPLE, s.LOOSE)
    return bond <= s.SINGLE if kind == s.HYDROGEN else bond != s.AROMATIC


@inlined
def _take(state: Array, atom: int, order: int, other_kind: int) -> bool:
    """Gives the atom its end of a bond to an atom of `other_kind`."""
    if not state[s.CHECKS_VALENCE]:
        return True
    kind = state[atom + s.KIND]
    if kind in (s.HALOGEN, s.IODINE) and other_kind not in (s.OXO_ATOM, s.OXIDE):
        state[atom + s.KIND] = s.PLAIN
    is_full_oxygen = kind == s.OXO_ATOM and not state[atom + s.FREE] and state[atom + s.DEGREE] != 1
    is_donor = is_full_oxygen or (kind == s.AMINE and not state[atom + s.OXO])
    if order == 1 and other_kind == s.METAL and is_donor:
        # RDKit takes one bond to a metal for dative, if the atom has no valence left for it.
        state[atom + s.KIND] = s.LIGAND
        state[atom + s.FREE] += 1
    if kind == s.ARENE and other_kind == s.METAL:
        # Beside a dative bond, RDKit makes a plain one dative too, which may break the ring.
        before, state[atom + s.TO_METAL] = state[atom + s.TO_METAL], s.SINGLE if order else s.GIVES
        if before and before != state[atom + s.TO_METAL]:
            return False
    if order == 2 and other_kind == s.OXO_ATOM:
        state[atom + s.OXO] += 1
    state[atom + s.FREE] -= order
    state[atom + s.DEGREE] += _adds_degree(state, atom, order)
    return _is_within_valence(state, atom)


@inlined
def _adds_degree(state: Array, atom: int, order: int) -> bool:
    """An aromatic heteroatom has no lone pair to give beside a third bond."""
    return order > 0 or state[atom + s.KIND] > s.ARENE


@inlined
def _is_within_valence(state: Array, atom: int) -> bool:
    if state[atom + s.FREE] < 0:
        _watch(state, atom)
    return state[atom + s.FREE] >= lowest_free(state, atom) and state[atom + s.DEGREE] <= most_degree(state, atom)


@inlined
def _watch(state: Array, atom: int) -> None:
    state[s.UNSETTLED] = min(state[s.UNSETTLED] or atom, atom)


@inlined
def _add_neighbour(state: Array, atom: int, other: int) -> bool:
    for field in range(s.NEIGHBOURS, s.ATOM_SIZE):
        if not state[atom + field]:
            state[atom + field] = other
            return True
    return False


@compiled
def _are_bonded(state: Array, one: int, other: int) -> bool:
    return one == other or state[max(one, other) + s.PARENT] == min(one, other) or find_closure(state, one, other) > 0


@compiled
def _remove_label(state: Array, index: int) -> None:
    state[s.OPEN] -= 1
    for later in range(index, state[s.OPEN]):
        state[s.NAMES + later] = state[s.NAMES + later + 1]
    end = label_at(state[s.OPEN])
    for field in range(label_at(index), end + s.LABEL_SIZE):
        state[field] = state[field + s.LABEL_SIZE] if field < end else 0


@compiled
def _find_rings(state: Array, closure: int) -> None:
    one, other = state[closure + s.ONE_END], state[closure + s.OTHER_END]
    if share_tree(state, one, other):
        state[closure + s.IN_RING] = True
        _mark_ring(state, one, other)
        return
    state[closure + s.JOINS_TREES] = True
    for earlier in range(s.ATOMS, closure, s.ATOM_SIZE):
        if state[earlier + s.KIND] == s.CLOSURE and state[earlier + s.JOINS_TREES]:
            near, far = state[earlier + s.ONE_END], state[earlier + s.OTHER_END]
            if not share_tree(state, one, near):
                near, far = far, near
            if share_tree(state, one, near) and share_tree(state, other, far):
                state[closure + s.IN_RING] = state[earlier + s.IN_RING] = True
                _mark_ring(state, one, near)
                _mark_ring(state, other, far)


@compiled
def _mark_ring(state: Array, one: int, other: int) -> None:
    """Marks the way between two atoms of a tree. A parent always comes before its child."""
    while one != other:
        one, other = min(one, other), max(one, other)
        state[other + s.IN_RING] = state[other + s.PARENT_BOND_IN_RING] = True
        other = state[other + s.PARENT]
    state[one + s.IN_RING] = True
