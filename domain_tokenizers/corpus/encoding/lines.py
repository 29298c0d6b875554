"""Encoded records one by one: as dicts, or as JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, NamedTuple, Unpack

import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ...errors import InputError
from ..reading import Inputs, Progress, open_corpus, split_column
from ..records import Row
from .pipeline import EncodeOptions, Pipeline, part_options
from .rows import Rows


class LineOptions(EncodeOptions, total=False):
    # Filled in with the counts of a manifest.
    counts: Counter[str] | None
    progress: Progress | None


class _Piece(NamedTuple):
    ids: list[int]
    # None if the ids go on from the piece before.
    columns: Row | None
    ends_row: bool


def encode_records(tokenizer: DomainTokenizer, inputs: Inputs, **options: Unpack[LineOptions]) -> Iterator[Row]:
    """Each record, or each window with its `start`: `id`, `input_ids`, a pair's `labels`, and a table's columns."""
    row: Row = {}
    for ids, columns, ends_row in _pieces(tokenizer, inputs, **options):
        if columns is None:
            row["input_ids"] += ids
        else:
            row = {"id": columns["id"], "input_ids": ids} | columns
        if ends_row:
            yield row


def write_encoded(tokenizer: DomainTokenizer, inputs: Inputs, file: IO[str], **options: Unpack[LineOptions]) -> None:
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
    counts: Counter[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[EncodeOptions],
) -> Iterator[_Piece]:
    reading, rules = part_options(options)
    counts, splits = Counter() if counts is None else counts, set()
    with open_corpus(tokenizer, inputs, reading) as corpus:
        # A FASTA header's description is no label.
        is_label = not any(part.source.has_descriptions for part in corpus.parts)
        schema = pa.schema([field for field in corpus.schema if is_label or field.name != "description"])
        pipeline = Pipeline(tokenizer, corpus, rules, schema)
        with_split = corpus.needs_split_column or pipeline.holdout
        # Under a notation, `start` does not tell how many tokens a window shares with the one before.
        overlap = 0 if tokenizer.notation.is_identity else pipeline.windows.size - pipeline.windows.step
        for rows in pipeline.run(corpus.read(progress), counts):
            splits.add(rows.split)
            shared = ({split_column(schema.names): rows.split} if with_split else {}) | (
                {"overlap": overlap} if overlap else {}
            )
            yield from _pieces_of(rows, shared, is_windowed=rules.window is not None)
        pipeline.check_outcome(corpus, counts, splits)


def _pieces_of(rows: Rows, shared: Row, is_windowed: bool) -> Iterator[_Piece]:
    targets = rows.targets and rows.targets.tolist()
    weights = rows.weights and [row.tolist() for row in rows.weights.rows()]
    for index, (columns, ids) in enumerate(zip(rows.table.to_pylist(), rows.ids.tolist(), strict=True)):
        goes_on = not is_windowed and columns.pop("start") > 0
        if weights and not is_windowed and not rows.is_last[index]:
            raise ValueError(f"record {columns['id']!r} is too long for one line with weights; pass --window")
        extras = {"labels": targets[index] or None} if targets else {"loss_weights": weights[index]} if weights else {}
        yield _Piece(ids, None if goes_on else extras | columns | shared, bool(is_windowed or rows.is_last[index]))


def _to_json(row: Row) -> str:
    try:
        return json.dumps(row, default=str, allow_nan=False)
    except ValueError:  # JSON has no NaN or infinity.
        return json.dumps(json.loads(json.dumps(row, default=str), parse_constant=lambda _: None))
