"""What every adapter inherits besides the contract: the stock API on the engine, `parse` and `prompt`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from transformers import BatchEncoding

from ..engine import IGNORED_LABEL, Ragged
from .decoding import DecodingOnEngine, as_ids
from .framing import Framing
from .padding import PaddingOnEngine
from .saved.files import STAMP
from .saved.saving import SavedAsStockParts


class EngineTokenizer(PaddingOnEngine, DecodingOnEngine, Framing, SavedAsStockParts):
    # The roles of the special tokens that may stand inside a value.
    inline_roles: ClassVar[tuple[str, ...]] = ()

    # For decoder models: the template ends no text, so that a prompt stays open. Collators add the end token.
    causal = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        ends = {name: kwargs.pop(name, None) for name in ("add_bos_token", "add_eos_token")}
        super().__init__(*args, **kwargs)
        self.causal = kwargs.get("causal", False)
        if not isinstance(self.causal, bool):
            raise TypeError(f"causal must be True or False, not {self.causal!r}")
        if self.causal and ends["add_eos_token"]:
            raise ValueError("causal=True ends no text, so it cannot go with add_eos_token=True")
        # A saved template is open already, and may have been made without a start token.
        if self.causal and not kwargs.get(STAMP, {}).get("causal"):
            self._leave_texts_open(with_start=not self.writes_own_specials)
        for name, wanted in ends.items():
            if wanted is not None:
                setattr(self, name, wanted)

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

    def from_text(self, text: str) -> Any:
        raise NotImplementedError

    def parse(self, ids: Any) -> Any:
        """One row of ids, with or without special tokens and padding, as a value of the domain.

        Raises ValueError where the ids are no such value: nothing is dropped to make one.

        >>> load("dna").parse([2, 4, 5, 1, 3, 0])
        'ACN'
        """
        return self.from_text(self.spell(ids))

    def spell(self, ids: Any) -> str:
        """The tokens of one row, joined, without the padding and the special tokens around them."""
        row = self._current_ids(as_ids(ids))
        if row.ndim != 1 and row.shape[:-1] != (1,):
            raise ValueError(f"expected one row of ids, got an array of shape {row.shape}")
        row, engine = row.ravel(), self.engine
        outside = ((row < 0) | (row >= engine.size)) & (row != IGNORED_LABEL)
        if outside.any():
            index = outside.argmax()
            raise ValueError(f"id {row[index]} at index {index} is outside the vocabulary of {engine.size} tokens")

        places = np.flatnonzero(
            (row != IGNORED_LABEL) & ((row != self.pad_token_id) | (self.pad_token == self.eos_token))
        )
        kinds = self._token_kinds()[row[places]]
        inner = np.flatnonzero(kinds != _BOUNDARY)
        span = slice(inner[0], inner[-1] + 1) if len(inner) else slice(0)
        places, kinds = places[span], kinds[span]
        if kinds.any():
            index = places[kinds.nonzero()[0][0]]
            token = engine.decoder.tokens[row[index]]
            raise ValueError(f"id {row[index]} ({token}) at index {index} cannot stand inside a value of {self.domain}")
        return engine.decoder.spell(Ragged(row[places], np.array([0, len(places)])), skip_special_tokens=False)[0]

    def _token_kinds(self) -> np.ndarray:
        engine = self.engine
        kinds = np.full(engine.size, _CONTENT, np.int8)
        kinds[[*engine.decoder.special_ids, *engine.decoder.unused_ids]] = _FOREIGN
        kinds[engine.templates[True, True].special_ids + engine.templates[False, True].special_ids] = _BOUNDARY
        kinds[self._ids_of_roles("bos_token", "eos_token", "cls_token", "sep_token")] = _BOUNDARY
        kinds[self._ids_of_roles(*self.inline_roles)] = _CONTENT
        return kinds

    def _ids_of_roles(self, *roles: str) -> list[int]:
        tokens = [self._special_tokens_map.get(role) for role in roles]
        return [self._tokenizer.token_to_id(str(token)) for token in tokens if token is not None]

    def prompt(self, texts: str | Sequence[str], return_tensors: str | None = None) -> BatchEncoding:
        """A batch for `generate`: padded on the left, and without the token that would end each text.

        >>> load("arithmetic").prompt(["1+2=", "7="])["input_ids"]
        [[103, 1, 100, 2, 102], [105, 105, 103, 7, 102]]
        """
        opening = self.engine.templates[False, True].before
        rows = self.encode_ragged([texts] if isinstance(texts, str) else texts, add_special_tokens=False).tolist()
        rows = [opening + (row[:-1] if row[-1:] == [self.eos_token_id] else row) for row in rows]
        # A model needs at least one token to go on from.
        rows = [row or self._ids_of_roles("bos_token", "eos_token")[:1] for row in rows]
        return self.pad(
            {"input_ids": rows}, padding_side="left", return_attention_mask=True, return_tensors=return_tensors
        )


_CONTENT, _BOUNDARY, _FOREIGN = range(3)
