"""The last stage of a pipeline: pieces -> ids."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from tokenizers import models

from ..policy import Policy
from .patterns import InexpressibleError
from .stages import END, MAX_HELD, Item, Mark, bounded, dropped
from .word_pieces import symbol_of


@dataclass
class Model:
    vocab: dict[str, int]
    unk_id: int | None
    policy: Policy
    growth: ClassVar[int] = 1

    def _unknown(self, piece: str) -> int:
        token_id = self.policy.unknown(piece[: self.policy.detail], self.unk_id)
        if token_id is None:
            raise InexpressibleError("a piece that has no id")
        return token_id


@dataclass
class WholeWords(Model):
    """The WordLevel model. The state is the piece so far, and whether it can still become a token."""

    start: ClassVar[tuple[str, bool]] = ("", True)
    prefixes: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.prefixes = {token[:end] for token in self.vocab for end in range(1, len(token))}

    def feed(self, state: tuple[str, bool], character: str, out: list[Item]) -> tuple[str, bool]:
        piece, viable = state
        if character != END:
            out.append(Mark.PART)
            piece += character
            viable = viable and (piece in self.vocab or piece in self.prefixes)
            return (piece if viable else piece[: self.policy.detail]), viable
        if piece:
            out += [self.vocab[piece] if viable and piece in self.vocab else self._unknown(piece), Mark.WORD]
        return self.start


@dataclass
class SpelledWords(Model):
    """The WordPiece model, which can undo a whole piece at its last character. So it is asked about whole pieces.

    The state is the piece so far, and whether it is still short enough to be known.
    """

    model: models.WordPiece
    start: ClassVar[tuple[str, bool]] = ("", True)

    def feed(self, state: tuple[str, bool], character: str, out: list[Item]) -> tuple[str, bool]:
        piece, viable = state
        if character != END:
            if viable and len(piece) < self.model.max_input_chars_per_word:
                return bounded(piece + character), True
            out += [Mark.PART] * (len(piece) + 1 if viable else 1)
            return (piece + character)[: self.policy.detail], False
        if not viable:
            out.append(self._unknown(piece))
        for token in self.model.tokenize(piece) if piece and viable else ():
            out += [Mark.PART] * len(piece.encode()[slice(*token.offsets)].decode())
            out.append(self._unknown(piece) if token.id == self.unk_id and token.value != piece else token.id)
        out += [Mark.WORD] if piece else []
        return self.start


@dataclass
class Symbols:
    """Passes characters on to `WordPieces`. The state is whether a piece has begun."""

    codes: dict[int, int]
    start: ClassVar[bool] = False
    growth: ClassVar[int] = 1

    def feed(self, has_begun: bool, character: str, out: list[Item]) -> bool:
        if character == END:
            out += [Mark.WORD] * has_begun
        elif symbol_of(character) in self.codes:
            out += [Mark.PART, symbol_of(character)]
        else:
            raise InexpressibleError("a character beyond ASCII that is in no token")
        return character != END


class Spelling(NamedTuple):
    has_begun: bool = False
    # The start of the run of unknown characters that is being fused.
    unknown: str = ""
    late_drops: int = 0


@dataclass
class Characters(Model):
    """The BPE model before any merge: an id for each character."""

    drops_unknowns: bool
    fuses_unknowns: bool
    has_byte_fallback: bool
    ends_words: bool
    # The backend counts offsets as if what it drops had stood at the end of the piece.
    drops_late: bool
    start: ClassVar[Spelling] = Spelling()

    def feed(self, state: Spelling, character: str, out: list[Item]) -> Spelling:
        has_begun, unknown, late_drops = state
        if unknown and (character == END or character in self.vocab):
            out.append(self._unknown(unknown))
            unknown = ""
        if character == END:
            out += [Mark.DROP] * late_drops + [Mark.WORD] * has_begun
            return self.start

        origin = getattr(character, "origin", character)
        is_adrift = self.drops_late and self.drops_unknowns and (late_drops or character not in self.vocab)
        if is_adrift and not character.isascii():
            raise InexpressibleError("offsets that drift by the bytes of a character")
        if character in self.vocab:
            out += [Mark.PART, self.vocab[character]]
        elif self.has_byte_fallback or late_drops == MAX_HELD:
            raise InexpressibleError("a character outside the vocabulary")
        elif self.drops_unknowns and self.drops_late:
            late_drops += 1
        elif self.drops_unknowns:
            out += dropped(origin, self.policy)
        elif self.fuses_unknowns:
            out.append(Mark.PART)
            unknown = (unknown + (origin or character))[: self.policy.detail]
        else:
            out += [Mark.PART, self._unknown(origin or character)]
        return Spelling(self.ends_words, unknown, late_drops)
