"""What `augment=True` asks of a domain. An adapter hands over one such object, as `augmenter`."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..engine import Array
from .rows import Text, Value

if TYPE_CHECKING:
    from .base import DomainTokenizer


class Variant(NamedTuple):
    """Another way to write an input and its target."""

    input: Value
    target: Value = None
    # For each symbol of the new input, its place in the old one. Labels and weights of single symbols need it.
    order: Array | None = None


class Augmenter:
    # In a domain with two strands, what makes one from the other. `FastaWindows` reads the minus strand with it.
    other_strand: Callable[[str], str] | None = None

    def vary(self, value: Value, target: Value, random: np.random.Generator) -> Variant | None:
        """A random variant, or None to leave the row as it is. `target` is None in a row that has none."""
        raise NotImplementedError

    def read(self, tokenizer: "DomainTokenizer", content: Value) -> Value:
        """What `vary` is given for a value, a text or ids. After a ValueError the row stays as it is."""
        return whole_value(tokenizer, content)


def whole_value(tokenizer: "DomainTokenizer", content: Value) -> Value:
    """As `value_of`, but a text that is its own value does not go through ids, where a symbol could be lost."""
    with suppress(ValueError):  # `from_text` need not take a text's own start and end tokens.
        if isinstance(content, Text) and tokenizer.from_text(text := str(content)) == text:
            return text
    return tokenizer.value_of(content)
