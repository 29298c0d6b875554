"""What the rows of shards hold, and what comes back from them."""

import gzip
import io
import json
import random
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pysam
import pytest
from support import read_megatron, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import (
    decode_records,
    encode_corpus,
    encode_records,
    megatron_arguments,
    write_decoded,
    write_encoded,
)
from domain_tokenizers.corpus.formats import source
from domain_tokenizers.corpus.storage import bgzip


def decoded_both_ways(preset, inputs, folder, **options):
    tokenizer, outputs = shared_tokenizer(preset), [io.StringIO(), io.StringIO()]
    encode_corpus(tokenizer, inputs, folder / "out", **options)
    with (folder / "lines.jsonl").open("w") as lines:
        write_encoded(tokenizer, inputs, lines, **options)
    write_decoded(tokenizer, folder / "out", outputs[0])
    write_decoded(tokenizer, folder / "lines.jsonl", outputs[1])
    assert outputs[0].getvalue() == outputs[1].getvalue()
    return outputs[0].getvalue()


@pytest.mark.parametrize(("preset", "window", "cuts"), [("dna", 4, [0, 4, 8, 10]), ("dna-6mer", 2, [0, 7, 9, 10])])
def test_windows_cut_the_labels_with_the_bases(preset, window, cuts, write):
    row = {"seq": "ACGTACGTAC", "y": list(range(10)), "ss": "HHHHEEEECC", "tasks": [1, 2], "name": "sequence01"}
    path = write("x.jsonl", json.dumps(row))
    rows = list(encode_records(shared_tokenizer(preset), path, window=window))
    assert len(rows) == len(cuts) - 1
    for found, start, stop in zip(rows, cuts, cuts[1:], strict=False):
        assert shared_tokenizer(preset).parse(found["input_ids"]) == row["seq"][start:stop]
        assert (found["y"], found["ss"]) == (row["y"][start:stop], row["ss"][start:stop])
        assert (found["tasks"], found["name"]) == ([1, 2], "sequence01")


def test_labels_that_do_not_fit_their_record_stop_the_windows(tmp_path):
    pq.write_table(pa.table({"seq": ["ACG"] * 3, "y": [[1, 2, 3], [4, 5, 6], [7]]}), tmp_path / "x.parquet")
    with pytest.raises(dt.InputError, match="record '3': the column 'y' has a label for each symbol"):
        list(encode_records(shared_tokenizer("dna"), tmp_path / "x.parquet", window=2))


def test_windows_cut_both_tracks_alike(write, tmp_path):
    tokenizer = shared_tokenizer("dplm2")
    path = write("x.csv", 'id,aa_seq,struct_seq,y\np,MKTAY,"0001,0002,0003,0004,0005",0 1 2 3 4\nq,GG,,5 6\n')
    rows = encode_records(tokenizer, path, window=3, stride=2)
    assert [(row["start"], tokenizer.parse(row["input_ids"]), row["y"]) for row in rows] == [
        (0, ("MKT", [1, 2, 3]), "0 1 2"),
        (2, ("TAY", [3, 4, 5]), "2 3 4"),
        (0, ("GG", None), "5 6"),
    ]
    decoded = decoded_both_ways("dplm2", path, tmp_path, window=3, stride=2)
    assert decoded == ">p\nMKTAY\n>p/structure\n0001,0002,0003,0004,0005\n>q\nGG\n"


@pytest.mark.parametrize(
    ("preset", "files", "options", "expected"),
    [
        ("smiles", {"a.smi": "CCO\nCCN\n", "b.smi": "CCC\nO\n"}, {}, "CCO\nCCN\nCCC\nO\n"),
        ("smiles", {"a.smi": "CCO\nC?C\nCCN\n"}, {"on_unknown": "skip"}, "CCO\nCCN\n"),
        ("smiles", {"a.smi": "CCO 17\nCCN 18\n"}, {}, "CCO 17\nCCN 18\n"),
        ("smiles", {"a.smi": "CCO |f:0| m1\n"}, {}, "CCO |f:0| m1\n"),
        ("smiles", {"a.csv": 'smiles,name\n"CCO |a\nCCN|","x\ny"\n'}, {}, "CCO |a CCN| x y\n"),
        ("smiles", {"a.smi": "CCO\nC?C\n"}, {"on_unknown": "keep"}, "CCO\nC<unk>C\n"),
        ("dna", {"a.fa": ">a\x1b[2J b\x07\nAC\n"}, {}, None),
        ("dna", {"a.fa": ">a\nAC\n>a\nGT\n"}, {"window": 1}, ">a\nAC\n>a\nGT\n"),
    ],
)
def test_decoding_invents_nothing(preset, files, options, expected, write, tmp_path):
    inputs = [write(name, content) for name, content in files.items()]
    if expected is None:
        encode_corpus(shared_tokenizer(preset), inputs, tmp_path / "out")
        write_decoded(shared_tokenizer(preset), tmp_path / "out", decoded := io.StringIO())
        assert decoded.getvalue() == ">a\\x1b[2J b\\x07\nAC\n"
    else:
        assert decoded_both_ways(preset, inputs, tmp_path, **options) == expected


