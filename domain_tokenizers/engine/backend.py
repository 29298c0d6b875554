"""The slow, complete route: a private copy of the `tokenizers` backend."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer

from ..errors import UnknownSymbolError
from .policy import Policy
from .runtime import LOCK, built_once
from .spec import Spec, set_parts

# The backend needs about 400 bytes for each character of a text.
MAX_TEXT_LENGTH = 1 << 24
# An unknown token for a model that has none.
_GAP = "\0gap\0"

Span = tuple[int, int]


class Unknown(NamedTuple):
    """A piece outside the vocabulary, a special token that is written out, or a dropped character with a mark.

    A dropped character's `token_index` is that of the token after it.
    """

    token_index: int
    position: int
    text: str
    token_id: int | None


class Token(NamedTuple):
    id: int
    start: int
    end: int
    word: int


class Backend:
    def __init__(self, serialized: str, spec: Spec, policy: Policy, python_parts: dict[str, object]) -> None:
        self._spec, self._policy, self._python_parts = spec, policy, python_parts
        self._specials = {token["id"]: token["content"] for token in spec["added_tokens"] if token["special"]}
        model = spec["model"]
        self._unk_token = model.get("unk_token")
        if model.get("unk_id") is not None:
            self._unk_token = model["vocab"][model["unk_id"]][0]
        # Without an unknown token the backend fails and does not say where. Any token can stand in to show the place.
        self.lacks_unk_token = bool(model.get("unk_token")) and self._unk_token not in model["vocab"]
        if self.lacks_unk_token:
            self._unk_token = max(model["vocab"], key=len)
            serialized = json.dumps({**spec, "model": {**model, "unk_token": self._unk_token}})
        self._drops_unknowns = model["type"] == "BPE" and not (self._unk_token or model["byte_fallback"])
        self.tokenizer = _bare_copy(serialized, python_parts)
        self._shown_as = self.tokenizer.token_to_id(self._unk_token) if self._unk_token else None
        self.unk_id = None if self.lacks_unk_token else self._shown_as

    def encode(self, texts: Sequence[str], rows: Sequence[int]) -> list[list[int]]:
        """Ids without special tokens. `rows` number the texts in errors."""
        if self._policy.marks_drops:
            return [[token.id for token in tokens] for tokens in self.place(texts, rows, as_stock=False)]
        return [ids for _, _, ids in self._encodings(texts, rows)]

    def place(self, texts: Sequence[str], rows: Sequence[int], as_stock: bool) -> list[list[Token]]:
        """As `encode`, with places: the true ones, or the backend's own. Words count from 1."""
        placed = []
        for text, encoding, ids in self._encodings(texts, rows):
            spans = encoding.offsets if as_stock else self._true_spans(text, encoding)
            tokens = [
                Token(token_id, start, end, word + 1)
                for token_id, (start, end), word in zip(ids, spans, encoding.word_ids, strict=True)
            ]
            marks = [Token(mark, at, at + 1, 0) for at, mark in self._drops(text, encoding)]
            placed.append(sorted(tokens + marks, key=lambda token: token.start) if marks else tokens)
        return placed

    def unknowns(self, text: str) -> Iterator[Unknown]:
        encoding = self.tokenizer.encode(text)
        found = list(self._unknowns(text, encoding))
        if drops := list(self._drops(text, encoding)):
            starts = [start for start, _ in self._true_spans(text, encoding)]
            found += [Unknown(bisect_left(starts, at), at, text[at], mark) for at, mark in drops]
        return iter(sorted(found, key=lambda unknown: unknown.position))

    def follow(self, python_parts: dict[str, object]) -> None:
        """Takes the parts that are written in Python as they are now: nothing tells whether they were swapped."""
        self._python_parts = python_parts
        set_parts(self.tokenizer, python_parts)

    def normalize(self, text: str) -> str:
        return self.tokenizer.normalizer.normalize_str(text) if self.tokenizer.normalizer else text

    def _copy(self, **changes: Spec | None) -> Tokenizer:
        kept = {name: part for name, part in self._python_parts.items() if name not in changes}
        return _bare_copy(json.dumps(self._spec | changes), kept)

    @built_once
    def _unmerged(self) -> Tokenizer:
        """Gives each character that reaches a BPE model a token, and so its true place."""
        model = self._spec["model"]
        vocab = {**model["vocab"], _GAP: max(model["vocab"].values(), default=0) + 1}
        changes = {"vocab": vocab, "merges": [], "unk_token": _GAP, "ignore_merges": False}
        return self._copy(model=model | changes)

    @built_once
    def _unsplit(self) -> Tokenizer:
        """Gives each character that the normalizer leaves a token."""
        model = {"type": "BPE", "vocab": {_GAP: 0}, "merges": [], "unk_token": _GAP}
        return self._copy(model=model, pre_tokenizer=None)

    def _encodings(self, texts: Sequence[str], rows: Sequence[int]) -> Iterator[tuple[str, Encoding, list[int]]]:
        for row, text in zip(rows, texts, strict=True):
            check_length(len(text), row)
        encodings = map(self.tokenizer.encode, texts) if len(texts) < 2 else self.tokenizer.encode_batch(list(texts))
        for row, text, encoding in zip(rows, texts, encodings, strict=True):
            ids = encoding.ids
            for unknown in self._unknowns(text, encoding):
                if unknown.token_id is None:
                    raise UnknownSymbolError(unknown.text, row, unknown.position, self._policy.advice)
                ids[unknown.token_index] = unknown.token_id
            yield text, encoding, ids

    def _kept_letters(self, text: str) -> list[tuple[str, Span]]:
        letters = self._unmerged.encode(text)
        return [(token, span) for token, span in zip(letters.tokens, letters.offsets, strict=True) if token != _GAP]

    def _true_spans(self, text: str, encoding: Encoding) -> list[Span]:
        """The backend's offsets leave out what a BPE model drops, so those after it in the word are too low."""
        if not self._drops_unknowns:
            return encoding.offsets
        prefix, suffix = (self._spec["model"][key] or "" for key in ("continuing_subword_prefix", "end_of_word_suffix"))
        letters, spans = iter(self._kept_letters(text)), []
        for token in encoding.tokens:
            first, (start, end) = next(letters)
            further = 0 if first == token else len(token.removeprefix(prefix).removesuffix(suffix)) - 1
            spans.append((start, max([end, *(span[1] for _, span in islice(letters, further))])))
        return spans

    def _drops(self, text: str, encoding: Encoding) -> Iterator[tuple[int, int]]:
        """The position and the mark of each character that the normalizer leaves and that is in no token."""
        if not self._policy.marks_drops:
            return
        kept = [span for _, span in self._kept_letters(text)] if self._drops_unknowns else encoding.offsets
        left = {start for start, _ in self._unsplit.encode(text).offsets}
        for position in sorted(left.difference(*(range(*span) for span in kept))):
            piece = self.normalize(text[position]).strip()
            if piece and (mark := self._policy.dropped(piece)) is not None:
                yield position, mark

    def _unknowns(self, text: str, encoding: Encoding) -> Iterator[Unknown]:
        for index, token_id in enumerate(encoding.ids):
            if token_id != self._shown_as and token_id not in self._specials:
                continue
            start, end = encoding.token_to_chars(index)
            piece = text[start:end]
            if token_id == self._shown_as and piece.strip() != self._unk_token:
                normalized = self.normalize(piece)[: self._policy.detail]
                yield Unknown(index, start, piece, self._policy.unknown(normalized, self.unk_id))
            elif self._specials.get(token_id) == piece.strip():
                yield Unknown(index, start, piece, self._policy.special(self._specials[token_id], token_id))


