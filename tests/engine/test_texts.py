"""What a call takes, and what it refuses."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord
from support import (
    compiled,
    shared_tokenizer,
)


@pytest.mark.parametrize("use_kernels", [False, True])
def test_encode_ragged_takes_bytes_and_arrow(use_kernels):
    tokenizer, texts = shared_tokenizer("dna"), ["AC", "", "Gé"]
    batches = [
        [b"AC", "", "Gé".encode()],
        np.array(texts),
        pa.array(["T", *texts])[1:],
        pa.array(texts, pa.large_string()),
        pa.array(texts).dictionary_encode(),
        pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    ]
    with compiled(use_kernels):
        for batch in batches:
            ids, offsets = tokenizer.encode_ragged(batch)
            assert (ids.tolist(), offsets.tolist()) == ([2, 4, 5, 3, 2, 3, 2, 6, 1, 3], [0, 4, 6, 10])
            assert (ids.dtype, offsets.dtype) == (np.uint8, np.int64)
        assert tokenizer.encode_ragged([]).offsets.tolist() == [0]
    assert shared_tokenizer("dplm2").encode_ragged(["M"]).ids.dtype == np.uint16


@pytest.mark.parametrize("use_kernels", [False, True])
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tok: tok(["A", None]), TypeError, "text 1 must be a str, not NoneType"),
        (lambda tok: tok(["A", "C"], ["A", 1.5]), TypeError, "text 1 must be a str, not float"),
        (lambda tok: tok(["A", 3], return_offsets_mapping=True), TypeError, "text 1 must be a str"),
        (lambda tok: tok(7), TypeError, "got int"),
        (lambda tok: tok(["A", "\ud800"]), ValueError, "text 1 is not valid Unicode"),
        (lambda tok: tok.encode_ragged("ACGT"), TypeError, "got one str"),
        (lambda tok: tok.encode_ragged([b"A\xff"]), ValueError, "text 0 is not valid Unicode"),
        (lambda tok: tok.encode_ragged(pa.array(["A", None])), TypeError, "text 1 must be a str, not null"),
        (lambda tok: tok.encode_ragged(pa.array([1])), TypeError, "int64"),
        (lambda tok: tok.decode([1.5]), TypeError, "must be integers"),
    ],
)
def test_bad_input_is_named(call, error, message, use_kernels):
    with compiled(use_kernels), pytest.raises(error, match=message):
        call(shared_tokenizer("dna"))


@pytest.mark.parametrize("method", ["__call__", "encode", "tokenize", "encode_ragged", "prompt"])
def test_one_sequence_or_a_table_is_no_batch(method):
    call, table = getattr(shared_tokenizer("dna"), method), {"AC": ["G"], "GT": ["A"]}
    for value in (Seq("ACGT"), MutableSeq("ACGT"), SeqRecord(Seq("ACGT")), pd.DataFrame(table), pa.table(table)):
        with pytest.raises(TypeError, match=type(value).__name__):
            call(value)


def test_a_column_is_a_batch():
    tokenizer = shared_tokenizer("dna")
    assert tokenizer(pd.Series(["AC", "G"]))["input_ids"] == [[2, 4, 5, 3], [2, 6, 3]]
    with pytest.raises(TypeError, match="Seq"):
        tokenizer(["AC", "GT"], Seq("AC"))
