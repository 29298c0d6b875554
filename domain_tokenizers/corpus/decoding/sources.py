"""Rows of ids, from a folder of shards or from JSON Lines."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...adapters.base import DomainTokenizer
from ...bridge.decoding import as_ids
from ...engine import Ragged
from ...errors import InputError, clip
from ..records import Row, dicts_of
from ..shards.manifest import describe_tokenizer
from ..shards.output import TOKENIZER
from ..shards.readers import Batch, Shards
from ..storage.inputs import expand
from ..storage.location import Location, PathLike
from ..storage.splits import TRAIN
from ..storage.streams import open_stream

BLOCK_SIZE = 1 << 20


class IdRows(NamedTuple):
    """`columns` has each row's `id`, and may have `start` and a pair's `labels`."""

    ids: Ragged
    columns: list[Row]


def open_shards(tokenizer: DomainTokenizer, source: PathLike, split: str | None) -> Shards | None:
    """None unless the source is a folder."""
    folder = Location.of(source)
    if not folder.is_folder():
        return None
    shards = Shards.open(folder, split)
    if shards.manifest["tokenizer"] != describe_tokenizer(tokenizer):
        raise InputError(folder.name, f"another tokenizer wrote it; use {(folder / TOKENIZER).name}")
    return shards


def shard_rows(batch: Batch) -> IdRows:
    cells = {name: batch.table[name].to_pylist() for name in batch.table.schema.names}
    return IdRows(batch.ids, dicts_of(cells | ({"labels": batch.targets.rows()} if batch.targets else {})))


def json_rows(source: PathLike, split: str | None) -> Iterator[IdRows]:
    """Lines of `domtok encode`, or bare lists of ids."""
    with tempfile.TemporaryDirectory() as scratch:
        for location in expand(source, Path(scratch)):
            with open_stream(location) as stream:
                first = 1
                for block in stream.line_blocks(BLOCK_SIZE):
                    lines = enumerate(block.split("\n"), first)
                    rows = [_json_row(line, number, location.name) for number, line in lines if line.strip()]
                    rows = [row for row in rows if split in (None, row.get("corpus_split") or row.get("split", TRAIN))]
                    yield IdRows(Ragged.from_rows([row.pop("input_ids") for row in rows]), rows)
                    first += block.count("\n")


def _json_row(line: str, number: int, path: str) -> Row:
    try:
        row = json.loads(f"[{','.join(line.split())}]" if re.fullmatch(r"[-\d\s]+", line) else line)
        row = {"id": number} | ({"input_ids": row} if isinstance(row, list) else row)
        return row | {"input_ids": as_ids(row["input_ids"]).ravel()}
    except ValueError, KeyError, TypeError:
        cause = f'line {number} is not {{"input_ids": [...]}} or a list of ids: {clip(line.strip())}'
        raise InputError(path, cause) from None
