"""A finished folder of shards, read back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...engine import Ragged
from ...engine.ragged import offsets_of
from ...errors import InputError
from ..storage.inputs import MANIFEST
from ..storage.location import Location
from .manifest import Manifest, ShardEntry
from .output import Output
from .parquet.writer import id_lists
from .writers import SHARD_FORMATS, stored_type

BATCH_IDS = 1 << 22
RUN_AGAIN = "run the same `domtok encode` command again"


class Batch(NamedTuple):
    table: pa.Table
    ids: Ragged
    targets: Ragged | None


@dataclass(frozen=True)
class Shards:
    folder: Location
    manifest: Manifest
    entries: list[ShardEntry]

    @classmethod
    def open(cls, folder: Location, split: str | None = None) -> Shards:
        """Of one split, or of all."""
        output = Output(folder)
        manifest = output.manifest()
        if manifest is None:
            raise InputError(folder.name, f"it has no {MANIFEST}, so `domtok encode -o` did not write it")
        if not manifest["complete"]:
            raise InputError(folder.name, f"it is unfinished; {RUN_AGAIN}")
        entries = [shard for shard in manifest["shards"] if split in (None, shard["split"])]
        if split is not None and not entries:
            splits = dict.fromkeys(shard["split"] for shard in manifest["shards"])
            raise InputError(folder.name, f"it has no split {split!r}, but {' and '.join(map(repr, splits))}")
        if damaged := output.damaged_files(entries):
            raise InputError(damaged[0].name, f"this shard is missing or damaged; {RUN_AGAIN}")
        return cls(folder, manifest, entries)

    def files(self, shard: ShardEntry) -> list[Location]:
        """The table of its rows first, then for a flat format its ids."""
        options = self.manifest["options"]
        return [self.folder / name for name in SHARD_FORMATS[options["format"]].file_names(shard["name"], options)]

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        """With `id`, `start`, and those of `columns` that there are."""
        for shard in self.entries:
            table, *flat = self.files(shard)
            tables = _row_groups(table, ["id", "start", *columns])
            yield from self._flat(tables, flat[0]) if flat else map(_from_parquet, tables)

    def _flat(self, tables: Iterator[pa.Table], ids_file: Location) -> Iterator[Batch]:
        dtype = stored_type(self.manifest["options"])
        with ids_file.open_raw() as file:
            for table in (part for whole in tables for part in _in_parts(whole)):
                offsets = offsets_of(np.asarray(table["length"]))
                ids = np.frombuffer(file.read_buffer(offsets[-1] * dtype.itemsize), dtype)
                if "input_length" not in table.schema.names:
                    yield Batch(table, Ragged(ids, offsets), None)
                    continue
                cuts = offsets[:-1] + np.asarray(table["input_length"])
                sides = Ragged(ids, np.insert(offsets, np.arange(1, len(offsets)), cuts))
                yield Batch(table, *(sides.take(np.arange(side, 2 * len(table), 2)) for side in (0, 1)))


def _in_parts(table: pa.Table) -> Iterator[pa.Table]:
    """A row group of a flat shard may stand for any number of ids."""
    part_of = offsets_of(np.asarray(table["length"]))[:-1] // BATCH_IDS
    for first, last in pairwise([*np.flatnonzero(np.diff(part_of, prepend=-1)).tolist(), len(table)]):
        yield table[first:last]


def _from_parquet(table: pa.Table) -> Batch:
    names = id_lists(table.schema)
    lists = [table[name].combine_chunks() for name in names]
    ids, *targets = (Ragged(np.asarray(it.values), np.asarray(it.offsets, np.int64)) for it in lists)
    return Batch(table.drop_columns(names), ids, next(iter(targets), None))


def _row_groups(location: Location, columns: list[str]) -> Iterator[pa.Table]:
    with location.open_raw() as raw:
        file = pq.ParquetFile(raw)
        wanted = {*columns, *id_lists(file.schema_arrow), "length", "input_length"}
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, [name for name in file.schema_arrow.names if name in wanted])