def _bare_copy(serialized: str, python_parts: dict[str, object]) -> Tokenizer:
    """It adds no token to a text, and cuts none."""
    tokenizer = Tokenizer.from_str(serialized)
    configure(tokenizer, truncation=None, padding=None)
    set_parts(tokenizer, {**python_parts, "post_processor": None})
    return tokenizer


def check_length(length: int, row: int, reason: str | None = None) -> None:
    if length > MAX_TEXT_LENGTH:
        reason = reason or "The engine does not cover this call or pipeline, or a symbol of this text."
        raise ValueError(
            f"text {row} needs the tokenizers backend, which is limited to {MAX_TEXT_LENGTH:,} characters a text, "
            f"and it has {length:,} or more. {reason}"
        )


_tokenizer_of = lru_cache(maxsize=8)(Tokenizer.from_str)


def stock_encodings(
    serialized: str,
    columns: Sequence[Sequence[str]],
    add_special_tokens: bool,
    truncation: dict | None,
    padding: dict | None,
    overflows: bool,
) -> list[Encoding]:
    """The backend's `Encoding` of each row, for one column of texts or for two."""
    for column in columns:
        for row, text in enumerate(column):
            check_length(len(text), row)
    inputs = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
    with LOCK:
        tokenizer = _tokenizer_of(serialized)
        configure(tokenizer, truncation, padding)
        encodings = tokenizer.encode_batch(list(inputs), add_special_tokens=add_special_tokens)
    return [row for first in encodings for row in (first, *first.overflowing)] if overflows else encodings


def configure(tokenizer: Tokenizer, truncation: dict | None, padding: dict | None) -> None:
    if truncation:
        tokenizer.enable_truncation(**truncation)
    else:
        tokenizer.no_truncation()
    if padding:
        tokenizer.enable_padding(**padding)
    else:
        tokenizer.no_padding()
