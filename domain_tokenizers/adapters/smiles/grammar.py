"""SMILES syntax, character by character: brackets, branches and ring closures. Valence is not checked."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ...engine.compile.patterns import ASCII, CERTAIN_MATCH, Pattern, Threads
from ..base import DomainTokenizer
from ..grammar import Grammar

ELEMENTS = (
    "He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb Mo "
    "Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg "
    "Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og "
    "b c n o p s se as te si"
)
_CHIRALITY = r"@(?:@|TH[12]|AL[12]|SP[1-3]|TB(?:1[0-9]?|20?|[3-9])|OH(?:[12][0-9]?|30?|[4-9]))?"
_BRACKET_ATOM = (
    rf"(?:0|[1-9][0-9]{{0,2}})?(?:H|(?:{ELEMENTS.replace(' ', '|')}|\*)(?:{_CHIRALITY})?)(?:H[0-9]?)?"
    r"(?:\+\+|--|[-+](?:0|[1-9][0-9]?)?)?(?::(?:0|[1-9][0-9]{0,3}))?\]"
)
DIGITS, WHOLE_BRACKET = "0123456789", "[C]"
ATOMS, BONDS = frozenset([*"BCNOPSFIbcnops*", WHOLE_BRACKET]), frozenset("-=#$:/\\~")
WIDE_LABELS = frozenset(f"%{number}" for number in range(10, 100))
LABELS = WIDE_LABELS | {"%", *DIGITS}
# Two digits of a label, which may open a ring that takes two atoms and three characters to close, and one to spare.
MOST_TO_REACH_AN_ATOM = 8

# What was read last. ATOM also stands for a ring label and a closed branch, after which the same can follow.
SIDE, DOT, BRANCH, BRANCH_BOND, BOND, ATOM, BRACKET, LABEL = range(8)


class Atom(NamedTuple):
    number: int
    parent: int | None


class Shape(NamedTuple):
    """What is still open."""

    branches: tuple[Atom, ...] = ()
    rings: tuple[tuple[str, Atom], ...] = ()
    ring_bonds: frozenset[tuple[int, int]] = frozenset()
    arrows: int = 0
    # The tokens of the parentheses and labels that must still come.
    debt: int = 0


class State(NamedTuple):
    last: int = SIDE
    # The element, the bond or the ring label so far; inside a bracket, the threads of its pattern.
    detail: str | Threads = ""
    # The atom that the next one bonds to.
    atom: Atom | None = None
    atoms: int = 0
    shape: Shape = Shape()


def smiles_grammar(tokenizer: DomainTokenizer, reactions: bool, valence: bool) -> Grammar:
    return SmilesGrammar(reactions, whole_labels="%99" in tokenizer.engine.vocab)


class SmilesGrammar(Grammar):
    start = State()

    def __init__(self, reactions: bool, whole_labels: bool) -> None:
        """With `whole_labels`, a ring label such as %10 is one token."""
        self._reactions, self._whole_labels = reactions, whole_labels

    def symbols(self, token: str) -> Sequence[str]:
        """A whole bracket atom or ring label is one symbol, which saves steps."""
        if token.startswith("[") and _in_bracket(_bracket().start, token[1:]) == (CERTAIN_MATCH,):
            return (WHOLE_BRACKET,)
        return (token,) if token in WIDE_LABELS else token

    def step(self, state: State, symbol: str) -> State | None:
        last, detail, atom, atoms, shape = state
        if not isinstance(detail, str):
            threads = _in_bracket(detail, symbol)
            if threads == (CERTAIN_MATCH,):
                return _add_atom(state, "")
            return State(BRACKET, threads, atom, atoms, shape) if threads else None
        if last == LABEL:
            if detail + symbol in WIDE_LABELS:
                return self._label(state, detail + symbol)
            return State(LABEL, detail + symbol, atom, atoms, shape) if detail + symbol + "0" in WIDE_LABELS else None
        if symbol in ATOMS:
            return _add_atom(state, symbol)
        if symbol == "[":
            return State(BRACKET, _bracket().start, atom, atoms, shape)
        if symbol in LABELS and last in (ATOM, BOND):
            return State(LABEL, "%", atom, atoms, shape) if symbol == "%" else self._label(state, symbol)
        if symbol == detail == "\\":  # Real files double the backslash, and RDKit reads that.
            return State(last, "", atom, atoms, shape)
        if symbol in BONDS and last in (ATOM, BRANCH):
            return State(BOND if last == ATOM else BRANCH_BOND, symbol, atom, atoms, shape)
        if symbol == ">" and last in (SIDE, ATOM) and not shape.debt and shape.arrows < 2:
            return State(atoms=atoms, shape=Shape(arrows=shape.arrows + 1))
        return _after_atom(state, symbol) if last == ATOM else None

    def permits(self, state: State, following: State) -> bool:
        return following.shape.arrows == 0 or self._reactions or state.shape.arrows > 0

    def can_finish(self, state: State, symbols: int) -> bool:
        last, detail, _, _, (_, rings, _, arrows, debt) = state
        # An arrow still to come is followed by at least one atom.
        missing_arrows = 2 - arrows if arrows or self._reactions else 0
        spare = symbols - debt - missing_arrows - (missing_arrows > 0 or last == SIDE)
        if last == SIDE or spare > len(rings) + MOST_TO_REACH_AN_ATOM:
            return spare >= 0
        if last == ATOM:
            return spare >= 0 and (spare > len(rings) or spare >= _atoms_needed(state))
        if not isinstance(detail, str):
            return self.can_finish(_add_atom(state, ""), symbols - _bracket_length(detail))
        return self._can_reach_an_atom(state, symbols)

    def _can_reach_an_atom(self, state: State, symbols: int) -> bool:
        choices = DIGITS if state.last == LABEL else ["C", *(label for label, _ in state.shape.rings)]
        followers = ((self.step(state, symbol), self._cost(symbol)) for symbol in choices)
        return any(after and symbols >= cost and self.can_finish(after, symbols - cost) for after, cost in followers)

    def _cost(self, label: str) -> int:
        return 1 if self._whole_labels else len(label)

    def _label(self, state: State, label: str) -> State | None:
        _, _, atom, atoms, (branches, rings, bonds, arrows, debt) = state
        assert atom
        for index, (other, opener) in enumerate(rings):
            if other == label:
                if not _can_bond(bonds, opener, atom):
                    return None
                bonds |= {(opener.number, atom.number), (atom.number, opener.number)}
                rings, debt = rings[:index] + rings[index + 1 :], debt - self._cost(label)
                break
        else:
            rings, debt = (*rings, (label, atom)), debt + self._cost(label)
        return State(ATOM, "", atom, atoms, Shape(branches, rings, bonds, arrows, debt))


def _add_atom(state: State, element: str) -> State:
    _, _, atom, atoms, shape = state
    return State(ATOM, element, Atom(atoms, atom.number if atom else None), atoms + 1, shape)


def _after_atom(state: State, symbol: str) -> State | None:
    _, detail, atom, atoms, shape = state
    if symbol == "(" and atom:
        return State(BRANCH, "", atom, atoms, shape._replace(branches=(*shape.branches, atom), debt=shape.debt + 1))
    if symbol == ")" and shape.branches:
        return State(
            ATOM, "", shape.branches[-1], atoms, shape._replace(branches=shape.branches[:-1], debt=shape.debt - 1)
        )
    if symbol == ".":
        return State(DOT, "", None, atoms, shape)
    return State(ATOM, "", atom, atoms, shape) if (detail, symbol) in (("C", "l"), ("B", "r")) else None


def _can_bond(ring_bonds: frozenset[tuple[int, int]], one: Atom, other: Atom) -> bool:
    is_chained = one.number in other or other.number == one.parent
    return not is_chained and (one.number, other.number) not in ring_bonds


def _atoms_needed(state: State) -> int:
    """The new atoms without which the open rings cannot all close, as two atoms share at most one bond."""
    assert state.atom
    ends, needed = {state.atom, *state.shape.branches}, 0
    for opener, count in Counter(opener for _, opener in state.shape.rings).items():
        # An end that opened a ring itself might be needed for that one.
        left = count - sum(_can_bond(state.shape.ring_bonds, opener, end) for end in ends if end.number > opener.number)
        needed = max(needed, left + (opener == state.atom))
    return needed


@cache
def _bracket() -> Pattern:
    return Pattern(_BRACKET_ATOM)


@cache
def _in_bracket(threads: Threads, text: str) -> Threads:
    for character in text:
        threads = _bracket().advance(threads, character)[1]
    return threads


@cache
def _bracket_length(threads: Threads) -> int:
    """The fewest characters that close the bracket."""
    if _in_bracket(threads, "]"):
        return 1
    return 1 + min(_bracket_length(after) for character in ASCII if (after := _in_bracket(threads, character)))
