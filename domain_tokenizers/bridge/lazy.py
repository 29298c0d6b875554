"""A BatchEncoding whose words and offsets cost nothing until they are asked for."""

import copy
from collections.abc import Callable
from functools import partial
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING

from tokenizers import Encoding
from transformers import BatchEncoding

from ..engine import Engine
from ..engine.backend import stock_encodings
from ..engine.batch import RowPlaces, Rows

if TYPE_CHECKING:
    from .call import Call, Columns


class LazyBatchEncoding(BatchEncoding):
    """`word_ids` and `char_to_token` come from the engine's arrays. For the rest, the backend encodes the texts."""

    _source: "tuple[Call, Engine, Columns, bool]"
    _rows: Rows | None

    @classmethod
    def of(cls, data: dict, source: "tuple[Call, Engine, Columns, bool]", rows: Rows | None) -> LazyBatchEncoding:
        """`source` is how the call was made: with the engine, the texts, and whether a first text gets an odd token."""
        batch = cls.__new__(cls)
        batch.__dict__ = {"data": data, "_n_sequences": len(source[2]), "_source": source, "_rows": rows}
        return batch

    @property
    def _encodings(self) -> list[Encoding] | None:
        if "_built" not in self.__dict__:
            self._built: list[Encoding] | None = self._builder()()
        return self._built

    @_encodings.setter
    def _encodings(self, encodings: list[Encoding] | None) -> None:
        self._built = encodings

    @property
    def is_fast(self) -> bool:
        return self.__dict__.get("_built", True) is not None

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        places = self._places()
        return super().word_ids(batch_index) if places is None else places.word_ids(batch_index)

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        row, position = (0, batch_or_char_index) if char_index is None else (batch_or_char_index, char_index)
        places = self._places() if position >= 0 and 0 <= sequence_index < self._n_sequences else None
        # In what overflows from a pair, the backend has its own idea of which text a token is from.
        if places is None or (self._n_sequences == 2 and self._source[0].overflows):
            return super().char_to_token(batch_or_char_index, char_index, sequence_index)
        return places.token_at(row, position, sequence_index)

    def _places(self) -> RowPlaces | None:
        if "_built" in self.__dict__ or "_build" in self.__dict__:
            return None
        if "_found" not in self.__dict__:
            call, engine, columns, first_gets_odd_token = self._source
            rows = self._rows or call.rows(engine, columns, first_gets_odd_token, with_places=True)
            self._found = RowPlaces(rows, call.padding) if rows else None
        return self._found

    def _builder(self) -> Callable[[], list[Encoding]]:
        if "_build" in self.__dict__:
            return self._build
        call, engine, columns, _ = self._source
        cut, pad = (setting._asdict() if setting else None for setting in (call.truncation, call.padding))
        return partial(stock_encodings, engine.serialized, columns, call.add_special_tokens, cut, pad, call.overflows)

    def __deepcopy__(self, memo: dict[int, object]) -> LazyBatchEncoding:
        batch = copy.copy(self)
        batch.data = copy.deepcopy(self.data, memo)
        return batch

    def __reduce__(self) -> tuple:
        """A pickle is that of the stock class, without the tokenizer and the texts."""
        return BatchEncoding, (self.data, self._encodings)


def _for_another_process(batch: LazyBatchEncoding) -> tuple:
    """A DataLoader's worker sends every batch, which must not cost a call of the backend."""
    encodings = {"_built": batch._built} if "_built" in batch.__dict__ else {"_build": batch._builder()}
    return _with_state, ({"data": batch.data, "_n_sequences": batch._n_sequences, **encodings},)


def _with_state(state: dict[str, object]) -> LazyBatchEncoding:
    batch = LazyBatchEncoding.__new__(LazyBatchEncoding)
    batch.__dict__ = state
    return batch


ForkingPickler.register(LazyBatchEncoding, _for_another_process)
