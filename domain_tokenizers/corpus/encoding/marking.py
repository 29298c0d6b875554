"""Finds what a tokenizer would lose, at the engine's speed: such symbols get ids past the vocabulary."""

from dataclasses import dataclass, field

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Array, Carry, Engine, Policy, Ragged
from ...engine.backend import Unknown
from ...engine.runtime import LOCK
from ...engine.texts import Texts
from ...errors import UnknownSymbolError, clip
from ..records import Records

# To place a symbol, the backend looks at only this much of a long text, and a margin for tokens that the cut splits.
SLICE, MARGIN = 1 << 13, 64


@dataclass
class _Marks(Policy):
    first_id: int = 0
    tolerated: frozenset[str] = frozenset()
    specials: dict[str, int] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)

    def unknown(self, piece: str, unk_id: int | None) -> int | None:
        if unk_id is not None and (piece.upper() in self.tolerated or super().unknown(piece, unk_id) is None):
            return super().unknown(piece, unk_id)
        with LOCK:
            # Once the spare ids run out, the last one stands for all further symbols.
            if len(self.numbers) < self.spare_ids - 1:
                self.numbers.setdefault(piece, len(self.numbers))
            return self.first_id + self.numbers.get(piece, self.spare_ids - 1)

    def special(self, token: str, token_id: int) -> int:
        return self.first_id + self.numbers[token] if token in self.specials else token_id


class MarkingEncoder:
    """Marks unknown symbols, and special tokens that are written in a record.

    With `kinds`, up to so many symbols get a mark of their own, ambiguity codes included. Without, all share one.
    """

    def __init__(self, tokenizer: DomainTokenizer, kinds: int = 0) -> None:
        plain, self._tokenizer = tokenizer.engine, tokenizer
        special_ids = _foreign_specials(tokenizer)
        specials = {str(plain.decoder.tokens[token_id]): token_id for token_id in special_ids}
        self.first_mark = plain.size
        self._marks = _Marks(
            tokenizer.policy.refused_starts,
            tokenizer.policy.advice,
            spare_ids=len(specials) + kinds + 1,
            detail=8 if kinds else 1,
            first_id=plain.size,
            tolerated=frozenset("" if kinds else tokenizer.ambiguity_codes),
            specials=specials,
            numbers={token: number for number, token in enumerate(specials)},
        )
        self.engine = Engine(tokenizer.backend_tokenizer, self._marks)
        self.can_keep = plain.backend.unk_id is not None
        unknowns = [plain.backend.unk_id or 0] * (kinds + 1)
        self._plain_ids = np.array([*range(plain.size), *special_ids, *unknowns], plain.dtype)

    def encode(self, records: Records, carry: Carry | None = None) -> Ragged:
        """Without the template's special tokens."""
        if carry:
            carry.is_open = records.is_open
        try:
            return self.engine.encode(Texts.of(records.texts), carry=carry if records.is_piece else None)
        except UnknownSymbolError as error:
            raise records.error(error.row, f"{clip(error.symbol)} has no id. {error.advice}", error.position) from None

    def count(self, ids: Ragged) -> Array:
        """The marks in each row."""
        return np.diff(np.flatnonzero(ids.ids >= self.first_mark).searchsorted(ids.offsets))

    def unmarked(self, ids: Array) -> Array:
        """The ids that the tokenizer itself gives."""
        plain, is_marked = ids.astype(self._plain_ids.dtype), ids >= self.first_mark
        plain[is_marked] = self._plain_ids[ids[is_marked]]
        return plain

    def is_special(self, mark: int) -> bool:
        return mark - self.first_mark < len(self._marks.specials)

    def is_catch_all(self, mark: int) -> bool:
        return mark == len(self._plain_ids) - 1

    def locate(self, text: str, mark: int) -> Unknown | None:
        """The first symbol of `text` that has the mark. Its position counts from the start of its track."""
        starts = range(0, len(text), SLICE)
        slices = [text[max(start - MARGIN, 0) : start + SLICE + MARGIN] for start in starts]
        for start, piece, ids in zip(starts, slices, self.engine.encode(Texts(slices)).rows(), strict=True):
            offset, track_start = max(start - MARGIN, 0), 0
            for found in self.engine.backend.unknowns(piece) if mark in ids else ():
                position = offset + found.position
                if found.token_id == mark and start <= position < start + SLICE:
                    return found._replace(position=position - track_start)
                if self._tokenizer.writes_own_specials and found.text in self.engine.vocab:
                    track_start = position + len(found.text)
        return None


def _foreign_specials(tokenizer: DomainTokenizer) -> list[int]:
    """The special tokens that no record should hold: not those that `render` writes, nor one like ESM-C's |."""
    decoder = tokenizer.engine.decoder
    candidates = set(decoder.special_ids)
    if tokenizer.writes_own_specials:
        roles = tokenizer.special_tokens_map.items()
        blanks = [token for role, token in roles if role.endswith(("mask_token", "unk_token", "pad_token"))]
        candidates &= set(tokenizer.convert_tokens_to_ids(blanks))
    rendered = " ".join(map(tokenizer.render, tokenizer.examples))
    return sorted(it for it in candidates if len(token := str(decoder.tokens[it])) > 1 and token not in rendered)
