"""The Parquet files that we put together, as other programs read them."""

import datetime
import decimal
from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain_tokenizers.corpus.shards.parquet import thrift
from domain_tokenizers.corpus.shards.parquet.writer import TableWriter

OTHER_COLUMNS = {
    "flag": True,
    "day": datetime.date(2020, 2, 29),
    "price": decimal.Decimal("1.50"),
    "nothing": None,
    "nested": {"scores": [0.5, None], "name": "é"},
    **{f"task{number}": number for number in range(20)},
}


def group_of(lengths, highest, **columns):
    """As in shards, a row without labels has null for them."""
    generator, kind = np.random.default_rng(0), pa.list_(pa.from_numpy_dtype(np.min_scalar_type(highest)))
    rows = [generator.integers(highest + 1, size=length).tolist() for length in lengths]
    ids = {"input_ids": pa.array(rows, kind), "labels": pa.array([row[1:] or None for row in rows], kind)}
    others = {name: [value] * len(rows) for name, value in columns.items()}
    return pa.table({"id": list(map(str, lengths)), **ids, "start": lengths, **others})


def written(groups):
    writer = TableWriter(sink := pa.BufferOutputStream())
    for group in groups:
        writer.write_group(group)
    writer.finish()
    return sink.getvalue()


@given(
    st.lists(st.lists(st.sampled_from([0, 1, 2, 7, 8, 64, 65, 9000]), min_size=1, max_size=6), min_size=1, max_size=3),
    st.sampled_from([0, 15, 16, 255, 256, 65_535, 65_536]),
)
def test_pyarrow_reads_what_was_written(lengths, highest):
    groups = [group_of([3, *group], highest)[1:] for group in lengths]
    assert pq.read_table(pa.BufferReader(written(groups))).equals(pa.concat_tables(groups))


@pytest.mark.parametrize("highest", [7, 80, 4100, 70_000])
def test_another_reader_agrees(highest, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    groups = [group_of(lengths, highest, **OTHER_COLUMNS) for lengths in [[0], [5, 0, 1, 70_000], *[[3] * 200] * 16]]
    (tmp_path / "x.parquet").write_bytes(written(groups).to_pybytes())
    expected = [tuple(row.values()) for group in groups for row in group.to_pylist()]
    assert duckdb.read_parquet(str(tmp_path / "x.parquet")).fetchall() == expected


def test_a_footer_comes_back_byte_for_byte():
    pq.write_table(group_of([1, 2], 9, **OTHER_COLUMNS), sink := BytesIO(), row_group_size=1)
    footer = sink.getvalue()[-8 - int.from_bytes(sink.getvalue()[-8:-4], "little") : -8]
    assert thrift.pack(thrift.unpack(BytesIO(footer))) == footer


def test_groups_of_different_columns_are_refused():
    with pytest.raises(ValueError, match="the columns changed"):
        written([group_of([1], 9, y=1), group_of([1], 9, y="a")])
