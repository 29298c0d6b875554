"""Writing, resuming and decoding folders of shards."""

import gzip
import io
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from itertools import chain
from unittest import mock

import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DOMTOK, contents, read_megatron, run, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import (
    decode_records,
    encode_corpus,
    encode_records,
    write_decoded,
    write_encoded,
)
from domain_tokenizers.corpus.encoding import windows
from domain_tokenizers.corpus.formats import fasta

FORMATS = ["parquet", "megatron", "bin"]


def random_fasta(path, lengths):
    generator = np.random.default_rng(0)
    sequences = [generator.choice(np.frombuffer(b"ACGTACGTACGTN", np.uint8), n).tobytes().decode() for n in lengths]
    path.write_text("".join(f">r{index} about {index}\n{text}\n" for index, text in enumerate(sequences)))
    return sequences


@pytest.mark.parametrize("preset", ["dna", "dna-6mer"])
@pytest.mark.parametrize("format", FORMATS)
def test_shards_hold_the_tokenizers_ids_in_order(preset, format, tmp_path, monkeypatch):
    monkeypatch.setattr(fasta, "BLOCK_SIZE", 64)
    monkeypatch.setattr(fasta, "PIECE_SIZE", 50)
    monkeypatch.setattr(windows, "MAX_ROW_TOKENS", 40)
    tokenizer, out = shared_tokenizer(preset), tmp_path / "out"
    sequences = random_fasta(tmp_path / "x.fa", [0, 7, 40, 41, 900, 3, 80, *range(20, 60), 50, 100])
    manifest = encode_corpus(tokenizer, tmp_path / "x.fa", out, format=format, shard_size=300)
    expected = tokenizer(sequences)["input_ids"]
    flat = [token_id for row in expected for token_id in row]
    assert (manifest["counts"]["records"], manifest["counts"]["tokens"]) == (len(sequences), len(flat))
    assert len(manifest["shards"]) > 3
    write_encoded(tokenizer, tmp_path / "x.fa", lines := io.StringIO())
    streamed = list(encode_records(tokenizer, tmp_path / "x.fa"))
    assert list(map(json.loads, lines.getvalue().splitlines())) == streamed
    assert [row["input_ids"] for row in streamed] == expected
    if format == "megatron":
        documents = [list(chain(*document)) for path in sorted(out.glob("*.idx")) for document in read_megatron(path)]
        assert list(chain(*documents)) == flat
        assert all(row in documents for row in expected if len(row) <= 40)
    elif format == "bin":
        assert np.concatenate([np.fromfile(path, np.uint16) for path in sorted(out.glob("*.bin"))]).tolist() == flat
    else:
        table = pq.read_table(out)
        assert table["input_ids"].combine_chunks().flatten().to_pylist() == flat
        assert table["input_ids"].type.value_type.bit_width == (8 if preset == "dna" else 16)
    assert [record["value"] for record in decode_records(dt.load(out / "_tokenizer"), out)] == sequences


@given(
    preset=st.sampled_from(["dna", "dna-6mer"]),
    lengths=st.lists(st.integers(0, 90), min_size=1, max_size=4),
    sizes=st.lists(st.integers(1, 12), min_size=2, max_size=2).map(sorted),
)
def test_windows_keep_their_coordinates(preset, lengths, sizes, tmp_path_factory):
    folder, tokenizer, (stride, window) = tmp_path_factory.mktemp("windows"), shared_tokenizer(preset), sizes
    sequences = random_fasta(folder / "x.fa", lengths)
    expected = []
    for index, ids in enumerate(tokenizer(sequences, add_special_tokens=False)["input_ids"]):
        for at in range(0, max(len(ids) - window + stride, 1), stride):
            start = len(tokenizer.parse(ids[:at]))
            expected.append({"id": f"r{index}", "input_ids": [2, *ids[at : at + window], 3], "start": start})
    with mock.patch.multiple(fasta, BLOCK_SIZE=32, PIECE_SIZE=17), mock.patch.object(windows, "BATCH_TOKENS", 30):
        assert list(encode_records(tokenizer, folder / "x.fa", window=window, stride=stride)) == expected
    (folder / "x.jsonl").write_text("\n".join(map(json.dumps, expected)))
    assert [record["value"] for record in decode_records(tokenizer, folder / "x.jsonl")] == sequences


