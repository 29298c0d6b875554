"""Masked language modelling on DNA. FILE is FASTA, FASTQ or a table of sequences."""

import random

import torch
from _common import arguments, special_ids, split, train
from transformers import RoFormerConfig, RoFormerForMaskedLM

import domain_tokenizers as dt
from domain_tokenizers.corpus import encode_records
from domain_tokenizers.training import MaskedLMCollator

args = arguments(__doc__, steps=1200, out="dna")
tok = dt.load("dna", mask_token="[MASK]")
if args.file:
    rows = [row["input_ids"] for row in encode_records(tok, args.file, window=62)]
else:
    motifs = ["TATAAA", "GGGCGG", "CACGTG", "AATAAA", "TGACTCA", "CCAAT"]
    rows = tok(["".join(random.choices(motifs, k=8)) for _ in range(20_000)])["input_ids"]
rows, held_out = split(rows, 500)

size = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
model = RoFormerForMaskedLM(RoFormerConfig(vocab_size=len(tok), **size, **no_dropout, **special_ids(tok)))
model, tok = train(model, tok, MaskedLMCollator(tok), rows, args.steps, args.out)

batch = MaskedLMCollator(tok, seed=0, mask_replace_prob=1, random_replace_prob=0)(held_out)
with torch.no_grad():
    guesses = model(**batch).logits.argmax(-1)
is_masked = batch["labels"] != -100
truth = batch["labels"][is_masked]
print(f"held-out masked bases right: {(guesses[is_masked] == truth).float().mean():.1%}")
print(f"baseline, always the commonest base: {truth.bincount().max() / len(truth):.1%}")
