"""Files that a release wrote. They are never regenerated: a new format adds a folder."""

import pytest
from support import ROOT

import domain_tokenizers as dt
from domain_tokenizers.corpus import decode_records

FORMAT_1 = ROOT / "tests/stored/format-1"


def test_a_format_1_tokenizer_opens():
    tokenizer = dt.load(FORMAT_1 / "tokenizer")
    assert tokenizer.encode(tokenizer.render("12+3") + "<step>[MASK]") == [20, 2, 1, 10, 3, 25, 24, 21]


@pytest.mark.parametrize("name", ["parquet", "megatron"])
def test_a_format_1_corpus_opens(name):
    for tokenizer in (dt.load(FORMAT_1 / name / "_tokenizer"), dt.load("dna")):
        assert list(decode_records(tokenizer, FORMAT_1 / name)) == [
            {"id": "a", "description": "first", "value": "ACGTNACGTA"},
            {"id": "b", "description": None, "value": "GG"},
        ]
