"""`domtok encode -o`: a corpus -> a folder of shards, resumably."""

import os
import time
from collections import Counter
from functools import partial
from typing import Unpack, cast

from ...adapters.base import DomainTokenizer
from ...engine.runtime import usable_cores
from ..encoding.pipeline import EncodeOptions, Pipeline, RowRules, part_options
from ..reading import Corpus, Inputs, Progress, ReadOptions, open_corpus
from ..storage.location import Location, PathLike
from .manifest import (
    FORMAT_VERSION,
    Command,
    Counts,
    Manifest,
    Options,
    ShardEntry,
    ShardFormat,
    UnitResult,
    describe_tokenizer,
)
from .nanogpt import write_nanogpt_files
from .output import Output
from .runners import run_in_threads, run_on_ray
from .units import ShardMaker, plan_units
from .writers import SHARD_FORMATS

SHARD_SIZE = 1 << 26
# However small the shards, a record of up to this many tokens stays in one row.
WHOLE_RECORD = 1 << 13
SECONDS_BETWEEN_SAVES = 2


def encode_corpus(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    out: PathLike,
    *,
    format: ShardFormat = "parquet",
    shard_size: int = SHARD_SIZE,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
    **given: Unpack[EncodeOptions],
) -> Manifest:
    """Writes shards of about `shard_size` tokens, and returns the manifest. The same call again resumes.

    The bytes do not depend on `workers`, on `ray`, or on interruptions.
    """
    if format not in SHARD_FORMATS:
        raise ValueError(f"format must be one of {', '.join(SHARD_FORMATS)}; got {format!r}")
    if shard_size < 1 or (workers is not None and workers < 1):
        raise ValueError("shard_size and workers must be at least 1")
    (reading, rules), output = part_options(given), Output(Location.of(out))
    options = _options(format, SHARD_FORMATS[format].id_type(tokenizer.engine.dtype).name, shard_size, reading, rules)
    with open_corpus(tokenizer, inputs, reading) as corpus:
        # No collator comes after a flat format, to end a causal tokenizer's records.
        longest_row, is_flat = max(shard_size, WHOLE_RECORD), format != "parquet"
        maker = ShardMaker(Pipeline(tokenizer, corpus, rules, corpus.schema, longest_row, is_flat), output, options)
        command = Command(
            format_version=FORMAT_VERSION,
            tokenizer=describe_tokenizer(tokenizer),
            inputs=corpus.identities,
            options=options,
        )
        with output.claimed(command) as manifest:
            if manifest["complete"] and _are_intact(output, manifest["shards"]):
                return manifest
            job = _Job(maker, corpus, command, manifest.get("finished", {}))
            try:
                return job.run(workers or usable_cores(), ray, progress)
            except Exception as error:
                output.release_if_empty()
                if isinstance(error, OSError) and error.errno:
                    advice = f"{os.strerror(error.errno)}; once that is mended, the same command resumes"
                    raise OSError(error.errno, advice, output.folder.name) from error
                raise


def _options(format: ShardFormat, dtype: str, shard_size: int, reading: ReadOptions, rules: RowRules) -> Options:
    column = reading.get("column")
    return Options(
        format=format,
        dtype=dtype,
        column=None if column is None else str(column),
        header=reading.get("header"),
        structure=reading.get("structure") is not None,
        encoding=reading.get("encoding"),
        drop=reading.get("drop"),
        regions=reading.get("regions") is not None,
        on_unknown=rules.on_unknown,
        window=rules.window,
        stride=rules.stride or rules.window,
        holdout=rules.choices,
        seed=rules.seed,
        max_ambiguous=rules.max_ambiguous,
        soft_masked=rules.soft_masked,
        shard_size=shard_size,
    )


class _Job:
    def __init__(self, maker: ShardMaker, corpus: Corpus, command: Command, finished: dict[str, UnitResult]) -> None:
        self._maker, self._output, self._corpus, self._command = maker, maker.output, corpus, command
        self._finished = {number: it for number, it in finished.items() if _are_intact(self._output, it["shards"])}
        self._saved_at = 0.0

    def run(self, workers: int, ray: str | None, progress: Progress | None) -> Manifest:
        units, total = plan_units(self._corpus, self._command["options"]["shard_size"]), self._corpus.size
        left = {number: unit for number, unit in enumerate(units) if str(number) not in self._finished}

        def advance(count: int) -> None:
            if progress:
                progress(count, total)

        self._save()
        self._output.save_tokenizer(self._maker.pipeline.tokenizer)
        advance(total - sum(part.size for unit in left.values() for part in unit))
        run = partial(run_on_ray, address=ray) if ray else run_in_threads
        run(self._maker, left, workers, advance, self._finish)
        self._corpus.check_unchanged()
        manifest = self._summary([self._finished[str(number)] for number in range(len(units))])
        if self._command["options"]["format"] == "bin":
            write_nanogpt_files(self._output, manifest["shards"], self._maker.pipeline.tokenizer)
        self._output.write_manifest(manifest)
        return manifest

    def _finish(self, number: int, result: UnitResult) -> None:
        self._finished[str(number)] = result
        # A result that is not saved costs a resumed run only the reading of its unit.
        if time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
            self._save()

    def _save(self) -> None:
        self._output.write_manifest(Manifest(**self._command, complete=False, finished=self._finished))
        self._saved_at = time.monotonic()

    def _summary(self, results: list[UnitResult]) -> Manifest:
        shards = [shard for result in results for shard in result["shards"]]
        counts = sum((Counter(result["counts"]) for result in results), Counter())
        counts.update(rows=sum(shard["rows"] for shard in shards), tokens=sum(shard["tokens"] for shard in shards))
        self._maker.pipeline.check_outcome(self._corpus, counts, {shard["split"] for shard in shards})
        if self._output.damaged_files(shards):
            raise OSError(
                f"a worker wrote its shards elsewhere: {self._output.folder.name} must be storage that all share"
            )
        unnamed, read = counts["unnamed_records"], counts["records"] + counts["skipped_records"]
        return Manifest(
            **self._command,
            complete=True,
            counts=cast(Counts, {name: counts[name] for name in Counts.__annotations__}),
            record_ids="numbers" if unnamed == read else "mixed" if unnamed else "names",
            shards=shards,
        )


def _are_intact(output: Output, shards: list[ShardEntry]) -> bool:
    """Deletes the files that are not, so that they are written again."""
    damaged = output.damaged_files(shards)
    for file in damaged:
        file.delete()
    return not damaged
