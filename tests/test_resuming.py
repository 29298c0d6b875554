"""A run that resumes from a checkpoint does not replay the noise of its first steps."""

import pytest
import transformers
from support import shared_tokenizer

from domain_tokenizers.training import MaskedLMCollator


class Recording(transformers.Trainer):
    def training_step(self, model, inputs, *args):
        self.batches.append(inputs)
        return super().training_step(model, inputs, *args)


def batches_of_a_run(folder, rows, collator, workers=0, checkpoint=None):
    """Eight steps, with a checkpoint after four."""
    size = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=9, **size))
    settings = transformers.TrainingArguments(
        folder,
        max_steps=8,
        save_steps=4,
        per_device_train_batch_size=2,
        dataloader_num_workers=workers,
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        disable_tqdm=True,
    )
    trainer = Recording(model, settings, collator, rows)
    trainer.batches = []
    trainer.train(resume_from_checkpoint=checkpoint and str(folder / checkpoint))
    return trainer.batches


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(("seed", "steps_an_epoch"), [(0, 8), (0, 4), (None, 8)])
def test_masks_are_not_replayed(seed, steps_an_epoch, workers, tmp_path):
    tokenizer, rows = shared_tokenizer("dna", mask_token="[MASK]"), ["ACGT" * 30] * 2 * steps_an_epoch
    whole = batches_of_a_run(tmp_path, rows, MaskedLMCollator(tokenizer, seed=seed), workers)
    resumed = batches_of_a_run(tmp_path, rows, MaskedLMCollator(tokenizer, seed=seed), workers, "checkpoint-4")
    assert len({str(batch["labels"].tolist()) for batch in whole[:4] + resumed}) == 8


def test_masks_are_not_replayed_in_a_loop_of_ones_own():
    tokenizer = shared_tokenizer("dna", mask_token="[MASK]")
    first, later = (MaskedLMCollator(tokenizer, seed=0)([text * 60])["labels"] != -100 for text in ("AC", "GT"))
    assert first.tolist() != later.tolist()
