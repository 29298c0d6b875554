"""A batch of texts, from Python objects or from Arrow, seen as addresses and sizes."""

import copy
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..errors import clip
from .ragged import Array, offsets_of
from .runtime import object_kernels

if TYPE_CHECKING:
    import pyarrow as pa


def check_batch(items: object) -> None:
    """Refuses what can be iterated but is no batch: one sequence gives its letters, and a table its column names."""
    if isinstance(items, list | tuple):
        return
    kind = type(items)
    if isinstance(items, str):
        raise TypeError(f"expected a list of texts, got one str: write [{clip(items)}]")
    if isinstance(items, bytes | Mapping) or not np.iterable(items):
        raise TypeError(f"expected a str or a list of str, got {kind.__name__} {clip(items)}")
    if hasattr(kind, "upper") and not isinstance(items, np.ndarray):
        raise TypeError(f"expected a str or a list of str, got one {kind.__name__}: pass its letters as a str")
    if hasattr(kind, "columns") or hasattr(kind, "column_names"):
        raise TypeError(f"expected a list of texts, got a whole {kind.__name__}: pass one of its columns")


class Texts:
    columns, _first_row = 1, 0

    def __init__(self, items: Iterable[object], allow_bytes: bool = True, columns: int = 1) -> None:
        """With two `columns`, the items are all first texts of a batch of pairs, then all second texts."""
        check_batch(items)
        # A tuple keeps every string alive, whatever another thread does to the caller's list.
        self.items, self._allow_bytes, self.columns = tuple(items), allow_bytes, columns

    @staticmethod
    def of(batch: Iterable[object]) -> Texts:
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

    def piece(self, row: int) -> str | bytes | memoryview:
        """The text, or its bytes, which may start or end inside a character."""
        item = self.items[row]
        return item if isinstance(item, bytes) and self._allow_bytes else self[row]

    def between(self, first: int, last: int) -> Texts:
        """Some of the rows, which keep their numbers."""
        part = copy.copy(self)
        part.items, part._first_row = self.items[first:last], self._first_row + first
        return part

    def number(self, row: int) -> int:
        """The row as the caller counts it."""
        return self._first_row + row % (len(self) // self.columns)

    def size(self) -> int:
        return sum(len(item) for item in self.items if isinstance(item, str | bytes))

    def check(self) -> None:
        """Raises for the first item that is no text."""
        for row in range(len(self)):
            self[row]

    def spans(self) -> tuple[Array, int]:
        """The addresses and sizes of the texts' UTF-8, valid while this object lives, and the sum of the sizes."""
        spans = np.empty((2, len(self.items)), np.int64)
        objects = object_kernels()
        size = objects.locate_texts(id(self.items), self._allow_bytes, spans) if objects else self._join(spans)
        if size < 0:
            self.check()
        return spans, size

    def _join(self, spans: Array) -> int:
        """Fills `spans` from a copy, where the strings cannot be read in place."""
        encoded = [self[row].encode() for row in range(len(self))]
        offsets = offsets_of([len(text) for text in encoded])
        self._joined = np.frombuffer(b"".join(encoded), np.uint8)
        spans[0], spans[1] = offsets[:-1] + self._joined.ctypes.data, np.diff(offsets)
        return len(self._joined)

    def _item(self, row: int) -> object:
        return self.items[row]


class ArrowTexts(Texts):
    items: "pa.Array | pa.ChunkedArray"

    def __init__(self, array: "pa.Array | pa.ChunkedArray") -> None:
        import pyarrow as pa

        if pa.types.is_dictionary(array.type) or array.type in (pa.string_view(), pa.binary_view()):
            array = array.cast(pa.large_binary())
        if array.type not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            raise TypeError(f"expected an Arrow array of strings, got one of {array.type}")
        if array.null_count:
            raise TypeError(f"text {array.is_null().index(True).as_py()} must be a str, not null")
        self.items, self._allow_bytes = array, True
        self._offset_type = np.int32 if array.type in (pa.string(), pa.binary()) else np.int64

    def piece(self, row: int) -> memoryview:
        # A scalar would copy the bytes.
        (chunk,) = filter(len, _chunks(self.items[row : row + 1]))
        start, stop = self._offsets(chunk).tolist()
        return memoryview(chunk.buffers()[2] or b"")[start:stop]

    def size(self) -> int:
        return self.spans()[1]

    def spans(self) -> tuple[Array, int]:
        spans, row = np.empty((2, len(self)), np.int64), 0
        for chunk in filter(len, _chunks(self.items)):
            offsets, data = self._offsets(chunk), chunk.buffers()[2]
            part = spans[:, row : row + len(chunk)]
            part[0], part[1] = offsets[:-1], np.diff(offsets)
            part[0] += data.address if data else 0
            row += len(chunk)
        return spans, int(spans[1].sum())

    def _item(self, row: int) -> object:
        return self.items[row].as_py()

    def _offsets(self, chunk: "pa.Array") -> Array:
        return np.frombuffer(chunk.buffers()[1], self._offset_type, chunk.offset + len(chunk) + 1)[chunk.offset :]


def _chunks(array: "pa.Array | pa.ChunkedArray") -> "list[pa.Array]":
    return getattr(array, "chunks", [array])
