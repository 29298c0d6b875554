"""Collators and constrained generation: the only part of the package that imports torch."""

from ..errors import require_extra

require_extra("torch", "train")

from .arc import ArcCollator  # noqa: E402
from .causal import CausalLMCollator  # noqa: E402
from .constraint import constrain  # noqa: E402
from .dplm2 import DPLM2Collator  # noqa: E402
from .masked import MaskedLMCollator  # noqa: E402

__all__ = ["ArcCollator", "CausalLMCollator", "DPLM2Collator", "MaskedLMCollator", "constrain"]
