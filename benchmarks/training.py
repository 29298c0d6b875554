"""Collators, grids and constrained generation."""

import gc
import time

import torch
from common import DOMAINS, batch, duration, seconds, table, times, tokenizers
from transformers import DataCollatorForLanguageModeling, GPT2Config, GPT2LMHeadModel

from domain_tokenizers.training import MaskedLMCollator, constrain

STEPS, ROWS = 40, 8


def collators():
    def cell(name, count):
        ours, stock = tokenizers(name, **({} if name in ("arc", "dplm2") else {"mask_token": "[MASK]"}))
        rows = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in ours(batch(name, count))["input_ids"]]
        collate, stock_collate = MaskedLMCollator(ours), DataCollatorForLanguageModeling(stock)
        fast, slow = seconds(lambda: collate(rows)), seconds(lambda: stock_collate(rows))
        return f"**{times(slow / fast)}** ({duration(fast)})"

    rows = ([count, *(cell(name, count) for name in DOMAINS)] for count in (32, 256))
    table("`MaskedLMCollator` against `DataCollatorForLanguageModeling`", ["rows", *DOMAINS], rows)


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

        gc.collect()  # Of what building the model left behind.
        start = time.perf_counter()
        prompt = tokenizer.prompt([""] * ROWS, return_tensors="pt")
        model.generate(**prompt, do_sample=True, max_new_tokens=STEPS, logits_processor=[timed])
        step, added = (time.perf_counter() - start - sum(spent)) / len(spent), sum(spent) / len(spent)
        return name, duration(step), duration(added), f"{added / step:.1%}"

    headings = ["tokenizer", "step", "`constrain`", "added"]
    table(f"A step of `generate`: GPT-2's size, {ROWS} rows", headings, map(row, [*DOMAINS, "smiles-atoms"]))
