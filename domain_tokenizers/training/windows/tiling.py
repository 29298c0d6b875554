"""Where each window lies. Only the regions are kept in memory, and not the windows."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...corpus.formats.bed import Region, check_regions, read_bed, unknown_record
from ...engine import Array
from ...engine.ragged import offsets_of
from ...errors import InputError
from .fasta import IndexedFasta, Windows


class Choice(NamedTuple):
    """The options of `FastaWindows` that say which windows there are."""

    window: int | None
    regions: str | None
    split: str | None
    include: Collection[str] | None
    exclude: Collection[str]
    drop_short: bool


class Tiling:
    def __init__(self, fasta: IndexedFasta, choice: Choice) -> None:
        place_of = {name: place for place, name in enumerate(fasta.names.tolist())}
        for name in (*(choice.include or ()), *choice.exclude):
            if name not in place_of:
                raise InputError(fasta.path, unknown_record(name, place_of))
        wanted = set(place_of if choice.include is None else choice.include).difference(choice.exclude)

        # The fourth column of each region, if there is one.
        self.names: Array | None = None
        if choice.regions is None:
            records = np.flatnonzero([name in wanted for name in place_of])
            self.regions = Windows(records, np.zeros_like(records), fasta.lengths[records], records < 0)
        else:
            regions = read_bed(choice.regions, choice.split)
            check_regions(choice.regions, regions, dict(zip(place_of, fasta.lengths.tolist(), strict=True)))
            self._take([region for region in regions if region.record in wanted], place_of)

        lengths = self.regions.lengths
        self.window = choice.window or int(lengths.max(initial=1))
        counts = lengths // self.window if choice.drop_short else -(-lengths // self.window)
        self._firsts, self._tiles_are_regions = offsets_of(counts), (counts == 1).all()

    def _take(self, regions: list[Region], place_of: dict[str, int]) -> None:
        places = [(place_of[region.record], region.start, region.end, region.is_reverse) for region in regions]
        records, starts, ends, is_reverse = np.array(places, np.int64).reshape(-1, 4).T.copy()
        self.regions = Windows(records, starts, ends - starts, is_reverse.astype(np.bool_))
        if any(region.name for region in regions):
            self.names = np.array([region.name for region in regions], object)

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def locate(self, tiles: Array) -> tuple[Windows, Array]:
        """The windows with these numbers, and the region of each."""
        regions = tiles if self._tiles_are_regions else self._firsts.searchsorted(tiles, "right") - 1
        records, starts, lengths, is_reverse = (column.take(regions) for column in self.regions)
        skipped = (tiles - self._firsts[regions]) * self.window
        return Windows(records, starts + skipped, np.minimum(lengths - skipped, self.window), is_reverse), regions
