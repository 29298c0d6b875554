"""Encoded records one by one: as dicts, or as JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, NamedTuple, Unpack

import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ...errors import InputError
from ..reading import Inputs, Progress, ReadOptions, open_corpus
from ..records import OnUnknown, Row
from .encoder import ALL_SKIPPED, RecordEncoder
from .windows import RowCutter, Windows


class EncodeOptions(ReadOptions, total=False):
    window: int | None
    stride: int | None
    on_unknown: OnUnknown
    # Filled in with the counts of a manifest.
    counts: Counter[str] | None
    progress: Progress | None


class _Piece(NamedTuple):
    ids: list[int]
    # None if the ids go on from the piece before.
    columns: Row | None
    ends_row: bool


def encode_records(tokenizer: DomainTokenizer, inputs: Inputs, **options: Unpack[EncodeOptions]) -> Iterator[Row]:
    """Each record, or each window with its `start`: `id`, `input_ids`, a pair's `labels`, and a table's columns."""
    row: Row = {}
    for ids, columns, ends_row in _pieces(tokenizer, inputs, **options):
        if columns is None:
            row["input_ids"] += ids
        else:
            row = {"id": columns["id"], "input_ids": ids} | columns
        if ends_row:
            yield row


def write_encoded(tokenizer: DomainTokenizer, inputs: Inputs, file: IO[str], **options: Unpack[EncodeOptions]) -> None:
    """The rows of `encode_records` as JSON Lines. A chromosome's line is written in pieces."""
    ending, ends_row = "", True
    try:
        for ids, columns, ends_row in _pieces(tokenizer, inputs, **options):
            opening = ", "
            if columns is not None:
                opening = f'{{"id": {json.dumps(columns.pop("id"))}, "input_ids": ['
                ending = "], " + _to_json(columns)[1:] + "\n" if columns else "]}\n"
            file.write(opening + json.dumps(ids)[1:-1] + (ending if ends_row else ""))
    except InputError:
        # A record that fails midway stays an unfinished line, so that it cannot pass for a whole one.
        file.write("" if ends_row else "\n")
        raise


def _pieces(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    *,
    window: int | None = None,
    stride: int | None = None,
    on_unknown: OnUnknown = "error",
    counts: Counter[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[_Piece]:
    windows, encoder = Windows(window, stride), RecordEncoder(tokenizer, on_unknown)
    counts, is_empty = Counter() if counts is None else counts, True
    with open_corpus(tokenizer, inputs, options) as corpus:
        # A FASTA header's description is no label.
        is_label = not any(part.source.has_descriptions for part in corpus.parts)
        schema = pa.schema([field for field in corpus.schema if is_label or field.name != "description"])
        with_split = corpus.needs_split_column
        for rows in RowCutter(tokenizer, windows, corpus, schema).cut(encoder.encode(corpus.read(progress), counts)):
            targets, split = rows.targets and rows.targets.tolist(), {"split": rows.split} if with_split else {}
            is_empty = False
            for index, (row, ids) in enumerate(zip(rows.table.to_pylist(), rows.ids.tolist(), strict=True)):
                goes_on = not window and row.pop("start") > 0
                labels = {"labels": targets[index] or None} if targets else {}
                yield _Piece(ids, None if goes_on else labels | row | split, bool(window or rows.is_last[index]))
        if is_empty:
            raise corpus.empty(ALL_SKIPPED)


def _to_json(row: Row) -> str:
    try:
        return json.dumps(row, default=str, allow_nan=False)
    except ValueError:  # JSON has no NaN or infinity.
        return json.dumps(json.loads(json.dumps(row, default=str), parse_constant=lambda _: None))
