"""Reversed digits and Abacus positions follow McLeish et al., "Transformers Can Do Arithmetic with the Right
Embeddings"."""

import operator
import random
import re
from collections.abc import Sequence

import numpy as np

from ...bridge.tokenizer import strings
from ...engine import Array

_NUMBER = re.compile(r"[0-9.]{2,}")
_WHOLE_PART = re.compile(r"(?<![0-9.])[0-9]+")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def reverse_numbers(text: str) -> str:
    """
    >>> reverse_numbers("120+3.5")
    '021+5.3'
    """
    return _NUMBER.sub(lambda number: number[0][::-1], text)


def reversed_places(text: str) -> Array:
    """Where `reverse_numbers` puts each character."""
    places = np.arange(len(text))
    for number in _NUMBER.finditer(text):
        places[slice(*number.span())] = range(number.end() - 1, number.start() - 1, -1)
    return places


def abacus_positions(is_digit: Array, max_offset: int = 0, seed: int | np.random.Generator | None = None) -> Array:
    index = np.arange(is_digit.shape[-1])
    run_start = np.maximum.accumulate(np.where(is_digit, -1, index), axis=-1)
    offsets = np.random.default_rng(seed).integers(max_offset + 1, size=(*is_digit.shape[:-1], 1))
    return np.where(is_digit, index - run_start + offsets, 0)


def zero_pad(texts: Sequence[str], width: int) -> list[str]:
    """Gives each number at least `width` digits before its point.

    >>> zero_pad(["7+1.5=8.5"], 2)
    ['07+01.5=08.5']
    """
    return [_WHOLE_PART.sub(lambda number: number[0].zfill(width), text) for text in strings(texts)]


def problems(count: int, digits: int = 3, operators: str = "+", seed: int | None = None) -> list[str]:
    """Solved problems such as "512+7=519". Each length of operand from 1 to `digits` is equally likely."""
    if digits < 1 or not operators or not set(operators) <= _OPERATIONS.keys():
        raise ValueError(f"digits must be at least 1, and operators some of '+-*'; got {digits} and {operators!r}")
    generator = random.Random(seed)

    def operand() -> int:
        length = generator.randint(1, digits)
        return generator.randrange(10 ** (length - 1) if length > 1 else 0, 10**length)

    drawn = ((operand(), generator.choice(operators), operand()) for _ in range(count))
    return [f"{left}{sign}{right}={_OPERATIONS[sign](left, right)}" for left, sign, right in drawn]
