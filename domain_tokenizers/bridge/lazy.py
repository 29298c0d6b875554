"""A BatchEncoding whose words and offsets cost nothing until they are asked for."""

from collections.abc import Callable
from typing import Any

from transformers import BatchEncoding


class LazyBatchEncoding(BatchEncoding):
    @classmethod
    def of(cls, data: dict[str, Any], n_sequences: int, build: Callable[[], list[Any]]) -> "LazyBatchEncoding":
        batch = cls.__new__(cls)
        batch.__dict__ = {"data": data, "_n_sequences": n_sequences, "_build": build}
        return batch

    @property
    def _encodings(self) -> list[Any] | None:
        if "_built" not in self.__dict__:
            self._built = self._build()
        return self._built

    @_encodings.setter
    def _encodings(self, encodings: list[Any] | None) -> None:
        self._built = encodings

    @property
    def is_fast(self) -> bool:
        return self.__dict__.get("_built", True) is not None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
