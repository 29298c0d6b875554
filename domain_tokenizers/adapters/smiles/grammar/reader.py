"""SMILES syntax, a character at a time. A function that returns False has refused, and left the state unusable."""

import numpy as np

from ....engine import Array
from ....engine.kernels.intrinsics import compiled
from . import state as s
from .atoms import ATOMIC_NUMBERS, BRACKET_MOVES, BRACKET_START, NITROGEN, NO_BRACKET
from .graph import add_atom, become_halogen, close_label, move_to, open_label
from .rings import is_sound

ZERO, NINE, LOWER_A = b"09a"
OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRANCH, CLOSE_BRANCH, PERIOD, PERCENT, ARROW = b"[]().%>"
AT, PLUS, MINUS, COLON, BACKSLASH = b"@+-:\\"
LETTER_B, LETTER_C, LETTER_H, LETTER_O, LETTER_T, LETTER_L, LETTER_R = b"BCHOTlr"

IS_BARE_ATOM = np.isin(np.arange(128), list(b"BCNOPSFIbcnops*"))
BONDS = np.zeros(128, np.int8)
BONDS[list(b"-=#$:~")] = s.SINGLE, s.DOUBLE, s.TRIPLE, s.QUADRUPLE, s.AROMATIC, s.LOOSE
BONDS[list(b"</\\")] = s.HALF_ARROW, s.SLASH, s.BACKSLASH

# The parts of a bracket atom, in their order.
ISOTOPE, ELEMENT, CHIRALITY, HYDROGENS, CHARGE, ATOM_MAP = range(6)


@compiled
def read(state: Array, character: int, scratch: Array) -> bool:
    if state[s.BRACKET]:
        is_read = _read_in_bracket(state, character)
    elif state[s.WIDE]:
        is_read = _read_wide_label(state, character)
    elif state[s.BOND] and _extend_bond(state, character):
        is_read = True
    else:
        is_read = state[s.BOND] != s.HALF_ARROW and _read_symbol(state, character, scratch)
    state[s.PREVIOUS] = character
    return is_read


@compiled
def read_label(state: Array, name: int) -> bool:
    if state[s.LAST] != s.ATOM or (state[s.BOND] == s.LOOSE and state[s.CHECKS_VALENCE]):
        return False
    index = find_label(state, name)
    is_read = close_label(state, index) if index >= 0 else open_label(state, name)
    state[s.BOND] = s.UNWRITTEN
    return is_read


@compiled
def find_label(state: Array, name: int) -> int:
    for index in range(state[s.OPEN]):
        if state[s.NAMES + index] == name:
            return index
    return -1


@compiled
def _read_symbol(state: Array, character: int, scratch: Array) -> bool:
    last, previous = state[s.LAST], state[s.PREVIOUS]
    if IS_BARE_ATOM[character]:
        state[s.FIRST_LETTER] = character
        return _add_spelled_atom(state)
    if character == OPEN_BRACKET:
        state[s.BRACKET] = BRACKET_START
        return True
    if ZERO <= character <= NINE:
        return read_label(state, character - ZERO)
    if character == PERCENT:
        state[s.WIDE] = 1
        return last == s.ATOM
    if state[s.BOND]:
        return False
    if BONDS[character]:
        state[s.BOND] = BONDS[character]
        # RDKit goes astray where a `~` lies in a ring.
        may_be_in_ring = state[s.BOND] == s.LOOSE and state[s.OPEN] + state[s.DEPTH] > 0
        return last in (s.ATOM, s.BRANCH) and not (may_be_in_ring and state[s.CHECKS_VALENCE])
    if character == ARROW:
        return _read_arrow(state, scratch)
    if (previous == LETTER_C and character == LETTER_L) or (previous == LETTER_B and character == LETTER_R):
        return become_halogen(state)
    return last == s.ATOM and _read_after_atom(state, character)


@compiled
def _read_after_atom(state: Array, character: int) -> bool:
    atom, top = state[s.CURRENT], state[s.TOP]
    if character == OPEN_BRANCH:
        state[atom + s.BELOW], state[s.TOP], state[s.LAST] = top + 1, atom, s.BRANCH
        state[s.DEPTH] += 1
    elif character == CLOSE_BRANCH and top:
        state[s.TOP], state[top + s.BELOW] = state[top + s.BELOW] - 1, 0
        state[s.DEPTH] -= 1
        move_to(state, top)
    elif character == PERIOD:
        state[s.LAST] = s.DOT
        move_to(state, 0)
    else:
        return False
    return True