def test_tables_with_different_columns_load_as_one_dataset(write, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    write("in/a.csv", "smiles,y,tag\nCCO,1,7\n")
    write("in/b.csv", "y,smiles,tag,z\n0.5,N,x,2\n")
    encode_corpus(shared_tokenizer("smiles"), tmp_path / "in", tmp_path / "out", shard_size=1)
    dataset = datasets.load_dataset("parquet", data_dir=tmp_path / "out", cache_dir=tmp_path / "cache")["train"]
    assert dataset.to_list() == [
        {"id": "1", "input_ids": [4, 4, 8, 2], "start": 0, "y": 1.0, "tag": "7", "z": None},
        {"id": "1", "input_ids": [11, 2], "start": 0, "y": 0.5, "tag": "x", "z": 2},
    ]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("preset", "name", "content"),
    [
        ("dna-iupac", "x.fa", f">a the first\n{'ACGU' * 20}\nRY\n>b\n"),
        ("smiles", "x.smi", "CCO ethyl alcohol\n[Na+].[Cl-]\n"),
        ("arithmetic", "x.txt", "1+2=3\n"),
        ("dplm2", "x.fa", ">p\nMK\n"),
        ("arc", "x.json", '{\n"t": {"train": [{"input": [[1]], "output": [[2, 3]]}], "test": [{"input": [[4]]}]}\n}\n'),
    ],
)
def test_decode_gives_the_file_back(preset, name, content, format, write, tmp_path):
    encode_corpus(shared_tokenizer(preset), write(name, content), f"file://{tmp_path}/out", format=format)
    write_decoded(shared_tokenizer(preset), tmp_path / "out", decoded := io.StringIO())
    assert decoded.getvalue() == content


@pytest.mark.parametrize(("mode", "values"), [("keep", ["ACNN", "GG", "A" * 20 + "N"]), ("skip", ["GG"])])
def test_foreign_symbols_are_kept_or_skipped_and_counted(mode, values, write, tmp_path, monkeypatch):
    monkeypatch.setattr(fasta, "PIECE_SIZE", 8)
    tokenizer, path = shared_tokenizer("dna"), write("x.fa", f">a\nACEF\n>b\nGG\n>c\n{'A' * 20}E\n")
    with pytest.raises(dt.InputError, match="record 'a', position 3"):
        encode_corpus(tokenizer, path, tmp_path / "out")
    counts = encode_corpus(tokenizer, path, tmp_path / "out", on_unknown=mode)["counts"]
    assert (counts["unknown_symbols"], counts["records_with_unknowns"], counts["records"]) == (3, 2, len(values))
    assert [record["value"] for record in decode_records(tokenizer, tmp_path / "out")] == values


def test_a_symbol_deep_in_a_chromosome_is_placed(write):
    with pytest.raises(dt.InputError, match="record 'chr', position 2500001: 'X'"):
        list(encode_records(shared_tokenizer("dna"), write("x.fa", ">chr\n" + ("ACGTN" * 20 + "\n") * 25_000 + "X")))


def test_another_command_never_touches_a_folder(write, tmp_path):
    tokenizer, path, out = shared_tokenizer("dna"), write("x.fa", ">a\nACGT\n"), tmp_path / "out"
    encode_corpus(tokenizer, path, out)
    before = contents(out)
    for call, message in [
        (lambda: encode_corpus(tokenizer, path, out, window=2), "options: window"),
        (lambda: encode_corpus(shared_tokenizer("dna-iupac"), path, out), "tokenizer"),
        (lambda: encode_corpus(tokenizer, write("y.fa", ">a\nACGT\n"), out), "inputs"),
        (lambda: encode_corpus(tokenizer, path, write("mine/notes.txt", "keep").parent), "holds other files"),
    ]:
        with pytest.raises(FileExistsError, match=message):
            call()
    assert contents(out) == before
    with pytest.raises(dt.InputError, match="another tokenizer wrote it"):
        list(decode_records(shared_tokenizer("dna-iupac"), out))
    next(out.glob("*.parquet")).write_bytes(b"cut")
    with pytest.raises(dt.InputError, match="missing or damaged"):
        list(decode_records(tokenizer, out))
    encode_corpus(tokenizer, path, out)
    assert contents(out) == before


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    path = tmp_path_factory.mktemp("genome") / "genome.fa"
    random_fasta(path, [40_000] * 300 + [2_500_000])
    return path


