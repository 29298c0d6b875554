"""Regions from a BED file: record, start, end, then optionally a name or split, a score and a strand."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from xopen import xopen

from ...errors import InputError, clip

HEADERS = ("track", "browser")
NAME, STRAND = 3, 5
MITOCHONDRION = ("chrM", "MT", "M", "chrMT")


class Region(NamedTuple):
    """`start` counts from 0, and `end` is not included."""

    record: str
    start: int
    end: int
    # The fourth column, where HyenaDNA's files keep the split.
    name: str | None
    is_reverse: bool
    line: int


def read_bed(path: str | os.PathLike[str], split: str | None = None) -> list[Region]:
    """All regions in the file's order, or those whose fourth column is `split`."""
    regions = []
    with xopen(path, "rt", encoding="utf-8-sig", errors="replace", threads=0) as stream:
        for number, line in enumerate(stream, start=1):
            words = line.split(maxsplit=1)
            if words and not words[0].startswith("#") and words[0] not in HEADERS:
                try:
                    regions.append(_region(line, number))
                except ValueError as error:
                    raise InputError(os.fspath(path), f"line {number}: {error}") from None
    if not regions:
        raise InputError(os.fspath(path), "it holds no regions")
    chosen = [region for region in regions if split is None or region.name == split]
    if not chosen:
        names = sorted({region.name for region in regions if region.name})
        found = f"its fourth column has {clip(names, 80)}" if names else "it has no fourth column"
        raise InputError(os.fspath(path), f"no region is of the split {split!r}: {found}")
    return chosen


def check_regions(path: str | os.PathLike[str], regions: list[Region], lengths: Mapping[str, int]) -> None:
    """Raises for the first region that is on none of the records in `lengths`, or goes past its end."""
    for region in regions:
        length = lengths.get(region.record)
        if length is None:
            raise InputError(os.fspath(path), f"line {region.line}: {unknown_record(region.record, lengths)}")
        if region.end > length:
            cause = f"the region ends at {region.end:,}, but {clip(region.record)} has {length:,} symbols"
            raise InputError(os.fspath(path), f"line {region.line}: {cause}")


def unknown_record(name: str, records: Collection[str]) -> str:
    """Says that there is no such record, and names one that is spelled in another convention."""
    spellings = MITOCHONDRION if name in MITOCHONDRION else (name, f"chr{name}", name.lower().removeprefix("chr"))
    wanted = {spelling.lower() for spelling in spellings}
    if similar := [record for record in records if record.lower() in wanted]:
        return f"there is no record {clip(name)}, but there is {clip(similar[0])}: the names follow another convention"
    return f"there is no record {clip(name)}; the records are {clip(list(records)[:10], 80)}"


def _region(line: str, number: int) -> Region:
    cells = [cell.strip() for cell in line.split("\t" if "\t" in line else None)]
    if len(cells) < 3 or not (cells[1].isdecimal() and cells[2].isdecimal()):
        raise ValueError(f"expected a record, a start and an end, not {clip(line.strip())}. A header starts with #.")
    start, end = int(cells[1]), int(cells[2])
    if start >= end:
        raise ValueError(f"the region from {start} to {end} is empty")
    strand = cells[STRAND] if len(cells) > STRAND else ""
    if strand not in ("+", "-", ".", ""):
        raise ValueError(f"the sixth column is the strand, which is +, - or a dot, not {clip(strand)}")
    return Region(cells[0], start, end, cells[NAME] or None if len(cells) > NAME else None, strand == "-", number)
