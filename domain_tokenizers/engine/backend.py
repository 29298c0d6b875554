"""The slow, complete route: a private copy of the `tokenizers` backend."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from ..errors import UnknownSymbolError
from .policy import Policy
from .runtime import LOCK

# The backend needs about 400 bytes for each character of a text.
MAX_TEXT_LENGTH = 1 << 24


class Unknown(NamedTuple):
    """A piece outside the vocabulary, or a special token that is written out."""

    token_index: int
    position: int
    text: str
    token_id: int | None


class Backend:
    def __init__(self, spec: dict[str, Any], policy: Policy) -> None:
        self._policy = policy
        self._specials = {token["id"]: token["content"] for token in spec["added_tokens"] if token["special"]}
        model = spec["model"]
        self._unk_token = model.get("unk_token")
        if model.get("unk_id") is not None:
            self._unk_token = model["vocab"][model["unk_id"]][0]
        # Without an unknown token the backend fails and does not say where. Any token can stand in to show the place.
        self.lacks_unk_token = bool(model.get("unk_token")) and self._unk_token not in model["vocab"]
        if self.lacks_unk_token:
            self._unk_token = max(model["vocab"], key=len)
            model = {**model, "unk_token": self._unk_token}
        bare = {**spec, "model": model, "truncation": None, "padding": None, "post_processor": None}
        self.tokenizer = Tokenizer.from_str(json.dumps(bare))
        self._shown_as = self.tokenizer.token_to_id(self._unk_token) if self._unk_token else None
        self.unk_id = None if self.lacks_unk_token else self._shown_as

    def encode(self, texts: Sequence[str], rows: Sequence[int]) -> list[list[int]]:
        """Ids without special tokens. `rows` number the texts in errors."""
        for row, text in zip(rows, texts, strict=True):
            check_length(text, row)
        encoded = []
        for row, text, encoding in zip(rows, texts, self.tokenizer.encode_batch(list(texts)), strict=True):
            ids = encoding.ids
            for unknown in self._unknowns(text, encoding):
                if unknown.token_id is None:
                    raise UnknownSymbolError(unknown.text, row, unknown.position, self._policy.advice)
                ids[unknown.token_index] = unknown.token_id
            encoded.append(ids)
        return encoded

    def unknowns(self, text: str) -> Iterator[Unknown]:
        return self._unknowns(text, self.tokenizer.encode(text))

    def normalize(self, text: str) -> str:
        return self.tokenizer.normalizer.normalize_str(text) if self.tokenizer.normalizer else text

    def _unknowns(self, text: str, encoding: Any) -> Iterator[Unknown]:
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


def check_length(text: str, row: int) -> None:
    if len(text) > MAX_TEXT_LENGTH:
        index = next((index for index, character in enumerate(text) if character > "\x7f"), None)
        cause = "this call or pipeline" if index is None else f"the character {text[index]!r} at index {index}"
        raise ValueError(
            f"text {row} has {len(text):,} characters, and {cause} needs the tokenizers backend, "
            f"which is limited to {MAX_TEXT_LENGTH:,} characters a text"
        )


_tokenizer_of = lru_cache(maxsize=8)(Tokenizer.from_str)


def stock_encodings(
    serialized: str, columns: Sequence[Sequence[str]], add_special_tokens: bool, truncation: Any, padding: Any
) -> list[Any]:
    """The backend's `Encoding` objects, which know words and offsets, for one column of texts or for two."""
    for column in columns:
        for row, text in enumerate(column):
            check_length(text, row)
    inputs = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
    with LOCK:
        tokenizer = _tokenizer_of(serialized)
        configure(tokenizer, truncation and truncation._asdict(), padding and padding._asdict())
        return tokenizer.encode_batch(list(inputs), add_special_tokens=add_special_tokens)


def configure(tokenizer: Tokenizer, truncation: dict | None, padding: dict | None) -> None:
    if truncation:
        tokenizer.enable_truncation(**truncation)
    else:
        tokenizer.no_truncation()
    if padding:
        tokenizer.enable_padding(**padding)
    else:
        tokenizer.no_padding()
