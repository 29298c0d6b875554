"""Grids and tasks as text, and back. None of this needs a tokenizer."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...errors import clip
from .grids import END_X, TOKENS, Grid, as_cells, canvas_of, compact_of, read_grid

# "input" and, unless it is withheld, "output".
Pair = Mapping[str, ArrayLike]
# "train" and "test".
Task = Mapping[str, Sequence[Pair]]

START, END = "<s>", "</s>"
_SPELLINGS = np.array(TOKENS, object)
_BOUNDARY = re.compile(f"{START}|{END}|<pad>")


def render_grid(grid: ArrayLike, compact: bool = False) -> str:
    layout = (compact_of if compact else canvas_of)(as_cells(grid))
    return START + "".join(_SPELLINGS[layout.ravel()].tolist()) + END


def parse_grids(text: str) -> list[Grid]:
    """Each grid of a text, in either layout."""
    grids = [read_grid(part) for part in _BOUNDARY.split("".join(text.split())) if part]
    if not grids:
        raise ValueError(f"there is no grid in {clip(text)}")
    return grids


def is_compact(text: str) -> bool:
    return TOKENS[END_X] not in text


def render_question(demonstrations: Sequence[Pair], grid: ArrayLike) -> str:
    grids = [pair[side] for pair in demonstrations for side in ("input", "output")]
    return "".join(render_grid(each, compact=True) for each in [*grids, grid])


def render_task(task: Task, test_index: int = 0, answer: bool = False) -> str:
    test = task["test"][test_index]
    question = render_question(task["train"], test["input"])
    return question + (render_grid(test["output"], compact=True) if answer else START)


def solved_pairs(task: Task) -> list[Pair]:
    """The training pairs, then those test pairs whose output is known."""
    return [pair for split in ("train", "test") for pair in task.get(split) or () if pair.get("output") is not None]
