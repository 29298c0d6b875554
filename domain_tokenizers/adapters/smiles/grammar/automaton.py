"""The grammar as `constrain` sees it. A state is the bytes of the array that `state.py` describes."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

import numpy as np

from ....engine import Array
from ....engine.runtime import jit
from ...grammar import Grammar
from ...vocabulary import common_length
from . import state as s
from .moves import NEVER, move_costs, tokens_of
from .search import MOVE, NOT_FOUND, Tokens, find_endings, new_workspace, read_text

# They work in the grammar's one workspace, so they keep the interpreter's lock.
_read_text, _find_endings = jit(read_text, nogil=False), jit(find_endings, nogil=False)

WHOLE_BRACKET = re.compile(r"\[[^\[\]]+\]")
# Atoms inside a chain have their two bonds whatever comes around the token, so one carbon can stand for them.
CHAIN_LINKS = re.compile("(?<=[CNOS])[CNOS]+(?=[CNOScnos])")
# Most of a vocabulary that was made for prose is ruled out at a glance. No bracket holds four letters in a row.
FOREIGN, FOREIGN_CHARACTER = "?", re.compile(r"[^-A-Za-z0-9()\[\]=#$:/\\~.<>%@+*]")
LONG_RUN, ATOM_RUN = re.compile("[A-Za-z]{4,}"), re.compile("[lr]?(?:Cl|Br|[BCNOPSFIbcnops])+")


class SmilesGrammar(Grammar[bytes]):
    def __init__(self, spellings: Collection[str], reactions: bool, valence: bool) -> None:
        """`spellings` are those of the tokens that the model has."""
        self.start = s.empty_state(reactions, valence).tobytes()
        self._spellings, self._work = spellings, new_workspace(move_costs(spellings))
        self._no_token = _as_tokens([""])
        self._bracket_atoms: dict[bytes | None, str] = {}
        # By state: the rest of an ending that a row had to follow, because the search found none of its own.
        self._endings: dict[bytes, list[str]] = {}

    def symbols(self, token: str) -> tuple[str]:
        """A whole token is one symbol. Of the bracket atoms that bond alike, one stands for all."""
        if WHOLE_BRACKET.fullmatch(token):
            return (self._bracket_atoms.setdefault(self.step(self.start, token), token),)
        if not all(map(ATOM_RUN.fullmatch, LONG_RUN.findall(token))) or FOREIGN_CHARACTER.search(token):
            return (FOREIGN,)
        return (CHAIN_LINKS.sub("C", token),)

    def step(self, state: bytes, symbol: str) -> bytes | None:
        size = _read_text(_as_array(state), _as_characters(symbol), self._work.states, self._work.scratch)
        return self._work.states[0, :size].tobytes() if size else None

    def permits(self, state: bytes, following: bytes) -> bool:
        return _as_array(following)[s.IS_REACTION] == _as_array(state)[s.IS_REACTION]

    def can_finish(self, state: bytes, symbols: int) -> bool:
        is_found = self._count_moves(state, symbols) != NOT_FOUND
        return is_found or (state in self._endings and len(self._endings[state]) <= symbols)

    def choices(self, tokens: Sequence[Sequence[str]]) -> Callable[[bytes, int], Array]:
        texts, places = np.unique(["".join(symbols) for symbols in tokens], return_inverse=True)
        sorted_tokens = _as_tokens(texts.tolist())

        def choose(state: bytes, room: int) -> Array:
            allowed = _find_endings(_as_array(state), min(room, NEVER - 1), sorted_tokens, self._work) != NOT_FOUND
            return (allowed if allowed.any() else texts == self._next_of_ending(state, room + 1))[places]

        return choose

    def _count_moves(self, state: bytes, room: int) -> int:
        return int(_find_endings(_as_array(state), min(room, NEVER - 1), self._no_token, self._work)[0])

    def _next_of_ending(self, state: bytes, room: int) -> str | None:
        """The search may miss an ending that it found a token earlier. So the one that let this state in is kept to."""
        moves = self._count_moves(state, room)
        if moves == NOT_FOUND:
            ending = self._endings.get(state, [])
        else:
            path = self._work.path[1 : moves + 1, MOVE].tolist()
            ending = [token for move in path for token in tokens_of(move, self._spellings)]
        if ending[:2] == [">", ">"] and ">" not in self._spellings:
            ending = [">>", *ending[2:]]
        if not ending or (following := self.step(state, ending[0])) is None:
            return None
        self._endings[following] = min(ending[1:], self._endings.get(following, ending), key=len)
        return ending[0]


def _as_tokens(texts: list[str]) -> Tokens:
    shared = [common_length(*pair) for pair in pairwise(["", *texts])]
    return Tokens(_as_characters("".join(texts)), np.cumsum([0, *map(len, texts)]), np.array(shared))


def _as_array(state: bytes) -> Array:
    return np.frombuffer(state, np.int16)


def _as_characters(text: str) -> Array:
    return np.frombuffer(text.encode("ascii", "replace"), np.uint8)
