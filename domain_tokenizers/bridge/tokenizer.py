"""What every adapter inherits besides the contract: the stock API on the engine, `parse` and `prompt`."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from transformers import BatchEncoding

from ..engine import IGNORED_LABEL, Array, Engine, Ragged
from ..engine.texts import Texts
from .decoding import DecodingOnEngine, as_row
from .padding import PaddingOnEngine
from .saved.saving import SavedAsStockParts

_CONTENT, _BOUNDARY, _FOREIGN = range(3)
_BOUNDARY_ROLES = ("bos_token", "eos_token", "cls_token", "sep_token")


def strings(batch: Iterable[str]) -> list[str]:
    """The texts of a batch. Raises TypeError for one text, or for anything else that is no batch of texts."""
    texts = Texts.of(batch)
    return [texts[row] for row in range(len(texts))]


class EngineTokenizer(PaddingOnEngine, DecodingOnEngine, SavedAsStockParts):
    # The roles of the special tokens that may stand inside a value.
    inline_roles: ClassVar[tuple[str, ...]] = ()
    # Whether any text can be spelled, as by an LLM's tokenizer.
    knows_prose: ClassVar[bool] = False

    # For decoder models: the template ends no text, so that a prompt stays open. Collators add the end token.
    causal = False

    def _frame(self, causal: bool, add_bos_token: bool | None, add_eos_token: bool | None) -> None:
        if not isinstance(causal, bool):
            raise TypeError(f"causal must be True or False, not {causal!r}")
        if causal and add_eos_token:
            raise ValueError("causal=True ends no text, so it cannot go with add_eos_token=True")
        self.causal = causal
        # A saved template is open already, and may have been made without a start token.
        if causal and not self._stamp.get("causal"):
            self._leave_texts_open(with_start=not self.writes_own_specials)
        if add_bos_token is not None:
            self.add_bos_token = add_bos_token
        if add_eos_token is not None:
            self.add_eos_token = add_eos_token

    @property
    def writes_own_specials(self) -> bool:
        """Whether start and end tokens are part of the text, so that the template need add none."""
        raise NotImplementedError

    def _convert_token_to_id_with_added_voc(self, token: str) -> int:
        """Also finds a token as it is written in a text: "A" where the vocabulary has "a"."""
        backend = self._tokenizer
        token_id = backend.token_to_id(token)
        if token_id is None and backend.normalizer is not None:
            token_id = backend.token_to_id(backend.normalizer.normalize_str(token))
        return self.unk_token_id if token_id is None else token_id

    # As transformers' `EsmTokenizer` has them.

    @property
    def all_tokens(self) -> list[str | None]:
        return self.engine.decoder.tokens[: self.vocab_size]

    def token_to_id(self, token: str) -> int:
        return self._convert_token_to_id_with_added_voc(token)

    def id_to_token(self, index: int) -> str:
        return (self._tokenizer.id_to_token(index) if index >= 0 else None) or self.unk_token

    def from_text(self, text: str) -> Any:
        raise NotImplementedError

    def parse(self, ids: ArrayLike) -> Any:
        """One row of ids, with or without special tokens and padding, as a value of the domain.

        Raises ValueError where the ids are no such value: nothing is dropped to make one.

        >>> load("dna").parse([2, 4, 5, 1, 3, 0])
        'ACN'
        """
        return self.from_text(self.spell(ids))

    def spell(self, ids: ArrayLike) -> str:
        """The tokens of one row, joined, without the padding and the special tokens around them."""
        row, engine = self._current_ids(as_row(ids)), self.engine
        outside = ((row < 0) | (row >= engine.size)) & (row != IGNORED_LABEL)
        if outside.any():
            index = outside.argmax()
            raise ValueError(f"id {row[index]} at index {index} is outside the vocabulary of {engine.size} tokens")

        places = np.flatnonzero(
            (row != IGNORED_LABEL) & ((row != self.pad_token_id) | (self.pad_token == self.eos_token))
        )
        kinds = self._token_kinds(engine)[row[places]]
        inner = np.flatnonzero(kinds != _BOUNDARY)
        span = slice(inner[0], inner[-1] + 1) if len(inner) else slice(0)
        places, kinds = places[span], kinds[span]
        if kinds.any():
            index = places[kinds.nonzero()[0][0]]
            token = engine.decoder.tokens[row[index]]
            raise ValueError(f"id {row[index]} ({token}) at index {index} cannot stand inside a value of {self.domain}")
        return engine.decoder.spell(Ragged(row[places], np.array([0, len(places)])), skip_special_tokens=False)[0]

    def may_stand_inside(self) -> Array:
        """For each id, whether it may stand inside a value."""
        return self._token_kinds(self.engine) == _CONTENT

    def _token_kinds(self, engine: Engine) -> Array:
        # Roles can change while the engine stays.
        key = "kinds of tokens", *map(str, self._special_tokens_map.values())
        return engine.remembered(key, lambda: self._find_token_kinds(engine))

    def _find_token_kinds(self, engine: Engine) -> Array:
        decoder, named = engine.decoder, self._ids_of_roles(*self._special_tokens_map)
        # Some vocabularies make a symbol of the domain special, such as the | between chains.
        symbols = {token_id for token_id in decoder.special_ids if len(decoder.tokens[token_id] or "") == 1}
        kinds = np.full(engine.size, _CONTENT, np.int8)
        kinds[[*(decoder.special_ids - symbols), *named, *decoder.unused_ids]] = _FOREIGN
        kinds[engine.templates[True, True].special_ids + engine.templates[False, True].special_ids] = _BOUNDARY
        kinds[self._ids_of_roles(*_BOUNDARY_ROLES)] = _BOUNDARY
        # GPT-2 calls its end token unknown too.
        is_end_unknown = self.unk_token == self.eos_token
        kinds[
            self._ids_of_roles(*(role for role in self.inline_roles if role != "unk_token" or not is_end_unknown))
        ] = _CONTENT
        return kinds

    def _ids_of_roles(self, *roles: str) -> list[int]:
        tokens = [self._special_tokens_map.get(role) for role in roles]
        ids = [self._tokenizer.token_to_id(str(token)) for token in tokens if token is not None]
        return [token_id for token_id in ids if token_id is not None]

    def prompt(self, texts: str | Sequence[str], return_tensors: str | None = None) -> BatchEncoding:
        """A batch for `generate`: padded on the left, and without the token that would end each text.

        >>> load("arithmetic").prompt(["1+2=", "7="])["input_ids"]
        [[103, 1, 100, 2, 102], [105, 105, 103, 7, 102]]
        """
        opening, closing = self.engine.templates[False, True].before, [self.eos_token_id]
        rows = self.encode_ragged([texts] if isinstance(texts, str) else texts, add_special_tokens=False).tolist()
        rows = [opening + (row[:-1] if row[-1:] == closing else row) for row in rows]
        # A model needs at least one token to go on from.
        rows = [row or self._ids_of_roles("bos_token", "eos_token")[:1] for row in rows]
        return self.pad(
            {"input_ids": rows}, padding_side="left", return_attention_mask=True, return_tensors=return_tensors
        )
