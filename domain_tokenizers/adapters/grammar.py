"""What a model may write next."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np

from ..engine import Array, Ragged
from ..engine.decoder import Decoder
from .notation import Notation


class Grammar[State: Hashable]:
    """An automaton over symbols, which by default are characters. This one takes any text, but not none.

    States are hashable and never None. `constrain` itself deals with the start, end and padding tokens.
    """

    start: State = cast(State, False)
    # Special tokens that are part of the text, and so go through `step`.
    markers: tuple[str, ...] = ()
    # How many prompts `after_prompt` tells apart.
    prompts: int = 1

    def step(self, state: State, symbol: str) -> State | None:
        """The next state, or None if `symbol` cannot come here."""
        return cast(State, True)

    def permits(self, state: State, following: State) -> bool:
        """Whether the model may take a step that a prompt could."""
        return True

    def can_finish(self, state: State, symbols: int) -> bool:
        """Whether so many further symbols are enough for a whole value."""
        return bool(state) or symbols > 0

    def symbols(self, token: str) -> Sequence[str]:
        """The symbols of a token, or of any that acts alike: tokens with the same symbols are tried only once."""
        return token

    def after_end(self, state: State) -> State:
        """The state in which a prompt goes on after an end token."""
        return self.start

    def after_prompt(self, state: State, prompt: int) -> State:
        """The state in which the model takes over. This is the place for what binds the model but not the prompt."""
        return state

    def choices(self, tokens: Sequence[Sequence[str]]) -> Callable[[State, int], Array]:
        """A function from a state, and the room after the next token, to whether each of `tokens` may come.

        Each token is given by its symbols. A grammar may have a faster way than to try them one by one.
        """

        def allows(state: State, symbols: Sequence[str], room: int) -> bool:
            following = read(self, state, symbols)
            return following is not None and self.can_finish(following, room) and self.permits(state, following)

        return lambda state, room: np.array([allows(state, symbols, room) for symbols in tokens], bool)


class Vocabulary(NamedTuple):
    """All that `constrain` knows of a tokenizer."""

    spellings: Sequence[str]  # By id. Empty for an id that is not the domain's.
    end_id: int
    pad_id: int
    reserved_ids: Collection[int] = ()  # A prompt may hold these, but the model may not write them.
    opening_ids: Collection[int] = ()  # These are passed over in a prompt.
    reads_prompt: bool = True  # If not, the prompt is free text, and the value starts after it.


def read[State: Hashable](grammar: Grammar[State], state: State, symbols: Sequence[str]) -> State | None:
    for symbol in symbols:
        following = grammar.step(state, symbol)
        if following is None:
            return None
        state = following
    return state


def spellings_of(decoder: Decoder) -> list[str]:
    """The characters that each id adds to a text. An id without a token adds none."""
    ids = np.arange(len(decoder.tokens))
    # The first space of a text may be the pipeline's own, so each token is spelled as it would be after itself.
    once = decoder.spell(Ragged(ids, np.arange(len(ids) + 1)), skip_special_tokens=False)
    twice = decoder.spell(Ragged(ids.repeat(2), 2 * np.arange(len(ids) + 1)), skip_special_tokens=False)
    return [both[len(first) :] if token else "" for token, first, both in zip(decoder.tokens, once, twice, strict=True)]


CONTENT, LINE_BREAK, FOREIGN = ".", "\n", "?"


class Written(NamedTuple):
    has_content: bool = False
    # The symbol of the last token.
    last: str = ""


class ContentGrammar(Grammar[Written]):
    """One or more content tokens, as the notation has them. Only a prompt may hold others, such as an unknown."""

    start = Written()

    def __init__(self, content: Collection[str], notation: Notation) -> None:
        self._has_lines = bool(notation.width) and notation.separator == LINE_BREAK
        self._overlap = notation.context
        self._content = {token for token in content if not self._overlap or len(token) == notation.width}

    def symbols(self, token: str) -> tuple[str]:
        """Words that must overlap are their own symbols."""
        if token in self._content:
            return (token if self._overlap else CONTENT,)
        return (LINE_BREAK if self._has_lines and token == LINE_BREAK else FOREIGN,)

    def step(self, state: Written, symbol: str) -> Written | None:
        if symbol != FOREIGN and not symbol.startswith(self._shared_letters(state)):
            return None
        return Written(state.has_content or symbol != LINE_BREAK, symbol)

    def permits(self, state: Written, following: Written) -> bool:
        return following.last != FOREIGN and not state.last == following.last == LINE_BREAK

    def can_finish(self, state: Written, symbols: int) -> bool:
        return state.has_content or symbols > 0

    def choices(self, tokens: Sequence[Sequence[str]]) -> Callable[[Written, int], Array]:
        if not self._overlap:
            return super().choices(tokens)
        words = np.array([word for (word,) in tokens])
        starts, kinds = np.unique(words.astype(f"U{self._overlap}"), return_inverse=True)
        kind_of = {start: kind for kind, start in enumerate(starts.tolist())}

        def choose(state: Written, room: int) -> Array:
            shared = self._shared_letters(state)
            return kinds == kind_of.get(shared, -1) if shared else words != FOREIGN

        return choose

    def _shared_letters(self, state: Written) -> str:
        """What the next word must start with."""
        return state.last[1:] if self._overlap else ""
