"""The unit of work: some input -> some shards. It is the same function in a thread and on Ray."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..adapters.base import DomainTokenizer
from .encoder import RecordEncoder
from .output import WORK, Output
from .readers import Corpus, Part
from .rows import RowCutter, Rows
from .shards import SHARD_FORMATS, Shard

Task = list[Part]


def plan_tasks(corpus: Corpus, shard_size: int) -> list[Task]:
    """Splits large plain FASTA files and groups small files. The plan depends on nothing but the input."""
    tasks: list[Task] = []
    room = 0
    for whole in corpus.parts:
        starts = range(0, whole.stop, shard_size)
        is_split = whole.source.is_splittable and len(starts) > 1
        parts = (
            [Part(whole.source, at, min(at + shard_size, whole.stop), False) for at in starts] if is_split else [whole]
        )
        for part in parts:
            if part.stop - part.start > room:
                tasks.append([])
                room = shard_size
            tasks[-1].append(part)
            room -= part.stop - part.start
    return tasks


def result_name(number: int) -> str:
    return f"{WORK}/done/{number}.json"


@dataclass
class ShardMaker:
    tokenizer: DomainTokenizer
    output: Output
    cutter: RowCutter
    format: str
    dtype: np.dtype
    is_windowed: bool
    on_unknown: str
    shard_size: int

    def run(self, number: int, task: Task, advance: Callable[[int], Any]) -> None:
        """Writes the task's shards, and then its result. A shard that an earlier run finished is left as it is."""
        counts: Counter[str] = Counter()
        records = (batch for part in task for batch in part.read(advance))
        batches = self.cutter.cut(RecordEncoder(self.tokenizer, self.on_unknown).encode(records, counts))
        shards: list[dict[str, Any]] = []
        rows = next(batches, None)
        while rows is not None:
            # Given a split's name, `datasets` reads only these files. Otherwise it takes the manifest for a shard.
            shard, rows = self._write_shard(f"train-{number:06}-{len(shards):05}", rows, batches)
            shards.append(shard)
        self.output.publish_json(result_name(number), {"counts": dict(counts), "shards": shards})

    def _write_shard(self, stem: str, first: Rows, following: Iterator[Rows]) -> tuple[dict[str, Any], Rows | None]:
        """Also returns the first rows of the next shard."""
        kind, folder = SHARD_FORMATS[self.format], self.output.folder
        names, row_count, tokens = kind.file_names(stem), 0, 0
        is_done = all((folder / name).exists() for name in names)
        shard = None if is_done else kind(self.output, stem, self.dtype, self.is_windowed)
        rows: Rows | None = first
        try:
            while rows and (tokens < self.shard_size or not self._may_open_a_shard(rows)):
                if shard:
                    shard.write(rows)
                row_count += len(rows.table)
                tokens += len(rows.ids.ids) + (len(rows.targets.ids) if rows.targets else 0)
                rows = next(following, None)
            if shard:
                shard.finish()
        finally:
            _abandon(shard)
        sizes = {name: (folder / name).info.size for name in names}
        return {"name": stem, "rows": row_count, "tokens": tokens, "files": sizes}, rows

    def _may_open_a_shard(self, rows: Rows) -> bool:
        """A Megatron sequence cannot go on in another file."""
        return self.format != "megatron" or self.is_windowed or rows.table.column("start")[0].as_py() == 0


def _abandon(shard: Shard | None) -> None:
    # On a full disk, closing fails too, and would hide the first error.
    with suppress(OSError):
        if shard:
            shard.close()
