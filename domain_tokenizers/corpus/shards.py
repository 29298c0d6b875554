"""The three shard formats, written and read back.

parquet    train-*.parquet                 id, input_ids, [labels], start, other columns
bin        train-*.bin                     little-endian uint16, rows end to end, no header
megatron   train-*.bin and train-*.idx     Megatron-LM's indexed dataset: one document a record or window

The two flat formats keep every other column, and each row's `length`, in `_rows/train-*.parquet`.
A pair's labels follow its input in the same row, after `input_length` ids.
"""

import struct
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..engine import Array, Ragged
from ..engine.ragged import COPY, assemble, offsets_of
from .output import Output
from .rows import BATCH_TOKENS, Rows
from .storage import Location

MEGATRON_MAGIC, MEGATRON_VERSION = b"MMIDIDX\x00\x00", 1
MEGATRON_TYPE_CODES = {"uint8": 1, "int32": 4, "uint16": 8}
ROW_GROUP_ROWS = 1 << 16


class Shard:
    """Its files get their names only in `finish`, so whatever has a shard's name is whole."""

    def __init__(self, output: Output, stem: str, dtype: np.dtype, is_windowed: bool) -> None:
        self._output, self._dtype, self._is_windowed = output, dtype, is_windowed
        self._drafts = {name: output.draft() for name in self.file_names(stem)}
        self._files = [draft.create() for draft in self._drafts.values()]
        self._writer: Any = None
        self._background = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._tables: list[Any] = []
        self._held_rows = self._held_ids = 0

    @staticmethod
    def file_names(stem: str) -> list[str]:
        """The Parquet file first."""
        return [f"{stem}.parquet"]

    @staticmethod
    def id_type(smallest: np.dtype) -> np.dtype:
        return smallest

    def write(self, rows: Rows) -> None:
        self._hold(rows.with_ids(), len(rows.ids.ids))

    def finish(self) -> None:
        self._write_row_group()
        self._wait()
        self.close()
        for name, draft in self._drafts.items():
            draft.move_to(self._output.folder / name)

    def close(self) -> None:
        self._background.shutdown()
        for file in (self._writer, *self._files):
            if file is not None:
                file.close()

    @classmethod
    def read(cls, folder: Location, stem: str, dtype: np.dtype) -> Iterator[dict[str, Any]]:
        for table in _row_groups(folder / cls.file_names(stem)[0]):
            lists = [name for name in ("input_ids", "labels") if _is_id_list(table.schema, name)]
            ids = {name: table.column(name).combine_chunks() for name in lists}
            rows = {
                name: Ragged(np.asarray(column.values), np.asarray(column.offsets)).rows()
                for name, column in ids.items()
            }
            for index, row in enumerate(_described(table).to_pylist()):
                yield row | {name: rows[name][index] for name in lists}

    def _hold(self, table: Any, ids: int) -> None:
        self._tables.append(table)
        self._held_rows, self._held_ids = self._held_rows + len(table), self._held_ids + ids
        if self._held_ids >= BATCH_TOKENS or self._held_rows >= ROW_GROUP_ROWS:
            self._write_row_group()

    def _in_background(self, write: Callable[[Any], Any], data: Any) -> None:
        """Writing is the slowest step, so it runs beside the reading of the next rows."""
        self._wait()
        self._writing = self._background.submit(write, data)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write_row_group(self) -> None:
        if not self._tables:
            return
        table = pa.concat_tables(self._tables)
        self._writer = self._writer or _parquet_writer(self._files[0], table.schema)
        self._in_background(self._writer.write_table, table)
        self._tables, self._held_rows, self._held_ids = [], 0, 0


