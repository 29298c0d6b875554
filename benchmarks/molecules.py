"""What `constrain` does to the molecules of a small model that was trained on ChEMBL, and what it costs."""

import argparse
import itertools
import random
import tempfile
import time
from pathlib import Path

import partialsmiles
import torch
from common import duration, table
from rdkit import Chem, rdBase
from transformers import GPT2Config, GPT2LMHeadModel

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records
from domain_tokenizers.training import constrain

LIMIT, TRAINING_STEPS, BATCH, ROWS_AT_ONCE = 100, 1500, 32, 100
WEIGHTS = Path(tempfile.gettempdir()) / "domtok-molecule-models"


def start_id(tokenizer):
    return tokenizer.prompt([""])["input_ids"][0][-1]


def new_model(tokenizer, **size):
    torch.manual_seed(0)
    ids = {"bos_token_id": start_id(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    config = GPT2Config(**{"vocab_size": len(tokenizer), **size}, **ids, pad_token_id=tokenizer.pad_token_id)
    return GPT2LMHeadModel(config).eval()


def small_model(tokenizer):
    return new_model(tokenizer, n_embd=96, n_layer=2, n_head=4, n_positions=LIMIT + 1)


def trained_model(tokenizer, name, molecules):
    model, weights = small_model(tokenizer), WEIGHTS / f"{Path(name).name}.pt"
    if weights.exists():
        model.load_state_dict(torch.load(weights))
        return model
    rows = tokenizer(molecules, add_special_tokens=False)["input_ids"]
    rows = sorted(([start_id(tokenizer), *row, tokenizer.eos_token_id] for row in rows if len(row) < LIMIT), key=len)
    optimizer, generator = torch.optim.AdamW(model.parameters()), random.Random(0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=TRAINING_STEPS, pct_start=0.1)
    for _ in range(TRAINING_STEPS):
        # Rows of like length need little padding.
        first = generator.randrange(-2000, len(rows))
        batch = generator.choices(rows[max(first, 0) : first + 2001], k=BATCH)
        labels = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, batch)), batch_first=True, padding_value=-100)
        model(labels.clamp(min=0), attention_mask=labels >= 0, labels=labels).loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    WEIGHTS.mkdir(exist_ok=True)
    torch.save(model.state_dict(), weights)
    return model


