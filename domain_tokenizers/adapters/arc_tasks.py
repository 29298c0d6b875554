"""Whole ARC tasks: augmentation, scoring, and the Kaggle submission."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .arc.grids import COLOURS, Grid, as_cells

SYMMETRIES, ATTEMPTS = 8, 2
# For each task id, and each of its test inputs: up to two grids. None stands for an output that did not parse.
Attempts = Mapping[str, Sequence[Sequence[Any]]]


@dataclass(frozen=True)
class Augmentation:
    """`symmetry % 4` quarter turns, then from 4 on a transposition; and colour `c` becomes `colours[c]`.

    >>> turn = Augmentation(symmetry=1)
    >>> turn([[1, 2]]), turn.inverse()(turn([[1, 2]]))
    ([[2], [1]], [[1, 2]])
    """

    symmetry: int = 0
    colours: tuple[int, ...] = tuple(range(COLOURS))

    def __post_init__(self) -> None:
        if self.symmetry not in range(SYMMETRIES) or sorted(self.colours) != list(range(COLOURS)):
            raise ValueError(f"symmetry must be 0 to 7, and colours a permutation of 0 to 9; got {self}")

    @classmethod
    def random(cls, seed: int | np.random.Generator | None = None, keep_black: bool = True) -> "Augmentation":
        generator, kept = np.random.default_rng(seed), int(keep_black)
        colours = (*range(kept), *generator.permutation(np.arange(kept, COLOURS)).tolist())
        return cls(int(generator.integers(SYMMETRIES)), colours)

    def inverse(self) -> "Augmentation":
        # The last four are reflections, which undo themselves.
        symmetry = -self.symmetry % 4 if self.symmetry < 4 else self.symmetry
        return Augmentation(symmetry, tuple(np.argsort(self.colours).tolist()))

    def __call__(self, value: Any) -> Any:
        """Applies to a grid, a pair, a list of pairs or a whole task."""
        if isinstance(value, Mapping):
            return {
                key: self(part) if key in ("train", "test", "input", "output") else part for key, part in value.items()
            }
        if isinstance(value, Sequence) and all(isinstance(pair, Mapping) for pair in value):
            return [self(pair) for pair in value]
        turned = np.rot90(np.array(self.colours)[as_cells(value)], self.symmetry % 4)
        return (turned.T if self.symmetry >= 4 else turned).tolist()


def score(attempts: Attempts, solutions: Mapping[str, Sequence[Grid]]) -> float:
    """The mean over tasks of the share of test outputs that one of two attempts gets exactly right."""
    if not solutions:
        raise ValueError("there are no solutions to score against")
    submitted, shares = submission(attempts), []
    for task, outputs in solutions.items():
        tried = submitted.get(task, [])
        if len(tried) not in (0, len(outputs)):
            raise ValueError(f"task {task} has {len(outputs)} test outputs, but attempts for {len(tried)}")
        given = zip(attempts.get(task, []), outputs, strict=False)
        hits = [any(grid is not None and np.array_equal(grid, output) for grid in grids) for grids, output in given]
        shares.append(sum(hits) / len(outputs))
    return float(np.mean(shares))


def submission(attempts: Attempts) -> dict[str, list[dict[str, Grid]]]:
    """Kaggle's layout. It rejects a file that lacks an attempt, so a missing one becomes the grid [[0]]."""
    return {task: [_both_attempts(grids, task) for grids in tests] for task, tests in attempts.items()}


def write_submission(attempts: Attempts, path: str | os.PathLike[str] = "submission.json") -> None:
    Path(path).write_text(json.dumps(submission(attempts)), encoding="utf-8")


def _both_attempts(grids: Sequence[Any], task: str) -> dict[str, Grid]:
    if len(grids) > ATTEMPTS:
        raise ValueError(f"task {task} has {len(grids)} attempts at one output; the limit is {ATTEMPTS}")
    return {
        f"attempt_{number}": [[0]] if grid is None else as_cells(grid, f"an attempt at task {task}").tolist()
        for number, grid in enumerate([*grids, None, None][:ATTEMPTS], start=1)
    }
