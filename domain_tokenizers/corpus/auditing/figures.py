"""What will this tokenizer do to my data?"""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Unpack

import numpy as np

from ...adapters.base import DomainTokenizer
from ...engine import Carry
from ..reading import Inputs, Progress, ReadOptions, open_corpus
from ..records import Records
from ..threads import ahead
from .round_trips import Collisions, RoundTripTally
from .symbols import ForeignSymbol, Listing, SymbolTally

BINS = 20
PERCENTILES = {"min": 0, "p25": 25, "p50": 50, "p75": 75, "p90": 90, "p95": 95, "p99": 99, "max": 100}


@dataclass
class Audit:
    """Lengths include special tokens. Each side of a pair has a length of its own."""

    tokenizer: str
    inputs: list[str]
    records: int
    tokens: int
    unknown_tokens: int
    records_with_unknowns: int
    # Most frequent first, with special tokens that are written in records.
    unknown_symbols: list[ForeignSymbol]
    # Such as `None` among molecules, or a grid that is too large. Examples have a "place" and a "cause".
    not_values: Listing
    # Examples have a "place", a "text" and what it is "decoded" as. Case or spacing that the domain ignores passes.
    round_trip_failures: Listing
    collisions: Collisions
    lengths: dict[str, float]
    histogram: list[dict[str, int]]
    # {"max_length", "records", "tokens"}: what would be cut. None without a `max_length`.
    truncation: dict[str, int] | None
    vocabulary_size: int
    unused_tokens: list[str]

    def to_dict(self) -> dict[str, object]:
        return asdict(self)


def audit(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    *,
    max_length: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadOptions],
) -> Audit:
    """Streams the input, and keeps 16 bytes a record. `max_length` defaults to the tokenizer's own, if it has one."""
    if max_length is not None and max_length < 1:
        raise ValueError(f"max_length must be at least 1, not {max_length}")
    symbols, round_trips, lengths, records = SymbolTally(tokenizer), RoundTripTally(tokenizer), Counter[int](), 0
    frame, carry, length_so_far = tokenizer.num_special_tokens_to_add(), Carry(), 0
    with open_corpus(tokenizer, inputs, options) as corpus:
        encoded = (
            (batch, [(side, symbols.encode(side, carry)) for side in _sides(batch)]) for batch in corpus.read(progress)
        )
        for batch, sides in ahead(encoded):
            records += 0 if batch.is_open else len(batch)
            for side, ids in sides:
                round_trips.add(side, ids)
                if not side.is_open:
                    lengths.update((ids.lengths + length_so_far + frame).tolist())
                length_so_far = length_so_far + len(ids.ids) if side.is_open else 0
        names = [file.name for file in corpus.files]

    sizes, counts = np.array(sorted(lengths.items()), np.int64).reshape(-1, 2).T
    limit = max_length or (tokenizer.model_max_length if tokenizer.model_max_length < 1e18 else None)
    truncation = limit and {
        "max_length": limit,
        "records": int(counts[sizes > limit].sum()),
        "tokens": int(np.maximum(sizes - limit, 0) @ counts),
    }
    return Audit(
        tokenizer=str(tokenizer.name_or_path),
        inputs=names,
        records=records,
        tokens=int(sizes @ counts),
        unknown_tokens=symbols.unknown_tokens(),
        records_with_unknowns=symbols.foreign_records,
        unknown_symbols=symbols.foreign_symbols(),
        not_values=symbols.not_values,
        round_trip_failures=round_trips.failures,
        collisions=round_trips.collisions(),
        lengths=_percentiles(sizes, counts),
        histogram=_histogram(sizes, counts),
        truncation=truncation or None,
        vocabulary_size=tokenizer.engine.size,
        unused_tokens=symbols.unused_tokens(),
    )


def _sides(records: Records) -> list[Records]:
    if records.targets is None:
        return [records]
    is_given = records.targets.is_valid()
    return [records, Records(records.path, records.names.filter(is_given), records.targets.filter(is_given))]


def _percentiles(sizes: np.ndarray, counts: np.ndarray) -> dict[str, float]:
    if not len(sizes):
        return {}
    values = np.percentile(sizes, list(PERCENTILES.values()), weights=counts, method="inverted_cdf")
    return dict(zip(PERCENTILES, values.tolist(), strict=True)) | {
        "mean": round(float(sizes @ counts / counts.sum()), 2)
    }


def _histogram(sizes: np.ndarray, counts: np.ndarray) -> list[dict[str, int]]:
    """Bins grow geometrically where lengths span more than a factor of ten."""
    if not len(sizes):
        return []
    low, high = sizes[0], sizes[-1] + 1
    inner = np.geomspace(max(low, 1), high, BINS + 1) if high > 10 * low else np.linspace(low, high, BINS + 1)
    edges = np.unique([low, *np.round(inner).astype(np.int64), high]).tolist()
    totals = np.bincount(np.searchsorted(edges, sizes, "right") - 1, counts, len(edges) - 1).astype(np.int64).tolist()
    return [{"from": edges[index], "to": edges[index + 1] - 1, "count": total} for index, total in enumerate(totals)]
