"""DPLM2's noise on a tiny model, judged by inverse folding. FILE is protein FASTA; --structure has its codes."""

import random

import torch
from _common import arguments, special_ids, split, train
from transformers import EsmConfig, EsmForMaskedLM

import domain_tokenizers as dt
from domain_tokenizers.corpus import encode_records
from domain_tokenizers.training import DPLM2Collator, WeightedLoss

RESIDUES, AMINO_ACIDS = 8, "ACDEFGHIKLMNPQRSTVWY"
args = arguments(__doc__, 1200, "dplm2", "--structure")
tok = dt.load("dplm2")
if args.file:
    proteins = [tok.parse(row["input_ids"]) for row in encode_records(tok, args.file, structure=args.structure)]
else:
    # Each residue has three codes of its own.
    drawn = [random.choices(range(60), k=RESIDUES) for _ in range(20_000)]
    proteins = [dt.Protein("".join(AMINO_ACIDS[code // 3] for code in codes), codes) for codes in drawn]
proteins, held_out = split(proteins)

size = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
settings = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "position_embedding_type": "rotary"}
model = EsmForMaskedLM(EsmConfig(vocab_size=len(tok), initializer_range=0.1, **size, **settings, **special_ids(tok)))
collator = DPLM2Collator(tok, max_residues=RESIDUES)
model, tok = train(model, tok, collator, proteins, args.steps, args.out, compute_loss_func=WeightedLoss(model))

batch = DPLM2Collator(tok, "inverse_folding", seed=0, max_residues=RESIDUES)(held_out * (200 // len(held_out)))
with torch.no_grad():
    guesses = model(**batch).logits.argmax(-1)
is_masked = batch["labels"] != -100
truth = batch["labels"][is_masked]
print(f"held-out masked residues right: {(guesses[is_masked] == truth).float().mean():.1%}")
print(f"baseline, always the commonest residue: {truth.bincount().max() / len(truth):.1%}")
