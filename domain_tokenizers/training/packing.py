"""Several rows as one, and the proof that a model keeps them apart."""

import inspect
from typing import TYPE_CHECKING

import numpy as np
import torch

from ..engine import Array

if TYPE_CHECKING:
    from transformers import PreTrainedModel

UNCHECKED = (
    "packing=True is unchecked without model=...: some models, such as Mamba, Jamba, RWKV, Bloom and MPT, let one "
    "packed row see another. Pass the model, and the collator tries it."
)
PROBE_ROW = 3


def packed(batch: dict[str, Array]) -> dict[str, Array]:
    """A padded batch as one row, with position ids that restart."""
    mask = batch.pop("attention_mask")
    batch["position_ids"], is_token = mask.cumsum(axis=1) - 1, mask.astype(np.bool_)
    return {name: field[is_token][None] for name, field in batch.items()}


def require_rows_apart(model: "PreTrainedModel") -> None:
    # Fresh weights can hide a leak: some start at zero. So a model must also take position ids at all.
    if "position_ids" not in inspect.signature(model.get_decoder().forward).parameters or _leaks(model):
        raise ValueError(
            f"{type(model).__name__} lets one packed row see the row before it, so it would learn from mixed rows. "
            "Use packing=False."
        )


def _leaks(model: "PreTrainedModel") -> bool:
    """Whether the logits of a second packed row have a gradient in the first. Without a leak it is exactly zero."""
    embedded: list[torch.Tensor] = []

    def watch(_module: torch.nn.Module, _inputs: object, output: torch.Tensor) -> torch.Tensor:
        embedded.append(output.detach().requires_grad_())
        return embedded[-1].clone()

    ids = torch.arange(2 * PROBE_ROW, device=model.device)[None]
    modes = {module: module.training for module in model.modules()}
    try:
        with model.get_input_embeddings().register_forward_hook(watch), torch.enable_grad():
            logits = model.eval()(input_ids=ids, position_ids=ids % PROBE_ROW, use_cache=False).logits
            (gradient,) = torch.autograd.grad(logits[0, PROBE_ROW:].float().square().sum(), embedded[0])
    finally:
        for module, is_training in modes.items():
            module.training = is_training
    return bool(gradient[0, :PROBE_ROW].any())
