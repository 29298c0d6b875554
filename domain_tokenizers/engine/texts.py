"""A batch of texts, from Python objects or from Arrow, seen as addresses and sizes."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import clip
from .ragged import Array
from .runtime import compiled_module


class Texts:
    columns = 1

    def __init__(self, items: Any, allow_bytes: bool = True, columns: int = 1) -> None:
        """With two `columns`, the items are all first texts of a batch of pairs, then all second texts."""
        if isinstance(items, str):
            raise TypeError(f"expected a list of texts, got one str: write [{clip(items)}]")
        if not isinstance(items, (list, tuple)) and (isinstance(items, bytes | Mapping) or not np.iterable(items)):
            raise TypeError(f"expected a str or a list of str, got {type(items).__name__} {clip(items)}")
        # A tuple keeps every string alive, whatever another thread does to the caller's list.
        self.items, self._allow_bytes, self.columns = tuple(items), allow_bytes, columns

    @staticmethod
    def of(batch: Any) -> "Texts":
        arrow = not isinstance(batch, list) and sys.modules.get("pyarrow")
        return ArrowTexts(batch) if arrow and isinstance(batch, arrow.Array | arrow.ChunkedArray) else Texts(batch)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, row: int) -> str:
        item = self._item(row)
        try:
            if isinstance(item, bytes) and self._allow_bytes:
                return item.decode()
            if not isinstance(item, str):
                raise TypeError(f"text {self.number(row)} must be a str, not {type(item).__name__}: {clip(item)}")
            return item if item.isascii() else item.encode().decode()
        except UnicodeError as error:
            raise ValueError(f"text {self.number(row)} is not valid Unicode: {error}") from None

    def number(self, row: int) -> int:
        """The row as the caller counts it."""
        return row % (len(self) // self.columns)

    def size(self) -> int:
        return sum(len(item) for item in self.items if isinstance(item, str | bytes))

    def check(self) -> None:
        """Raises for the first item that is no text."""
        for row in range(len(self)):
            self[row]

    def spans(self) -> tuple[Array, int]:
        """The addresses and sizes of the texts' UTF-8, valid while this object lives, and the sum of the sizes."""
        spans = np.empty((2, len(self.items)), np.int64)
        size = compiled_module("objects").locate_texts(id(self.items), self._allow_bytes, spans)
        if size < 0:
            self.check()
        return spans, size

    def _item(self, row: int) -> Any:
        return self.items[row]


class ArrowTexts(Texts):
    def __init__(self, array: Any) -> None:
        import pyarrow as pa

        if pa.types.is_dictionary(array.type) or array.type in (pa.string_view(), pa.binary_view()):
            array = array.cast(pa.large_binary())
        if array.type not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            raise TypeError(f"expected an Arrow array of strings, got one of {array.type}")
        if array.null_count:
            raise TypeError(f"text {array.is_null().index(True).as_py()} must be a str, not null")
        self.items, self._allow_bytes = array, True
        self._offset_type = np.int32 if array.type in (pa.string(), pa.binary()) else np.int64
        self._chunks = [chunk for chunk in getattr(array, "chunks", [array]) if len(chunk)]

    def size(self) -> int:
        return self.spans()[1]

    def spans(self) -> tuple[Array, int]:
        spans, row = np.empty((2, len(self)), np.int64), 0
        for chunk in self._chunks:
            _, offset_buffer, data = chunk.buffers()
            offsets = np.frombuffer(offset_buffer, self._offset_type, chunk.offset + len(chunk) + 1)[chunk.offset :]
            part = spans[:, row : row + len(chunk)]
            part[0], part[1] = offsets[:-1], np.diff(offsets)
            part[0] += data.address if data else 0
            row += len(chunk)
        return spans, int(spans[1].sum())

    def _item(self, row: int) -> Any:
        return self.items[row].as_py()
