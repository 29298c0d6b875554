"""Megatron-LM's index, and the arguments that point Megatron at a folder of shards.

Megatron applies `--split` to the sequences of each shard by itself, and a weighted blend waits for ever on a part that
comes out empty. So a shard of a few long records is cut into more sequences.
"""

import shlex
import struct
from collections import defaultdict

import numpy as np

from ...engine import Array
from ...engine.ragged import offsets_of
from ..storage.location import Location, PathLike
from ..storage.splits import TEST, TRAIN, VALIDATION
from .manifest import Manifest, Options, ShardEntry

MAGIC, VERSION = b"MMIDIDX\x00\x00", 1
TYPE_CODES = {"int32": 4, "uint16": 8}
# Enough for a split of whole percents.
ENOUGH_SEQUENCES = 100
SHORTEST_CUT = 2048
FLAGS = {TRAIN: "--train-data-path", VALIDATION: "--valid-data-path", TEST: "--test-data-path"}


def index(lengths: Array, starts: Array, options: Options) -> bytes:
    """For rows of these lengths and starts. A document is a window, or as much of a record as the shard has."""
    opens_document = (starts == 0) | (options["window"] is not None)
    opens_document[0] = True
    offsets = offsets_of(lengths)
    first_rows = np.append(np.flatnonzero(opens_document), len(lengths))
    if len(lengths) < ENOUGH_SEQUENCES and options["window"] is None:
        longest = max(int(offsets[-1]) // ENOUGH_SEQUENCES, SHORTEST_CUT)
        cuts = [np.arange(at, at + max(length, 1), longest) for at, length in zip(offsets, lengths, strict=False)]
        first_rows = offsets_of(list(map(len, cuts)))[first_rows]
        offsets = np.append(np.concatenate(cuts), offsets[-1])
    header = struct.pack("<QBQQ", VERSION, TYPE_CODES[options["dtype"]], len(offsets) - 1, len(first_rows))
    byte_offsets = offsets[:-1] * np.dtype(options["dtype"]).itemsize
    arrays = np.diff(offsets).astype("<i4"), byte_offsets.astype("<i8"), first_rows.astype("<i8")
    return b"".join([MAGIC, header, *(array.tobytes() for array in arrays)])


def megatron_arguments(manifest: Manifest, folder: PathLike) -> str:
    """`--data-path` with the shards' weights and prefixes or, for a corpus with splits, a flag for each."""
    location, shards = Location.of(folder), manifest["shards"]
    has_splits = any(shard["split"] != TRAIN for shard in shards)
    # Without weights Megatron goes by the shards' sizes, and passes over a part that is empty.
    is_weighted = has_splits or all(_can_be_split(shard, manifest["options"]) for shard in shards)
    words: dict[str, list[str]] = defaultdict(list)
    for shard in shards:
        prefix = (location / shard["name"]).path if location.is_local else (location / shard["name"]).name
        words[FLAGS[shard["split"]] if has_splits else "--data-path"] += [str(shard["tokens"])] * is_weighted + [prefix]
    return " ".join(shlex.join([flag, *values]) for flag, values in words.items())


def _can_be_split(shard: ShardEntry, options: Options) -> bool:
    is_cut = options["window"] is None and shard["tokens"] >= ENOUGH_SEQUENCES * SHORTEST_CUT
    return is_cut or shard["rows"] >= ENOUGH_SEQUENCES
