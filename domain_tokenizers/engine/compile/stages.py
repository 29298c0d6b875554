"""The parts of a `tokenizers` pipeline before the model, restated as pure functions of (state, character).

A stream holds characters, finished ids, CUT between pieces, and marks. A stage holds back only what it cannot decide
yet, which keeps the states few. Speed does not matter here: the machine asks about each (state, character) once.

Every character that a stage takes in comes out once and in order: as a character, or as DROP, PART or LEAD. Counting
these gives each token's place in the text.
"""

import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, ClassVar, Protocol

from tokenizers import normalizers

from ..policy import Policy
from .patterns import ASCII, CERTAIN_MATCH, InexpressibleError, Pattern, Threads

CUT = None
END = ""
MAX_HELD = 512


class Mark(Enum):
    DROP = 0  # A character that is in no token.
    PART = 1  # A character of the token whose id comes next.
    LEAD = 2  # A character that was replaced together with the next one, and shares its fate.
    AGAIN = 3  # What comes next stems from the same character as what came last.
    WORD = 4  # The end of a piece that reached the model, or of an added token.


Item = str | int | Mark | None


class Stage(Protocol):
    @property
    def start(self) -> Hashable: ...

    @property
    def growth(self) -> int:
        """At most so many characters come out for each ASCII character."""

    def feed(self, state: Any, character: str, out: list[Item]) -> Hashable:
        """Appends what is now decided to `out`, and returns the next state. END leads back to `start`."""


def in_place_of_one(characters: Sequence[str]) -> list[Item]:
    items: list[Item] = [item for character in characters for item in (Mark.AGAIN, character)]
    return items[1:] or [Mark.DROP]


def dropped(character: str, policy: Policy) -> list[Item]:
    mark = policy.dropped(character) if character.strip() else None
    return [Mark.DROP] if mark is None else [Mark.PART, mark]


def bounded(held: str) -> str:
    if len(held) > MAX_HELD:
        raise InexpressibleError("too much undecided text")
    return held


def stands_alone(character: str) -> bool:
    """Whether Unicode normalisation treats the character alike, whatever comes before it."""
    first = unicodedata.normalize("NFKD", character)[0]
    is_hangul_part = "\u1160" <= first <= "\u11ff"
    return not is_hangul_part and unicodedata.category(first) not in ("Mn", "Mc", "Me", "Cn")


class Translate:
    """Normalizers that take each character by itself, so the backend can be asked about each."""

    start = None

    def __init__(self, normalizer: normalizers.Normalizer, has_unicode_form: bool) -> None:
        self._normalize, self._has_unicode_form = cache(normalizer.normalize_str), has_unicode_form
        self.growth = max(1, *(len(self._normalize(character)) for character in ASCII))

    def feed(self, state: None, character: str, out: list[Item]) -> None:
        if character == END:
            return
        if self._has_unicode_form and not stands_alone(character):
            raise InexpressibleError("a combining character")
        out += in_place_of_one(self._normalize(character))


@dataclass
class Strip:
    """The state is the white space that may be the end of the text, or None before the first other character."""

    left: bool
    right: bool
    growth: ClassVar[int] = 1

    @property
    def start(self) -> str | None:
        return None if self.left else ""

    def feed(self, spaces: str | None, character: str, out: list[Item]) -> str | None:
        if character == END:
            out += [Mark.DROP] * len(spaces or "")
            return self.start
        is_space = not normalizers.Strip().normalize_str(character)
        if is_space and spaces is None:
            out.append(Mark.DROP)
            return None
        if is_space and self.right:
            return bounded(f"{spaces}{character}")
        out += (spaces or "") + character
        return ""


@dataclass
class SplitByKind:
    """Pre-tokenizers that sort characters into kinds. The state is whether the last character would join a letter."""

    split: Callable[[str], Sequence[object]]
    policy: Policy
    start: ClassVar[bool] = True
    growth: ClassVar[int] = 1

    def feed(self, joined_letter: bool, character: str, out: list[Item]) -> bool:
        if character == END:
            return self.start
        pieces_of_two = len(self.split(character * 2))
        if pieces_of_two != 1:
            out += [CUT, *([character] if pieces_of_two else dropped(character, self.policy)), CUT]
            return self.start
        joins_letter = len(self.split("a" + character)) == 1
        out += [character] if joins_letter == joined_letter else [CUT, character]
        return joins_letter


