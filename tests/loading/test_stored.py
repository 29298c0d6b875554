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


@pytest.mark.parametrize("name", ["parquet", "megatron", "bin"])
def test_a_format_2_corpus_opens(name):
    folder = ROOT / "tests/stored/format-2" / name
    for tokenizer in (dt.load(folder / "_tokenizer"), dt.load("dna")):
        assert [list(decode_records(tokenizer, folder, split=split)) for split in ("train", "validation")] == [
            [{"id": "a", "description": "first", "value": "ACGTNACGTA"}],
            [{"id": "b", "description": None, "value": "GG"}],
        ]


def test_a_grafted_tokenizer_opens():
    llm = dt.load(FORMAT_1 / "grafted")
    assert llm.encode(f"say {llm.render('12+3')}") == [2, 5, 4, 13, 6]
    assert llm.parse([2, 5, 4, 13, 6, 1]) == "12+3"
