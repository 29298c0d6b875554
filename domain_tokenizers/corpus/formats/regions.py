"""Cuts the regions of a BED file out of the records as they stream by."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ..records import TEXT, Records, strings
from ..storage.location import PathLike
from ..storage.splits import SPLIT_WORDS
from . import source
from .bed import Region, check_regions, read_bed

RECORD = "record"
SCHEMA = pa.schema({RECORD: TEXT, "region_start": pa.int64(), "strand": TEXT, "name": TEXT})


@dataclass
class Regions:
    """Each region is a record, named as `bedtools getfasta` names it. A fourth column such as "valid" is its split."""

    other_strand: Callable[[str], str] | None
    # In the order in which they end, so that a chromosome need not be held whole.
    by_record: dict[str, list[Region]]
    names_are_splits: bool

    @classmethod
    def read(cls, path: PathLike, tokenizer: DomainTokenizer, lengths: Mapping[str, int]) -> Regions:
        regions = read_bed(path)
        check_regions(path, regions, lengths)
        other_strand = tokenizer.augmenter.other_strand if tokenizer.augmenter else None
        if other_strand is None and any(region.is_reverse for region in regions):
            raise ValueError(f"{path} has regions on the minus strand, but {tokenizer.domain} have none")
        by_record = defaultdict(list)
        for region in sorted(regions, key=lambda region: region.end):
            by_record[region.record].append(region)
        return cls(other_strand, dict(by_record), all((it.name or "").lower() in SPLIT_WORDS for it in regions))

    def cut(self, batches: Iterable[Records]) -> Iterator[Records]:
        waiting: dict[str, list[tuple[Region, str]]] = defaultdict(list)
        size, path = 0, ""
        for records, region, symbols in self._found(batches):
            split = SPLIT_WORDS[str(region.name).lower()] if self.names_are_splits else records.split
            turn = self.other_strand if region.is_reverse else None
            waiting[split].append((region, turn(symbols) if turn else symbols))
            size, path = size + len(symbols), records.path
            if size >= source.BLOCK_SIZE:
                yield from _as_records(path, waiting)
                waiting, size = defaultdict(list), 0
        yield from _as_records(path, waiting)

    def _found(self, batches: Iterable[Records]) -> Iterator[tuple[Records, Region, str]]:
        held, held_start = "", 0
        left: list[Region] = []
        for records in batches:
            for row, name in enumerate(records.names.to_pylist()):
                if records.start == 0:
                    held, held_start, left = "", 0, self.by_record.get(name, [])[::-1]
                if not left:
                    continue
                held += "".join(records.texts[row].as_py().split())
                while left and left[-1].end <= held_start + len(held):
                    region = left.pop()
                    yield records, region, held[region.start - held_start : region.end - held_start]
                passed = min(min((region.start for region in left), default=0) - held_start, len(held))
                held, held_start = held[passed:], held_start + passed


def _as_records(path: str, by_split: dict[str, list[tuple[Region, str]]]) -> Iterator[Records]:
    for split, found in by_split.items():
        regions, texts = zip(*found, strict=True)
        cells = [(it.record, it.start, "-" if it.is_reverse else "+", it.name) for it in regions]
        columns = {
            field.name: pa.array(column, field.type)
            for field, column in zip(SCHEMA, zip(*cells, strict=True), strict=True)
        }
        names = strings([f"{it.record}:{it.start}-{it.end}{'(-)' * it.is_reverse}" for it in regions])
        yield Records(path, names, strings(texts), columns, split=split)