def test_skipping_every_record_is_an_error(write, tmp_path):
    tokenizer, path = shared_tokenizer("dna"), write("x.fa", ">p\nMEK\n")
    with pytest.raises(dt.InputError, match="every record is foreign"):
        list(encode_records(tokenizer, path, on_unknown="skip"))
    with pytest.raises(dt.InputError, match="every record is foreign"):
        encode_corpus(tokenizer, path, tmp_path / "out", on_unknown="skip")
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("format", ["parquet", "megatron", "bin"])
@pytest.mark.parametrize("lengths", [[1_000_000], [100] * 10_000])
def test_the_shard_size_is_honoured(format, lengths, write, tmp_path):
    tokenizer, sequences = shared_tokenizer("dna"), ["ACGTT" * (length // 5) for length in lengths]
    path = write("x.csv", "\n".join(["sequence", *sequences]))
    shards = encode_corpus(tokenizer, path, tmp_path / "out", format=format, shard_size=50_000)["shards"]
    assert 20 <= len(shards) <= 22 and max(shard["tokens"] for shard in shards) <= 50_102
    assert [row["value"] for row in decode_records(tokenizer, tmp_path / "out")] == sequences


def test_megatron_can_split_a_shard_of_one_chromosome(write, tmp_path):
    tokenizer, chromosome = shared_tokenizer("dna"), "ACGTT" * 60_000
    path = write("x.fa", f">1\n{chromosome}\n>2\n{chromosome}\n")
    manifest = encode_corpus(tokenizer, path, tmp_path / "out", format="megatron", shard_size=300_002)
    flag, *blend = shlex.split(megatron_arguments(manifest, tmp_path / "out"))
    assert (flag, blend[::2]) == ("--data-path", ["300002"] * 2)
    for prefix in blend[1::2]:
        (document,) = read_megatron(tmp_path / f"{prefix}.idx")
        assert len(document) >= 100
        assert [token_id for sequence in document for token_id in sequence] == tokenizer.encode(chromosome)


def test_megatron_is_told_of_small_shards_and_of_splits(write, tmp_path):
    paths = [write(f"{name}.fa", ">a\nACGT\n") for name in ("train", "test")]
    for count, expected in (
        (1, "--data-path {0}/train-000000-00000"),
        (2, "--train-data-path 6 {0}/train-000000-00000 --test-data-path 6 {0}/test-000000-00000"),
    ):
        manifest = encode_corpus(
            shared_tokenizer("dna"), paths[:count], out := tmp_path / str(count), format="megatron"
        )
        assert megatron_arguments(manifest, out) == expected.format(out)


def test_a_second_run_finds_the_folder_in_use(write, tmp_path):
    arguments, messages = (shared_tokenizer("dna"), write("x.fa", ">a\nACGT\n"), tmp_path / "out"), []

    def run_again(count, total):
        with pytest.raises(FileExistsError) as refusal:
            encode_corpus(*arguments)
        messages.append(str(refusal.value))

    assert encode_corpus(*arguments, progress=run_again)["complete"]
    assert messages and all("in use by another run" in message for message in messages)


def large_file(name, rows):
    if name.endswith("parquet"):
        pq.write_table(pa.table({"seq": rows, "y": range(len(rows))}), data := io.BytesIO(), 500, compression="none")
        return data.getvalue()
    patterns = {"fq": "@r{0} x\n{1}\n+\n@{2}\n", "csv": '{1},"{0},\r\nx"\r\n', "txt": "{1}\n", "fa": ">r{0}\n{1}\n"}
    lines = [patterns[name.split(".")[1]].format(at, row, "I" * (len(row) - 1)) for at, row in enumerate(rows)]
    return ("\ufeff" + "seq,note\n" * name.endswith("csv") + "".join(lines)).encode()


@pytest.mark.parametrize("name", ["x.fq", "x.csv", "x.txt", "x.parquet", "x.fa"])
def test_a_file_that_is_divided_gives_the_rows_of_the_whole(name, write, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 10_000)
    generator, tokenizer = random.Random(0), shared_tokenizer("dna")
    sequences = ["".join(generator.choices("ACGT", k=generator.randrange(1, 150))) for _ in range(4000)]
    path = write(name, large_file(name, sequences))
    shards = encode_corpus(tokenizer, path, tmp_path / "out", shard_size=70_000)["shards"]
    assert len({shard["name"].split("-")[1] for shard in shards}) > 2
    whole = list(encode_records(tokenizer, path))
    assert pq.read_table(tmp_path / "out").select(list(whole[0])).to_pylist() == whole
    assert [row["value"] for row in decode_records(tokenizer, tmp_path / "out")] == sequences


def test_bgzip_is_read_whole_or_refused(write, tmp_path, monkeypatch):
    monkeypatch.setattr(bgzip, "GROUP_SIZE", 1000)
    tokenizer, sequences = (
        shared_tokenizer("dna"),
        ["".join(random.Random(at).choices("ACGT", k=999)) for at in range(300)],
    )
    pysam.tabix_compress(str(write("x.fq", large_file("x.fq", sequences))), str(tmp_path / "x.gz"))
    packed = (tmp_path / "x.gz").read_bytes()
    path = write("joined.gz", packed + gzip.compress(b"@last\nA\n+\nI\n"))
    assert [tokenizer.parse(row["input_ids"]) for row in encode_records(tokenizer, path)] == [*sequences, "A"]
    with pytest.raises(dt.InputError, match="damaged or cut short"):
        list(encode_records(tokenizer, write("cut.gz", packed[:-500])))
