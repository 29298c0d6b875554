"""A value of two tracks, cut at the same symbols in both."""

import re
from dataclasses import dataclass

from ...adapters.base import DomainTokenizer
from ...adapters.rows import Value


@dataclass
class Tracks:
    """Each track is a sequence of symbols, or None."""

    tokenizer: DomainTokenizer
    first: list[str] | None
    second: Value

    @classmethod
    def of(cls, content: Value, tokenizer: DomainTokenizer) -> Tracks:
        assert tokenizer.row_forms.second_track
        first, second = tokenizer.row_forms.second_track.split(tokenizer.value_of(content))
        # A mask that is written out is one symbol.
        symbol = "|".join([*map(re.escape, tokenizer.all_special_tokens), r"\S"])
        return cls(tokenizer, None if first is None else re.findall(symbol, first), second)

    def __len__(self) -> int:
        return len(self.first or self.second or ())

    def cut(self, start: int, stop: int) -> Value:
        assert self.tokenizer.row_forms.second_track
        first = None if self.first is None else "".join(self.first[start:stop])
        return self.tokenizer.row_forms.second_track.join(first, self.second and self.second[start:stop])
