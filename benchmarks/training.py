"""Collators, FASTA windows, grids and constrained generation."""

import gc
import json
import subprocess
import sys
import time
from functools import cache
from itertools import cycle

import numpy as np
import pyfaidx
import torch
from clock import in_turns, seconds, seconds_a_batch
from common import DOMAINS, SCRATCH, batch, duration, table, times, tokenizers
from ragged import HERE, peers_python
from torch.utils.data import DataLoader
from transformers import DataCollatorForLanguageModeling, GPT2Config, GPT2LMHeadModel

from domain_tokenizers.training import FastaWindows, MaskedLMCollator, constrain

STEPS, ROWS = 40, 8
# Rows by bases.
WINDOW_BATCHES = [(256, 512), (32, 8192), (8, 131_072)]
RECORD_LINES, LINE = 2_000_000, 60
SMALL_GENOME, LARGE_GENOME = 2, 25  # In records of 120 million bases.
FIRST_BATCH = """
import json, sys, time
import domain_tokenizers as dt
from domain_tokenizers.training import FastaWindows

def own_megabytes():
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("RssAnon")) / 1024

before, start = own_megabytes(), time.perf_counter()
rows = FastaWindows(dt.load("dna"), sys.argv[1], window=8192)
rows[:: len(rows) // 32]
print(json.dumps([time.perf_counter() - start, own_megabytes() - before]))
"""


def collators():
    def cell(name, count):
        ours, stock = tokenizers(name, **({} if name in ("arc", "dplm2") else {"mask_token": "[MASK]"}))
        rows = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in ours(batch(name, count))["input_ids"]]
        collate, stock_collate = MaskedLMCollator(ours), DataCollatorForLanguageModeling(stock)
        fast, slow = in_turns(lambda: collate(rows), lambda: stock_collate(rows))
        return f"**{times(slow / fast)}** ({duration(fast)})"

    rows = ([count, *(cell(name, count) for name in DOMAINS)] for count in (32, 256))
    table("`MaskedLMCollator` against `DataCollatorForLanguageModeling`", ["rows", *DOMAINS], rows)


@cache
def genome(records):
    """Real bases, repeated, with an index."""
    import pysam

    bases = np.frombuffer("".join(batch("dna", 4000)).encode(), np.uint8)
    lines = np.pad(np.resize(bases, (RECORD_LINES, LINE)), [(0, 0), (0, 1)], constant_values=ord("\n"))
    with open(path := SCRATCH / f"genome-{records}.fa", "wb") as stream:
        for record in range(records):
            stream.write(f">chr{record}\n".encode())
            stream.write(lines.data)
    pysam.faidx(str(path))
    return path


def random_regions(length, count=20_000):
    random, path = np.random.default_rng(0), SCRATCH / f"regions-{length}.bed"
    records, starts = (
        random.integers(SMALL_GENOME, size=count),
        random.integers(RECORD_LINES * LINE - length, size=count),
    )
    regions = [(f"chr{record}", start, start + length) for record, start in zip(records, starts.tolist(), strict=True)]
    path.write_text("".join(f"{name}\t{start}\t{end}\n" for name, start, end in regions))
    return path, regions


def windows():
    ours, stock = tokenizers("dna", mask_token="[MASK]")
    path, id_of = genome(SMALL_GENOME), {base: ours.convert_tokens_to_ids(base) for base in "ACGTN"}
    fasta = pyfaidx.Fasta(path, as_raw=True)

    class StockWindows(list):
        def __getitem__(self, row):
            name, start, end = super().__getitem__(row)
            return stock(fasta[name][start:end], return_special_tokens_mask=True)

    def loaded(rows, collator, size):
        batches = iter(DataLoader(rows, size, sampler=cycle(range(len(rows))), collate_fn=collator))
        return seconds(lambda: next(batches))

    def row(size, length):
        bed, regions = random_regions(length)
        rows = FastaWindows(ours, path, length, bed)
        fast = seconds_a_batch(rows.__getitem__, size, len(rows))
        peer = [peers_python(), HERE / "window_peer.py", path, bed, *map(json.dumps, (size, length, id_of))]
        slow = float(subprocess.check_output(peer))
        fast_loader = loaded(rows, MaskedLMCollator(ours), size)
        slow_loader = loaded(StockWindows(regions), DataCollatorForLanguageModeling(stock), size)
        rates = [f"{size * length / elapsed / 1e6:,.1f}" for elapsed in (fast, slow, fast_loader, slow_loader)]
        return f"{size} x {length:,}", *rates[:2], times(slow / fast), *rates[2:], times(slow_loader / fast_loader)

    headings = ["batch", "`rows[indices]`", "GenVarLoader", "speed-up", "masked, in a DataLoader", "stock", "speed-up"]
    table("`FastaWindows` on random regions, in million bases a second", headings, (row(*it) for it in WINDOW_BATCHES))

    path = genome(LARGE_GENOME)
    elapsed, megabytes = json.loads(subprocess.check_output([sys.executable, "-c", FIRST_BATCH, path]))
    first = [f"{path.stat().st_size / 1e9:.1f} GB", duration(elapsed), f"{megabytes:.0f} MB"]
    table("`FastaWindows` in a new process, after the imports", ["FASTA", "first batch", "own memory"], [first])


def grids():
    ours, stock = tokenizers("arc")

    def row(texts):
        values = [ours.parse(ids) for ids in ours(texts)["input_ids"]]
        fast, slow = seconds(lambda: ours.encode_grids(values)), seconds(lambda: stock(texts, return_tensors="np"))
        return len(texts), duration(slow), duration(fast), times(slow / fast)

    table(
        "`encode_grids` against stock tokenizing",
        ["grids", "stock", "ours", "speed-up"],
        (row(batch("arc", n)) for n in (8, 256)),
    )


def constraint():
    def row(name):
        tokenizer = tokenizers(name)[0]
        torch.manual_seed(0)
        ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": None, "pad_token_id": tokenizer.pad_token_id}
        model, spent = GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), **ids)).eval(), []
        processor = constrain(tokenizer, STEPS)

        def timed(input_ids, scores):
            # Without the end token, no row finishes early and so saves the processor its work.
            scores[:, tokenizer.eos_token_id] = -1e4
            start = time.perf_counter()
            scores = processor(input_ids, scores)
            spent.append(time.perf_counter() - start)
            return scores

        prompt = tokenizer.prompt([""] * ROWS, return_tensors="pt")
        # The first use in a process loads the kernels, and the very first compiles them.
        model.generate(**prompt, max_new_tokens=2, logits_processor=[constrain(tokenizer, STEPS)])
        gc.collect()  # Of what building the model left behind.
        start = time.perf_counter()
        model.generate(**prompt, do_sample=True, max_new_tokens=STEPS, logits_processor=[timed])
        step, added = (time.perf_counter() - start - sum(spent)) / len(spent), sum(spent) / len(spent)
        return name, duration(step), duration(added), f"{added / step:.1%}"

    headings = ["tokenizer", "step", "`constrain`", "added"]
    table(f"A step of `generate`: GPT-2's size, {ROWS} rows", headings, map(row, [*DOMAINS, "smiles-atoms"]))
