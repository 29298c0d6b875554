"""What a vocabulary shows of its domain."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from operator import eq

# Special and spare tokens, such as <mask>, [CLS] and [unused7]. No bracket atom has this form.
TAG = re.compile(r"<.+>|\[(?:[A-Z][A-Z_]{2,}[0-9]*|unused[0-9]+)\]")
# How WordPiece, SentencePiece and byte-level BPE mark the start or the inside of a word.
_WORD_MARKS = re.compile(r"^(?:##(?=.)|[▁ĠĊ]+)|</w>$")
# With fewer, the longer tokens are taken for additions to an alphabet.
ENOUGH_WORDS = 16


def bare(token: str) -> str:
    return _WORD_MARKS.sub("", token)


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    """Of the start that two tokens, or two rows of them, share."""
    return sum(takewhile(bool, map(eq, first, second, strict=False)))


def alphabet_and_words(vocab: Iterable[str]) -> tuple[set[str], list[str]]:
    """The ordinary tokens of one character, and the longer ones if there are enough to judge by.

    A byte-level vocabulary has every character, so only its longer tokens tell what it was made for.
    """
    return _sorted_out(tuple(vocab))


# Each adapter asks in turn.
@lru_cache(1)
def _sorted_out(vocab: tuple[str, ...]) -> tuple[set[str], list[str]]:
    tokens = [bare(token) for token in vocab if not TAG.fullmatch(token)]
    words = [token for token in tokens if len(token) > 1]
    return {token for token in tokens if len(token) == 1}, words if len(words) >= ENOUGH_WORDS else []


def mostly(pattern: str, words: list[str]) -> bool:
    """Whether nine words in ten match."""
    return 10 * sum(map(bool, map(re.compile(pattern).fullmatch, words))) >= 9 * len(words)
