"""bgzip is gzip in small members that each state their size, so that they can be unpacked side by side."""

import io
from collections.abc import Iterator

import pyarrow as pa
from xopen import xopen

from ..threads import map_ahead

HEADER_SIZE = 18
GROUP_SIZE = 1 << 19


def is_bgzip(header: bytes) -> bool:
    return header[:4] == b"\x1f\x8b\x08\x04" and header[12:16] == b"BC\x02\x00"


def unpack(file: pa.NativeFile) -> Iterator[bytes]:
    file.seek(0)
    return map_ahead(lambda members: xopen(io.BytesIO(members), "rb", threads=0, format="gz").read(), _groups(file))


def _groups(file: pa.NativeFile) -> Iterator[bytes]:
    rest = b""
    while more := file.read(max(GROUP_SIZE, len(rest))):
        data, end = rest + more, 0
        while is_bgzip(header := data[end : end + HEADER_SIZE]) and len(header) == HEADER_SIZE:
            size = int.from_bytes(header[16:], "little") + 1
            if end + size > len(data):
                break
            end += size
        if end:
            yield data[:end]
        rest = data[end:]
    # A member that is cut short, or plain gzip that was appended.
    if rest:
        yield rest
