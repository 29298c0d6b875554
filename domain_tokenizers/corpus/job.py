"""`domtok encode -o`: a corpus -> a folder of shards, resumably."""

import hashlib
import json
import os
from collections import Counter
from typing import Any

from ..adapters.base import DomainTokenizer
from ..engine.runtime import usable_cores
from .encoder import RecordEncoder
from .output import FORMAT_VERSION, MANIFEST, WORK, Output
from .readers import Corpus, Inputs, PathLike, Progress, open_corpus
from .rows import RowCutter, Windows
from .runners import run_in_threads, run_on_ray
from .shards import SHARD_FORMATS
from .storage import Location
from .tasks import ShardMaker, plan_tasks, result_name

SHARD_SIZE = 1 << 26
COUNTS = ("records", "rows", "tokens", "unknown_symbols", "records_with_unknowns", "skipped_records")


def encode_corpus(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    out: PathLike,
    *,
    format: str = "parquet",
    column: str | int | None = None,
    structure: PathLike | None = None,
    window: int | None = None,
    stride: int | None = None,
    on_unknown: str = "error",
    shard_size: int = SHARD_SIZE,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Writes shards of about `shard_size` tokens, and returns the manifest. The same call again resumes.

    The bytes do not depend on `workers`, on `ray`, or on interruptions.
    """
    if format not in SHARD_FORMATS:
        raise ValueError(f"format must be one of {', '.join(SHARD_FORMATS)}; got {format!r}")
    if shard_size < 1 or (workers is not None and workers < 1):
        raise ValueError("shard_size and workers must be at least 1")
    windows, output = Windows(window, stride), Output(Location.of(out))
    RecordEncoder.check(on_unknown)
    dtype = SHARD_FORMATS[format].id_type(tokenizer.engine.dtype)
    with open_corpus(tokenizer, inputs, column, structure, outside=output.folder) as corpus:
        cutter = RowCutter(tokenizer, windows, corpus.schema, corpus.has_targets)
        options: dict[str, Any] = {
            "format": format,
            "dtype": dtype.name,
            "column": column and str(column),
            "on_unknown": on_unknown,
        }
        options |= {"window": window, "stride": window and windows.step, "structure": structure is not None}
        command = {
            "format_version": FORMAT_VERSION,
            "tokenizer": describe_tokenizer(tokenizer),
            "inputs": [file.identity() for file in corpus.files],
            "options": options | {"shard_size": shard_size},
        }
        manifest = output.claim(command)
        if not (manifest["complete"] and _is_intact(output, manifest)):
            maker = ShardMaker(tokenizer, output, cutter, format, dtype, window is not None, on_unknown, shard_size)
            output.publish_json(MANIFEST, command | {"complete": False})
            try:
                manifest = command | _make_shards(maker, corpus, workers or usable_cores(), ray, progress)
            except Exception as error:
                output.release_if_empty()
                if isinstance(error, OSError) and error.errno:
                    advice = f"{os.strerror(error.errno)}; once that is mended, the same command resumes"
                    raise OSError(error.errno, advice, output.folder.name) from error
                raise
            output.publish_json(MANIFEST, manifest)
        (output.folder / WORK).delete()
        return manifest


def describe_tokenizer(tokenizer: DomainTokenizer) -> dict[str, Any]:
    """Equal for tokenizers that give the same ids for the same records."""
    pipeline = {part: spec for part, spec in tokenizer.engine.spec.items() if part not in ("padding", "truncation")}
    return {
        "class": type(tokenizer).__name__,
        "options": {name: getattr(tokenizer, name) for name in tokenizer.options},
        "sha256": hashlib.sha256(json.dumps(pipeline, sort_keys=True).encode()).hexdigest(),
    }


def _make_shards(maker: ShardMaker, corpus: Corpus, workers: int, ray: str | None, progress: Progress | None) -> dict:
    output, tasks, total = maker.output, plan_tasks(corpus, maker.shard_size), corpus.size

    def advance(count: int) -> None:
        if progress:
            progress(count, total)

    output.save_tokenizer(maker.tokenizer)
    results = [output.read_json(result_name(number)) for number in range(len(tasks))]
    left = {n: tasks[n] for n, result in enumerate(results) if not (result and _is_intact(output, result))}
    advance(total - sum(part.stop - part.start for task in left.values() for part in task))
    if ray:
        run_on_ray(maker, left, ray, workers, advance)
    else:
        run_in_threads(maker, left, workers, advance)

    counts: Counter[str] = Counter()
    shards = []
    for number in range(len(tasks)):
        result = output.read_json(result_name(number))
        if result is None:
            raise OSError(f"a worker wrote its shards elsewhere: {output.folder.name} must be storage that all share")
        counts.update(result["counts"])
        shards += result["shards"]
    counts.update(rows=sum(shard["rows"] for shard in shards), tokens=sum(shard["tokens"] for shard in shards))
    return {"complete": True, "counts": {name: counts[name] for name in COUNTS}, "shards": shards}


def _is_intact(output: Output, listing: dict[str, Any]) -> bool:
    """Deletes the files that are not, so that they are written again."""
    damaged = output.damaged_files(listing)
    for file in damaged:
        file.delete()
    return not damaged
