"""Lists of ids as two pages: a dictionary in which each id stands for itself, and the ids as its indexes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ....engine import Array
from ....engine.runtime import kernel
from .thrift import Int32, Struct, pack, varint

# As parquet.thrift numbers them.
PLAIN, RLE, RLE_DICTIONARY = map(Int32, (0, 3, 8))
DATA_PAGE, DICTIONARY_PAGE = map(Int32, (0, 2))
PAGE_TYPE, PAGE_SIZE, PACKED_PAGE_SIZE, DATA_HEADER, DICTIONARY_HEADER = 1, 2, 3, 5, 7
COUNT, ENCODING, DEFINITION_ENCODING, REPETITION_ENCODING = range(1, 5)
# The levels of a list that may be null, and whose items may be.
NEW_ROW, SAME_ROW = range(2)
NO_LIST, EMPTY_LIST, ITEM = 0, 1, 3
MOST_BYTES_A_RUN = 6


class Page(NamedTuple):
    content: bytes
    unpacked_size: int


def id_pages(lists: pa.Array) -> tuple[Page, Page, int]:
    """Also gives the number of values, among which an empty or null list counts as one."""
    ids, lengths = lists.flatten().to_numpy(), np.diff(lists.offsets.to_numpy())
    counts, highest = np.maximum(lengths, 1), int(ids.max(initial=0))
    first_and_others, total = np.stack([np.ones_like(counts), counts - 1], axis=1).ravel(), int(counts.sum())
    repetitions = _runs(first_and_others, np.tile([NEW_ROW, SAME_ROW], len(lists)))
    definitions = _runs(counts, np.where(lengths, ITEM, np.where(lists.is_null(), NO_LIST, EMPTY_LIST)))
    entries = {COUNT: Int32(highest + 1), ENCODING: PLAIN}
    values = {COUNT: Int32(total), ENCODING: RLE_DICTIONARY, DEFINITION_ENCODING: RLE, REPETITION_ENCODING: RLE}
    return (
        _page({PAGE_TYPE: DICTIONARY_PAGE, DICTIONARY_HEADER: entries}, np.arange(highest + 1, dtype="<u4").tobytes()),
        _page({PAGE_TYPE: DATA_PAGE, DATA_HEADER: values}, repetitions, definitions, *_indexes(ids, highest)),
        total,
    )


def _page(header: Struct, *parts: bytes | memoryview) -> Page:
    body = b"".join(parts)
    packed = pa.compress(body, "zstd", asbytes=True)
    head = pack(header | {PAGE_SIZE: Int32(len(body)), PACKED_PAGE_SIZE: Int32(len(packed))})
    return Page(head + packed, len(head) + len(body))


def _indexes(ids: Array, highest: int) -> tuple[bytes, memoryview]:
    """One bit-packed run, of whole groups of eight. zstd finds nothing in ids that straddle bytes, so none does."""
    padded = np.zeros(-(-len(ids) // 8) * 8, np.min_scalar_type(highest).newbyteorder("<"))
    padded[: len(ids)] = ids
    run = varint(len(padded) // 8 << 1 | 1)
    if highest >= 16:
        size = -(-highest.bit_length() // 8)
        return bytes([8 * size]) + run, padded[:, None].view(np.uint8)[:, :size].ravel().data
    pairs = padded.view("<u2")
    pairs |= pairs >> 4
    return bytes([4]) + run, pairs.astype(np.uint8).data


def _runs(counts: Array, levels: Array) -> bytes:
    out = np.empty(MOST_BYTES_A_RUN * len(counts), np.uint8)
    size = kernel(_write_runs, len(counts))(counts, levels, out)
    return size.to_bytes(4, "little") + out[:size].tobytes()


def _write_runs(counts: Array, levels: Array, out: Array) -> int:
    end = header = 0
    for run in range(len(counts)):
        header += 2 * int(counts[run])
        if header and (run + 1 == len(counts) or levels[run + 1] != levels[run]):
            while header >= 128:
                out[end], end, header = header & 127 | 128, end + 1, header >> 7
            out[end], out[end + 1], end, header = header, levels[run], end + 2, 0
    return end
