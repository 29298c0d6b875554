import json
import pickle

import numpy as np
import pytest
from support import ROOT, shared_tokenizer
from torch.utils.data import DataLoader

from domain_tokenizers.corpus import encode_corpus, encode_records
from domain_tokenizers.training import CausalLMCollator, ShardDataset

TABLE = "id,sequence,y\n" + "".join(f"s{row},{'ACGTacgt' * 2}{'A' * (row % 3)},{row}\n" for row in range(40))
OPTIONS = {"window": 8, "holdout": "s3,s4", "soft_masked": 0.5}


@pytest.fixture(params=["megatron", "bin"])
def folder(request, write, tmp_path):
    encode_corpus(
        shared_tokenizer("dna"),
        write("x.csv", TABLE),
        tmp_path / "out",
        format=request.param,
        shard_size=200,
        **OPTIONS,
    )
    return tmp_path / "out"


def plain(row):
    return {name: cell.tolist() if isinstance(cell, np.ndarray) else cell for name, cell in row.items()}


@pytest.mark.parametrize("split", ["train", "validation"])
def test_rows_are_those_that_were_encoded(split, folder, tmp_path):
    expected = [
        row
        for row in encode_records(shared_tokenizer("dna"), tmp_path / "x.csv", **OPTIONS)
        if row.pop("split") == split
    ]
    rows = ShardDataset(folder, split)
    assert [plain(rows[index]) for index in range(len(rows))] == expected
    assert list(map(plain, rows.__getitems__([-1, 0, 1]))) == [expected[-1], *expected[:2]]
    batch = rows[[1, 0]]
    assert (batch["input_ids"].shape, batch["input_ids"].dtype, batch["start"]) == ((2, 10), np.int64, [8, 0])
    with pytest.raises(IndexError):
        rows[len(rows)]


@pytest.mark.parametrize("context", ["fork", "spawn"])
@pytest.mark.parametrize("folder", ["bin"], indirect=True)
def test_workers_get_the_same_batches(context, folder):
    rows, collator = ShardDataset(folder), CausalLMCollator(shared_tokenizer("dna"))
    here = [batch["input_ids"].tolist() for batch in DataLoader(rows, 16, collate_fn=collator)]
    loader = DataLoader(rows, 16, collate_fn=collator, num_workers=1, multiprocessing_context=context)
    assert [batch["input_ids"].tolist() for batch in loader] == here
    assert len(pickle.dumps(rows)) < 500


def test_a_pair_has_its_labels(write, tmp_path):
    tokenizer, task = (
        shared_tokenizer("arc"),
        {"train": [{"input": [[1]], "output": [[2]]}], "test": [{"input": [[3]]}]},
    )
    encode_corpus(tokenizer, write("t.json", json.dumps(task)), tmp_path / "out", format="bin")
    pair, question = ShardDataset(tmp_path / "out")
    assert (tokenizer.parse(pair["input_ids"]), tokenizer.parse(pair["labels"]), question["labels"]) == (
        [[1]],
        [[2]],
        None,
    )


def test_format_1_opens_and_other_folders_are_explained():
    stored = ROOT / "tests/stored/format-1"
    assert ShardDataset(stored / "megatron")[-1]["input_ids"].tolist() == [2, 6, 6, 3]
    with pytest.raises(ValueError, match="load_dataset"):
        ShardDataset(stored / "parquet")
    with pytest.raises(ValueError, match="no split 'test', but 'train'"):
        ShardDataset(stored / "megatron", "test")
