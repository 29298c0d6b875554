"""A model's embeddings for grafted tokens."""

from collections.abc import Mapping
from types import ModuleType

import torch
from transformers import PreTrainedModel

from ..bridge.hooks import when_imported

# In the model's config: the ids below this have their embeddings, so a second call leaves what was trained.
STARTED = "grafted_vocab_size"


def grow(model: PreTrainedModel, old_spellings: Mapping[int, list[int]]) -> list[int] | dict[str, list[int]]:
    """`old_spellings` has, for each new id, the old ids whose mean it starts from."""
    new_ids, size = list(old_spellings), max(old_spellings) + 1
    rows = model.get_input_embeddings().num_embeddings
    if rows <= max(token_id for ids in old_spellings.values() for token_id in ids):
        raise ValueError(f"the model has {rows:,} embeddings, too few for this tokenizer: is it another model's?")
    if rows < size:
        model.resize_token_embeddings(size, mean_resizing=False)
    inputs, outputs = model.get_input_embeddings(), model.get_output_embeddings()
    is_tied = outputs is None or outputs.weight is inputs.weight
    tables = [inputs.weight, None if is_tied else outputs.weight, getattr(outputs, "bias", None)]
    started = min(getattr(model.config, STARTED, 0), rows)
    with torch.no_grad():
        for table in (table for table in tables if table is not None):
            for new_id in (new_id for new_id in new_ids if new_id >= started):
                table[new_id] = table[old_spellings[new_id]].float().mean(dim=0)
    setattr(model.config, STARTED, max(size, started))
    if is_tied:
        return new_ids
    return {name: new_ids for name, module in model.named_modules() if module is inputs or module is outputs}


def _show_bias(peft_wrappers: ModuleType) -> None:
    """TRL's loss reads the output layer's `bias`, which PEFT's wrapper for trainable tokens does not pass on."""
    wrapper = peft_wrappers.TrainableTokensWrapper
    if not hasattr(wrapper, "bias"):
        wrapper.bias = property(lambda layer: layer.original_module.bias)


when_imported("peft.utils.other", _show_bias)
