"""Records -> rows: the steps that JSON Lines and shards share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypedDict

import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ...errors import InputError
from ..reading import Corpus, ReadOptions
from ..records import OnUnknown, Records, check_on_unknown
from ..storage.splits import TRAIN
from .encoder import RecordEncoder
from .holdout import Choice, Holdout
from .quality import Quality
from .rows import Rows
from .windows import RowCutter, Windows


class RowOptions(TypedDict, total=False):
    window: int | None
    stride: int | None
    on_unknown: OnUnknown
    holdout: Choice | Sequence[Choice] | None
    seed: int
    max_ambiguous: float | None
    soft_masked: float | None


class EncodeOptions(ReadOptions, RowOptions, total=False):
    """What every function that encodes files takes, as `domtok encode` does."""


@dataclass(frozen=True)
class RowRules:
    window: int | None = None
    stride: int | None = None
    on_unknown: OnUnknown = "error"
    holdout: Choice | Sequence[Choice] | None = None
    seed: int = 0
    max_ambiguous: float | None = None
    soft_masked: float | None = None

    def __post_init__(self) -> None:
        check_on_unknown(self.on_unknown)
        Windows(self.window, self.stride)

    @property
    def choices(self) -> list[str]:
        given = [self.holdout] if isinstance(self.holdout, str | float | int) else self.holdout or ()
        return list(map(str, given))


def part_options(options: EncodeOptions) -> tuple[ReadOptions, RowRules]:
    given: dict = dict(options)
    rules = RowRules(**{name: given.pop(name) for name in RowOptions.__annotations__ if name in given})
    return ReadOptions(**given), rules


class Pipeline:
    def __init__(
        self,
        tokenizer: DomainTokenizer,
        corpus: Corpus,
        rules: RowRules,
        schema: pa.Schema,
        longest_row: int | None = None,
        end_records: bool = False,
    ) -> None:
        self.tokenizer, self._on_unknown, self._by_region = tokenizer, rules.on_unknown, corpus.has_regions
        self.windows = Windows(rules.window, rules.stride, longest_row)
        self.holdout = Holdout.of(rules.choices, rules.seed, corpus) if rules.choices else None
        quality = Quality.of(tokenizer, rules.max_ambiguous, rules.soft_masked)
        self._cutter = RowCutter(tokenizer, self.windows, corpus, schema, quality, end_records)
        # Quality is judged by symbols, so it needs the place of every token.
        self._longest_unplaced = self.windows.size if quality is None else -1

    def run(self, batches: Iterable[Records], counts: Counter[str]) -> Iterator[Rows]:
        encoded = RecordEncoder(self.tokenizer, self._on_unknown, self._longest_unplaced).encode(batches, counts)
        for rows in self._cutter.cut(self.holdout.divide(encoded, self._by_region) if self.holdout else encoded):
            if len(rows):
                yield rows

    def check_outcome(self, corpus: Corpus, counts: Counter[str], splits: set[str]) -> None:
        """`splits` are those that got a row."""
        if not splits:
            raise self._nothing_left(corpus, counts)
        if self.holdout and (empty := {TRAIN, *self.holdout.splits} - splits):
            raise ValueError(
                f"--holdout leaves the split {min(empty)!r} empty; with few records, name those to hold out"
            )

    def _nothing_left(self, corpus: Corpus, counts: Counter[str]) -> InputError:
        if counts["records"]:
            return corpus.empty("--max-ambiguous leaves no row of it")
        if counts["skipped_records"]:
            return corpus.empty("every record is foreign, and was skipped. Is it a file of another domain?")
        return corpus.empty()
