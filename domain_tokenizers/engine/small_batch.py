"""The usual call of a training loop: a few single texts, padded, with their mask."""

import numpy as np

from .batch import Padding, Truncation
from .compile.machine import Machine
from .ragged import Array
from .runtime import compiled_module, object_kernels
from .template import Template

# Beyond these, threads pay and other threads should not wait for the GIL.
MAX_BYTES, MAX_CELLS = 1 << 17, 1 << 18
_NO_LIMIT = 1 << 62


class SmallBatch:
    """A call's options, in the form that its kernel takes."""

    def __init__(self, machine: Machine, template: Template, truncation: Truncation | None, padding: Padding) -> None:
        cut = (truncation.max_length, truncation.direction == "left") if truncation else (_NO_LIMIT, False)
        width = (-1 if padding.length is None else padding.length, padding.pad_to_multiple_of or 1)
        plan = np.array([*cut, *width, padding.direction == "left", padding.pad_id], np.int64)
        self._machine = machine
        self._settings = template.frame, template.opening, machine.pipeline.growth, plan

    @staticmethod
    def can_do(machine: Machine, template: Template, truncation: Truncation | None) -> bool:
        is_simple_cut = truncation is None or (
            truncation.max_length > len(template.frame)
            and truncation.strategy == "longest_first"
            and not truncation.stride
        )
        return machine.pipeline.writes_ids and template.is_frame and is_simple_cut

    def encode(self, texts: tuple[str, ...]) -> Array | None:
        """The ids and the mask, as one block. None if the batch has to go the general way."""
        if len(texts) * (len(texts[0]) + 8) > MAX_BYTES or not object_kernels():
            return None
        machine, encode = self._machine, compiled_module("small_batch").encode_padded
        block = encode(id(texts), len(texts), machine.table, *machine.fixed_tables, *self._settings)
        return block if len(block) else None
