"""Where a process stands in a run, so that noise differs between workers, ranks, epochs and resumed runs."""

import os
import sys
from typing import NamedTuple

import numpy as np
import torch

from ..engine import Array


class Progress(NamedTuple):
    epoch: int = 0
    skipped_batches: int = 0


def progress(part: object) -> Progress | None:
    """Where the running loader of `Trainer` or accelerate began, if `part` is its collator or data set.

    Forked workers see it too.
    """
    accelerate = sys.modules.get("accelerate.state")
    loader = accelerate and accelerate.GradientState().active_dataloader
    if loader is None or not (_holds(loader.dataset, part) or _holds(loader.collate_fn, part)):
        return None
    return Progress(loader.iteration, getattr(loader.batch_sampler, "skip_batches", 0))


def _holds(outer: object, part: object) -> bool:
    """Looks through Subset, ConcatDataset and the wrapper that Trainer puts around a collator."""
    inner = [getattr(outer, "dataset", None), getattr(outer, "data_collator", None), *getattr(outer, "datasets", ())]
    return outer is part or any(_holds(each, part) for each in inner if each is not None)


def worker_seed() -> int:
    """Workers get fresh copies of a collator in each epoch. Only this tells them apart."""
    worker = torch.utils.data.get_worker_info()
    return 0 if worker is None else worker.seed


def new_generator(seed: int | None, first_batch: int, start: Progress) -> np.random.Generator:
    """A resumed run starts again from the same seeds, so the checksum of its first batch and its progress count too."""
    # Without a seed of its own it follows torch's, which Trainer sets.
    seed = int(torch.randint(2**62, ())) if seed is None else seed
    return np.random.default_rng([seed, worker_seed(), int(os.environ.get("RANK", 0)), first_batch, *start])


def draws(seed: int, epoch: int, rows: Array) -> Array:
    """63 random bits for each row, the same in any process and any batch. This is SplitMix64."""
    (start,) = np.random.SeedSequence([seed, epoch]).generate_state(1, np.uint64)
    bits = start + rows.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> 31)) >> 1).astype(np.int64)
