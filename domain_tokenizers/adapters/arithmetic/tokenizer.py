"""Arithmetic: the published vocabulary of whole numbers up to 99, or one token a digit."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...bridge.decoding import as_ids
from ...engine import Array, Policy, Ragged
from ...registry import register
from ..base import DomainTokenizer, bundled, require_text
from ..symbols import character_places
from . import numbers
from .augmentation import SwappedOperands
from .grammar import ArithmeticGrammar
from .rows import ArithmeticRows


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
    augmenter = SwappedOperands()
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
        return numbers.reverse_numbers(text) if self.reverse_digits else text

    def looks_like_value(self, cell: str) -> bool:
        return re.fullmatch(r"[-+*/=().^%0-9\s]*[0-9)]\s*[-+*/=^%][-+*/=().^%0-9\s]*", cell) is not None

    def symbol_places(self, values: Sequence[str], texts: Sequence[str]) -> Ragged:
        places = character_places(texts, self.notation, self.all_special_tokens)
        if not self.reverse_digits:
            return places
        rows = zip(places.rows(), texts, strict=True)
        return Ragged.from_rows([numbers.reversed_places(text)[row] for row, text in rows])

    def grammar(self) -> ArithmeticGrammar:
        return ArithmeticGrammar(self._has_whole_numbers, has_parentheses=")" in self.engine.vocab)

    def abacus_positions(
        self, ids: ArrayLike, max_offset: int = 0, seed: int | np.random.Generator | None = None
    ) -> Array:
        """Counts from 1 within each run of digits, and is 0 elsewhere.

        With `max_offset`, each row's counts are raised by one random number from 0 to that.

        >>> tok = load("arithmetic-digits")
        >>> tok.abacus_positions(tok("12+345")["input_ids"]).tolist()
        [0, 1, 2, 0, 1, 2, 3, 0]
        """
        digit_ids = [token_id for token, token_id in self.engine.vocab.items() if token.isdigit()]
        return numbers.abacus_positions(np.isin(as_ids(ids), digit_ids), max_offset, seed)

    zero_pad = staticmethod(numbers.zero_pad)
    problems = staticmethod(numbers.problems)
