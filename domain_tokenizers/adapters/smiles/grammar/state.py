"""A molecule so far, as one int16 array, so that compiled code can copy it and try a character.

    | fields of the text | names of the open labels | fields of the molecule | open labels | atoms ...

An atom or a label is known by the index of its first field, so `state[atom + FREE]` is that atom's free valence, and
0 is no atom. What comes before MOLECULE has no bearing on how few tokens can finish the value.
"""

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import inlined

MOST_LABELS, MOST_SIZE, MANY_METALS = 40, 32_000, 3
# With more on one atom, RDKit reads past the end of an array when it ranks atoms, and may crash.
MOST_BONDS = 15

# The last character. The bond that led to the current atom, and the kind of atom that it came from: a `C` needs them
# when it turns out to be `Cl`.
PREVIOUS, ARRIVAL, ARRIVED_FROM, NAMES = range(4)
MOLECULE = NAMES + MOST_LABELS
(
    SIZE,  # How much of the array is in use.
    CHECKS_VALENCE,
    IS_REACTION,
    ARROWS,  # Read so far.
    LAST,  # What was read last: see below.
    CURRENT,  # The atom that the next one bonds to.
    BOND,  # The bond that was written after it.
    TOP,  # The atom at which the innermost open branch began.
    DEPTH,  # Open branches.
    OPEN,  # Open ring labels.
    UNSETTLED,  # The first atom that `rings.is_sound` still has to watch.
    IS_COMPLEX,  # Whether a bond of a MAY_GIVE atom began a tree. A ring may then lie in two trees.
    METALS,  # How many have been read, up to MANY_METALS.
    WIDE,  # The label that is being read after a `%`, with a 1 before its digits.
    BRACKET,  # The state of the automaton for a bracket atom, and what has been read of that atom.
    PART,
    FIRST_LETTER,
    SECOND_LETTER,
    HYDROGENS,
    CHARGE,
    LABELS,
) = range(MOLECULE, MOLECULE + 21)

# Values of LAST. ATOM also stands for a ring label and a closed branch, after which the same can follow.
SIDE, DOT, BRANCH, ATOM = range(4)

# Values of BOND. A label holds its bond as seen from the atom that opened it.
UNWRITTEN, SINGLE, DOUBLE, TRIPLE, QUADRUPLE, AROMATIC, LOOSE, GIVES, TAKES, HALF_ARROW, SLASH, BACKSLASH = range(12)

# The fields of an open label.
OPENER, LABEL_BOND, IS_WIDE, LABEL_SIZE = range(4)
ATOMS = LABELS + MOST_LABELS * LABEL_SIZE

# The fields of an atom. The atoms form trees: each hangs from the one that it was written after. A new tree starts
# after a dot, and after a bond that may be dative, since RDKit finds no ring through one.
(
    KIND,
    FREE,  # Its valence less its hydrogens and bonds, with an aromatic bond counted as single. See `lowest_free`.
    DEGREE,
    OXO,  # Its double bonds to oxygen.
    PARENT,
    ROOT,
    IN_RING,
    PARENT_BOND_IN_RING,
    BELOW,  # While a branch is open at this atom, 1 more than the TOP before it.
    OPENED,  # Its open labels.
    MAY_GIVE,  # A nitrogen in brackets. RDKit writes its dative ring bond only where the label closes.
    TO_METAL,  # Of an ARENE: SINGLE or GIVES, once it has a bond to a metal.
    NEIGHBOURS,  # The first of three places for the atoms to which it has aromatic bonds.
) = range(13)
ATOM_SIZE = NEIGHBOURS + 3

# Values of KIND. SPENT is an atom that nothing can bond to any more. A CLOSURE is no atom but a bond outside the trees.
# OXO_ATOM and AMINE are neutral oxygen and nitrogen. ARENE is a neutral aromatic carbon.
# A LIGAND has had its one free bond to a metal.
# A HALOGEN is a chlorine or bromine that has only oxygen around it, and so is an IODINE.
SPENT, CLOSURE, PLAIN, HYDROGEN, METAL, OXO_ATOM, OXIDE, AMINE, LIGAND, HALOGEN, IODINE = range(11)
ARENE, ARENE_OTHER, ARENE_N, ARENE_S = range(11, 15)
# By kind: the oxo groups that may take an atom past its usual valence.
MOST_OXO = np.zeros(ARENE_S + 1, np.int8)
MOST_OXO[[AMINE, HALOGEN, IODINE, ARENE_N, ARENE_S]] = 1, 3, 1, 1, 2
# The fields of a CLOSURE, beside IN_RING. One that joins two trees is in a ring once another joins them too.
ONE_END, OTHER_END, JOINS_TREES = range(NEIGHBOURS, ATOM_SIZE)


def empty_state(is_reaction: bool, checks_valence: bool) -> Array:
    state = np.zeros(ATOMS, np.int16)
    state[SIZE], state[IS_REACTION], state[CHECKS_VALENCE] = ATOMS, is_reaction, checks_valence
    return state


@inlined
def copy(source: Array, target: Array) -> None:
    for index in range(np.uint32(source[SIZE])):
        target[index] = source[index]


@inlined
def label_at(index: int) -> int:
    return LABELS + index * LABEL_SIZE


@inlined
def is_aromatic(state: Array, atom: int) -> bool:
    return state[atom + KIND] >= ARENE


@inlined
def is_active(state: Array, atom: int) -> bool:
    """Whether the text is at this atom, or will come back to it."""
    return atom == state[CURRENT] or state[atom + BELOW] > 0


@inlined
def next_active(state: Array, atom: int) -> int:
    """The atom that the text will come back to after this one."""
    return state[atom + BELOW] - 1 if state[atom + BELOW] else state[TOP]


@inlined
def is_open(state: Array, atom: int) -> bool:
    """Whether the atom may still get a bond."""
    return is_active(state, atom) or state[atom + OPENED] > 0


@inlined
def share_tree(state: Array, one: int, other: int) -> bool:
    return state[one + ROOT] == state[other + ROOT]


@inlined
def find_closure(state: Array, one: int, other: int) -> int:
    first, last = min(one, other), max(one, other)
    for record in range(last + ATOM_SIZE, state[SIZE], ATOM_SIZE):
        if state[record + KIND] == CLOSURE and state[record + ONE_END] == first and state[record + OTHER_END] == last:
            return record
    return 0


@inlined
def lowest_free(state: Array, atom: int) -> int:
    """RDKit reads `N(=O)=O`, `n(=O)`, `s(=O)` and `OCl(=O)=O` although they pass the usual valence."""
    may_get_back = state[atom + MAY_GIVE] > 0 and state[atom + OPENED] > 0
    return min(-2 * min(state[atom + OXO], MOST_OXO[state[atom + KIND]]), -int(may_get_back))


@inlined
def most_degree(state: Array, atom: int) -> int:
    return 4 if state[atom + KIND] == ARENE_S else 3 if is_aromatic(state, atom) else MOST_BONDS


@inlined
def spare_bonds(state: Array, atom: int) -> int:
    """How many more single bonds the atom can take."""
    return min(state[atom + FREE] - lowest_free(state, atom), most_degree(state, atom) - state[atom + DEGREE])
