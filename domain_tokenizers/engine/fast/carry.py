"""A text that arrives in pieces."""

import codecs
from dataclasses import dataclass, field

from ..backend import MAX_TEXT_LENGTH
from ..compile.stages import stands_alone
from .route import Progress, Route
from .tokens import Tokens


@dataclass
class OpenText:
    """The route takes the pieces for as long as it can. Should it refuse one, the backend needs the text from its
    start, so the pieces are kept for as long as the backend could take them."""

    route: Route | None
    progress: Progress = field(default_factory=Progress)
    pieces: list[str] = field(default_factory=list)
    length: int = 0
    tokens_given: int = 0
    cut_character: bytes = b""
    held_back: str = ""

    def add(self, piece: str | bytes | memoryview, is_last: bool, row: int) -> Tokens | None:
        """The tokens that the piece settles. None once the text is the backend's."""
        text = self._decode(piece, is_last, row)
        self.length += len(text)
        if self.length <= MAX_TEXT_LENGTH:
            self.pieces.append(text)
        else:
            self.pieces.clear()
        tokens = None
        if self.route:
            text = self.held_back + text
            cut = _before_last_letter(text) if self.route.pipeline.composes and not is_last else len(text)
            tokens, self.held_back = self.route.resume(self.progress, text[:cut], is_last), text[cut:]
        if tokens is None:
            self.route = None
        else:
            self.tokens_given += len(tokens.columns[0])
        return tokens

    def _decode(self, piece: str | bytes | memoryview, is_last: bool, row: int) -> str:
        if isinstance(piece, str) and not self.cut_character:
            return piece
        data = piece.encode() if isinstance(piece, str) else piece
        data = self.cut_character + data if self.cut_character else data
        try:
            text, used = codecs.utf_8_decode(data, "strict", is_last)
        except UnicodeError as error:
            raise ValueError(f"text {row} is not valid Unicode: {error}") from None
        self.cut_character = bytes(data[used:])
        return text


def _before_last_letter(text: str) -> int:
    """The next piece may start with an accent for that letter."""
    return next((index for index in reversed(range(len(text))) if stands_alone(text[index])), 0)


@dataclass
class Carry:
    """Lets a long text arrive in pieces. While `is_open`, a batch's last text goes on in the next batch's first.

    The ids of the pieces, joined, are those of the whole. A piece's last ids may come with a later piece.
    """

    is_open: bool = False
    text: OpenText | None = None