@dataclass
class PrefixSpace:
    """The state is whether the piece has begun."""

    start: ClassVar[bool] = False
    growth: ClassVar[int] = 2

    def feed(self, has_begun: bool, character: str, out: list[Item]) -> bool:
        out += character if has_begun or character in (END, " ") else in_place_of_one(" " + character)
        return character != END


def _byte_spellings() -> Iterator[str]:
    stand_ins = map(chr, range(256, 512))
    for character in map(chr, range(256)):
        yield character if character.isprintable() and character != " " else next(stand_ins)


# How a byte-level vocabulary writes each byte.
BYTE_SPELLINGS = "".join(_byte_spellings())


class Byte(str):
    """A byte's spelling. The first byte of a character remembers it, for the policy."""

    origin = ""


class ToBytes:
    start, growth = None, 1

    def feed(self, state: None, character: str, out: list[Item]) -> None:
        if spelled := [Byte(BYTE_SPELLINGS[byte]) for byte in character.encode()]:
            spelled[0].origin = character
            out += in_place_of_one(spelled)


# Threads, the text whose fate is open, and what is kept of the match under way (None between matches).
Search = tuple[Threads, str, str | None]


@dataclass
class Find:
    """Finds the matches of a pattern. Subclasses say what becomes of them."""

    pattern: Pattern

    @property
    def start(self) -> Search:
        return self.pattern.start, "", None

    @property
    def growth(self) -> int:
        return 1

    def feed(self, state: Search, character: str, out: list[Item]) -> Search:
        threads, held, match = state
        can_end, threads = self.pattern.advance(threads, character)
        if can_end and held:
            match, held = self._extend(match, held, out), ""
        held += character
        if CERTAIN_MATCH in threads:
            match, held = self._extend(match, held, out), ""
        if threads and threads != (CERTAIN_MATCH,):
            return threads, bounded(held), match

        if match is not None:
            out += self._after_match(match)
        elif held:
            out += self._outside_match(held[0])
            held = held[1:]
        state = self.start
        for again in held:
            state = self.feed(state, again, out)
        return self.feed(state, END, out) if held and character == END else state

    def _extend(self, match: str | None, text: str, out: list[Item]) -> str:
        """Takes `text` as certain to be in the match, and returns what to keep of the match."""
        raise NotImplementedError

    def _after_match(self, match: str) -> Sequence[Item]:
        raise NotImplementedError

    def _outside_match(self, character: str) -> Sequence[Item]:
        return character


@dataclass
class Split(Find):
    policy: Policy
    keep_matches: bool = True
    keep_gaps: bool = True
    cut_before: bool = True
    cut_after: bool = True

    def _extend(self, match: str | None, text: str, out: list[Item]) -> str:
        if match is None and self.cut_before:
            out.append(CUT)
        for character in text:
            out += character if self.keep_matches else dropped(character, self.policy)
        return ""

    def _after_match(self, match: str) -> Sequence[Item]:
        return [CUT] if self.cut_after else []

    def _outside_match(self, character: str) -> Sequence[Item]:
        return character if self.keep_gaps else dropped(character, self.policy)


@dataclass
class Replace(Find):
    """The content takes the place of a match's last character. The ones before it become `filler`."""

    content: str
    shortest_match: int
    filler: Mark

    @property
    def growth(self) -> int:
        return max(1, -(-len(self.content) // self.shortest_match))

    def _extend(self, match: str | None, text: str, out: list[Item]) -> str:
        out += [self.filler] * (len(text) - (match is None))
        return ""

    def _after_match(self, match: str) -> Sequence[Item]:
        return in_place_of_one(self.content)


@dataclass
class AddedTokens(Find):
    items_of_match: Callable[[str], list[Item]]

    def _extend(self, match: str | None, text: str, out: list[Item]) -> str:
        return bounded((match or "") + text)

    def _after_match(self, match: str) -> Sequence[Item]:
        return self.items_of_match(match)
