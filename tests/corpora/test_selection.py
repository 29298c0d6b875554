"""Regions, held-out records, windows of N and the soft mask."""

import pickle
import random

import numpy as np
import pytest
from support import shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import decode_records, encode_corpus, encode_records

GENOME = ">chr1\nAACCGGTTAC\ngtacNNNNNN\n>chr2\nTTTTGGGG\n"


def values(preset, path, **options):
    tokenizer = shared_tokenizer(preset)
    return [
        (row["id"], tokenizer.parse(row["input_ids"]), row.get("split"))
        for row in encode_records(tokenizer, path, **options)
    ]


def test_regions_honour_strand_and_split(write, blocks):
    bed = write("r.bed", "chr2\t2\t6\ttest\nchr1\t8\t14\ttrain\nchr1\t0\t5\tvalid\t0\t-\nchr1\t1\t12\ttrain\n")
    assert sorted(values("dna", write("g.fa", GENOME), regions=bed)) == [
        ("chr1:0-5(-)", "CGGTT", "validation"),
        ("chr1:1-12", "ACCGGTTACGT", "train"),
        ("chr1:8-14", "ACGTAC", "train"),
        ("chr2:2-6", "TTGG", "test"),
    ]


@pytest.mark.parametrize(
    ("line", "message"), [("1\t0\t4", "line 2: .*there is 'chr1'"), ("chr2\t4\t9", "line 2: .*ends at 9.* has 8")]
)
def test_a_wrong_region_is_named_before_anything_is_written(line, message, write, tmp_path):
    bed = write("r.bed", f"chr1\t0\t4\n{line}\n")
    with pytest.raises(dt.InputError, match=message):
        encode_corpus(shared_tokenizer("dna"), write("g.fa", GENOME), tmp_path / "out", regions=bed)
    assert not (tmp_path / "out").exists()


def test_named_records_are_held_out(write, blocks):
    path, bed = write("g.fa", GENOME + ">chr3\nA\n"), write("r.bed", "chr1\t0\t2\nchr2\t0\t2\n")
    splits = {name: split for name, _, split in values("dna", path, holdout=["chr1", "test=chr3"])}
    assert splits == {"chr1": "validation", "chr2": "train", "chr3": "test"}
    assert values("dna", path, holdout="chr2", regions=bed)[1] == ("chr2:0-2", "TT", "validation")
    for holdout, message in (("2", "there is 'chr2'"), ("chr1,chr2,chr3", "'train' empty"), ("1.5", "between 0 and 1")):
        with pytest.raises(ValueError, match=message):
            values("dna", path, holdout=holdout)


def test_a_share_keeps_equal_values_together(write):
    generator = random.Random(0)
    sequences = ["".join(generator.choices("ACGT", k=12)) for _ in range(2000)]
    path = write("x.csv", "\n".join(["sequence", *sequences, *map(str.lower, sequences)]))
    sides = [
        {(value, split) for _, value, split in values("dna", path, holdout=[0.2, "test=0.1"], seed=seed)}
        for seed in (0, 0, 1)
    ]
    assert sides[0] == sides[1] != sides[2] and len(sides[0]) == len(set(sequences))
    splits = [split for _, split in sides[0]]
    assert [splits.count(name) / 2000 for name in ("validation", "test")] == pytest.approx([0.2, 0.1], abs=0.03)


def test_windows_that_are_mostly_n_are_dropped(write, tmp_path, blocks):
    tokenizer, path = shared_tokenizer("dna"), write("g.fa", ">a\nNNNNACNNANNNACGTN\n")
    encode_corpus(tokenizer, path, tmp_path / "out", window=4, max_ambiguous=0.5)
    decoded = [(row["id"], row["value"]) for row in decode_records(tokenizer, tmp_path / "out")]
    assert decoded == [("a:4-8", "ACNN"), ("a:12-16", "ACGT")]


@pytest.mark.parametrize("preset", ["dna", "dna-6mer"])
def test_the_soft_mask_becomes_loss_weights(preset, write, blocks):
    tokenizer, bases = shared_tokenizer(preset), "ACGtacNacgtacGTACGTac"
    rows = list(encode_records(tokenizer, write("g.fa", f">a\n{bases}\n>b\ngG\n"), window=2, soft_masked=0.25))
    found = [weight for row in rows[:-1] for weight in row["loss_weights"][1:-1]]
    assert found == pytest.approx(tokenizer.loss_weights([bases], soft_masked=0.25)[0, 1:-1].tolist())
    assert rows[-1]["loss_weights"] == [1, 0.25, 1, 1]


def test_nanogpt_finds_its_files(write, tmp_path):
    tokenizer = shared_tokenizer("dna")
    encode_corpus(
        tokenizer, write("g.fa", GENOME + ">chr3\nAC\n"), tmp_path / "out", format="bin", holdout="chr2", shard_size=5
    )
    train, validation = (
        np.memmap(tmp_path / "out" / name, np.uint16, "r").tolist() for name in ("train.bin", "val.bin")
    )
    assert train == tokenizer.encode("AACCGGTTACgtacNNNNNN") + tokenizer.encode("AC")
    assert validation == tokenizer.encode("TTTTGGGG")
    assert pickle.loads((tmp_path / "out/meta.pkl").read_bytes())["vocab_size"] == 8
