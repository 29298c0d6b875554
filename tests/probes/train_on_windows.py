"""Trains on windows for two epochs, as one rank of several, and writes down which windows came in each."""

import json
import os
import sys
from pathlib import Path

from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

import domain_tokenizers as dt
from domain_tokenizers.training import CausalLMCollator, FastaWindows

genome, starts = Path(sys.argv[1]), []
tok = dt.load("dna", causal=True)


def collate(rows):
    starts.extend(row["start"] for row in rows)
    return CausalLMCollator(tok)(rows)


model = GPT2LMHeadModel(GPT2Config(vocab_size=len(tok), n_embd=8, n_layer=1, n_head=1))
options = {"per_device_train_batch_size": 2, "num_train_epochs": 2, "save_strategy": "no", "ddp_backend": "gloo"}
settings = TrainingArguments(genome.parent, use_cpu=True, remove_unused_columns=False, **options)
Trainer(model, settings, collate, FastaWindows(tok, genome, 100, jitter=40)).train()
genome.with_name(f"rank{os.environ['RANK']}.json").write_text(json.dumps(starts))
