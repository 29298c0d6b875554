"""The three shard formats.

parquet    SPLIT-*.parquet                 id, input_ids, [labels], start, other columns
bin        SPLIT-*.bin                     little-endian uint16, rows end to end, no header
megatron   SPLIT-*.bin and SPLIT-*.idx     Megatron-LM's indexed dataset

The two flat formats keep every other column, and each row's `length`, in `_rows/SPLIT-*.parquet`.
A pair's labels follow its input in the same row, after `input_length` ids.
Loss weights are in `_rows/SPLIT-*.weights`, a little-endian float32 for each id.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from ...engine import Array
from ...engine.ragged import COPY, assemble
from ..encoding.rows import Rows
from ..threads import has_free_core
from . import megatron
from .manifest import Options, ShardFormat
from .output import Output
from .parquet.writer import TableWriter

ROW_GROUP_ROWS, ROW_GROUP_IDS = 1 << 16, 1 << 22
IDS_IN_CACHE = 1 << 18
WEIGHTS = ".weights"


class ParquetShard:
    """Its files get their names only in `finish`, so whatever has a shard's name is whole."""

    def __init__(self, output: Output, stem: str, options: Options) -> None:
        self._output, self._options = output, options
        self._drafts = {name: output.draft() for name in self.file_names(stem, options)}
        self._files = [pa.OSFile(str(draft), "wb") for draft in self._drafts.values()]
        self._writer = TableWriter(self._files[0])
        self._background = ThreadPoolExecutor(1)
        self._writing: Future[object] | None = None
        self._tables: list[pa.Table] = []
        self._held_rows = self._held_ids = 0

    @staticmethod
    def file_names(stem: str, options: Options) -> list[str]:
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
        self._writer.finish()
        self.close()
        for name, draft in self._drafts.items():
            (self._output.folder / name).take_over(draft)

    def close(self) -> None:
        self._background.shutdown()
        for file in self._files:
            file.close()

    def _hold(self, table: pa.Table, ids: int) -> None:
        self._tables.append(table)
        self._held_rows, self._held_ids = self._held_rows + len(table), self._held_ids + ids
        if self._held_ids >= ROW_GROUP_IDS or self._held_rows >= ROW_GROUP_ROWS:
            self._write_row_group()

    def _in_background(self, write: Callable[..., object], data: object) -> None:
        """Writing is the slowest step, so it runs beside the reading of the next rows."""
        self._wait()
        if has_free_core():
            self._writing = self._background.submit(write, data)
        else:
            write(data)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write_row_group(self) -> None:
        if not self._tables:
            return
        table = pa.concat_tables(self._tables)
        # Readers hold a whole group in memory.
        size = -(-len(table) // max(round(self._held_ids / ROW_GROUP_IDS), 1))
        self._in_background(self._write_groups, [table[at : at + size] for at in range(0, len(table), size)])
        self._tables, self._held_rows, self._held_ids = [], 0, 0

    def _write_groups(self, groups: list[pa.Table]) -> None:
        for group in groups:
            self._writer.write_group(group)


class BinShard(ParquetShard):
    @staticmethod
    def file_names(stem: str, options: Options) -> list[str]:
        weights = [] if options["soft_masked"] is None else [f"_rows/{stem}{WEIGHTS}"]
        return [f"_rows/{stem}.parquet", f"{stem}.bin", *weights]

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
        if rows.weights is not None:
            self._files[-1].write(rows.weights.ids.astype("<f4", copy=False))
        self._in_background(self._write_ids, ids.ids)
        self._hold(table.append_column("length", pa.array(ids.lengths)), 0)

    def _write_ids(self, ids: Array) -> None:
        """The system takes a stretch fastest if it starts at a multiple of its size."""
        stored = stored_type(self._options)
        to_boundary = -self._files[1].tell() // stored.itemsize % IDS_IN_CACHE
        for stretch in np.split(ids, range(to_boundary, len(ids), IDS_IN_CACHE)):
            self._files[1].write(stretch.astype(stored, copy=False))


class MegatronShard(BinShard):
    def __init__(self, output: Output, stem: str, options: Options) -> None:
        super().__init__(output, stem, options)
        self._lengths: list[Array] = []
        self._starts: list[Array] = []

    @staticmethod
    def file_names(stem: str, options: Options) -> list[str]:
        table, ids, *weights = BinShard.file_names(stem, options)
        return [table, ids, f"{stem}.idx", *weights]

    @staticmethod
    def id_type(smallest: np.dtype) -> np.dtype:
        """Megatron can store uint8, but where it skips the index's header it assumes one of these two."""
        return np.dtype("<i4" if smallest.itemsize > 2 else "<u2")

    def write(self, rows: Rows) -> None:
        super().write(rows)
        self._lengths.append(np.diff(rows.token_offsets))
        self._starts.append(np.asarray(rows.table["start"]))

    def finish(self) -> None:
        lengths, starts = np.concatenate(self._lengths), np.concatenate(self._starts)
        self._files[2].write(megatron.index(lengths, starts, self._options))
        super().finish()


SHARD_FORMATS: dict[ShardFormat, type[ParquetShard]] = {
    "parquet": ParquetShard,
    "megatron": MegatronShard,
    "bin": BinShard,
}


def stored_type(options: Options) -> np.dtype:
    return np.dtype(options["dtype"]).newbyteorder("<")
