"""What a model may write next."""

from collections.abc import Hashable, Sequence
from typing import Any


class Grammar:
    """An automaton over symbols, which by default are characters. This one takes any content, but not none.

    States are hashable and never None. `constrain` itself deals with the start, end and padding tokens.
    """

    start: Hashable = False
    # Special tokens that are part of the text, and so go through `step`.
    markers: tuple[str, ...] = ()

    def step(self, state: Any, symbol: str) -> Hashable | None:
        """The next state, or None if `symbol` cannot come here."""
        return True

    def permits(self, state: Any, following: Any) -> bool:
        """Whether the model may take a step that a prompt could."""
        return True

    def can_finish(self, state: Any, symbols: int) -> bool:
        """Whether so many further symbols are enough for a whole value."""
        return bool(state) or symbols > 0

    def symbols(self, token: str) -> Sequence[str]:
        """The symbols of a token, or of any that acts alike: tokens with the same symbols are tried only once."""
        return "." if type(self) is Grammar else token

    def after_end(self, state: Any) -> Hashable:
        """The state in which a prompt goes on after an end token."""
        return self.start
