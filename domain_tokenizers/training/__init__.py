"""Collators, data sets and constrained generation: the only part of the package that imports torch."""

from ..errors import require_extra

require_extra("torch", "train")

from .collators.arc import ArcCollator  # noqa: E402
from .collators.base import Collator  # noqa: E402
from .collators.causal import CausalLMCollator  # noqa: E402
from .collators.dplm2 import DPLM2Collator  # noqa: E402
from .collators.labels import LabelCollator  # noqa: E402
from .collators.masked import MaskedLMCollator  # noqa: E402
from .constraint import constrain  # noqa: E402
from .loss import WeightedLoss  # noqa: E402
from .positions import use_positions  # noqa: E402
from .shards import ShardDataset  # noqa: E402
from .windows.dataset import FastaWindows  # noqa: E402

__all__ = [
    "ArcCollator",
    "CausalLMCollator",
    "Collator",
    "DPLM2Collator",
    "FastaWindows",
    "LabelCollator",
    "MaskedLMCollator",
    "ShardDataset",
    "WeightedLoss",
    "constrain",
    "use_positions",
]
