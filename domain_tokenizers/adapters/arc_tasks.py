"""Whole ARC tasks: text, augmentation, leave-one-out, voting, scoring, and the Kaggle submission."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .arc.augmentation import Augmentation
from .arc.grids import Grid, as_cells
from .arc.texts import Task, parse_grids, render_grid, render_task, solved_pairs

__all__ = [
    "Augmentation",
    "leave_one_out",
    "parse_grids",
    "render_grid",
    "render_task",
    "score",
    "submission",
    "vote",
    "write_submission",
]

ATTEMPTS = 2
# None stands for an output that did not parse.
Attempt = ArrayLike | None
# For each task id, and each of its test inputs: up to two attempts.
Attempts = Mapping[str, Sequence[Sequence[Attempt]]]


def leave_one_out(task: Task) -> list[Task]:
    """A task for each pair whose output is known: that pair is its test, and the others are its demonstrations."""
    pairs = solved_pairs(task)
    return [{"train": pairs[:index] + pairs[index + 1 :], "test": [pair]} for index, pair in enumerate(pairs)]


def vote(grids: Sequence[Attempt], augmentations: Sequence[Augmentation] | None = None) -> list[Grid]:
    """The two commonest answers to one test input; of two equally common ones, the earlier.

    `grids[i]` answers the task under `augmentations[i]`, which is undone first.
    """
    augmentations = [Augmentation()] * len(grids) if augmentations is None else augmentations
    if len(augmentations) != len(grids):
        raise ValueError(f"there are {len(grids)} grids, but {len(augmentations)} augmentations")
    answers = [used.inverse()(grid) for grid, used in zip(grids, augmentations, strict=True) if grid is not None]
    votes = Counter(tuple(map(tuple, answer)) for answer in answers)
    return [list(map(list, answer)) for answer, _ in votes.most_common(ATTEMPTS)]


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


def submission(attempts: Attempts, tasks: Mapping[str, Task] | None = None) -> dict[str, list[dict[str, Grid]]]:
    """Kaggle's layout. It rejects a file that lacks an attempt, so a missing one becomes the grid [[0]].

    Given the challenges as `tasks`, it has every test input of every task, attempted or not.
    """
    if tasks is not None:
        if strays := attempts.keys() - tasks.keys():
            raise ValueError(f"there are attempts at {min(strays)}, which is not among the tasks")
        attempts = {name: _for_each_test(attempts.get(name, []), task, name) for name, task in tasks.items()}
    return {task: [_both_attempts(grids, task) for grids in tests] for task, tests in attempts.items()}


def write_submission(
    attempts: Attempts, path: str | os.PathLike[str] = "submission.json", tasks: Mapping[str, Task] | None = None
) -> None:
    Path(path).write_text(json.dumps(submission(attempts, tasks)), encoding="utf-8")


def _for_each_test(tried: Sequence[Sequence[Attempt]], task: Task, name: str) -> list[Sequence[Attempt]]:
    missing = len(task["test"]) - len(tried)
    if missing < 0:
        raise ValueError(f"task {name} has {len(task['test'])} test inputs, but attempts for {len(tried)}")
    return [*tried, *[()] * missing]


def _both_attempts(grids: Sequence[Attempt], task: str) -> dict[str, Grid]:
    if len(grids) > ATTEMPTS:
        raise ValueError(f"task {task} has {len(grids)} attempts at one output; the limit is {ATTEMPTS}")
    return {
        f"attempt_{number}": [[0]] if grid is None else as_cells(grid, f"an attempt at task {task}").tolist()
        for number, grid in enumerate([*grids, None, None][:ATTEMPTS], start=1)
    }
