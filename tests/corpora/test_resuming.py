"""A run that resumes from a checkpoint gets the rows that it would have got, and does not replay its noise."""

import json
import random
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import transformers
from support import ROOT, run, shared_tokenizer

from domain_tokenizers.training import FastaWindows, MaskedLMCollator


class Recording(transformers.Trainer):
    def training_step(self, model, inputs, *args):
        self.batches.append(inputs)
        return super().training_step(model, inputs, *args)


def batches_of_a_run(folder, rows, collator, workers=None, checkpoint=None):
    """Eight steps, with a checkpoint after four. `workers` says how two of them are started."""
    size = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=9, **size))
    settings = transformers.TrainingArguments(
        folder,
        max_steps=8,
        save_steps=4,
        per_device_train_batch_size=2,
        dataloader_num_workers=2 if workers else 0,
        dataloader_multiprocessing_context=workers,
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        disable_tqdm=True,
    )
    trainer = Recording(model, settings, collator, rows)
    trainer.batches = []
    trainer.train(resume_from_checkpoint=checkpoint and str(folder / checkpoint))
    return trainer.batches


@pytest.mark.parametrize(
    ("workers", "seed", "steps_an_epoch"),
    [*((workers, *run) for workers in (None, "fork") for run in [(0, 8), (0, 4), (None, 8)]), ("forkserver", 0, 8)],
)
def test_masks_are_not_replayed(seed, steps_an_epoch, workers, tmp_path):
    tokenizer, rows = shared_tokenizer("dna", mask_token="[MASK]"), ["ACGT" * 30] * 2 * steps_an_epoch
    whole = batches_of_a_run(tmp_path, rows, MaskedLMCollator(tokenizer, seed=seed), workers)
    resumed = batches_of_a_run(tmp_path, rows, MaskedLMCollator(tokenizer, seed=seed), workers, "checkpoint-4")
    assert len({str(batch["labels"].tolist()) for batch in whole[:4] + resumed}) == 8


def test_a_seed_gives_the_same_masks_before_and_after_a_run(tmp_path):
    tokenizer, rows = shared_tokenizer("dna", mask_token="[MASK]"), ["ACGT" * 30] * 6
    before = MaskedLMCollator(tokenizer, seed=0)(rows)["labels"]
    batches_of_a_run(tmp_path, rows, MaskedLMCollator(tokenizer))
    assert MaskedLMCollator(tokenizer, seed=0)(rows)["labels"].tolist() == before.tolist()


def test_masks_are_not_replayed_in_a_loop_of_ones_own():
    tokenizer = shared_tokenizer("dna", mask_token="[MASK]")
    first, later = (MaskedLMCollator(tokenizer, seed=0)([text * 60])["labels"] != -100 for text in ("AC", "GT"))
    assert first.tolist() != later.tolist()


@pytest.mark.parametrize("workers", [None, "fork", "forkserver"])
def test_windows_come_as_they_would_have(workers, write, tmp_path):
    tokenizer, genome = (
        shared_tokenizer("dna", mask_token="[MASK]"),
        write("x.fa", ">a\n" + "".join(random.Random(0).choices("ACGT", k=240))),
    )

    rows = FastaWindows(tokenizer, genome, 40, jitter=20)

    def windows(checkpoint):
        batches = batches_of_a_run(tmp_path, rows, MaskedLMCollator(tokenizer, 0), workers, checkpoint)
        return [tuple(ids) for batch in batches for ids in batch["input_ids"].tolist()]

    whole = windows(None)
    assert len(set(whole)) > 12, "each epoch jitters anew"
    assert windows("checkpoint-4") == whole[8:]


@pytest.mark.slow
def test_ranks_see_disjoint_windows_and_new_jitter_in_each_epoch(write):
    genome = write("x.fa", ">a\n" + "ACGT" * 300)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo", "WORLD_SIZE": "2"}

    def train(rank):
        place = {"RANK": rank, "LOCAL_RANK": rank, "LOCAL_WORLD_SIZE": "2"}
        run(sys.executable, ROOT / "tests/probes/train_on_windows.py", genome, env=group | place)
        return json.loads(genome.with_name(f"rank{rank}.json").read_text())

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(train, "01")
    epochs = [sorted(first[:6] + second[:6]), sorted(first[6:] + second[6:])]
    assert [[round(start / 100) for start in starts] for starts in epochs] == [list(range(12))] * 2
    assert epochs[0] != epochs[1]
