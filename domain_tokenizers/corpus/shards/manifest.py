"""What `_manifest.json` holds."""

import hashlib
import json
from typing import Literal, NotRequired, TypedDict

from ...adapters.base import DomainTokenizer
from ..records import OnUnknown
from ..storage.inputs import Identity
from ..storage.splits import TRAIN

FORMAT_VERSION = 2

ShardFormat = Literal["parquet", "megatron", "bin"]
TokenizerEntry = TypedDict("TokenizerEntry", {"class": str, "options": dict[str, object], "sha256": str})


class Options(TypedDict):
    format: ShardFormat
    dtype: str
    column: str | None
    header: bool | None
    structure: bool
    encoding: str | None
    drop: str | None
    regions: bool
    on_unknown: OnUnknown
    window: int | None
    stride: int | None
    holdout: list[str]
    seed: int
    max_ambiguous: float | None
    soft_masked: float | None
    shard_size: int


class Counts(TypedDict):
    records: int
    rows: int
    tokens: int
    unknown_symbols: int
    records_with_unknowns: int
    skipped_records: int


class ShardEntry(TypedDict):
    name: str
    split: str
    rows: int
    tokens: int
    # The size of each file.
    files: dict[str, int]


class UnitResult(TypedDict):
    counts: dict[str, int]
    shards: list[ShardEntry]


class Command(TypedDict):
    """Two runs that agree in these write the same bytes."""

    format_version: int
    tokenizer: TokenizerEntry
    inputs: list[Identity]
    options: Options


class Manifest(Command):
    complete: bool
    # Until it is complete: the units of work that are done, by number.
    finished: NotRequired[dict[str, UnitResult]]
    # Once it is complete:
    counts: NotRequired[Counts]
    shards: NotRequired[list[ShardEntry]]
    # Whether the column `id` holds the files' own names, or numbers for records that had none.
    record_ids: NotRequired[Literal["names", "numbers", "mixed"]]


def describe_tokenizer(tokenizer: DomainTokenizer) -> TokenizerEntry:
    """Equal for tokenizers that give the same ids for the same records."""
    pipeline = {part: spec for part, spec in tokenizer.engine.spec.items() if part not in ("padding", "truncation")}
    return {
        "class": type(tokenizer).__name__,
        "options": {name: getattr(tokenizer, name) for name in tokenizer.options},
        "sha256": hashlib.sha256(json.dumps(pipeline, sort_keys=True).encode()).hexdigest(),
    }


def migrate(manifest: Manifest) -> Manifest:
    """Fills in what format 1 did not record. `format_version` stays, since its windows of two tracks differ."""
    manifest["options"].setdefault("soft_masked", None)
    for shard in manifest.get("shards", ()):
        shard.setdefault("split", TRAIN)
    return manifest
