"""The parts of a `tokenizers` pipeline, restated as pure functions of (state, character).

A stream holds characters, finished ids, and CUT between pieces. A stage holds back only what it cannot decide yet,
which keeps the states few. Speed does not matter here: the machine asks about each (state, character) once.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..policy import Policy
from .patterns import CERTAIN_MATCH, InexpressibleError, Pattern, Threads

CUT = None
END = ""
MAX_HELD = 512

Item = str | int | None


class Stage(Protocol):
    @property
    def start(self) -> Hashable: ...

    def feed(self, state: Any, character: str, out: list[Item]) -> Hashable:
        """Appends what is now decided to `out`, and returns the next state. END leads back to `start`."""


def feed_stages(stages: Sequence[Stage], states: Sequence[Hashable], character: str) -> tuple[tuple, list[int]]:
    """Passes one character, or END, through the whole pipeline."""
    items: list[Item] = [character or CUT]
    following = []
    for stage, state in zip(stages, states, strict=True):
        out: list[Item] = []
        for item in items:
            if isinstance(item, str):
                state = stage.feed(state, item, out)
            else:
                state = stage.feed(state, END, out)
                out.append(item)
        following.append(state)
        items = out
    return tuple(following), [item for item in items if isinstance(item, int)]


class Lowercase:
    start = None

    def feed(self, state: None, character: str, out: list[Item]) -> None:
        out += character.lower()


# Threads, the text whose fate is open, and the text of the match under way (None between matches).
Search = tuple[Threads, str, str | None]


@dataclass
class Find:
    """Finds the matches of a pattern, and rewrites the stream around them."""

    pattern: Pattern
    keep_matches: bool = True
    keep_gaps: bool = True
    before: Sequence[Item] = ()
    after: Sequence[Item] = ()
    id_of_match: Callable[[str], int] | None = None

    @property
    def start(self) -> Search:
        return self.pattern.start, "", None

    def feed(self, state: Search, character: str, out: list[Item]) -> Search:
        threads, held, match = state
        can_end, threads = self.pattern.advance(threads, character)
        if can_end:
            match, held = self._extend(match, held, out), ""
        held += character
        if CERTAIN_MATCH in threads:
            match, held = self._extend(match, held, out), ""
        if threads and threads != (CERTAIN_MATCH,):
            return threads, _bounded(held), match

        if match is not None:
            out += [self.id_of_match(match)] if self.id_of_match else self.after
        else:
            out += held[:1] if self.keep_gaps else ""
            held = held[1:]
        state = self.start
        for again in held:
            state = self.feed(state, again, out)
        return self.feed(state, END, out) if held and character == END else state

    def _extend(self, match: str | None, text: str, out: list[Item]) -> str:
        if match is None:
            out += self.before
        if self.keep_matches:
            out += text
        return (match or "") + text if self.id_of_match else ""


@dataclass
class WholeWords:
    """The WordLevel model. The state is the piece so far, and whether it can still become a token."""

    vocab: dict[str, int]
    unk_id: int | None
    policy: Policy
    start: tuple[str, bool] = ("", True)
    prefixes: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.prefixes = {token[:end] for token in self.vocab for end in range(1, len(token))}

    def feed(self, state: tuple[str, bool], character: str, out: list[Item]) -> tuple[str, bool]:
        piece, viable = state
        if character != END:
            piece += character
            viable = viable and (piece in self.vocab or piece in self.prefixes)
            return (piece if viable else piece[: self.policy.detail]), viable
        if viable and piece in self.vocab:
            out += [self.vocab[piece]] if piece else []
        elif piece:
            out.append(_unknown(piece, self.unk_id, self.policy))
        return self.start


@dataclass
class SpelledWords:
    """The WordPiece model, which can undo a whole piece at its last character. So it is asked about whole pieces."""

    model: Any
    unk_id: int | None
    policy: Policy
    start: str = ""

    def feed(self, piece: str, character: str, out: list[Item]) -> str:
        if character != END:
            return _bounded(piece + character)
        for token in self.model.tokenize(piece) if piece else ():
            out.append(_unknown(piece, self.unk_id, self.policy) if token.id == self.unk_id else token.id)
        return self.start


def _unknown(piece: str, unk_id: int | None, policy: Policy) -> int:
    token_id = policy.unknown(piece[: policy.detail], unk_id)
    if token_id is None:
        raise InexpressibleError("refused; the backend finds the place")
    return token_id


def _bounded(held: str) -> str:
    if len(held) > MAX_HELD:
        raise InexpressibleError("too much undecided text")
    return held
