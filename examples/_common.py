"""What the five scripts share: arguments, a held-out split, and a run of the real Trainer."""

import argparse
import random

from transformers import AutoTokenizer, Trainer, TrainingArguments, set_seed


def arguments(description: str, steps: int, out: str, *more: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", nargs="?", help="your own data; without it, synthetic data is made")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--out", default=f"runs/{out}")
    for option in more:
        parser.add_argument(option)
    set_seed(0)
    return parser.parse_args()


def split(rows: list, held_out: int = 200) -> tuple[list, list]:
    """Distinct rows only, so that nothing held out is also trained on."""
    rows = list({repr(row): row for row in rows}.values())
    if len(rows) < 2:
        raise SystemExit("need at least two distinct records that fit the model")
    random.shuffle(rows)
    count = min(held_out, max(len(rows) // 10, 1))
    return rows[count:], rows[:count]


def special_ids(tokenizer) -> dict[str, int]:
    return {name: getattr(tokenizer, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")}


def train(model, tokenizer, collator, rows: list, steps: int, out: str, batch_size: int = 32):
    """Trains, saves, and returns the model and the tokenizer as they load from the folder."""
    settings = TrainingArguments(
        out,
        max_steps=steps,
        per_device_train_batch_size=batch_size,
        learning_rate=3e-3,
        warmup_steps=steps // 10,
        save_strategy="no",
        remove_unused_columns=False,  # The collator reads columns that the model does not take.
        dataloader_pin_memory=False,
    )
    trainer = Trainer(model, settings, collator, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    return type(model).from_pretrained(out).eval(), AutoTokenizer.from_pretrained(out)
