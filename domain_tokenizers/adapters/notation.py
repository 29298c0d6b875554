"""How a model wants a sequence written.

value      ACGTA
words      ACG TA           width=3
k-mers     ACG CGT GTA      width=3, overlap=True
pairs      A#C#G#T#A#       width=1, separator="#", terminated=True
markers    1ACGTA2          opening="1", closing="2"
filled     AACGTA           multiple=3, filler="A"
"""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
from tokenizers import Tokenizer

from ..engine import Array, Ragged
from ..engine.ragged import offsets_of
from ..engine.runtime import kernel
from ..errors import clip

# A special token that is written out, such as <mask> or [MASK].
WRITTEN_TOKEN = re.compile(r"(<[^<>\s]+>|\[[A-Za-z][^\[\]\s]+\])")
_NEEDS_CARE = 0


@dataclass(frozen=True)
class Notation:
    """The default is the identity. Any other also drops the white space of a value, and keeps written tokens whole."""

    case: Literal["upper", "lower"] | None = None
    swap: str = ""  # A letter and what is written for it: "UT".
    width: int = 0  # Symbols in a word or a line.
    overlap: bool = False  # A word starts at every symbol.
    separator: str = " "  # One character between words.
    terminated: bool = False  # The last word has a separator too.
    annotations: str = ""  # Letters that a text may have in place of the separator, such as Foldseek's.
    opening: str = ""
    closing: str = ""
    multiple: int = 0  # The length is filled up to a multiple of this, on the left.
    filler: str = "A"

    def __post_init__(self) -> None:
        if self.multiple and self.width:
            raise ValueError("a notation has words (width) or is filled up (multiple), but not both")
        if len(self.separator.encode()) != 1 or len(self.filler.encode()) != 1 or len(self.swap) not in (0, 2):
            raise ValueError("a notation's separator and filler are one ASCII character each, and its swap is two")

    @property
    def is_identity(self) -> bool:
        return not (self.case or self.swap or self.width or self.opening or self.closing or self.multiple)

    @property
    def needs_length(self) -> bool:
        """Whether the first piece of a record can be written only once the record's length is known."""
        return bool(self.multiple)

    @property
    def context(self) -> int:
        """How many symbols before a piece are needed to write it."""
        return self.width - 1 if self.overlap else 0

    def settings(self) -> dict[str, object]:
        """The fields that are not at their default."""
        defaults = asdict(IDENTITY)
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def write(self, value: str) -> str:
        """The text of a value. A text stays as it is.

        >>> Notation("upper", width=3, overlap=True).write("acgta")
        'ACG CGT GTA'
        """
        if self.is_identity or self.has_structure(value):
            return value
        if value.isalpha():
            return self.opening + self._words(self.fold(value)) + self.closing
        parts = _symbols_and_tokens(value)
        parts[::2] = [self._words(self.fold(symbols)) for symbols in parts[::2]]
        return self.opening + self._between_parts.join(filter(None, parts)) + self.closing

    def read(self, text: str, unknown: str | None = None, stand_in: str = "") -> str:
        """The value of a text, or of its joined tokens. `stand_in` is put for each symbol of an `unknown` token."""
        text = text.removeprefix(self.opening.strip()).removesuffix(self.closing.strip())
        if unknown:
            # Lines are not tokens.
            size = self.multiple or (self.width if self.separator != "\n" else 0) or 1
            text = text.replace(unknown, stand_in * size)
        if self.is_identity:
            return text
        text = "".join(text.split())
        if self.overlap:
            return _join_overlapping(text, self.width, stand_in)
        if self.annotations and not any(letter in text for letter in self.annotations):
            # The separator also stands for a symbol that is withheld.
            return re.sub(f"(.){re.escape(self.separator)}", r"\1", text)
        return text

    def is_text(self, string: str) -> bool | None:
        """Whether a string is what the model takes. None for the identity, under which it does not show."""
        if self.is_identity:
            return None
        # A final * is how gene callers end a protein.
        return not string.endswith("*") and self.write(string) == string

    def fold(self, symbols: str) -> str:
        """In the model's case and letters."""
        if self.swap:
            symbols = symbols.replace(self.swap[0], self.swap[1]).replace(self.swap[0].lower(), self.swap[1].lower())
        return symbols.upper() if self.case == "upper" else symbols.lower() if self.case else symbols

    def write_rows(self, values: Ragged) -> Ragged:
        """`write` on rows of UTF-8 bytes."""
        if self.is_identity:
            return values
        first, last = values.offsets[[0, -1]]
        letters = values.ids[first:last].tobytes().translate(_folding_table(self))
        if _NEEDS_CARE in letters:
            return byte_rows(self.write(row.tobytes().decode()) for row in values.rows())
        return self._lay_out(Ragged(np.frombuffer(letters, np.uint8), values.offsets - first), 0, True, values.lengths)

    def write_piece(
        self, symbols: bytes, before: int, more_follow: bool, length: int | None = None, previous: bytes = b""
    ) -> Array:
        """The bytes that one piece of a record adds to its text. Each byte is one symbol.

        `before` symbols came earlier, and `previous` ends with the last `context` of them. `length` is that of the
        whole record, if the notation `needs_length`. Only the last piece may be empty.
        """
        if self.needs_length and length is None and (more_follow and not before):
            raise ValueError("this notation fills a record on the left, so it needs the record's length")
        kept = min(self.context, before)
        if len(previous) < kept:
            raise ValueError(f"overlapping words need the {kept} symbols before a piece")
        letters = (previous[len(previous) - kept :] + symbols).translate(_folding_table(self, marks=False))
        row = Ragged(np.frombuffer(letters, np.uint8), np.array([kept, len(letters)]))
        return self._lay_out(row, before, not more_follow, np.array([length or len(symbols)])).ids

    def positions(self, indices: Array, lengths: Array | int) -> Array:
        """Where the symbols at `indices` stand in the text of a value of `lengths` symbols.

        A symbol of overlapping words stands in the word that starts with it, or else in the last word.
        """
        start = len(self.opening) + self._fill(np.asarray(lengths))
        if self.overlap:
            words = np.minimum(indices, np.maximum(lengths - self.width, 0))
            return start + indices + words * self.width
        return start + indices + (indices // self.width if self.width else 0)

    def is_plain(self, symbols: bytes) -> bool:
        """Whether each byte is one symbol, as `positions` assumes."""
        return _NEEDS_CARE not in symbols.translate(_folding_table(self))

    def places(self, value: str) -> list[int]:
        """Where each symbol of any value stands in its text. A written token is one symbol."""
        if self.has_structure(value):
            value = self._symbols_of(value)
        places, shift = [], 0
        for number, part in enumerate(_symbols_and_tokens(value)):
            is_token = number % 2
            found = [len(self.opening)] if is_token else self.positions(np.arange(len(part)), len(part)).tolist()
            places += [shift + place for place in found]
            shift += len(part if is_token else self._words(part)) + len(self._between_parts) * bool(part)
        return places

    def indices(self, positions: Array, lengths: Array | int) -> Array:
        """The inverse of `positions`. A separator or an opening gives the next symbol, and a closing the length."""
        inner = np.maximum(positions - len(self.opening) - self._fill(np.asarray(lengths)), 0)
        if not self.width:
            return np.minimum(inner, lengths)
        words, columns = np.divmod(inner, self.width + 1)
        if not self.overlap:
            return np.minimum(words * self.width + columns, lengths)
        found = np.where(columns == self.width, words + 1, words + columns)
        return np.where(inner >= self._size(np.asarray(lengths)), lengths, found)

    @property
    def _between_parts(self) -> str:
        return self.separator if self.width and not self.terminated else ""

    def _symbols_of(self, text: str) -> str:
        """A value whose own text has its symbols in the same places."""
        if self.annotations:
            return re.sub(rf"{WRITTEN_TOKEN.pattern}|(.).", lambda found: found[1] or found[2], text)
        parts = WRITTEN_TOKEN.split(text.removeprefix(self.opening).removesuffix(self.closing))
        parts[::2] = map(self.read, parts[::2])
        if not self.write(value := "".join(parts)).startswith(text.rstrip()):
            raise ValueError(f"{clip(text)} is neither a value nor the text of one")
        return value

    def has_structure(self, string: str) -> bool:
        """Whether a string has the markers, words or annotations that only a text has. It may be a prompt."""
        if self.opening:
            return string.startswith((self.opening.strip(), self.closing.strip() or self.opening))
        if self.annotations:
            pair = rf"[^a-z\s][{re.escape(self.annotations + self.separator)}]"
            return re.fullmatch(rf"(?:{WRITTEN_TOKEN.pattern}|{pair})+", string) is not None
        if not self.overlap or self.separator not in string:
            return False
        words = string.split(self.separator)
        plain = [word for word in words if not WRITTEN_TOKEN.fullmatch(word)]
        return all(len(word) == self.width and word == self.fold(word) for word in plain) and all(
            word[1:] == following[:-1] or WRITTEN_TOKEN.search(word + following) for word, following in pairwise(words)
        )

    def _words(self, symbols: str) -> str:
        if not self.width or not symbols:
            return self.filler * self._fill(len(symbols)) + symbols
        if self.overlap and len(symbols) > 16 * self.width and symbols.isascii():
            # A column of all words at a time.
            letters, count, stride = symbols.encode(), len(symbols) - self.context, self.width + 1
            text = bytearray(self.separator.encode() * (count * stride))
            for column in range(self.width):
                text[column::stride] = letters[column : column + count]
            return text[: None if self.terminated else -1].decode()
        if self.width == 1:
            words: Iterable[str] = symbols
        else:
            starts = range(max(len(symbols) - self.context, 1)) if self.overlap else range(0, len(symbols), self.width)
            words = [symbols[start : start + self.width] for start in starts]
        return self.separator.join(words) + self.separator * self.terminated

    def _fill[Counts: (int, Array)](self, lengths: Counts) -> Counts:
        return -lengths % self.multiple if self.multiple else lengths * 0

    def _size(self, counts: Array) -> Array:
        """The length of the words of so many symbols, without a final separator."""
        if self.overlap:
            return counts + np.maximum(counts - self.width, 0) * self.width
        return counts + np.maximum(counts - 1, 0) // self.width if self.width else counts

    def _lay_out(self, letters: Ragged, before: int, is_last: bool, lengths: Array) -> Ragged:
        """Rows of folded letters as text. Each continues a record of which `before` symbols are written."""
        if not (self.width or self.multiple or self.opening or self.closing):
            return letters
        opening, closing = self.opening.encode() * (before == 0), self.closing.encode() * is_last
        counts = before + letters.lengths
        leading = len(opening) + self._fill(lengths) * (before == 0)
        trailing = len(closing) + (self.terminated and is_last) * (counts > 0)
        offsets = offsets_of(leading + self._size(counts) - self._size(np.array(before)) + trailing)

        # Whatever is not overwritten is a separator or a filler.
        text = np.full(offsets[-1], ord(self.separator if self.width else self.filler), np.uint8)
        text[offsets[:-1, None] + np.arange(len(opening))] = list(opening)
        text[offsets[1:, None] + np.arange(-len(closing), 0)] = list(closing)
        width = self.width or before + len(letters.ids) + 1
        kernel(_copy_words, len(text))(*letters, before, width, self.context, text, offsets[:-1] + leading)
        return Ragged(text, offsets)


IDENTITY = Notation()


def best_notation(backend: Tokenizer, sample: str, layouts: Iterable[Notation], swap: str = "") -> Notation:
    """The first of `layouts`, in the case that the vocabulary has, under which it keeps the most of `sample`.

    The identity, if the tokenizer itself takes any case, white space, and both letters of `swap`.
    """
    specials = {token_id for token_id, token in backend.get_added_tokens_decoder().items() if token.special}

    def kept(text: str) -> int:
        try:
            ids = backend.encode(text, add_special_tokens=False).ids
        except Exception:  # Without an unknown token, `tokenizers` raises a bare Exception.
            return 0
        tokens = [backend.id_to_token(token_id) for token_id in ids if token_id not in specials]
        return sum(letter.isascii() and letter.isalpha() for letter in WRITTEN_TOKEN.sub("", "".join(tokens)))

    def is_taken_alike(*texts: str) -> bool:
        return len({tuple(backend.encode(text, add_special_tokens=False).ids) for text in texts}) == 1

    spellings = [sample, sample.lower(), f"{sample[:7]}\n{sample[7:]}"]
    swapped = [sample.replace(pair[0], pair[1]) for pair in (swap, swap[::-1]) if pair]
    if all(kept(text) == len(sample) for text in [*spellings, *swapped]) and is_taken_alike(*spellings):
        return IDENTITY
    cases: tuple[Literal["upper", "lower"], ...] = ("upper", "lower")
    candidates = [replace(layout, case=case, swap=swap) for case in cases for layout in layouts]
    return max(candidates, key=lambda notation: min(kept(notation.write(sample)), len(sample)))


def _symbols_and_tokens(value: str) -> list[str]:
    """Stretches of symbols without white space, with a written token between each two."""
    if "<" not in value and "[" not in value:
        return ["".join(value.split())]
    return ["".join(part.split()) for part in WRITTEN_TOKEN.split(value)]


def upper_symbols(text: str) -> str:
    """In upper case, but for the tokens that are written out."""
    parts = WRITTEN_TOKEN.split(text) if "<" in text or "[" in text else [text]
    parts[::2] = map(str.upper, parts[::2])
    return "".join(parts)


def byte_rows(texts: Iterable[str]) -> Ragged:
    encoded = [text.encode() for text in texts]
    return Ragged(np.frombuffer(b"".join(encoded), np.uint8), offsets_of([len(text) for text in encoded]))


@lru_cache(maxsize=64)
def _folding_table(notation: Notation, marks: bool = True) -> bytes:
    """With `marks`, a byte that may be more than a plain symbol becomes _NEEDS_CARE."""
    table = bytearray(notation.fold(bytes(range(128)).decode()).encode() + bytes(range(128, 256)))
    signs = "<[" + notation.opening[:1] + notation.closing[:1] + notation.separator + notation.annotations
    for byte in [*range(ord(" ") + 1), *signs.encode(), *range(128, 256)] if marks else ():
        table[byte] = _NEEDS_CARE
    return bytes(table)


def _join_overlapping(text: str, width: int, stand_in: str) -> str:
    """The symbols of an unknown word are taken from its neighbours, where they have them."""
    if len(text) <= width:
        return text
    if len(text) % width:
        raise ValueError(f"the tokens are not all words of {width} symbols")
    words = np.frombuffer(text.encode("ascii", "replace"), np.uint8).reshape(-1, width)
    blank = ord(stand_in or "\0")
    symbols = np.full(len(words) + width - 1, blank, np.uint8)
    for column, letters in enumerate(words.T):
        seen = symbols[column : column + len(words)]
        if (differs := (seen != letters) & (seen != blank) & (letters != blank)).any():
            raise ValueError(f"word {differs.argmax()} does not overlap its neighbours, so the words are no sequence")
        np.copyto(seen, letters, where=letters != blank)
    return symbols.tobytes().decode()


def _copy_words(
    letters: Array, offsets: Array, before: int, width: int, context: int, text: Array, starts: Array
) -> None:
    """Skips one place between words, and starts each further word with the `context` letters before it."""
    for row in range(len(starts)):
        source, last, target = offsets[row], offsets[row + 1], starts[row]
        # How many letters the word in hand still takes.
        room = width - before if before < width else 0 if context else -before % width
        while source < last:
            if room == 0:
                source, target, room = source - context, target + 1, width
            count = min(room, last - source)
            word, place = letters[source:], text[target:]
            for at in range(count):
                place[at] = word[at]
            source, target, room = source + count, target + count, 0
