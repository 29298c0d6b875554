"""Position ids that depend on the ids, such as Abacus positions, during `generate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch

from ..engine import Array

if TYPE_CHECKING:
    from transformers import PreTrainedModel


class Positions(Protocol):
    """A position for each id. It may depend on earlier ids, but not on later ones."""

    def __call__(self, ids: Array, max_offset: int = 0, seed: np.random.Generator | None = None, /) -> Array: ...


@contextmanager
def use_positions(model: "PreTrainedModel", positions: Positions) -> Iterator[None]:
    """Within this, `model.generate` gives each token the position that the collator would, without an offset."""
    stock = model.prepare_inputs_for_generation

    @wraps(stock)
    def prepare(input_ids: torch.Tensor, *args: object, **kwargs: object) -> dict[str, torch.Tensor]:
        inputs = stock(input_ids, *args, **kwargs)
        # With a cache, the model is given only the newest ids.
        newest = positions(input_ids.cpu().numpy())[:, -inputs["input_ids"].shape[1] :]
        inputs["position_ids"] = torch.as_tensor(newest, device=input_ids.device)
        # Without a mask, transformers takes positions that restart for packed rows.
        if inputs.get("attention_mask") is None:
            inputs["attention_mask"] = torch.ones_like(input_ids)
        return inputs

    model.prepare_inputs_for_generation = prepare
    try:
        yield
    finally:
        model.prepare_inputs_for_generation = stock
