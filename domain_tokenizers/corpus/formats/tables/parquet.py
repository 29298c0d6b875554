"""Parquet."""

import io
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet

from ...storage.streams import Stream, blamed_on
from .. import source
from .table import TypedTable

MAGIC = b"PAR1"
MOST_ROWS = 1 << 15


class Parquet(TypedTable):
    def tables(self, stream: Stream) -> Iterator[pa.Table]:
        with blamed_on(self.location):
            file = pyarrow.parquet.ParquetFile(
                io.BytesIO(stream.content.read()) if stream.is_compressed else stream.raw
            )
            for group in range(file.num_row_groups):
                stored = file.metadata.row_group(group)
                rows_in_a_block = stored.num_rows * source.BLOCK_SIZE // max(stored.total_byte_size, 1)
                for batch in file.iter_batches(min(max(rows_in_a_block, 1), MOST_ROWS), [group]):
                    yield pa.Table.from_batches([batch])
