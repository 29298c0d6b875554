"""Arithmetic: the published vocabulary of whole numbers up to 99, or one token a digit.

Reversed digits and Abacus positions follow McLeish et al., "Transformers Can Do Arithmetic with the Right Embeddings".
"""

import operator
import random
import re
from typing import Any

import numpy as np

from ...bridge.decoding import as_ids
from ...engine import Array, Policy
from ...registry import register
from ..base import DomainTokenizer, bundled, require_text
from .grammar import ArithmeticGrammar
from .rows import ArithmeticRows

_NUMBER = re.compile(r"[0-9.]{2,}")
_WHOLE_PART = re.compile(r"(?<![0-9.])[0-9]+")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


@register
class ArithmeticTokenizer(DomainTokenizer):
    domain = "arithmetic"
    presets = bundled("arithmetic", "arithmetic-digits")
    roles = {"pad_token": "[PAD]", "unk_token": "[UNK]", "bos_token": "[BOS]", "eos_token": "[EOS]"}
    options = {"reverse_digits": False}
    examples = ("12+34=46", "7*8=56")
    signature = frozenset({*"0123456789+*=", "[PAD]", "[BOS]", "[EOS]"})
    column_names = ("text", "equation", "expression", "problem")
    row_forms = ArithmeticRows()
    answer_marker = "="
    policy = Policy(advice="The preset 'arithmetic-digits' takes numbers of any length, and + - * / = ( ) . ^ %.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not isinstance(self.reverse_digits, bool):
            raise TypeError(f"reverse_digits must be True or False, not {self.reverse_digits!r}")
        if self.reverse_digits and self._has_whole_numbers:
            raise ValueError("reverse_digits=True needs one token a digit: load the preset 'arithmetic-digits'")

    @classmethod
    def recognizes(cls, vocab: dict[str, int]) -> bool:
        return super().recognizes(vocab) and not {"a", "C"} & vocab.keys()

    @property
    def _has_whole_numbers(self) -> bool:
        """Whether a number is looked up whole, so that two number tokens cannot make a longer number."""
        return len(self._tokenizer.encode("10", add_special_tokens=False)) == 1 and self.unk_token is None

    def render(self, value: str) -> str:
        """The text without spaces and, under `reverse_digits`, with each number least significant digit first."""
        return self.from_text("".join(require_text(value).split()))

    def from_text(self, text: str) -> str:
        return _NUMBER.sub(lambda number: number[0][::-1], text) if self.reverse_digits else text

    def looks_like_value(self, cell: str) -> bool:
        return re.fullmatch(r"[-+*/=().^%0-9\s]*[0-9)]\s*[-+*/=^%][-+*/=().^%0-9\s]*", cell) is not None

    def grammar(self) -> ArithmeticGrammar:
        return ArithmeticGrammar(self._has_whole_numbers, has_parentheses=")" in self.engine.vocab)

    def abacus_positions(self, ids: Any, max_offset: int = 0, seed: int | np.random.Generator | None = None) -> Array:
        """Counts from 1 within each run of digits, and is 0 elsewhere.

        With `max_offset`, each row's counts are raised by one random number from 0 to that.

        >>> tok = load("arithmetic-digits")
        >>> tok.abacus_positions(tok("12+345")["input_ids"]).tolist()
        [0, 1, 2, 0, 1, 2, 3, 0]
        """
        ids = as_ids(ids)
        is_digit = np.isin(ids, [token_id for token, token_id in self.engine.vocab.items() if token.isdigit()])
        index = np.arange(ids.shape[-1])
        run_start = np.maximum.accumulate(np.where(is_digit, -1, index), axis=-1)
        offsets = np.random.default_rng(seed).integers(max_offset + 1, size=(*ids.shape[:-1], 1))
        return np.where(is_digit, index - run_start + offsets, 0)

    @staticmethod
    def zero_pad(texts: list[str], width: int) -> list[str]:
        """Gives each number at least `width` digits before its point.

        >>> ArithmeticTokenizer.zero_pad(["7+1.5=8.5"], 2)
        ['07+01.5=08.5']
        """
        if isinstance(texts, str):
            raise TypeError("expected a list of texts, got one str")
        return [_WHOLE_PART.sub(lambda number: number[0].zfill(width), text) for text in texts]

    @staticmethod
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
