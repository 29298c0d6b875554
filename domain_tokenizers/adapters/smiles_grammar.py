"""SMILES syntax, character by character: brackets, branches and ring closures. Valence is not checked."""

from collections import Counter
from functools import cache
from typing import NamedTuple

from ..engine.patterns import ASCII, CERTAIN_MATCH, Pattern, Threads
from .grammar import Grammar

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
ORGANIC, BONDS, DIGITS = "BCNOPSFIbcnops*", "-=#$:/\\~", "0123456789"
# Two digits of a label, which may open a ring that takes two atoms and three characters to close, and one to spare.
MOST_TO_REACH_AN_ATOM = 8

# What was read last. ATOM also stands for a ring label and a closed branch, after which the same can follow.
SIDE, DOT, BRANCH, BOND, ATOM, BRACKET, LABEL = range(7)


class Atom(NamedTuple):
    number: int
    parent: int | None


class State(NamedTuple):
    last: int = SIDE
    # The element, the bond or the ring label so far; inside a bracket, the threads of its pattern.
    detail: str | Threads = ""
    atom: Atom | None = None
    atoms: int = 0
    branches: tuple[Atom, ...] = ()
    rings: tuple[tuple[str, Atom], ...] = ()
    ring_bonds: frozenset[tuple[int, int]] = frozenset()
    arrows: int = 0
    # A bond right after "(" cannot lead to a ring label.
    may_label: bool = False


class SmilesGrammar(Grammar):
    start = State()

    def __init__(self, reactions: bool, whole_labels: bool) -> None:
        """With `whole_labels`, a ring label such as %10 is one token."""
        self._reactions, self._whole_labels = reactions, whole_labels

    def symbols(self, token: str) -> str:
        is_atom = token.startswith("[") and _in_bracket(_bracket().start, token[1:]) == (CERTAIN_MATCH,)
        return "[C]" if is_atom else token

    def step(self, state: State, symbol: str) -> State | None:
        last, detail = state.last, state.detail
        if not isinstance(detail, str):
            threads = _in_bracket(detail, symbol)
            if threads == (CERTAIN_MATCH,):
                return _add_atom(state, "")
            return state._replace(detail=threads) if threads else None
        if last == LABEL:
            if symbol not in DIGITS or detail + symbol == "%0":
                return None
            return state._replace(detail=detail + symbol) if detail == "%" else _label(state, detail + symbol)
        if symbol in ORGANIC:
            return _add_atom(state, symbol)
        if symbol == "[":
            return state._replace(last=BRACKET, detail=_bracket().start)
        if symbol in DIGITS or symbol == "%":
            if not state.may_label:
                return None
            return state._replace(last=LABEL, detail="%") if symbol == "%" else _label(state, symbol)
        if symbol in BONDS:
            # Real files double the backslash, and RDKit reads that.
            is_doubled = symbol == detail == "\\"
            is_allowed = last in (ATOM, BRANCH) or is_doubled
            return state._replace(last=BOND, detail="" if is_doubled else symbol) if is_allowed else None
        if symbol == ">":
            is_whole = last in (SIDE, ATOM) and not state.branches and not state.rings and state.arrows < 2
            return State(atoms=state.atoms, arrows=state.arrows + 1) if is_whole else None
        return _after_atom(state, symbol) if last == ATOM else None

    def permits(self, state: State, following: State) -> bool:
        return self._reactions or state.arrows > 0 or following.arrows == 0

    def can_finish(self, state: State, symbols: int) -> bool:
        arrows = 2 - state.arrows if state.arrows or self._reactions else 0
        if state.last == SIDE:
            return symbols >= arrows + 1
        labels = len(state.rings) if self._whole_labels else sum(len(label) for label, _ in state.rings)
        least = len(state.branches) + labels + (arrows + 1 if arrows else 0)
        if state.last == ATOM:
            return symbols >= least and (symbols > least + len(state.rings) or symbols >= least + _atoms_needed(state))
        if not isinstance(state.detail, str):
            return self.can_finish(_add_atom(state, ""), symbols - _bracket_length(state.detail))
        if symbols > least + len(state.rings) + MOST_TO_REACH_AN_ATOM:
            return True
        choices = DIGITS if state.last == LABEL else "C" + "".join({label[0] for label, _ in state.rings})
        followers = (self.step(state, symbol) for symbol in choices)
        return symbols > 0 and any(after and self.can_finish(after, symbols - 1) for after in followers)


def _add_atom(state: State, element: str) -> State:
    atom = Atom(state.atoms, state.atom.number if state.atom else None)
    return State(
        ATOM, element, atom, state.atoms + 1, state.branches, state.rings, state.ring_bonds, state.arrows, True
    )


def _after_atom(state: State, symbol: str) -> State | None:
    if symbol == "(" and state.atom:
        return state._replace(last=BRANCH, detail="", branches=(*state.branches, state.atom), may_label=False)
    if symbol == ")" and state.branches:
        return state._replace(detail="", atom=state.branches[-1], branches=state.branches[:-1])
    if symbol == ".":
        return state._replace(last=DOT, detail="", atom=None, may_label=False)
    return state._replace(detail="") if (state.detail, symbol) in (("C", "l"), ("B", "r")) else None


def _label(state: State, label: str) -> State | None:
    assert state.atom
    opener = dict(state.rings).get(label)
    if opener is None:
        return state._replace(last=ATOM, detail="", rings=(*state.rings, (label, state.atom)))
    if not _can_bond(state, opener, state.atom):
        return None
    rings = tuple(ring for ring in state.rings if ring[0] != label)
    bonds = {(opener.number, state.atom.number), (state.atom.number, opener.number)}
    return state._replace(last=ATOM, detail="", rings=rings, ring_bonds=state.ring_bonds | bonds)


def _can_bond(state: State, one: Atom, other: Atom) -> bool:
    is_chained = one.number in other or other.number == one.parent
    return not is_chained and (one.number, other.number) not in state.ring_bonds


def _atoms_needed(state: State) -> int:
    """The new atoms without which the open rings cannot all close, as two atoms share at most one bond."""
    assert state.atom
    ends, needed = {state.atom, *state.branches}, 0
    for opener, count in Counter(opener for _, opener in state.rings).items():
        # An end that opened a ring itself might be needed for that one.
        left = count - sum(_can_bond(state, opener, end) for end in ends if end.number > opener.number)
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
