"""Where the answer of a row starts."""

from collections.abc import Sequence

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Array


class AnswerMarkers:
    """The tokens that hold the adapter's `answer_marker`."""

    def __init__(self, tokenizer: DomainTokenizer) -> None:
        marker, decoder = tokenizer.answer_marker, tokenizer.engine.decoder
        self._tokens = [token or "" for token in decoder.tokens]
        self._lookalikes = tokenizer.marker_lookalikes
        self._marker = marker or ""
        self.ids = [
            token_id
            for token_id, token in enumerate(self._tokens if marker else ())
            if (token.startswith(self._marker) if token_id in decoder.special_ids else self._marker in token)
        ]
        # Then a row is a series of whole values: demonstrations in pairs, an input, and its answer.
        self.start_values = bool(marker) and marker == tokenizer.bos_token

    def is_marker(self, ids: Array | Sequence[int]) -> Array:
        flags = np.isin(ids, self.ids)
        for place in np.flatnonzero(flags).tolist() if self._lookalikes else ():
            flags[place] = self._is_real(self._tokens[ids[place - 1]] if place else "", self._tokens[ids[place]])
        return flags

    def _is_real(self, before: str, token: str) -> bool:
        """A lookalike may begin in the token before."""
        text = before + token
        for lookalike in self._lookalikes:
            text = text.replace(lookalike, " " * len(lookalike))
        return self._marker in text[len(before) :]
