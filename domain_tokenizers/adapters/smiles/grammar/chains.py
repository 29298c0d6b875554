"""Drops the atoms of a chain that have no bearing on what may follow. The search is as slow as the state is long.

A link is an atom that can get no more bonds, and whose one child is the next record. Links in a row end up in a ring
together or not at all, so one aromatic link can stand for the others. And one shows that two atoms are not bonded.
A spent atom at the end of a tree goes too, as in a chain of metals.
"""

from ....engine import Array
from ....engine.kernels.intrinsics import compiled, inlined
from . import state as s
from .state import is_aromatic, is_open


@compiled
def shorten_chain(state: Array) -> None:
    """Looks at what leads to the atom that was just added."""
    while _simplify(state, state[s.CURRENT] - s.ATOM_SIZE):
        pass


@inlined
def _simplify(state: Array, last: int) -> bool:
    """False if there was nothing to do."""
    earlier = last - s.ATOM_SIZE
    if state[state[s.CURRENT] + s.PARENT] == last and state[last + s.KIND] == s.SPENT:
        parent, is_root = state[last + s.PARENT], state[state[s.CURRENT] + s.ROOT] == last
        return parent > 0 and not is_root and not is_open(state, parent) and _drop_from(state, last)
    if not (_is_aromatic_link(state, last) and _is_aromatic_link(state, earlier)):
        return False
    if state[earlier + s.FREE] == state[last + s.FREE] == 0:
        return _drop_from(state, last)
    if min(state[earlier + s.FREE], state[last + s.FREE]) < 1 or not _has_aromatic_parent(state, last):
        return False
    if _has_aromatic_parent(state, earlier) and _has_aromatic_parent(state, state[s.CURRENT]):
        # The two pair with each other or both outwards, just as the one bond in their place is single or double.
        return _is_link(state, earlier - s.ATOM_SIZE) and _drop_from(state, earlier)
    # One of the two has no other mate, so they share their double bond.
    state[earlier + s.FREE] = state[last + s.FREE] = 0
    return True


@inlined
def _is_link(state: Array, atom: int) -> bool:
    child = atom + s.ATOM_SIZE
    return state[child + s.PARENT] == atom and state[child + s.ROOT] != child and not is_open(state, atom)


@inlined
def _is_aromatic_link(state: Array, atom: int) -> bool:
    return _is_link(state, atom) and is_aromatic(state, atom)


@inlined
def _has_aromatic_parent(state: Array, atom: int) -> bool:
    """Whether the bond to it is aromatic. That bond is an atom's first."""
    return state[atom + s.NEIGHBOURS] == state[atom + s.PARENT] > 0


@inlined
def _drop_from(state: Array, first: int) -> bool:
    """The current atom takes the place of the links from `first` on."""
    atom, parent = state[s.CURRENT], state[first + s.PARENT]
    for field in range(s.ATOM_SIZE):
        state[first + field] = state[atom + field]
    state[first + s.PARENT], state[s.CURRENT], state[s.SIZE] = parent, first, first + s.ATOM_SIZE
    state[first + s.ROOT] = min(state[first + s.ROOT], first)
    state[s.UNSETTLED] = min(state[s.UNSETTLED], first)
    if state[first + s.NEIGHBOURS]:
        state[first + s.NEIGHBOURS] = parent
    return True