def command(genome, out, format, *more):
    return [*DOMTOK, "encode", "dna", genome, "-o", out, "--format", format, "--shard-size", 100_000, *more]


def wait_for_shards(out, count, process):
    deadline = time.monotonic() + 240
    while len(list(out.glob("train-*"))) < count and process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.001)


def assert_only_whole_shards(out, expected):
    assert all(expected[name] == data for name, data in contents(out).items() if "train-" in name)
    assert not json.loads((out / "_manifest.json").read_text())["complete"]


@pytest.mark.parametrize("format", FORMATS)
def test_killed_runs_resume_to_the_same_bytes(format, genome, tmp_path):
    run(*command(genome, tmp_path / "clean", format, "--workers", 1))
    expected, out = contents(tmp_path / "clean"), tmp_path / "out"
    for count in (1, random.Random(format).randrange(20, 50)):
        process = subprocess.Popen(list(map(str, command(genome, out, format))))
        wait_for_shards(out, count, process)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert_only_whole_shards(out, expected)
    first = min(out.glob("train-*"))
    written = first.stat().st_mtime_ns
    run(*command(genome, out, format))
    assert contents(out) == expected
    assert first.stat().st_mtime_ns == written


def test_a_failed_write_leaves_no_partial_shard(genome, write, tmp_path):
    small_first = [write("small.fa", ">a\nACGT\n"), genome, "--workers", 1]
    run(*command(small_first[0], tmp_path / "clean", "bin", *small_first[1:]))
    limit = (150_000, 150_000)
    arguments = command(small_first[0], tmp_path / "out", "bin", *small_first[1:])
    failed = run(*arguments, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1) and "File too large" in failed.stderr
    assert_only_whole_shards(tmp_path / "out", contents(tmp_path / "clean"))
    run(*arguments)
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def busy_ray_workers(ancestor):
    listing = [line.split(None, 2) for line in run("ps", "-eo", "pid=,ppid=,args=").stdout.splitlines()]
    parents = {int(pid): int(parent) for pid, parent, _ in listing}
    return [int(pid) for pid, parent, name in listing if "ray::_run_unit" in name and parents[int(parent)] == ancestor]


@pytest.mark.skipif(sys.platform != "linux", reason="finds workers by their process titles")
@pytest.mark.skipif(sys.version_info >= (3, 15), reason="Ray has no build for it")
def test_ray_gives_the_same_bytes_though_a_worker_dies(genome, tmp_path):
    run(*command(genome, tmp_path / "clean", "parquet"))
    process = subprocess.Popen(list(map(str, command(genome, tmp_path / "out", "parquet", "--ray", "local"))))
    wait_for_shards(tmp_path / "out", 3, process)
    while not (workers := busy_ray_workers(process.pid)):
        assert process.poll() is None
    os.kill(workers[0], signal.SIGKILL)
    assert process.wait(300) == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_a_record_that_is_cut_short_is_not_written_as_a_whole_line(write):
    path = write("x.fa.gz", gzip.compress(b">chr\n" + (b"ACGT" * 20 + b"\n") * 150_000)[:-200])
    lines = io.StringIO()
    with pytest.raises(dt.InputError, match="cut short"):
        write_encoded(shared_tokenizer("dna"), path, lines)
    assert lines.getvalue().startswith('{"id": "chr"')
    assert "]" not in lines.getvalue()


def test_a_whole_record_stays_whole_when_its_namesake_fails(write):
    paths = [write("a.fa", ">r\nACGT\n"), write("b.fa", ">r\nAC!T\n")]
    tokenizer, lines = shared_tokenizer("dna"), io.StringIO()
    with pytest.raises(dt.InputError, match=r"b\.fa"):
        write_encoded(tokenizer, paths, lines)
    assert json.loads(lines.getvalue()) == {"id": "r", "input_ids": tokenizer.encode("ACGT")}
