"""Shards or JSON Lines -> the domain's own file format."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from itertools import count, groupby
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..adapters.base import DomainTokenizer
from ..bridge.decoding import as_ids
from ..engine import Array
from ..engine.template import Template
from ..errors import InputError, clip
from .job import describe_tokenizer
from .output import MANIFEST, TOKENIZER, Output
from .readers import PathLike
from .rows import symbol_widths
from .shards import SHARD_FORMATS
from .storage import Location, expand, open_stream

LINE_WIDTH = 80
Row = dict[str, Any]


def decode_records(tokenizer: DomainTokenizer, source: PathLike) -> Iterator[Row]:
    """Each record, with its windows joined again: `id`, `value`, and for a pair `target`, `task` and `split`."""
    for row, values in _records(tokenizer, source):
        first, *others = values
        yield row | {"value": "".join([first, *others]) if others else first}


def write_decoded(
    tokenizer: DomainTokenizer, source: PathLike, file: IO[str], structure: IO[str] | None = None
) -> None:
    """Writes FASTA, lines or ARC JSON. Structure codes go to `structure`, or else follow as "ID/structure"."""
    if tokenizer.file_format == "json":
        _write_tasks(decode_records(tokenizer, source), file)
        return
    for number, (row, values) in enumerate(_records(tokenizer, source), start=1):
        name, description = (" ".join(str(row.get(key) or "").split()) for key in ("id", "description"))
        if tokenizer.file_format == "lines":
            # A name that is only the row's number was not in the input.
            extras = [row.get("note"), name if name != str(number) else None] if tokenizer.name_follows else []
            file.write(" ".join([str(next(values)), *filter(None, extras)]) + "\n")
        elif not tokenizer.structure_columns:
            _write_fasta(f"{name} {description}", values, file)
        else:
            sequence, codes = next(values)
            if sequence is not None:
                _write_fasta(f"{name} {description}", iter([sequence]), file)
            if codes is not None:
                header = name if structure or sequence is None else f"{name}/structure"
                _write_fasta(header, iter([",".join(f"{code:04}" for code in codes)]), structure or file)


def _write_fasta(header: str, pieces: Iterator[str], file: IO[str]) -> None:
    file.write(f">{header.strip()}\n")
    rest = ""
    for piece in pieces:
        text = rest + piece
        whole = len(text) - len(text) % LINE_WIDTH
        file.write("".join([text[at : at + LINE_WIDTH] + "\n" for at in range(0, whole, LINE_WIDTH)]))
        rest = text[whole:]
    file.write(rest and rest + "\n")


def _write_tasks(records: Iterator[Row], file: IO[str]) -> None:
    """Kaggle's layout: one object, keyed by task."""
    names: set[str] = set()
    file.write("{")
    for task, rows in groupby(records, key=lambda row: str(row.get("task") or row["id"])):
        splits: dict[str, list[Row]] = {"train": [], "test": []}
        for row in rows:
            pair = {"input": row["value"]} | ({"output": row["target"]} if "target" in row else {})
            splits.setdefault(row.get("split") or "train", []).append(pair)
        name = next(name for copy in count(1) if (name := task if copy == 1 else f"{task}-{copy}") not in names)
        file.write(f"{',' * bool(names)}\n{json.dumps(name)}: {json.dumps(splits)}")
        names.add(name)
    file.write("\n}\n")


def _records(tokenizer: DomainTokenizer, source: PathLike) -> Iterator[tuple[Row, Iterator[Any]]]:
    """The columns of each record, and its value: in pieces for a plain sequence, so that a chromosome streams."""
    location = Location.of(source)
    rows = _shard_rows(tokenizer, location) if location.is_folder() else _json_rows(source)
    template, widths = tokenizer.engine.templates[False, True], symbol_widths(tokenizer)
    numbers, current = count(), -1

    def record_number(row: Row) -> int:
        nonlocal current
        current = current if row.get("start") else next(numbers)
        return current

    def parser(name: Any) -> Callable[[Any], Any]:
        def parse(ids: Any) -> Any:
            try:
                return tokenizer.parse(ids)
            except (ValueError, TypeError) as error:
                raise InputError(location.name, str(error), str(name)) from None

        return parse

    for group in (group for _, group in groupby(rows, record_number)):
        first = next(group)
        parse = parser(first["id"])
        pieces = _without_overlaps(first, group, template, widths, location.name)
        columns = {key: value for key, value in first.items() if key in ("id", "description", "note", "task", "split")}
        if tokenizer.file_format == "json" and first.get("labels") is not None and len(first["labels"]):
            columns["target"] = parse(first["labels"])
        is_plain = tokenizer.file_format == "fasta" and not tokenizer.writes_own_specials
        yield columns, map(parse, pieces if is_plain else [np.concatenate(list(pieces))])


def _without_overlaps(
    first: Row, others: Iterator[Row], template: Template, widths: Array | None, path: str
) -> Iterator[Array]:
    """The ids of each row up to where the next row starts, without the special tokens between rows."""
    ids, start = first["input_ids"], first.get("start") or 0
    for row in others:
        ids = _unframed(ids, template)
        ends = start + np.cumsum(np.ones_like(ids, int) if widths is None else widths.take(ids, mode="clip"))
        if row["id"] != first["id"] or row["start"] not in ends:
            raise InputError(path, f"the row at start {row['start']} does not follow the one before", str(row["id"]))
        yield ids[ends <= row["start"]]
        ids, start = row["input_ids"], row["start"]
    yield _unframed(ids, template)


def _unframed(ids: Array, template: Template) -> Array:
    if ids[: template.opening].tolist() == template.before:
        ids = ids[template.opening :]
    end = len(ids) - len(template.after)
    return ids[:end] if ids[end:].tolist() == template.after else ids


def _shard_rows(tokenizer: DomainTokenizer, folder: Location) -> Iterator[Row]:
    output = Output(folder)
    manifest = output.manifest()
    if manifest is None:
        raise InputError(folder.name, f"it has no {MANIFEST}, so `domtok encode -o` did not write it")
    if not manifest["complete"]:
        raise InputError(folder.name, "it is unfinished; run the same `domtok encode` command again")
    if manifest["tokenizer"] != describe_tokenizer(tokenizer):
        raise InputError(folder.name, f"another tokenizer wrote it; use {(folder / TOKENIZER).name}")
    if damaged := output.damaged_files(manifest):
        raise InputError(
            damaged[0].name, "this shard is missing or damaged; run the same `domtok encode` command again"
        )
    options = manifest["options"]
    for shard in manifest["shards"]:
        yield from SHARD_FORMATS[options["format"]].read(
            folder, shard["name"], np.dtype(options["dtype"]).newbyteorder("<")
        )


def _json_rows(source: PathLike) -> Iterator[Row]:
    """Lines of `domtok encode`, or bare lists of ids."""
    with tempfile.TemporaryDirectory() as scratch:
        for location in expand(source, Path(scratch)):
            with open_stream(location) as stream:
                for number, line in enumerate(stream.text(), start=1):
                    if not line.isspace():
                        yield _json_row(line, number, location.name)


def _json_row(line: str, number: int, path: str) -> Row:
    try:
        row = json.loads(f"[{','.join(line.split())}]" if re.fullmatch(r"[-\d\s]+", line) else line)
        row = {"id": number} | ({"input_ids": row} if isinstance(row, list) else row)
        return row | {"input_ids": as_ids(row["input_ids"]).ravel()}
    except (ValueError, KeyError, TypeError):
        cause = f'line {number} is not {{"input_ids": [...]}} or a list of ids: {clip(line.strip())}'
        raise InputError(path, cause) from None
