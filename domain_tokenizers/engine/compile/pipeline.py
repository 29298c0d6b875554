"""A chain of stages as one function of (state, character)."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum
from math import prod
from typing import NamedTuple

import numpy as np

from .merges import FIRST_CODE, Boundary, Merges
from .patterns import InexpressibleError
from .stages import CUT, END, MAX_HELD, Item, Mark, Stage
from .word_pieces import WordPieces

SecondPass = Merges | WordPieces


class View(Enum):
    """What is wanted of a text, besides its ids."""

    IDS = "nothing"
    TRUE_PLACES = "where each token stands"
    STOCK_PLACES = "the offsets that the backend gives"


# A stage's own state, and in order, the characters that it holds (None) with the marks that came in behind them.
StageState = tuple[Hashable, tuple[Mark | None, ...]]
_IN_PASSING = (Mark.DROP, Mark.LEAD, Mark.AGAIN)
_ONE_CHARACTER = (Mark.DROP, Mark.LEAD, Mark.PART)


class State(NamedTuple):
    stages: tuple[StageState, ...]
    boundary: Boundary = Boundary()


@dataclass
class Pipeline:
    """It writes ids, unless a later pass needs more. Then it writes a tape of marks and of codes from FIRST_CODE on:
    the symbols of `second_pass`, or else ids moved up by FIRST_CODE."""

    stages: list[Stage]
    second_pass: SecondPass | None
    view: View
    highest_id: int
    characters: list[str]
    tokens: list[str]
    # Whether a character can join the one before it, as under NFC.
    composes: bool
    # Not where the policy numbers each unknown piece that it is shown.
    may_learn_ahead: bool

    def __post_init__(self) -> None:
        self.id_dtype = np.min_scalar_type(self.highest_id)
        self.has_places = self.view is not View.IDS
        self.writes_ids = not (self.second_pass or self.has_places)
        self.start = State(tuple((stage.start, ()) for stage in self.stages))
        codes_a_character = 4 if self.has_places else 2 if self.second_pass else 1
        # The most that is written for one byte of text.
        self.growth = prod(stage.growth for stage in self.stages) * codes_a_character
        if self.second_pass:
            self.dtype = np.min_scalar_type(FIRST_CODE + len(self.second_pass.codes))
        else:
            self.dtype = self.id_dtype if self.writes_ids else np.min_scalar_type(FIRST_CODE + self.highest_id)

    @property
    def alphabet(self) -> list[str]:
        """The characters that ordinary text is likely to be made of."""
        return self.second_pass.letters if self.second_pass else self.characters

    def usual_word(self) -> str:
        """One of the tokens, if most are as many letters as it is. Else empty."""
        tokens = set(self.tokens)
        length = sorted(map(len, tokens))[len(tokens) // 2] if tokens else 0
        words = [token for token in tokens if len(token) == length and token.isalpha() and token.isascii()]
        return min(words) if length > 1 and len(words) > len(tokens) * 0.75 else ""

    def feed(self, before: State, character: str) -> tuple[State, list[int]]:
        """Passes one character, or END, through all stages."""
        items: list[Item] = [character or CUT]
        following = []
        for stage, state in zip(self.stages, before.stages, strict=True):
            if items:
                state, items = (_feed_keeping_order if self.has_places else _feed)(stage, state, items)
            following.append(state)
        if self.writes_ids:
            return State(tuple(following)), [item for item in items if isinstance(item, int)]
        codes = [self._code(item) for item in items if isinstance(item, int | Mark)]
        codes, boundary = [code for code in codes if self.has_places or code >= Mark.WORD.value], before.boundary
        if isinstance(self.second_pass, Merges) and not self.has_places:
            boundary, codes = self.second_pass.thinned(boundary, codes, ends_text=character == END)
        return State(tuple(following), boundary), codes

    def _code(self, item: int | Mark) -> int:
        if isinstance(item, Mark):
            return item.value
        return self.second_pass.codes[item] if self.second_pass else FIRST_CODE + item


def _feed(stage: Stage, state: StageState, items: list[Item]) -> tuple[StageState, list[Item]]:
    own, out = state[0], list[Item]()
    for item in items:
        if isinstance(item, str):
            own = stage.feed(own, item, out)
        elif item is Mark.WORD or not isinstance(item, Mark):
            own = stage.feed(own, END, out)
            out.append(item)
    return (own, ()), out


def _feed_keeping_order(stage: Stage, state: StageState, items: list[Item]) -> tuple[StageState, list[Item]]:
    """Marks wait behind the characters that the stage holds, so that none overtakes another."""
    own, queue, out = state[0], list(state[1]), list[Item]()

    def release_marks() -> None:
        while queue and queue[0] is not None:
            out.append(queue.pop(0))

    for item in items:
        decided: list[Item] = []
        if isinstance(item, str):
            queue.append(None)
            own = stage.feed(own, item, decided)
        elif isinstance(item, Mark) and item in _IN_PASSING:
            queue.append(item)
        else:
            own = stage.feed(own, END, decided)
        previous = None
        for result in decided:
            if (isinstance(result, str) or result in _ONE_CHARACTER) and previous is not Mark.AGAIN:
                release_marks()
                queue.pop(0)
            out.append(previous := result)
        release_marks()
        if not isinstance(item, str) and item not in _IN_PASSING:
            out.append(item)
    if len(queue) > MAX_HELD:
        raise InexpressibleError("too much undecided text")
    return (own, tuple(queue)), out
