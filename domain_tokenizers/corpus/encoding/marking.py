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


# How much of an unknown piece tells its kind, or shows that it is a k-mer with an N.
DETAIL = 8


@dataclass
class _Marks(Policy):
    first_id: int = 0
    # An unknown piece that has one of the ambiguity codes, and otherwise only these letters, is not foreign.
    ambiguity_codes: frozenset[str] = frozenset()
    letters: frozenset[str] = frozenset()
    specials: dict[str, int] = field(default_factory=dict)
    # The number of each mark, by its piece and whether that is dropped.
    numbers: dict[tuple[str, bool], int] = field(default_factory=dict)

    def unknown(self, piece: str, unk_id: int | None) -> int | None:
        usual, letters = super().unknown(piece, unk_id), set(piece.upper())
        is_ambiguous = letters & self.ambiguity_codes and letters <= self.letters
        return usual if unk_id is not None and (usual is None or is_ambiguous) else self._mark(piece, False)

    def dropped(self, piece: str) -> int:
        return self._mark(piece, True)

    def special(self, token: str, token_id: int) -> int:
        return self.first_id + self.specials[token] if token in self.specials else token_id

    def _mark(self, piece: str, is_dropped: bool) -> int:
        # Once the spare ids run out, the last two stand for all further unknown and dropped symbols.
        others = self.spare_ids - 2
        with LOCK:
            if len(self.specials) + len(self.numbers) < others:
                self.numbers.setdefault((piece, is_dropped), len(self.specials) + len(self.numbers))
            return self.first_id + self.numbers.get((piece, is_dropped), others + is_dropped)


class MarkingEncoder:
    """Marks unknown and dropped symbols, and special tokens that are written in a record.

    With `kinds`, up to so many symbols get a mark of their own, ambiguity codes included. Without, all share one.
    """

    def __init__(self, tokenizer: DomainTokenizer, kinds: int = 0) -> None:
        plain = tokenizer.engine
        self._has_track_markers = tokenizer.writes_own_specials and tokenizer.notation.is_identity
        special_ids, codes = _foreign_specials(tokenizer), "" if kinds else tokenizer.ambiguity_codes
        self.first_mark = plain.size
        self._marks = _Marks(
            tokenizer.policy.refused_starts,
            tokenizer.policy.advice,
            spare_ids=len(special_ids) + kinds + 2,
            detail=DETAIL if kinds or (codes and not tokenizer.notation.is_identity) else 1,
            first_id=plain.size,
            ambiguity_codes=frozenset(codes),
            letters=frozenset(codes + "".join(map(str, tokenizer.examples)) if codes else ""),
            specials={str(plain.decoder.tokens[token_id]): number for number, token_id in enumerate(special_ids)},
        )
        self.engine = Engine(tokenizer.backend_tokenizer, self._marks)
        self.can_keep = not plain.backend.lacks_unk_token
        # Without an unknown token there is no id to give. One past the vocabulary decodes as U+FFFD.
        unknown = plain.size if plain.backend.unk_id is None else plain.backend.unk_id
        self._plain_ids = np.array([*range(plain.size), *special_ids, *[unknown] * (kinds + 2)], self.engine.dtype)

    @classmethod
    def shared(cls, tokenizer: DomainTokenizer) -> MarkingEncoder:
        """One for all units of work, since its tables take time to fill."""
        return tokenizer.engine.remembered("marking", lambda: cls(tokenizer))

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

    def unmarked(self, ids: Ragged) -> Ragged:
        """The ids that the tokenizer itself gives, but for merges across a dropped symbol."""
        places, plain = np.flatnonzero(ids.ids >= self.first_mark), ids.ids.copy()
        marks = plain[places]
        plain[places] = self._plain_ids[marks]
        dropped = places[np.isin(marks, [mark for mark in np.unique(marks).tolist() if self.is_dropped(mark)])]
        return Ragged(
            np.delete(plain, dropped) if len(dropped) else plain, ids.offsets - dropped.searchsorted(ids.offsets)
        )

    def is_special(self, mark: int) -> bool:
        return mark - self.first_mark < len(self._marks.specials)

    def is_catch_all(self, mark: int) -> bool:
        return mark >= len(self._plain_ids) - 2

    def is_dropped(self, mark: int) -> bool:
        with LOCK:
            dropped = [number for (_, is_dropped), number in self._marks.numbers.items() if is_dropped]
        return mark - self.first_mark in (*dropped, self._marks.spare_ids - 1)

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
                if self._has_track_markers and found.text in self.engine.vocab:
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
