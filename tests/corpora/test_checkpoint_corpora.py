"""The corpus tools with published tokenizers, from raw files."""

import random

import pytest
from support import DATA, SHARED, needs_shared, real_sequences, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import audit, decode_records, encode_corpus, encode_records, write_encoded
from domain_tokenizers.corpus.formats import fasta

pytestmark = needs_shared

DNA = [
    *("caduceus", "dnabert-2", "dnabert-6", "evo", "gena-lm", "generator", "genslm", "gpn", "grover", "hyenadna"),
    *("nucleotide-transformer-v1", "nucleotide-transformer-v2", "plantcaduceus"),
]
PROTEINS = ["esmc", "progen2", "protbert", "protgpt2", "saprot"]
MOLECULES = ["chemberta-1", "chemberta-2", "molformer", "rxnfp", "safe-gpt", "smirk"]


def checkpoint(name):
    return shared_tokenizer(str(SHARED / "checkpoints" / name))


def raw_values(name):
    letters = "ACDEFGHIKLMNPQRSTVWY" if name in PROTEINS else "ACGU" if name.startswith("rna") else "ACGTacgt"
    return ["".join(random.Random(length).choices(letters, k=length)) for length in (6, 300, 66)]


@pytest.mark.parametrize("name", [*DNA, *PROTEINS, "rna-fm-multimolecule"])
def test_raw_records_give_the_models_ids_and_come_back(name, write, tmp_path, monkeypatch):
    monkeypatch.setattr(fasta, "BLOCK_SIZE", 64)
    monkeypatch.setattr(fasta, "PIECE_SIZE", 47)
    tokenizer, values = checkpoint(name), raw_values(name)
    path = write("x.fa", "".join(f">r{index}\n{value}\n" for index, value in enumerate(values)))
    table = write("x.csv", "".join(f"r{index},{value.upper()}\n" for index, value in enumerate(values)))
    expected = [tokenizer.encode(tokenizer.render(value)) for value in values]
    for source in (path, table):
        assert [row["input_ids"] for row in encode_records(tokenizer, source)] == expected
    assert audit(tokenizer, path).round_trip_failures["records"] == 0

    encode_corpus(tokenizer, path, tmp_path / "out", window=9, stride=4)
    with (tmp_path / "x.jsonl").open("w") as lines:
        write_encoded(tokenizer, path, lines, window=9, stride=4)
    for reader, source in ((dt.load(tmp_path / "out/_tokenizer"), "out"), (tokenizer, "x.jsonl")):
        assert [row["value"] for row in decode_records(reader, tmp_path / source)] == list(map(str.upper, values))


@pytest.mark.parametrize("name", DNA)
@pytest.mark.parametrize("piece_size", [50, 1 << 20])
def test_start_is_in_bases_across_runs_of_n(name, piece_size, write, monkeypatch):
    monkeypatch.setattr(fasta, "BLOCK_SIZE", 64)
    monkeypatch.setattr(fasta, "PIECE_SIZE", piece_size)
    tokenizer, bases = checkpoint(name), raw_values(name)[1].upper()
    bases = bases[:100] + "N" * 70 + bases[100:200] + "RY" + bases[200:]
    rows = list(encode_records(tokenizer, write("x.fa", f">r\n{bases}\n"), window=3))
    spelled = [(row["start"], tokenizer.parse(row["input_ids"])) for row in rows]
    plain = [(start, text) for start, text in spelled if set(text) <= set("ACGT")]
    assert plain[-1][0] > 340 and all(bases.startswith(text, start) for start, text in plain)


@pytest.mark.parametrize("name", [name for name in DNA if name != "evo"])
def test_a_foreign_symbol_is_placed_near_its_base(name, write):
    with pytest.raises(dt.InputError, match="record 'r'") as refusal:
        list(encode_records(checkpoint(name), write("x.fa", f">r\n{'ACGTAC' * 5}EACGTA{'ACGTAC' * 5}\n")))
    assert 26 <= refusal.value.position <= 31


def test_dropped_symbols_stop_encode_and_are_counted(write):
    tokenizer, path = checkpoint("chemberta-2"), write("x.smi", "CCO\nCCCl\nC[C@H](N)O\nCCC\n")
    with pytest.raises(dt.InputError, match="record '2', position 4: 'l' would vanish"):
        list(encode_records(tokenizer, path))
    assert [row["id"] for row in encode_records(tokenizer, path, on_unknown="skip")] == ["1", "4"]
    kept = [row["input_ids"] for row in encode_records(tokenizer, path, on_unknown="keep")]
    assert kept == tokenizer(path.read_text().split())["input_ids"]
    report = audit(tokenizer, path)
    assert {found["symbol"]: found["count"] for found in report.unknown_symbols} == dict.fromkeys("l[@H]", 1)
    assert (report.round_trip_failures["records"], report.collisions["groups"]) == (2, 1)


@pytest.mark.parametrize("name", MOLECULES)
def test_molecules_that_are_not_skipped_come_back(name, tmp_path):
    tokenizer, path = checkpoint(name), DATA / "smiles/cluster_test.smi"
    counts = encode_corpus(tokenizer, path, tmp_path / "out", on_unknown="skip")["counts"]
    lines = set(path.read_text().splitlines())
    assert all(f"{row['value']} {row['id']}" in lines for row in decode_records(tokenizer, tmp_path / "out"))
    assert counts["skipped_records"] == audit(tokenizer, path).round_trip_failures["records"] < 735


def test_a_real_genome_under_bpe(tmp_path):
    tokenizer, path = checkpoint("dnabert-2"), DATA / "dna/hg18_chrM_chr20_1Mb.fasta.gz"
    encode_corpus(tokenizer, path, tmp_path / "out", format="megatron", window=512)
    assert [row["value"] for row in decode_records(tokenizer, tmp_path / "out")] == [
        it.upper() for it in real_sequences(path)
    ]


@pytest.mark.parametrize(("format", "ids"), [("parquet", 3), ("bin", 4)])
def test_a_causal_record_is_ended_where_no_collator_follows(format, ids, write, tmp_path):
    tokenizer = dt.load("dna", causal=True)
    assert (
        encode_corpus(tokenizer, write("x.fa", ">a\nAC\n"), tmp_path / "out", format=format)["counts"]["tokens"] == ids
    )
    assert [row["value"] for row in decode_records(tokenizer, tmp_path / "out")] == ["AC"]
