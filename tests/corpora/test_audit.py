import json

import pytest
from support import DATA, SHARED, needs_shared, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import audit
from domain_tokenizers.corpus.auditing.report import to_html
from domain_tokenizers.corpus.formats import fasta


@pytest.mark.parametrize("piece_size", [3, 1000])
def test_every_figure(piece_size, write, monkeypatch):
    monkeypatch.setattr(fasta, "PIECE_SIZE", piece_size)
    monkeypatch.setattr(fasta, "BLOCK_SIZE", 4)
    path = write("x.fa", ">same\naaac\n>again\nAAAC\n>n\nAAAAN\n>r\nAAAAR\n>e\nAAAAE\n>long\nAAAAAAAACCRR\n")
    report = audit(shared_tokenizer("dna"), path, max_length=7)
    assert (report.records, report.tokens, report.unknown_tokens, report.records_with_unknowns) == (6, 47, 5, 4)
    symbol, count, first, context = report.unknown_symbols[0].values()
    assert (symbol, count, first, context[-2:]) == ("R", 3, f"{path}: record 'r', position 5", "AR")
    assert {found["symbol"] for found in report.unknown_symbols} == {"N", "R", "E"}
    assert report.round_trip_failures["records"] == 3
    assert (report.collisions["records"], report.collisions["groups"]) == (3, 1)
    assert [report.lengths[name] for name in ("min", "p50", "max")] == [6, 7, 14]
    assert sum(bar["count"] for bar in report.histogram) == 6
    assert report.truncation == {"max_length": 7, "records": 1, "tokens": 7}
    assert report.unused_tokens == ["g", "t"]
    json.dumps(report.to_dict())


def test_a_tokenizer_without_an_unknown_token(write):
    report = audit(shared_tokenizer("arithmetic"), write("x.txt", "1+1=2\n50+50=100\n100-1=99\n"))
    assert [(found["symbol"], found["count"]) for found in report.unknown_symbols] == [("100", 2), ("-", 1)]
    assert report.round_trip_failures["records"] == 2


def test_grids_and_proteins_lose_nothing(write):
    grids = audit(shared_tokenizer("arc"), write("t.json", '[{"input": [[1]], "output": [[2]]}, {"input": [[3]]}]'))
    assert (grids.records, grids.tokens, grids.round_trip_failures["records"]) == (2, 3 * 1124, 0)
    proteins = audit(shared_tokenizer("dplm2"), write("p.fa", ">p\nMKX\n>q\nMJ\n"))
    assert (proteins.round_trip_failures["records"], proteins.unknown_symbols[0]["symbol"]) == (1, "J")


def test_users_text_stays_text_in_the_page(write):
    page = to_html(audit(shared_tokenizer("dna"), write("x.fa", "><script>alert(1)</script>\nA<img>\n")))
    assert "&lt;script&gt;" in page and "<script" not in page and "<img" not in page.lower()


@needs_shared
def test_the_published_smiles_vocabulary_loses_the_salts_and_metals_of_tox21():
    path = DATA / "smiles/tox21.csv.gz"
    report = audit(dt.load(SHARED / "reference/smiles"), path)
    assert {".", "a", "K"} <= {found["symbol"] for found in report.unknown_symbols}
    assert report.round_trip_failures["records"] >= 246 and report.collisions["groups"] > 0
    assert audit(shared_tokenizer("smiles"), path).round_trip_failures["records"] == 0
