"""Encoded records one by one: as dicts, or as JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, NamedTuple, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...adapters.base import DomainTokenizer
from ...engine import Array, Ragged
from ...engine.decoder import Speller
from ...errors import InputError
from ..reading import Inputs, Progress, open_corpus, split_column
from ..records import TEXT, Row, bytes_of, dicts_of, joined, strings, strings_of
from ..threads import ahead
from .pipeline import EncodeOptions, Pipeline, part_options
from .rows import Rows

_encode_json = json.JSONEncoder(default=str, allow_nan=False).encode
_NEEDS_NO_ESCAPE = bytes(byte for byte in range(ord(" "), ord("~") + 1) if byte not in b'"\\')


class LineOptions(EncodeOptions, total=False):
    # Filled in with the counts of a manifest.
    counts: Counter[str] | None
    progress: Progress | None


def encode_records(tokenizer: DomainTokenizer, inputs: Inputs, **options: Unpack[LineOptions]) -> Iterator[Row]:
    """Each record, or each window with its `start`: `id`, `input_ids`, a pair's `labels`, and a table's columns."""
    row: Row = {}
    for batch in _batches(tokenizer, inputs, **options):
        cells = {name: it if isinstance(it, list) else it.to_pylist() for name, it in batch.columns.items()}
        parts = dicts_of({"id": cells["id"], "input_ids": batch.ids.tolist()} | cells)
        for part, begins, ends in zip(parts, batch.begins.tolist(), batch.ends.tolist(), strict=True):
            if begins:
                row = part
            else:
                row["input_ids"] += part["input_ids"]
            if ends:
                yield row


def write_encoded(tokenizer: DomainTokenizer, inputs: Inputs, file: IO[str], **options: Unpack[LineOptions]) -> None:
    """The rows of `encode_records` as JSON Lines. A chromosome's line is written in pieces."""
    largest = max([tokenizer.engine.size - 1, *tokenizer.engine.templates[False, True].special_ids])
    numbers = Speller([b"%d" % token_id for token_id in range(largest + 1)], frozenset(), b", ")
    is_line_open = False
    try:
        for batch in ahead(_batches(tokenizer, inputs, **options)):
            file.write(str(_as_lines(batch, numbers).data, "ascii"))
            is_line_open = not batch.ends[-1]
    except InputError:
        # A record that fails midway stays an unfinished line, so that it cannot pass for a whole one.
        file.write("\n" * is_line_open)
        raise


class _Batch(NamedTuple):
    ids: Ragged
    columns: dict[str, pa.Array | list]
    # For each row, whether it is the first of its line, and whether it is the last.
    begins: Array
    ends: Array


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
            if rules.window is None and not rows.is_last.all() and (rows.weights or corpus.symbol_columns):
                raise ValueError("a record is too long for one line with its weights or labels; pass --window")
            yield _batch(rows, shared, is_windowed=rules.window is not None)
        pipeline.check_outcome(corpus, counts, splits)


def _batch(rows: Rows, shared: Row, is_windowed: bool) -> _Batch:
    table = rows.table
    columns = {name: table[name].combine_chunks() for name in table.schema.names if is_windowed or name != "start"}
    if rows.targets:
        columns = {"labels": [target or None for target in rows.targets.tolist()]} | columns
    if rows.weights:
        columns = {"loss_weights": [row.tolist() for row in rows.weights.rows()]} | columns
    columns |= {name: pa.repeat(value, len(rows)) for name, value in shared.items()}
    return _Batch(rows.ids, columns, (np.asarray(table["start"]) == 0) | is_windowed, rows.is_last | is_windowed)


def _as_lines(batch: _Batch, numbers: Speller) -> Array:
    cells = {name: _json_cells(column) for name, column in batch.columns.items()}
    opening = joined('{"id": ', cells.pop("id"), ', "input_ids": [')
    closing = joined("]", *(part for name, it in cells.items() for part in (f", {_to_json(name)}: ", it)), "}\n")
    before = pc.if_else(batch.begins, opening, pc.if_else(batch.ids.lengths > 0, ", ", ""))
    return bytes_of(joined(before, strings_of(*numbers.join_bytes(batch.ids)), pc.if_else(batch.ends, closing, ""))).ids


def _json_cells(column: pa.Array | list) -> pa.Array:
    """Whole numbers, and text that needs no escapes, are written a column at a time."""
    if not isinstance(column, list):
        if pa.types.is_integer(column.type):
            return column.cast(TEXT).fill_null("null")
        if column.type == TEXT and not bytes_of(column).ids.tobytes().translate(None, _NEEDS_NO_ESCAPE):
            return joined('"', column, '"').fill_null("null")
        column = column.to_pylist()
    return strings(list(map(_to_json, column)))


def _to_json(value: object) -> str:
    try:
        return _encode_json(value)
    except ValueError:  # JSON has no NaN or infinity.
        return json.dumps(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None))
