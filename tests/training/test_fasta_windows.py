"""Windows of a FASTA file, against slices of the same records held as strings."""

import gzip
import pickle
import random
import shutil
import textwrap

import numpy as np
import pysam
import pytest
from support import DATA, compiled, needs_shared, real_sequences, shared_tokenizer
from torch.utils.data import DataLoader

from domain_tokenizers import InputError
from domain_tokenizers.training import FastaWindows, MaskedLMCollator

LETTERS = random.Random(0).choices("ACGTacgt", k=400)
RECORDS = {"chr1": "".join(LETTERS[:150]) + "N" * 70 + "".join(LETTERS[150:203]), "chr2": "".join(LETTERS[203:])}


def fasta_text(records=RECORDS, width=60, line_end="\n"):
    lines = [line for name, bases in records.items() for line in (f">{name} note", *textwrap.wrap(bases, width))]
    return line_end.join(lines) + line_end


@pytest.fixture
def genome(write):
    return write("genome.fa", fasta_text())


def places(rows):
    return [(row["id"], row["start"], row["end"]) for row in rows]


def assert_right_ids(tokenizer, rows, records=RECORDS):
    for row in rows:
        bases = records[row["id"]][row["start"] : row["end"]]
        assert row["input_ids"].tolist() == tokenizer.encode(tokenizer.render(bases))


@pytest.mark.parametrize("preset", ["dna", "dna-iupac", "dna-6mer"])
@pytest.mark.parametrize("use_kernels", [False, True])
@pytest.mark.parametrize(("width", "line_end"), [(60, "\n"), (7, "\r\n"), (1000, "\n")])
def test_windows_tile_the_records(preset, use_kernels, width, line_end, write):
    tokenizer, path = shared_tokenizer(preset), write("genome.fa", fasta_text(RECORDS, width, line_end).rstrip())
    with compiled(use_kernels):
        rows = FastaWindows(tokenizer, path, window=100)
        assert_right_ids(tokenizer, rows)
    assert (rows._encoder.tables is None) == (preset == "dna-6mer")
    ends = [("chr1", 0, 100), ("chr1", 100, 200), ("chr1", 200, 273), ("chr2", 0, 100), ("chr2", 100, 197)]
    assert places(rows) == ends


def test_a_list_of_numbers_gives_a_batch(genome):
    rows = FastaWindows(shared_tokenizer("dna"), genome, window=100)
    batch = rows[[3, 0, -4]]
    assert batch["input_ids"].dtype == np.int64 and batch["id"].tolist() == ["chr2", "chr1", "chr1"]
    assert batch["input_ids"].tolist() == [rows[number]["input_ids"].tolist() for number in (3, 0, 1)]
    assert [len(ids) for ids in rows[1:3]["input_ids"]] == [102, 75]
    with pytest.raises(IndexError, match="5 rows, so no row 5"):
        rows[[0, 5]]


def test_records_and_windows_can_be_left_out(genome):
    def starts(**options):
        return [place[:2] for place in places(FastaWindows(shared_tokenizer("dna"), genome, 100, **options))]

    assert starts(include="chr2") == starts(exclude=["chr1"]) == [("chr2", 0), ("chr2", 100)]
    assert starts(drop_short=True) == [("chr1", 0), ("chr1", 100), ("chr2", 0)]
    assert starts(include="chr1", max_ambiguous=0.49) == [("chr1", 0), ("chr1", 200)]
    assert starts(include="chr1", max_ambiguous=0) == [("chr1", 0)]
    with pytest.raises(InputError, match="no record '2', but there is 'chr2'"):
        starts(exclude="2")


def test_regions_and_their_splits(genome, write):
    bed = write("x.bed", "track name=x\n# note\nchr2\t10\t30\ttrain\nchr1\t5\t9\tvalid\n\nchr1\t55\t100\ttrain\n")
    tokenizer = shared_tokenizer("dna")
    rows = FastaWindows(tokenizer, genome, 30, bed, split="train")
    assert places(rows) == [("chr2", 10, 30), ("chr1", 55, 85), ("chr1", 85, 100)]
    assert_right_ids(tokenizer, rows)
    assert FastaWindows(tokenizer, genome, regions=bed)[:]["name"].tolist() == ["train", "valid", "train"]
    with pytest.raises(InputError, match=r"split 'test': its fourth column has \['train', 'valid'\]"):
        FastaWindows(tokenizer, genome, 30, bed, split="test")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1\t0\t5", "no record '1', but there is 'chr1'"),
        ("chrX\t0\t5", "no record 'chrX'; the records are"),
        ("chr2\t190\t198", "ends at 198, but 'chr2' has 197"),
        ("chr2\t9\t9", "is empty"),
        ("chr2\t-1\t9", "expected a record, a start and an end"),
        ("chr2\t1\t9\tx\t0\tminus", "the strand"),
    ],
)
def test_a_bad_region_is_named_by_its_line(line, cause, genome, write):
    with pytest.raises(InputError, match=f"x.bed: line 2: .*{cause}"):
        FastaWindows(shared_tokenizer("dna"), genome, 10, write("x.bed", f"chr1 0 5\n{line}\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b">a\nACGT\n", mtime=0), "plain gzip .* bgzip"),
        ("@read\nAC\n+\nII\n", "expected FASTA"),
        (">a\nAC\nACGT\nAC\n", "lines of a record must be of one length"),
        (">a\nAC\n>a\nGT\n", "1 of its records repeat a name"),
        (">a\nACGT\n>b\nACGTNE\n", "record 'b', position 6: 'E' is no symbol"),
    ],
)
def test_a_bad_file_is_refused(content, cause, write):
    with pytest.raises(InputError, match=cause):
        list(FastaWindows(shared_tokenizer("dna"), write("x.fa", content), 4))


