"""Which files the arguments mean, and the split of each."""

import glob
import os

import datasets
import pytest
from support import shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import audit, decode_records, encode_corpus, encode_records, read_records


def names(source):
    return [row["id"] for row in read_records(shared_tokenizer("dna"), source)]


def test_links_lead_to_each_file_once(write, tmp_path):
    write("in/v2/a.fa", ">a\nA\n")
    for link, target in (("latest", "v2"), ("v2/loop", ".."), ("z.fa", "v2/a.fa")):
        os.symlink(target, tmp_path / "in" / link)
    assert names(tmp_path / "in") == names(f"{tmp_path}/in/**/*.fa") == names([tmp_path / "in"] * 2) == ["a"]
    os.symlink("gone.fa", tmp_path / "in/b.fa")
    for source in (tmp_path / "in", f"{tmp_path}/in/*.fa"):
        with pytest.raises(FileNotFoundError, match=r"b\.fa is a link"):
            names(source)


@pytest.mark.parametrize("pattern", ["**/*.fa", "*.fa", "chr?.fa", "chr[12].fa", "*/chr1.fa", "s?b/**/chr*.fa"])
def test_a_glob_means_what_it_does_in_python(pattern, write, tmp_path, monkeypatch):
    for name in ("chr1.fa", "chr2.fa", "chr3.fa", "chr10.fa", ".hidden.fa", "sub/chr1.fa", "sub/deep/chr4.fa"):
        write(f"my data/{name}", f">{name}\nA\n")
    monkeypatch.chdir(tmp_path / "my data")
    expected = sorted(glob.glob(pattern, recursive=True))
    for prefix in ("", "./", f"{tmp_path}/my data/", f"file://{tmp_path}/my data/"):
        assert names(prefix + pattern) == expected


def test_shards_below_the_input_are_no_input(write, tmp_path):
    tokenizer, folder = shared_tokenizer("dna"), write("in/a.fa", ">a\nACGT\n").parent
    for format in ("parquet", "parquet", "bin"):
        assert encode_corpus(tokenizer, folder, folder / format, format=format)["counts"]["records"] == 1
    assert audit(tokenizer, folder).records == audit(tokenizer, f"{folder}/**/*").records == 1
    with pytest.raises(ValueError, match="holds shards"):
        audit(tokenizer, folder / "bin")


def test_an_input_that_changes_is_an_error(write, tmp_path):
    path = write("x.fa", ">a\nACGT\n" * 100)

    def shorten(count, total):
        path.write_text(">a\nACGT\n" * 50)

    with pytest.raises(dt.InputError, match="changed while it was read"):
        encode_corpus(shared_tokenizer("dna"), path, tmp_path / "out", progress=shorten)
    with pytest.raises(dt.InputError, match="unfinished"):
        list(decode_records(shared_tokenizer("dna"), tmp_path / "out"))


@pytest.mark.parametrize(
    "splits",
    [
        {"train.csv": "train", "dev.csv": "validation", "test.csv": "test"},
        {"train/a.csv": "train", "valid/a.csv": "validation", "TEST/deep/a.csv": "test", "other.csv": "train"},
        {"gue_train_1.csv": "train", "gue-test.csv": "test", "latest.csv": "train"},
        {"test.csv": "test"},
        {"cluster_test.csv": "train"},
    ],
)
def test_splits_stay_apart(splits, write, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    tokenizer, folder = shared_tokenizer("dna"), tmp_path / "dev" / "in"
    for name in splits:
        write(f"dev/in/{name}", f"id,sequence\n{name},ACGT\n")
    encode_corpus(tokenizer, folder, tmp_path / "out")
    loaded = datasets.load_dataset("parquet", data_dir=tmp_path / "out", cache_dir=tmp_path / "cache")
    assert {name: split for split, rows in loaded.items() for name in rows["id"]} == splits
    for split in set(splits.values()):
        decoded = {row["id"] for row in decode_records(tokenizer, tmp_path / "out", split=split)}
        assert decoded == {name for name in splits if splits[name] == split}
    if len(splits) > 1:
        for rows in (encode_records(tokenizer, folder), read_records(tokenizer, [folder / name for name in splits])):
            assert {row["id"]: row["split"] for row in rows} == splits
