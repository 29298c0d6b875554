"""Predicts solubility from SMILES, respelled at random in each step. TABLE is MoleculeNet's ESOL, or one like it."""

import torch
from _common import parser, predictions, special_ids, split, train
from transformers import RoFormerConfig, RoFormerForSequenceClassification

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records
from domain_tokenizers.training import LabelCollator

options = parser(__doc__, steps=1500, out="solubility")
options.add_argument("table")
options.add_argument("--label", default="measured log solubility in mols per litre", help="the column to predict")
args = options.parse_args()

tok = dt.load("smiles")
rows, held_out = split(list(read_records(tok, args.table)), key=lambda row: tok.canonical([row["text"]])[0])

size = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
config = RoFormerConfig(vocab_size=len(tok), num_labels=1, **size, **no_dropout, **special_ids(tok))
collator = LabelCollator(tok, args.label, augment=True)
model, _ = train(
    RoFormerForSequenceClassification(config), tok, collator, rows, args.steps, args.out, learning_rate=1e-3
)

known, truth = (torch.tensor([row[args.label] for row in part]) for part in (rows, held_out))
guesses = predictions(model, LabelCollator(tok, args.label), held_out)[:, 0]
print(f"held-out root mean square error: {(guesses - truth).square().mean().sqrt():.2f}")
print(f"baseline, always the mean: {(known.mean() - truth).square().mean().sqrt():.2f}")
