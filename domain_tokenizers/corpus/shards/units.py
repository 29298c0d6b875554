"""The unit of work: some input -> some shards. It is the same function in a thread and on Ray."""

from collections import Counter
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace

from ..encoding.pipeline import Pipeline
from ..encoding.rows import Rows
from ..reading import Advance, Corpus, Part
from ..threads import ahead, as_worker
from .manifest import Options, ShardEntry, UnitResult
from .output import Output
from .writers import SHARD_FORMATS, ParquetShard

# Smaller ranges would spend their time looking for where a record starts.
SMALLEST_UNIT = 1 << 16

Unit = list[Part]


def plan_units(corpus: Corpus, shard_size: int) -> list[Unit]:
    """Divides large files that allow it, and groups small files. The plan depends on nothing but the input."""
    size, room = max(shard_size, SMALLEST_UNIT), 0
    units: list[Unit] = []
    for whole in corpus.parts:
        parts = [whole]
        if whole.source.is_splittable and whole.size > size:
            whole.source.prepare_ranges()
            starts = range(0, whole.size, size)
            parts = [replace(whole, start=at, stop=min(at + size, whole.stop), is_whole=False) for at in starts]
        for part in parts:
            if part.size > room:
                units.append([])
                room = size
            units[-1].append(part)
            room -= part.size
    return units


@dataclass
class ShardMaker:
    pipeline: Pipeline
    output: Output
    options: Options

    def run(self, number: int, unit: Unit, advance: Advance) -> UnitResult:
        counts: Counter[str] = Counter()
        records = ahead(batch for part in unit for batch in part.read(advance))
        series: dict[str, _Series] = {}
        with as_worker(), ExitStack() as cleanup:
            cleanup.enter_context(closing(records))
            for rows in self.pipeline.run(records, counts):
                if rows.split not in series:
                    series[rows.split] = _Series(self.output, self.options, rows.split, number)
                    cleanup.callback(series[rows.split].abandon)
                series[rows.split].add(rows)
            for one in series.values():
                one.finish_shard()
        return UnitResult(counts=dict(counts), shards=[shard for one in series.values() for shard in one.finished])


class _Series:
    """One unit's shards of one split. A shard that an earlier run finished is counted, and left as it is."""

    def __init__(self, output: Output, options: Options, split: str, unit: int) -> None:
        self._output, self._options, self._split, self._unit = output, options, split, unit
        self._format = SHARD_FORMATS[options["format"]]
        self.finished: list[ShardEntry] = []
        self._entry: ShardEntry | None = None
        self._writer: ParquetShard | None = None

    def add(self, rows: Rows) -> None:
        """A shard ends with the row that brings it to its size."""
        offsets, first = rows.token_offsets, 0
        while first < len(rows):
            entry = self._entry or self._open_shard()
            room = self._options["shard_size"] - entry["tokens"]
            last = min(int(offsets.searchsorted(offsets[first] + room)), len(rows))
            if self._writer:
                self._writer.write(rows[first:last])
            entry["rows"] += last - first
            entry["tokens"] += int(offsets[last] - offsets[first])
            if entry["tokens"] >= self._options["shard_size"]:
                self.finish_shard()
            first = last

    def finish_shard(self) -> None:
        if self._entry is None:
            return
        if self._writer:
            self._writer.finish()
        names = self._format.file_names(self._entry["name"], self._options)
        self._entry["files"] = {name: (self._output.folder / name).info.size for name in names}
        self.finished.append(self._entry)
        self._entry = self._writer = None

    def abandon(self) -> None:
        # On a full disk, closing fails too, and would hide the first error.
        with suppress(OSError):
            if self._writer:
                self._writer.close()

    def _open_shard(self) -> ShardEntry:
        # `datasets` finds the splits by these names. Under any other it would take the manifest for a shard.
        stem = f"{self._split}-{self._unit:06}-{len(self.finished):05}"
        is_done = all((self._output.folder / name).exists() for name in self._format.file_names(stem, self._options))
        self._writer = None if is_done else self._format(self._output, stem, self._options)
        self._entry = ShardEntry(name=stem, split=self._split, rows=0, tokens=0, files={})
        return self._entry
