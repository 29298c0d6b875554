"""Pretrains a decoder on a genome, on both strands, with less weight on repeats and with one record held out."""

import math

import torch
from _common import parser, predictions, special_ids, train
from transformers import LlamaConfig, LlamaForCausalLM

import domain_tokenizers as dt
from domain_tokenizers.training import CausalLMCollator, FastaWindows, WeightedLoss

WINDOW, JUDGED_WINDOWS = 128, 500
options = parser(__doc__, steps=1500, out="genome")
options.add_argument("fasta", help="plain or in bgzip; its index is written beside it")
options.add_argument("--holdout", required=True, help="the name of the record to judge by")
args = options.parse_args()

tok = dt.load("dna", causal=True)
whole = {"window": WINDOW, "drop_short": True, "max_ambiguous": 0}
rows = FastaWindows(tok, args.fasta, **whole, exclude=args.holdout, jitter=WINDOW // 2, augment=True, soft_masked=0.1)
held_out = FastaWindows(tok, args.fasta, **whole, include=args.holdout)

size = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
model, collator = LlamaForCausalLM(LlamaConfig(vocab_size=len(tok), **size, **special_ids(tok))), CausalLMCollator(tok)
model, _ = train(model, tok, collator, rows, args.steps, args.out, compute_loss_func=WeightedLoss(model))

judged = held_out[:: math.ceil(len(held_out) / JUDGED_WINDOWS)]["input_ids"]
bases, logits = torch.from_numpy(judged[:, 1:]).ravel(), predictions(model, collator, list(judged))[:, :WINDOW]
print(f"held-out bits per base: {torch.nn.functional.cross_entropy(logits.flatten(0, 1), bases) / math.log(2):.3f}")
counts = torch.from_numpy(rows[:: math.ceil(len(rows) / JUDGED_WINDOWS)]["input_ids"][:, 1:]).ravel().bincount()
print(f"baseline, the base frequencies of the training set: {-(counts / counts.sum())[bases].log2().mean():.3f}")