class BinShard(Shard):
    @staticmethod
    def file_names(stem: str) -> list[str]:
        return [f"_rows/{stem}.parquet", f"{stem}.bin"]

    @staticmethod
    def id_type(smallest: np.dtype) -> np.dtype:
        if smallest.itemsize > 2:
            raise ValueError("--format bin holds ids up to 65,535, and this vocabulary is larger; use megatron")
        return np.dtype("<u2")

    def write(self, rows: Rows) -> None:
        ids, table = rows.ids, rows.table
        if rows.targets is not None:
            table = table.append_column("input_length", pa.array(ids.lengths))
            starts = np.stack([ids.offsets[:-1], rows.targets.offsets[:-1] + len(ids.ids)])
            lengths = np.stack([ids.lengths, rows.targets.lengths])
            ids = assemble(np.concatenate([ids.ids, rows.targets.ids]), starts, lengths, [(0, COPY), (1, COPY)])
        self._in_background(self._files[1].write, ids.ids.astype(self._dtype, copy=False))
        self._hold(table.append_column("length", pa.array(ids.lengths)), 0)
        self._wrote(ids.lengths, np.asarray(table.column("start")))

    def _wrote(self, lengths: Array, starts: Array) -> None:
        pass

    @classmethod
    def read(cls, folder: Location, stem: str, dtype: np.dtype) -> Iterator[dict[str, Any]]:
        index, data, *_ = cls.file_names(stem)
        with (folder / data).open_raw() as file:
            for table in _row_groups(folder / index):
                for row in _described(table).to_pylist():
                    ids = np.frombuffer(file.read(row["length"] * dtype.itemsize), dtype)
                    cut = row.get("input_length", len(ids))
                    yield row | {"input_ids": ids[:cut], "labels": ids[cut:]}


class MegatronShard(BinShard):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._lengths: list[Array] = []
        self._opens_sequence: list[Array] = []

    @staticmethod
    def file_names(stem: str) -> list[str]:
        return [*BinShard.file_names(stem), f"{stem}.idx"]

    @staticmethod
    def id_type(smallest: np.dtype) -> np.dtype:
        return np.dtype("<i4") if smallest.itemsize > 2 else smallest.newbyteorder("<")

    def _wrote(self, lengths: Array, starts: Array) -> None:
        self._lengths.append(lengths)
        self._opens_sequence.append((starts == 0) | self._is_windowed)

    def finish(self) -> None:
        lengths = np.add.reduceat(np.concatenate(self._lengths), np.flatnonzero(np.concatenate(self._opens_sequence)))
        if lengths.max() >= 2**31:
            raise ValueError("a Megatron sequence holds under 2**31 tokens; cut the records with --window")
        type_code, count = MEGATRON_TYPE_CODES[self._dtype.name], len(lengths)
        self._files[2].write(MEGATRON_MAGIC + struct.pack("<QBQQ", MEGATRON_VERSION, type_code, count, count + 1))
        byte_offsets = offsets_of(lengths)[:-1] * self._dtype.itemsize
        for array in (lengths.astype("<i4"), byte_offsets.astype("<i8"), np.arange(count + 1, dtype="<i8")):
            self._files[2].write(array)
        super().finish()


SHARD_FORMATS: dict[str, type[Shard]] = {"parquet": Shard, "megatron": MegatronShard, "bin": BinShard}


def _parquet_writer(file: Any, schema: Any) -> Any:
    """Statistics on ids help no query, and a dictionary of them halves the speed.

    BYTE_STREAM_SPLIT would be a little faster and smaller than DELTA_BINARY_PACKED, but is newer than many readers.
    """
    id_lists = [name for name in ("input_ids", "labels") if _is_id_list(schema, name)]
    return pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        write_statistics=False,
        write_batch_size=1 << 16,
        use_dictionary=[name for name in schema.names if name not in ("id", *id_lists)],
        column_encoding={f"{name}.list.element": "DELTA_BINARY_PACKED" for name in id_lists},
    )


def _row_groups(location: Location) -> Iterator[Any]:
    with location.open_raw() as raw:
        file = pq.ParquetFile(raw)
        for group in range(file.num_row_groups):
            yield file.read_row_group(group)


def _is_id_list(schema: Any, name: str) -> bool:
    """A table's own column may be called `labels` too, but it comes after `start`."""
    return name in schema.names[: schema.names.index("start")]


def _described(table: Any) -> Any:
    """The columns that decoding needs."""
    wanted = ("id", "start", "description", "note", "task", "split", "length", "input_length")
    return table.select([name for name in wanted if name in table.schema.names])