def sample(model, tokenizer, count, processor=None):
    """Each sample's text, and whether it took every token that it could."""
    torch.manual_seed(0)
    samples = []
    for _ in range(count // ROWS_AT_ONCE):
        prompt = tokenizer.prompt([""] * ROWS_AT_ONCE, return_tensors="pt")
        options = {"do_sample": True, "top_k": 0, "logits_processor": [processor] if processor else None}
        for row in model.generate(**prompt, max_new_tokens=LIMIT, **options)[:, 1:].tolist():
            end = row.index(tokenizer.eos_token_id) if tokenizer.eos_token_id in row else LIMIT
            samples.append((text_of(tokenizer, row[:end]), end >= LIMIT - 1))
    return samples


def text_of(tokenizer, ids):
    return "".join(tokenizer.convert_ids_to_tokens(ids))


class PartialSmiles:
    """The peer, which judges a text so far, as a logits processor. It knows nothing of the limit.

    To try every token would take too long, so this draws tokens until one passes, and leaves only that one.
    """

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer

    def __call__(self, input_ids, scores):
        orders = (scores - torch.empty_like(scores).exponential_().log()).argsort(descending=True).tolist()
        chosen, end = torch.full_like(scores, -torch.inf), self.tokenizer.eos_token_id
        for index, (row, order) in enumerate(zip(input_ids[:, 1:].tolist(), orders, strict=True)):
            text = text_of(self.tokenizer, row)
            chosen[index, end if end in row else next((it for it in order if self.passes(text, it)), end)] = 0
        return chosen

    def passes(self, text, token_id):
        is_end = token_id == self.tokenizer.eos_token_id
        if not text_of(self.tokenizer, [token_id]).isascii():
            return False
        try:
            partialsmiles.ParseSmiles(
                text if is_end else text + text_of(self.tokenizer, [token_id]), partial=not is_end
            )
        except partialsmiles.Error, IndexError:  # The second comes from an empty text.
            return False
        return True


def figures(samples):
    """Uniqueness, length and the aromatic share are those of the valid samples."""
    with rdBase.BlockLogs():
        read = [(text, Chem.MolFromSmiles(text)) for text, _ in samples if text and text.isascii()]
    valid = [(text, molecule) for text, molecule in read if molecule]
    count = max(len(valid), 1)
    return (
        f"{len(valid) / len(samples):.1%}",
        f"{len({Chem.MolToSmiles(molecule) for _, molecule in valid}) / count:.1%}",
        f"{sum(len(text) for text, _ in valid) / count:.0f}",
        f"{sum(len(molecule.GetAromaticAtoms()) > 0 for _, molecule in valid) / count:.0%}",
        f"{sum(is_at_limit for _, is_at_limit in samples) / len(samples):.1%}",
    )


def quality(names, molecules, count):
    def rows():
        yield "the training set", "", "", *figures([(text, False) for text in molecules])[:-1], ""
        for name in names:
            tokenizer = dt.load(name)
            trained = trained_model(tokenizer, name, molecules)
            rules = {
                "none": None,
                "`valence=False`": constrain(tokenizer, LIMIT, valence=False),
                "partialsmiles": PartialSmiles(tokenizer),
                "`constrain`": constrain(tokenizer, LIMIT),
            }
            for rule, processor in rules.items():
                yield Path(name).name, "trained", rule, *figures(sample(trained, tokenizer, count, processor))
            for rule in ("none", "`constrain`"):
                samples = sample(small_model(tokenizer), tokenizer, count, rules[rule])
                yield Path(name).name, "untrained", rule, *figures(samples)

    headings = ["tokenizer", "model", "rule", "valid", "unique", "characters", "aromatic", "at the limit"]
    table(f"{count:,} samples of at most {LIMIT} tokens", headings, rows())


def cost(names, molecules):
    """The rows follow a small model, trained or not. A model of GPT-2's size is timed over as many steps."""

    def row(name, is_trained, size, rows):
        tokenizer, spent = dt.load(name), []
        guide = trained_model(tokenizer, name, molecules) if is_trained else small_model(tokenizer)
        model, processor = new_model(tokenizer, vocab_size=size or len(tokenizer)), constrain(tokenizer, LIMIT)
        prompt = tokenizer.prompt([""] * rows, return_tensors="pt")
        options = {"do_sample": True, "top_k": 0}

        def timed(input_ids, scores):
            padded = torch.nn.functional.pad(scores, (0, model.config.vocab_size - len(tokenizer)), value=-torch.inf)
            start = time.perf_counter()
            padded = processor(input_ids, padded)
            spent.append(time.perf_counter() - start)
            return padded[:, : len(tokenizer)]

        guide.generate(**prompt, **options, max_new_tokens=LIMIT, logits_processor=[timed])
        start = time.perf_counter()
        model.generate(**prompt, **options, min_new_tokens=len(spent), max_new_tokens=len(spent))
        # The first call reads the prompt, and may load the kernels.
        step, added = (time.perf_counter() - start) / len(spent), sum(spent[1:]) / len(spent[1:])
        kind = "trained" if is_trained else "untrained"
        return (
            Path(name).name,
            kind,
            model.config.vocab_size,
            rows,
            duration(step),
            duration(added),
            f"{added / step:.1%}",
        )

    headings = ["tokenizer", "model", "vocabulary", "rows", "step", "`constrain`", "added"]
    sizes = [(None, 8), (None, 64), (50_000, 8), (50_000, 64)]
    cases = ((name, is_trained, *size) for name in names for is_trained in (True, False) for size in sizes)
    table("A step of `generate` at GPT-2's size", headings, itertools.starmap(row, cases))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="molecules to train on")
    parser.add_argument("tokenizers", nargs="*", default=["smiles", "smiles-atoms"])
    parser.add_argument("--only", choices=["quality", "cost"])
    parser.add_argument("--samples", type=int, default=1000, help=f"a multiple of {ROWS_AT_ONCE}")
    arguments = parser.parse_args()
    training_set = [record["text"] for record in read_records(dt.load("smiles"), arguments.file)]
    if arguments.only != "cost":
        quality(arguments.tokenizers, training_set, arguments.samples)
    if arguments.only != "quality":
        cost(arguments.tokenizers, training_set)
