"""Grid to grid with an encoder-decoder. FILE is ARC JSON, or a folder of it; large grids are left out."""

import numpy as np
from _common import arguments, special_ids, split, train
from transformers import BartConfig, BartForConditionalGeneration

import domain_tokenizers as dt
from domain_tokenizers.adapters.arc_tasks import score
from domain_tokenizers.corpus import encode_records
from domain_tokenizers.training import ArcCollator, constrain

LENGTH = 64
args = arguments(__doc__, steps=1000, out="arc")
tok = dt.load("arc")
if args.file:
    pairs = [
        (tok.parse(row["input_ids"]), tok.parse(row["labels"]))
        for row in encode_records(tok, args.file)
        if row.get("labels")
    ]
    pairs = [pair for pair in pairs if all(len(grid) * (len(grid[0]) + 1) + 2 < LENGTH - 8 for grid in pair)]
else:
    pairs = [(grid.tolist(), np.rot90(grid, 2).tolist()) for grid in np.random.randint(10, size=(5000, 4, 4))]
pairs, held_out = split(pairs)

sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 128}
size = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sizes.items()}
starts = {"decoder_start_token_id": tok.pad_token_id, "forced_eos_token_id": None}
config = BartConfig(vocab_size=len(tok), d_model=64, max_position_embeddings=2 * LENGTH, dropout=0.0, **size, **starts)
config.update(special_ids(tok))
collator = ArcCollator(tok, augment=True, compact=True)
model, tok = train(BartForConditionalGeneration(config), tok, collator, pairs, args.steps, args.out)

inputs = tok([tok.render(grid, compact=True) for grid, _ in held_out], padding=True, return_tensors="pt")
two_attempts = {"num_beams": 2, "num_return_sequences": 2}
rows = model.generate(**inputs, **two_attempts, max_new_tokens=LENGTH, logits_processor=[constrain(tok, LENGTH)])
solutions = {index: [output] for index, (_, output) in enumerate(held_out)}
attempts = {index: [[tok.parse(row) for row in rows[2 * index : 2 * index + 2]]] for index in solutions}
copies = {index: [[grid]] for index, (grid, _) in enumerate(held_out)}
print(f"held-out grids exactly right in two attempts: {score(attempts, solutions):.1%}")
print(f"baseline, copy the input: {score(copies, solutions):.1%}")
