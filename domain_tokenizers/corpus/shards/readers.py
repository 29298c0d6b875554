"""A finished folder of shards, read back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...engine import Ragged
from ...errors import InputError
from ..records import Row
from ..storage.inputs import MANIFEST
from ..storage.location import Location
from .manifest import Manifest, ShardEntry
from .output import Output
from .writers import SHARD_FORMATS, id_lists, stored_type

RUN_AGAIN = "run the same `domtok encode` command again"


@dataclass(frozen=True)
class Shards:
    folder: Location
    manifest: Manifest
    entries: list[ShardEntry]

    @classmethod
    def open(cls, folder: Location, split: str | None = None) -> "Shards":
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

    def rows(self, columns: Sequence[str]) -> Iterator[Row]:
        """With `id`, `start`, `input_ids`, a pair's `labels`, and those of `columns` that there are."""
        for shard in self.entries:
            table, *flat = self.files(shard)
            tables = _row_groups(table)
            yield from self._flat_rows(tables, flat[0], columns) if flat else _parquet_rows(tables, columns)

    def _flat_rows(self, tables: Iterator[pa.Table], ids_file: Location, columns: Sequence[str]) -> Iterator[Row]:
        dtype = stored_type(self.manifest["options"])
        with ids_file.open_raw() as file:
            for table in tables:
                for row in _selected(table, [*columns, "length", "input_length"]):
                    ids = np.frombuffer(file.read(row["length"] * dtype.itemsize), dtype)
                    cut = row.get("input_length", len(ids))
                    yield row | {"input_ids": ids[:cut], "labels": ids[cut:]}


def _parquet_rows(tables: Iterator[pa.Table], columns: Sequence[str]) -> Iterator[Row]:
    for table in tables:
        lists = {name: table[name].combine_chunks() for name in id_lists(table.schema)}
        ids = {name: Ragged(np.asarray(it.values), np.asarray(it.offsets)).rows() for name, it in lists.items()}
        for index, row in enumerate(_selected(table, columns)):
            yield row | {name: ids[name][index] for name in ids}


def _row_groups(location: Location) -> Iterator[pa.Table]:
    with location.open_raw() as raw:
        file = pq.ParquetFile(raw)
        for group in range(file.num_row_groups):
            yield file.read_row_group(group)


def _selected(table: pa.Table, columns: Sequence[str]) -> list[Row]:
    return table.select([name for name in ("id", "start", *columns) if name in table.schema.names]).to_pylist()
