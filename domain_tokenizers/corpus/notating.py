"""Writes records in a checkpoint's notation: a batch at a time, and a long record piece by piece."""

import pickle
import tempfile
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from ..adapters.notation import Notation
from .records import Records, bytes_of, strings_of

SPACE, LAST_ASCII = 32, 127


def notate(batches: Iterator[Records], notation: Notation) -> Iterator[Records]:
    for records in batches:
        if records.is_piece:
            yield from _notate_pieces(_of_one_record(chain([records], batches)), notation)
            continue
        values, records.originals = bytes_of(records.texts), records.texts
        records.lengths = values.lengths
        if values.ids.min(initial=SPACE + 1) <= SPACE or values.ids.max(initial=0) > LAST_ASCII:
            records.lengths = np.asarray(pc.count_substring_regex(records.texts, r"[^\s\pZ]"), np.int64)
        records.texts = strings_of(*notation.write_rows(values))
        yield records


def _of_one_record(pieces: Iterator[Records]) -> Iterator[Records]:
    for piece in pieces:
        yield piece
        if not piece.is_open:
            return


def _notate_pieces(pieces: Iterator[Records], notation: Notation) -> Iterator[Records]:
    length = None
    if notation.needs_length:
        pieces, length = _measured(pieces)
    before = text_start = 0
    previous = b""
    for piece in pieces:
        symbols = _symbols(piece, notation)
        text = notation.write_piece(symbols, before, piece.is_open, length, previous)
        piece.originals, piece.texts = piece.texts, strings_of(text, np.array([0, len(text)]))
        piece.start, piece.text_start, piece.lengths = before, text_start, np.array([length or before + len(symbols)])
        before, text_start = before + len(symbols), text_start + len(text)
        previous = (previous + symbols[-notation.context :])[-notation.context :] if notation.context else b""
        yield piece


def _symbols(piece: Records, notation: Notation) -> bytes:
    data = bytes_of(piece.texts).ids
    if data.max(initial=0) <= LAST_ASCII:
        return data.tobytes()
    # Words are counted in bytes, so there a foreign character must be one byte.
    encoding = "ascii" if notation.width or notation.multiple else "utf-8"
    return notation.fold("".join(piece.texts[0].as_py().split())).encode(encoding, "replace")


def _measured(pieces: Iterator[Records]) -> tuple[Iterator[Records], int]:
    """The pieces again, and the length of their record. Meanwhile they wait on disk."""
    waiting, count, length = tempfile.TemporaryFile(), 0, 0  # noqa: SIM115
    for piece in pieces:
        pickle.dump(piece, waiting)
        count, length = count + 1, length + len("".join(piece.texts[0].as_py().split()))

    def again() -> Iterator[Records]:
        with waiting:
            waiting.seek(0)
            yield from (pickle.load(waiting) for _ in range(count))

    return again(), length
