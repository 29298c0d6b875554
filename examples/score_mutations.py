"""Scores mutations such as A123G with ESM-2: at the masked place, the log odds of the new residue against the old."""

import argparse
import re

import torch
from _common import ESM
from transformers import AutoModelForMaskedLM

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("fasta", help="its first protein is the wild type")
options.add_argument("mutations", nargs="+", help="old residue, place from 1, new residue")
options.add_argument("--model", default=ESM)
args = options.parse_args()

tok, model = dt.load(args.model), AutoModelForMaskedLM.from_pretrained(args.model)
ids = tok(next(iter(read_records(tok, args.fasta)))["text"], return_tensors="pt").input_ids
protein = tok.parse(ids)
token_of_residue, _ = tok.token_index([protein])

for mutation in args.mutations:
    parts = re.fullmatch(r"([A-Z])([1-9][0-9]*)([ACDEFGHIKLMNPQRSTVWY])", mutation)
    if not parts:
        options.error(f"{mutation!r} is not written like A123G")
    old, number, new = parts[1], int(parts[2]), parts[3]
    if (found := protein[number - 1 : number]) != old:
        options.error(f"{mutation}: the protein has {found or 'no residue'} at {number}")
    place, masked = int(token_of_residue[number - 1]), ids.clone()
    masked[0, place] = tok.mask_token_id
    with torch.no_grad():
        old_logit, new_logit = model(masked).logits[0, place, tok.convert_tokens_to_ids([old, new])]
    print(f"{mutation}\t{new_logit - old_logit:+.2f}")
