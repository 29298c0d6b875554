"""Encoded records one by one: as dicts, or as JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from ...adapters.base import DomainTokenizer
from ...engine import Ragged
from ...engine.decoder import Speller
from ...errors import InputError
from ..reading import Inputs, Progress, open_corpus, split_column
from ..records import Row, dicts_of
from ..threads import ahead
from .pipeline import EncodeOptions, Pipeline, part_options
from .rows import Rows

_encode_json = json.JSONEncoder(default=str, allow_nan=False).encode


class LineOptions(EncodeOptions, total=False):
    # Filled in with the counts of a manifest.
    counts: Counter[str] | None
    progress: Progress | None


def encode_records(tokenizer: DomainTokenizer, inputs: Inputs, **options: Unpack[LineOptions]) -> Iterator[Row]:
    """Each record, or each window with its `start`: `id`, `input_ids`, a pair's `labels`, and a table's columns."""
    row: Row = {}
    for batch in _batches(tokenizer, inputs, **options):
        for ids, columns, ends_row in zip(batch.ids.tolist(), batch.columns, batch.ends_row, strict=True):
            if columns is None:
                row["input_ids"] += ids
            else:
                row = {"id": columns["id"], "input_ids": ids} | columns
            if ends_row:
                yield row


def write_encoded(tokenizer: DomainTokenizer, inputs: Inputs, file: IO[str], **options: Unpack[LineOptions]) -> None:
    """The rows of `encode_records` as JSON Lines. A chromosome's line is written in pieces."""
    largest = max([tokenizer.engine.size - 1, *tokenizer.engine.templates[False, True].special_ids])
    numbers = Speller([b"%d" % token_id for token_id in range(largest + 1)], frozenset(), b", ")
    ending, ends_row = "", True
    try:
        for batch in ahead(_batches(tokenizer, inputs, **options)):
            parts: list[str] = []
            for ids, columns, ends_row in zip(numbers.join(batch.ids), batch.columns, batch.ends_row, strict=True):
                opening = ", " if ids else ""
                if columns is not None:
                    opening = f'{{"id": {_to_json(columns.pop("id"))}, "input_ids": ['
                    ending = "], " + _to_json(columns)[1:] + "\n" if columns else "]}\n"
                parts += (opening, ids, ending if ends_row else "")
            file.write("".join(parts))
    except InputError:
        # A record that fails midway stays an unfinished line, so that it cannot pass for a whole one.
        file.write("" if ends_row else "\n")
        raise


class _Batch(NamedTuple):
    ids: Ragged
    # None where the ids go on from the row before.
    columns: list[Row | None]
    ends_row: list[bool]


def _batches(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    *,
    counts: Counter[str] | None = None,
    progress: Progress | None = None,
    **options: Unpack[EncodeOptions],
) -> Iterator[_Batch]:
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
            yield _batch(rows, shared, is_windowed=rules.window is not None)
        pipeline.check_outcome(corpus, counts, splits)


def _batch(rows: Rows, shared: Row, is_windowed: bool) -> _Batch:
    table, starts = rows.table, np.asarray(rows.table["start"])
    columns = {name: table[name].to_pylist() for name in table.schema.names if is_windowed or name != "start"}
    if rows.targets:
        columns = {"labels": [target or None for target in rows.targets.tolist()]} | columns
    if rows.weights:
        if not (is_windowed or rows.is_last.all()):
            raise ValueError("a record is too long for one line with its weights; pass --window")
        columns = {"loss_weights": [row.tolist() for row in rows.weights.rows()]} | columns
    columns |= {name: [value] * len(rows) for name, value in shared.items()}
    found: list[Row | None] = list(dicts_of(columns))
    for row in [] if is_windowed else np.flatnonzero(starts).tolist():
        found[row] = None
    return _Batch(rows.ids, found, (rows.is_last | is_windowed).tolist())


def _to_json(value: object) -> str:
    try:
        return _encode_json(value)
    except ValueError:  # JSON has no NaN or infinity.
        return json.dumps(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))
