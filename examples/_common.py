"""What the scripts share: arguments, a held-out split, and a run of the real Trainer."""

import argparse
import random

import torch
from transformers import AutoTokenizer, Trainer, TrainingArguments, set_seed

ESM = "facebook/esm2_t6_8M_UR50D"


def parser(description: str, steps: int, out: str) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--steps", type=int, default=steps)
    options.add_argument("--out", default=f"runs/{out}")
    set_seed(0)
    return options


def arguments(description: str, steps: int, out: str, *more: str) -> argparse.Namespace:
    options = parser(description, steps, out)
    options.add_argument("file", nargs="?", help="your own data; without it, synthetic data is made")
    for option in more:
        options.add_argument(option)
    return options.parse_args()


def split(rows: list, held_out: int = 200, key=repr) -> tuple[list, list]:
    """One row for each `key`, so that nothing held out is also trained on."""
    rows = list({key(row): row for row in rows}.values())
    if len(rows) < 2:
        raise SystemExit("need at least two distinct records that fit the model")
    random.shuffle(rows)
    count = min(held_out, max(len(rows) // 10, 1))
    return rows[count:], rows[:count]


def special_ids(tokenizer) -> dict[str, int]:
    return {name: getattr(tokenizer, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")}


def train(model, tokenizer, collator, rows, steps: int, out: str, batch_size=32, learning_rate=3e-3, **options):
    """Trains, saves, and returns the model and the tokenizer as they load from the folder."""
    settings = TrainingArguments(
        out,
        max_steps=steps,
        per_device_train_batch_size=batch_size,
        learning_rate=learning_rate,
        warmup_steps=steps // 10,
        save_strategy="no",
        remove_unused_columns=False,  # The collator reads columns that the model does not take.
        dataloader_pin_memory=False,
    )
    trainer = Trainer(model, settings, collator, train_dataset=rows, processing_class=tokenizer, **options)
    trainer.train()
    trainer.save_model()
    return type(model).from_pretrained(out).eval(), AutoTokenizer.from_pretrained(out)


@torch.no_grad()
def predictions(model, collator, rows: list, batch_size: int = 32) -> torch.Tensor:
    return torch.cat([model(**collator(rows[at : at + batch_size])).logits for at in range(0, len(rows), batch_size)])
