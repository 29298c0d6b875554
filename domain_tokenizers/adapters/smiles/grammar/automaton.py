"""The grammar as `constrain` sees it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ....engine import Array
from ....engine.runtime import jit
from ...grammar import Grammar
from ...vocabulary import common_length
from . import state as s
from .moves import NEVER, NO_MOVE, move_costs, tokens_of
from .search import MOVE, NOT_FOUND, new_workspace
from .tokens import ENDING_SIZE, Endings, Tokens, find_endings, read_text

# They work in the grammar's one workspace, so they keep the interpreter's lock.
_read_text, _find_endings = jit(read_text, nogil=False), jit(find_endings, nogil=False)

WHOLE_BRACKET = re.compile(r"\[[^\[\]]+\]")
# Atoms inside a chain have their two bonds whatever comes around the token, so one carbon can stand for them.
CHAIN_LINKS = re.compile("(?<=[CNOS])[CNOS]+(?=[CNOScnos])")
# Most of a vocabulary that was made for prose is ruled out at a glance. No bracket holds four letters in a row.
FOREIGN, FOREIGN_CHARACTER = "?", re.compile(r"[^-A-Za-z0-9()\[\]=#$:/\\~.<>%@+*]")
LONG_RUN, ATOM_RUN = re.compile("[A-Za-z]{4,}"), re.compile("[lr]?(?:Cl|Br|[BCNOPSFIbcnops])+")


NO_ENDINGS = Endings(np.zeros(0, np.int64), np.zeros((0, ENDING_SIZE), np.uint8))


@dataclass(unsafe_hash=True, slots=True)
class Molecule:
    """The endings are handed down a row, and never to another, so that no row's tokens depend on those of others."""

    fields: bytes  # The array that `state.py` describes.
    last_token: str = field(default="", compare=False)
    endings_before: Endings = field(default=NO_ENDINGS, compare=False)
    endings: Endings = field(default=NO_ENDINGS, compare=False)  # Once the next token is being chosen.


class SmilesGrammar(Grammar[Molecule]):
    def __init__(self, spellings: Collection[str], reactions: bool, valence: bool) -> None:
        """`spellings` are those of the tokens that the model has."""
        self.start = Molecule(s.empty_state(reactions, valence).tobytes())
        self._spellings, self._work = spellings, new_workspace(move_costs(spellings))
        self._no_token = _as_tokens([""])
        self._bracket_atoms: dict[Molecule | None, str] = {}
        # By state: the rest of an ending that a row had to follow, because the search found none of its own.
        self._endings: dict[bytes, list[str]] = {}

    def symbols(self, token: str) -> tuple[str]:
        """A whole token is one symbol. Of the bracket atoms that bond alike, one stands for all."""
        if WHOLE_BRACKET.fullmatch(token):
            return (self._bracket_atoms.setdefault(self.step(self.start, token), token),)
        if not all(map(ATOM_RUN.fullmatch, LONG_RUN.findall(token))) or FOREIGN_CHARACTER.search(token):
            return (FOREIGN,)
        return (CHAIN_LINKS.sub("C", token),)

    def step(self, state: Molecule, symbol: str) -> Molecule | None:
        size = _read_text(_as_array(state), _as_characters(symbol), self._work.states, self._work.scratch)
        return Molecule(self._work.states[0, :size].tobytes(), symbol, state.endings) if size else None

    def permits(self, state: Molecule, following: Molecule) -> bool:
        return _as_array(following)[s.IS_REACTION] == _as_array(state)[s.IS_REACTION]

    def after_prompt(self, state: Molecule, prompt: int) -> Molecule:
        return Molecule(state.fields)

    def can_finish(self, state: Molecule, symbols: int) -> bool:
        if _as_array(state)[s.OPEN] > symbols:
            return False
        is_found = self._find(state, symbols, self._no_token, NO_ENDINGS).rows[0] != NOT_FOUND
        return is_found or (state.fields in self._endings and len(self._endings[state.fields]) <= symbols)

    def choices(self, tokens: Sequence[Sequence[str]]) -> Callable[[Molecule, int], Array]:
        texts, places = np.unique(["".join(symbols) for symbols in tokens], return_inverse=True)
        sorted_tokens = _as_tokens(texts.tolist())

        def choose(state: Molecule, room: int) -> Array:
            state.endings = self._find(state, room, sorted_tokens, state.endings_before)
            if len(state.endings.moves):
                return state.endings.rows[places] != NOT_FOUND
            rows, moves = state.endings_before
            own = Endings(rows[texts == state.last_token], moves) if len(rows) else NO_ENDINGS
            return texts[places] == self._next_of_ending(state, room + 1, own)

        return choose

    def _find(self, state: Molecule, room: int, tokens: Tokens, earlier: Endings) -> Endings:
        return Endings(*_find_endings(_as_array(state), min(room, NEVER - 1), tokens, earlier, self._work))

    def _next_of_ending(self, state: Molecule, room: int, own: Endings) -> str | None:
        """The search may miss an ending that it found a token earlier. So the one that let this state in is kept to."""
        ending = self._endings.get(state.fields, [])
        for moves in self._find(state, room, self._no_token, own).moves.tolist():
            path = self._work.path[1 : moves.index(NO_MOVE, 1), MOVE].tolist()
            ending = [token for move in path for token in tokens_of(move, self._spellings)]
        if ending[:2] == [">", ">"] and ">" not in self._spellings:
            ending = [">>", *ending[2:]]
        if not ending or (following := self.step(state, ending[0])) is None:
            return None
        self._endings[following.fields] = min(ending[1:], self._endings.get(following.fields, ending), key=len)
        return ending[0]


def _as_tokens(texts: list[str]) -> Tokens:
    shared = [common_length(*pair) for pair in pairwise(["", *texts])]
    return Tokens(_as_characters("".join(texts)), np.cumsum([0, *map(len, texts)]), np.array(shared))


def _as_array(state: Molecule) -> Array:
    return np.frombuffer(state.fields, np.int16)


def _as_characters(text: str) -> Array:
    return np.frombuffer(text.encode("ascii", "replace"), np.uint8)
