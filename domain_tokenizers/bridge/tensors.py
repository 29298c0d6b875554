"""Arrays in the form that `return_tensors` names."""

import sys

import numpy as np
from transformers import BatchEncoding

from ..engine.batch import Fields


def is_torch_tensor(value: object) -> bool:
    """Unlike the function of this name in transformers, this does not import torch."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def as_tensors(fields: Fields, return_tensors: str | None) -> Fields:
    if return_tensors is None:
        return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in fields.items()}
    # transformers would copy each array. Where the caller already has torch, the tensor shares its memory.
    if return_tensors == "pt" and (torch := sys.modules.get("torch")):
        shared = {name: torch.from_numpy(value) for name, value in fields.items() if isinstance(value, np.ndarray)}
    else:
        shared = {
            name: value for name, value in fields.items() if return_tensors == "np" and isinstance(value, np.ndarray)
        }
    if len(shared) == len(fields):
        return shared
    return BatchEncoding(fields | shared, tensor_type=return_tensors).data
