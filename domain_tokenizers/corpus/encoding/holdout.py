"""Moves records out of the training split: those that are named, or a share that their ids choose."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from ...engine import Array
from ...engine.runtime import kernel
from ..formats.bed import unknown_record
from ..formats.regions import RECORD
from ..reading import Corpus
from ..records import strings
from ..storage.splits import SPLIT_WORDS, TEST, TRAIN, VALIDATION
from .encoder import Encoded

SPLITS = (TRAIN, VALIDATION, TEST)
# A share such as 0.1, or names between commas. Either may follow "test=".
Choice = str | float

# Odd, so that multiplying by it loses no bit.
MIXER = 0x9E3779B97F4A7C15


@dataclass
class Holdout:
    names: dict[str, list[str]]
    shares: dict[str, float]
    seed: int

    @classmethod
    def of(cls, choices: Sequence[Choice], seed: int, corpus: Corpus) -> Holdout:
        holdout = cls({}, {}, seed)
        for choice in choices:
            word, _, chosen = str(choice).rpartition("=")
            if (split := SPLIT_WORDS.get(word or VALIDATION, TRAIN)) == TRAIN:
                raise ValueError(f"--holdout goes to validation or to test, not to {word!r}")
            if 0 < (share := _number(chosen)) < 1:
                holdout.shares[split] = share
            else:
                holdout.names.setdefault(split, []).extend(name.strip() for name in chosen.split(","))
        named = [name for names in holdout.names.values() for name in names]
        if sum(holdout.shares.values()) >= 1 or len(set(named)) < len(named):
            raise ValueError("--holdout names a record twice, or its shares leave nothing to train on")
        for name in named:
            if name not in corpus.record_lengths:
                raise ValueError(
                    f"--holdout is a share between 0 and 1, or records: {unknown_record(name, corpus.record_lengths)}"
                )
        return holdout

    @property
    def splits(self) -> set[str]:
        return {*self.names, *self.shares}

    def divide(self, batches: Iterable[Encoded], by_region: bool) -> Iterator[Encoded]:
        for encoded in batches:
            records = encoded.records
            if records.split != TRAIN:
                yield encoded
                continue
            # The first piece of a long record decides for the others.
            if records.start == 0:
                sides = self._sides(encoded, by_region)
            for side in np.unique(sides).tolist():
                part = encoded if (sides == side).all() else encoded.take(np.flatnonzero(sides == side))
                yield replace(part, records=replace(part.records, split=SPLITS[side]))

    def _sides(self, encoded: Encoded, by_region: bool) -> Array:
        """For each record, an index into SPLITS."""
        records = encoded.records
        sides, lowest = np.zeros(len(records), np.int8), 0.0
        if self.shares:
            draws = np.empty(len(records))
            with np.errstate(over="ignore"):
                kernel(_draw, len(encoded.ids.ids))(*encoded.ids, np.uint64(self.seed % 2**64), np.uint64(MIXER), draws)
            for split, share in sorted(self.shares.items()):
                sides[(lowest <= draws) & (draws < lowest + share)] = SPLITS.index(split)
                lowest += share
        for split, names in self.names.items():
            is_named = pc.is_in(records.columns[RECORD] if by_region else records.names, strings(names))
            sides[is_named.to_numpy(zero_copy_only=False)] = SPLITS.index(split)
        return sides


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0


def _draw(ids: Array, offsets: Array, seed: np.uint64, mixer: np.uint64, draws: Array) -> None:
    """A number from 0 to 1 for each row, which depends on nothing but its ids and the seed."""
    one, half = np.uint64(1), np.uint64(32)
    for row in range(len(draws)):
        state = (seed + one) * mixer
        for token_id in ids[offsets[row] : offsets[row + 1]]:
            state = ((state ^ (state >> half)) + np.uint64(token_id) + one) * mixer
        for _ in range(2):
            state = (state ^ (state >> half)) * mixer
        draws[row] = (state >> half) / 2.0**32
