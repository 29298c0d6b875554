"""Which ids are content."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..bridge.tokenizer import EngineTokenizer
from ..engine import Array


class Track(NamedTuple):
    """Ids that can stand in for one another, and the id that masks them."""

    ids: Array
    mask_id: int | None


def content_track(
    tokenizer: EngineTokenizer, belongs: Callable[[str], object] = bool, mask_role: str = "mask_token"
) -> Track:
    """The tokens that are not special, and for which `belongs` holds."""
    decoder = tokenizer.engine.decoder
    specials = decoder.special_ids | set(tokenizer.all_special_ids)
    ids = [i for i, token in enumerate(decoder.tokens) if token and i not in specials and belongs(token)]
    return Track(np.array(ids, np.int64), getattr(tokenizer, f"{mask_role}_id"))
