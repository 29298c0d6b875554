"""pyarrow writes each row group as a file of its own, with empty lists for the ids. These are put together here."""

from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .pages import PLAIN, RLE, RLE_DICTIONARY, id_pages
from .thrift import Struct, pack, unpack

MAGIC = b"PAR1"
# The fields of parquet.thrift's FileMetaData, RowGroup, ColumnChunk and ColumnMetaData.
SCHEMA, FILE_ROWS, GROUPS = range(2, 5)
COLUMNS, GROUP_SIZE, GROUP_ROWS = range(1, 4)
UNUSED_OFFSET, ABOUT = 2, 3
TYPE, ENCODINGS, PATH, CODEC, VALUES, SIZE, PACKED_SIZE = range(1, 8)
DATA_OFFSET, DICTIONARY_OFFSET = 9, 11


class TableWriter:
    def __init__(self, file: pa.NativeFile) -> None:
        self._file = file
        self._footer: Struct = {}
        self._groups: list[Struct] = []
        file.write(MAGIC)

    def write_group(self, table: pa.Table) -> None:
        id_columns = list(map(table.schema.names.index, id_lists(table.schema)))
        draft, footer = _written_without(table, id_columns)
        if self._groups and footer[SCHEMA] != self._footer[SCHEMA]:
            raise ValueError(f"the columns changed within a shard, to: {table.schema}")
        self._footer, columns = footer, [chunk[ABOUT] for chunk in footer[GROUPS][0][COLUMNS]]
        for index, column in enumerate(columns):
            columns[index] = self._write_ids(column, table[index]) if index in id_columns else self._copy(column, draft)
        chunks = [{UNUSED_OFFSET: 0, ABOUT: column} for column in columns]
        self._groups.append({COLUMNS: chunks, GROUP_SIZE: sum(it[SIZE] for it in columns), GROUP_ROWS: len(table)})

    def finish(self) -> None:
        footer = pack(self._footer | {FILE_ROWS: sum(it[GROUP_ROWS] for it in self._groups), GROUPS: self._groups})
        self._file.write(footer + len(footer).to_bytes(4, "little") + MAGIC)

    def _copy(self, column: Struct, draft: pa.Buffer) -> Struct:
        start = column.get(DICTIONARY_OFFSET) or column[DATA_OFFSET]
        shift = self._file.tell() - start
        self._file.write(draft.slice(start, column[PACKED_SIZE]))
        return column | {field: column[field] + shift for field in (DATA_OFFSET, DICTIONARY_OFFSET) if field in column}

    def _write_ids(self, column: Struct, lists: pa.ChunkedArray) -> Struct:
        start, (dictionary, data, count) = self._file.tell(), id_pages(lists.combine_chunks())
        self._file.writelines([dictionary.content, data.content])
        return {field: column[field] for field in (TYPE, PATH, CODEC)} | {
            ENCODINGS: [PLAIN, RLE, RLE_DICTIONARY],
            VALUES: count,
            SIZE: dictionary.unpacked_size + data.unpacked_size,
            PACKED_SIZE: self._file.tell() - start,
            DICTIONARY_OFFSET: start,
            DATA_OFFSET: start + len(dictionary.content),
        }


def id_lists(schema: pa.Schema) -> list[str]:
    """A table's own column may be called `labels` too, but it comes after `start`."""
    return [name for name in schema.names[: schema.names.index("start")] if name in ("input_ids", "labels")]


def _written_without(table: pa.Table, id_columns: list[int]) -> tuple[pa.Buffer, Struct]:
    """The file, and its footer. A dictionary of names would halve the speed."""
    offsets, sink = np.zeros(len(table) + 1, np.int32), pa.BufferOutputStream()
    for index in id_columns:
        field = table.field(index)
        table = table.set_column(index, field, pa.ListArray.from_arrays(offsets, pa.array([], field.type.value_type)))
    pq.write_table(
        table,
        sink,
        row_group_size=len(table),
        compression="zstd",
        write_statistics=False,
        write_page_index=False,
        write_batch_size=1 << 16,
        use_dictionary=[name for name in table.schema.names if name not in ("id", "description")],
    )
    draft = sink.getvalue()
    footer_size = int.from_bytes(draft[-8:-4], "little")
    return draft, unpack(BytesIO(draft[-8 - footer_size :]))
