"""Parquet."""

import io
import sys
from collections.abc import Iterator
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet

from ...storage.streams import Stream, blamed_on
from .. import source
from .table import Cut, TypedTable

MAGIC = b"PAR1"
MOST_ROWS = 1 << 15


class Parquet(TypedTable):
    def inspect(self, head: str) -> None:
        super().inspect(head)
        self.is_splittable = True

    def prepare_ranges(self) -> None:
        """Between row groups. Each is taken to lie where its share of the rows would."""
        with self.open() as stream:
            metadata = pyarrow.parquet.ParquetFile(stream.raw).metadata
        rows = accumulate((metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)), initial=0)
        size = self.location.info.size
        self._cuts = [Cut(size * count // metadata.num_rows, count) for count in rows]

    def tables(self, stream: Stream) -> Iterator[pa.Table]:
        return self._tables(stream, range(sys.maxsize))

    def tables_between(self, stream: Stream, first: Cut, last: Cut) -> Iterator[pa.Table]:
        return self._tables(stream, range(self._cuts.index(first), self._cuts.index(last)))

    def _tables(self, stream: Stream, groups: range) -> Iterator[pa.Table]:
        with blamed_on(self.location):
            data = io.BytesIO(stream.content.read()) if stream.is_compressed else stream.raw
            file = pyarrow.parquet.ParquetFile(data)
            for group in range(groups.start, min(groups.stop, file.num_row_groups)):
                stored = file.metadata.row_group(group)
                rows_in_a_block = stored.num_rows * source.BLOCK_SIZE // max(stored.total_byte_size, 1)
                for batch in file.iter_batches(min(max(rows_in_a_block, 1), MOST_ROWS), [group]):
                    yield pa.Table.from_batches([batch])