@pytest.mark.parametrize("changed", [{"chr1": "ACGT"}, RECORDS | {"chr3": "A"}, RECORDS | {"chr1": "A" * 272}])
def test_the_index_of_an_older_file_is_refused(changed, genome):
    FastaWindows(shared_tokenizer("dna"), genome)
    genome.write_text(fasta_text(changed))
    with pytest.raises(InputError, match="index does not match"):
        FastaWindows(shared_tokenizer("dna"), genome)


def test_jitter_stays_in_the_record_and_changes_with_the_epoch(genome):
    tokenizer = shared_tokenizer("dna")
    rows, seen = FastaWindows(tokenizer, genome, 100, include="chr2", jitter=2), set()
    for epoch in range(40):
        rows.set_epoch(epoch)
        assert_right_ids(tokenizer, rows)
        assert rows[[1, 0]]["start"].tolist() == [rows[1]["start"], rows[0]["start"]]
        seen.update(places(rows))
    assert seen == {("chr2", n, n + 100) for n in (0, 1, 2)} | {("chr2", n, n + 97) for n in (98, 99, 100)}


def test_soft_masked_bases_weigh_less(write):
    rows = FastaWindows(shared_tokenizer("dna"), write("x.fa", ">a\nAcNg\n"), soft_masked=0.25)
    assert rows[0]["loss_weights"].tolist() == [1, 1, 0.25, 0, 0.25, 1]


@pytest.mark.parametrize(("is_packed", "start_method"), [(False, "spawn"), (False, "fork"), (True, "fork")])
def test_workers_read_what_the_parent_reads(is_packed, start_method, genome):
    if is_packed:
        pysam.tabix_compress(str(genome), genome := f"{genome}.gz")
    tokenizer = shared_tokenizer("dna", mask_token="[MASK]")
    rows = FastaWindows(tokenizer, genome, 20, jitter=3, max_ambiguous=0.5)
    assert_right_ids(tokenizer, rows)
    workers = {"num_workers": 1 if start_method == "spawn" else 2, "multiprocessing_context": start_method}
    loader = DataLoader(rows, batch_size=4, collate_fn=MaskedLMCollator(tokenizer, 0), **workers)
    read = [ids[ids != 0].tolist() for batch in loader for ids in batch["input_ids"]]
    assert read == [row["input_ids"].tolist() for row in rows]


@needs_shared
@pytest.mark.parametrize("preset", ["dna", "dna-6mer"])
def test_a_real_genome_in_bgzip(preset, tmp_path):
    tokenizer, source = shared_tokenizer(preset), DATA / "dna/hg18_chrM_chr20_1Mb.fasta.gz"
    records = dict(zip(["chrM", "chr20"], real_sequences(source), strict=True))
    rows = FastaWindows(tokenizer, shutil.copy(source, tmp_path), 1000, max_ambiguous=0.5)
    assert len(rows) == 17 + 1000 - 8
    assert_right_ids(tokenizer, rows, records)


def test_a_pickle_holds_neither_regions_nor_windows(write):
    tokenizer, genome = shared_tokenizer("dna"), write("x.fa", ">a\n" + "N" * 500 + "ACGT" * 10_000)
    bed = write("x.bed", "".join(f"a\t{start}\t{start + 2}\n" for start in range(40_000)))
    rows = FastaWindows(tokenizer, genome, 2, bed, max_ambiguous=0.5)
    assert len(pickle.dumps(rows)) < len(pickle.dumps(tokenizer)) + 1000
    assert places(pickle.loads(pickle.dumps(rows)).__getitems__([0, -1])) == [("a", 499, 501), ("a", 39_999, 40_001)]
