"""A map-style data set on `megatron` and `bin` shards."""

import os
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from ..adapters.rows import Value
from ..corpus.shards.readers import Shards
from ..corpus.shards.writers import WEIGHTS, stored_type
from ..corpus.storage.location import Location
from ..engine import Array
from ..engine.ragged import offsets_of
from ..errors import clip


class ShardDataset(torch.utils.data.Dataset):
    """The rows of one split of a folder that `domtok encode -o` wrote as `megatron` or `bin`. Ids are memory-mapped.

    `rows[3]` has `input_ids`, `id`, `start` and the table's columns, and where there are any, a pair's `labels` and
    `loss_weights`. `rows[[3, 9]]` has the same as columns.
    """

    def __init__(self, folder: str | os.PathLike[str], split: str = "train") -> None:
        location = Location.of(folder)
        if not location.is_local:
            raise ValueError(f"{location.name} cannot be memory-mapped; copy it to a local disk")
        self.folder, self.split = location.path, split
        self._open()

    def _open(self) -> None:
        shards = Shards.open(Location.of(self.folder), self.split)
        options = shards.manifest["options"]
        if options["format"] == "parquet":
            raise ValueError(f'{self.folder} holds Parquet: use datasets.load_dataset("parquet", data_dir=...)')
        self._shards = [_Shard([file.path for file in shards.files(it)], stored_type(options)) for it in shards.entries]
        self._firsts = offsets_of([shard["rows"] for shard in shards.entries])

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, rows: int | slice | Sequence[int] | Array) -> dict[str, Value]:
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        found = self.__getitems__(np.atleast_1d(numbers))
        return found[0] if numbers.ndim == 0 else {name: _stacked([row[name] for row in found]) for name in found[0]}

    def __getitems__(self, rows: Sequence[int] | Array) -> list[dict[str, Value]]:
        """What a DataLoader calls for a batch."""
        numbers = row_numbers(np.asarray(rows), len(self))
        owners = self._firsts.searchsorted(numbers, "right") - 1
        found: dict[int, dict[str, Value]] = {}
        for owner in np.unique(owners).tolist():
            places = np.flatnonzero(owners == owner)
            found |= dict(
                zip(places.tolist(), self._shards[owner].rows(numbers[places] - self._firsts[owner]), strict=True)
            )
        return [found[place] for place in range(len(numbers))]

    def __getstate__(self) -> tuple[str, str]:
        return self.folder, self.split

    def __setstate__(self, state: tuple[str, str]) -> None:
        self.folder, self.split = state
        self._open()


def row_numbers(numbers: Array, count: int) -> Array:
    """Checks the rows that a data set is asked for. A negative one counts from the end."""
    if numbers.ndim != 1 or not len(numbers) or numbers.dtype.kind not in "iu":
        raise TypeError(f"expected the number of a row, or a list of at least one; got {clip(numbers.tolist())}")
    if not -count <= numbers.min() <= numbers.max() < count:
        raise IndexError(f"there are {count} rows, so no row {max(numbers.tolist(), key=abs)}")
    return numbers.astype(np.int64, copy=False) % count


class _Shard:
    """Opens its files when it is first read."""

    def __init__(self, paths: list[str], dtype: np.dtype) -> None:
        self._paths, self._dtype = paths, dtype

    @cached_property
    def _table(self) -> pa.Table:
        return pq.ParquetFile(self._paths[0]).read(use_threads=False).combine_chunks()

    @cached_property
    def _offsets(self) -> Array:
        return offsets_of(np.asarray(self._table["length"]))

    @cached_property
    def _maps(self) -> tuple[Array, Array | None]:
        has_weights = self._paths[-1].endswith(WEIGHTS)
        return _mapped(self._paths[1], self._dtype), _mapped(self._paths[-1], np.dtype("<f4")) if has_weights else None

    def rows(self, numbers: Array) -> list[dict[str, Value]]:
        (ids, weights), rows = self._maps, []
        for start, columns in zip(self._offsets[numbers].tolist(), self._table.take(numbers).to_pylist(), strict=True):
            stop = start + columns.pop("length")
            has_target = "input_length" in columns
            cut = start + columns.pop("input_length") if has_target else stop
            row: dict[str, Value] = {"input_ids": ids[start:cut].astype(np.int64)}
            if has_target:
                row["labels"] = ids[cut:stop].astype(np.int64) if cut < stop else None
            if weights is not None:
                row["loss_weights"] = weights[start:cut].copy()
            rows.append(row | columns)
        return rows


def _mapped(path: str, dtype: np.dtype) -> Array:
    """Unlike NumPy's, this map keeps no file open, and a corpus may have thousands."""
    with pa.memory_map(path) as file:
        return np.frombuffer(file.read_buffer(), dtype)


def _stacked(cells: list[Value]) -> Array | list[Value]:
    """A matrix, if the cells are arrays of one length."""
    are_alike = all(isinstance(cell, np.ndarray) and len(cell) == len(cells[0]) for cell in cells)
    return np.stack(cells) if are_alike else cells
