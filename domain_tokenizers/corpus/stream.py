"""Encoded records one by one: as dicts, or as JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from ..adapters.base import DomainTokenizer
from ..errors import InputError
from .encoder import RecordEncoder
from .readers import Inputs, PathLike, Progress, open_corpus
from .rows import RowCutter, Windows

Row = dict[str, Any]


def encode_records(tokenizer: DomainTokenizer, inputs: Inputs, **options: Any) -> Iterator[Row]:
    """Each record, or each window with its `start`: `id`, `input_ids`, a pair's `labels`, and a table's other columns.

    Takes `column`, `structure`, `window`, `stride`, `on_unknown` and `progress` as `encode_corpus` does,
    and `counts`, a Counter to fill in.
    """
    current: Row = {}
    for ids, row, _ in _pieces(tokenizer, inputs, **options):
        if row is None:
            current["input_ids"] += ids
            continue
        if current:
            yield current
        current = {"id": row["id"], "input_ids": ids} | row
    if current:
        yield current


def write_encoded(tokenizer: DomainTokenizer, inputs: Inputs, file: IO[str], **options: Any) -> None:
    """The rows of `encode_records` as JSON Lines. A chromosome's line is written in pieces."""
    ending, is_whole = "", True
    try:
        for ids, row, is_whole in _pieces(tokenizer, inputs, **options):
            opening = ", "
            if row is not None:
                opening = f'{{"id": {json.dumps(row.pop("id"))}, "input_ids": ['
                ending = "], " + _to_json(row)[1:] + "\n" if row else "]}\n"
            file.write(opening + json.dumps(ids)[1:-1] + (ending if is_whole else ""))
    except InputError:
        # A record that fails midway stays an unfinished line, so that it cannot pass for a whole one.
        file.write("" if is_whole else "\n")
        raise


def _pieces(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    *,
    column: str | int | None = None,
    structure: PathLike | None = None,
    window: int | None = None,
    stride: int | None = None,
    on_unknown: str = "error",
    counts: Counter[str] | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[list[int], Row | None, bool]]:
    """Ids with the other columns of their row, or None if they go on from before, and whether they end the row."""
    windows, encoder = Windows(window, stride), RecordEncoder(tokenizer, on_unknown)
    with open_corpus(tokenizer, inputs, column, structure) as corpus:
        # A FASTA header's description is no label.
        is_label = not any(part.source.has_descriptions for part in corpus.parts)
        schema = pa.schema([field for field in corpus.schema if is_label or field.name != "description"])
        cutter = RowCutter(tokenizer, windows, schema, corpus.has_targets)
        for rows in cutter.cut(encoder.encode(corpus.read(progress), Counter() if counts is None else counts)):
            targets = rows.targets and rows.targets.tolist()
            for index, (row, ids) in enumerate(zip(rows.table.to_pylist(), rows.ids.tolist(), strict=True)):
                goes_on = not window and row.pop("start") > 0
                columns = None if goes_on else ({"labels": targets[index] or None} if targets else {}) | row
                yield ids, columns, bool(window or rows.is_last[index])


def _to_json(row: Row) -> str:
    try:
        return json.dumps(row, default=str, allow_nan=False)
    except ValueError:  # JSON has no NaN or infinity.
        return json.dumps(json.loads(json.dumps(row, default=str), parse_constant=lambda _: None))