@compiled
def _extend_bond(state: Array, character: int) -> bool:
    """The dative bonds have two characters. Real files also double the backslash, and RDKit reads that."""
    bond = state[s.BOND]
    if bond == s.SINGLE and character == ARROW:
        state[s.BOND] = s.GIVES
    elif bond == s.HALF_ARROW and character == MINUS:
        state[s.BOND] = s.TAKES
    elif bond == s.BACKSLASH and character == BACKSLASH:
        state[s.BOND] = s.SLASH
    return bond != state[s.BOND]


@compiled
def _read_arrow(state: Array, scratch: Array) -> bool:
    if state[s.LAST] not in (s.SIDE, s.ATOM) or state[s.DEPTH] or state[s.OPEN] or state[s.ARROWS] == 2:
        return False
    if not is_sound(state, True, scratch):
        return False
    state[s.SIZE], state[s.LAST], state[s.CURRENT], state[s.UNSETTLED] = s.ATOMS, s.SIDE, 0, 0
    state[s.METALS] = 0
    state[s.ARROWS], state[s.IS_REACTION], state[s.IS_COMPLEX] = state[s.ARROWS] + 1, True, False
    return True


@compiled
def _read_wide_label(state: Array, character: int) -> bool:
    digits = state[s.WIDE] * 10 + character - ZERO
    if not ZERO <= character <= NINE or digits == 10:
        return False
    state[s.WIDE] = digits if digits < 100 else 0
    return digits < 100 or read_label(state, digits - 100)


@compiled
def _read_in_bracket(state: Array, character: int) -> bool:
    state[s.BRACKET] = BRACKET_MOVES[state[s.BRACKET], character]
    if state[s.BRACKET] == NO_BRACKET:
        return False
    if character == CLOSE_BRACKET:
        return _add_spelled_atom(state)
    part, previous = state[s.PART], state[s.PREVIOUS]
    if ZERO <= character <= NINE:
        _read_count(state, character - ZERO)
    elif part == ISOTOPE:
        state[s.PART], state[s.FIRST_LETTER] = ELEMENT, character
    elif character >= LOWER_A:
        state[s.SECOND_LETTER] = character
    elif character == AT:
        state[s.PART] = CHIRALITY
    elif character == LETTER_H and not (part == CHIRALITY and previous in (LETTER_T, LETTER_O)):
        state[s.PART], state[s.HYDROGENS] = HYDROGENS, 1
    elif character in (PLUS, MINUS):
        state[s.PART] = CHARGE
        state[s.CHARGE] += 1 if character == PLUS else -1
    elif character == COLON:
        state[s.PART] = ATOM_MAP
    return True


@compiled
def _read_count(state: Array, digit: int) -> None:
    if state[s.PART] == HYDROGENS:
        state[s.HYDROGENS] = digit
    elif state[s.PART] == CHARGE:
        tens = 0 if state[s.PREVIOUS] in (PLUS, MINUS) else state[s.CHARGE]
        state[s.CHARGE] = 10 * tens + (digit if state[s.CHARGE] > 0 else -digit)


@compiled
def _add_spelled_atom(state: Array) -> bool:
    letter, charge, hydrogens = state[s.FIRST_LETTER], state[s.CHARGE], state[s.HYDROGENS]
    number = ATOMIC_NUMBERS[letter, state[s.SECOND_LETTER]]
    is_bracketed = state[s.BRACKET] != NO_BRACKET
    may_give = number == NITROGEN and not (charge or (hydrogens and letter >= LOWER_A)) and state[s.PART] != ATOM_MAP
    for field in range(s.BRACKET, s.LABELS):
        state[field] = 0
    if not add_atom(state, number, letter >= LOWER_A, charge, hydrogens):
        return False
    atom = state[s.CURRENT]
    state[atom + s.MAY_GIVE] = is_bracketed and may_give
    if state[atom + s.PARENT] and state[atom + s.ROOT] == atom:
        state[s.IS_COMPLEX] |= state[atom + s.MAY_GIVE]
    return True
