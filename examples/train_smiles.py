"""A causal model of molecules, sampled under the SMILES grammar. FILE is a .smi file or a table."""

import math
import random

import torch
from _common import arguments, special_ids, split, train
from transformers import GPT2Config, GPT2LMHeadModel

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records
from domain_tokenizers.training import CausalLMCollator, constrain

LENGTH = 64
args = arguments(__doc__, steps=1200, out="smiles")
tok = dt.load("smiles", causal=True)
if args.file:
    molecules = [record["text"] for record in read_records(tok, args.file) if len(record["text"]) < LENGTH - 1]
else:
    links = ["C", "CC", "C(=O)N", "O", "c1ccc(cc1)", "C(F)(F)", "C1CCN(CC1)", "C(Cl)", "S(=O)(=O)"]
    molecules = ["C" + "".join(random.choices(links, k=random.randint(2, 5))) + "C" for _ in range(20_000)]
rows, held_out = split(molecules)

size = {"n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": LENGTH, "attn_pdrop": 0.0, "resid_pdrop": 0.0}
model = GPT2LMHeadModel(GPT2Config(vocab_size=len(tok), **size, **special_ids(tok)))
model, tok = train(model, tok, CausalLMCollator(tok), rows, args.steps, args.out)

batch = CausalLMCollator(tok)(held_out)
with torch.no_grad():
    print(f"held-out bits per token: {model(**batch).loss / math.log(2):.2f}")
counts = batch["labels"][batch["labels"] != -100].bincount()
print(f"baseline, token frequencies alone: {torch.special.entr(counts / counts.sum()).sum() / math.log(2):.2f}")

prompt, limit = tok.prompt([""] * 100, return_tensors="pt"), LENGTH - 1
samples = model.generate(**prompt, do_sample=True, max_new_tokens=limit, logits_processor=[constrain(tok, limit)])
molecules = [tok.parse(row) for row in samples]
print(f"samples that RDKit finds valid: {sum(tok.is_valid(molecules))} of 100, such as {molecules[0]}")
