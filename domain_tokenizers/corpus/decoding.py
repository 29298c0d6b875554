"""Shards or JSON Lines -> values, or the domain's own file format."""

import json
import re
import tempfile
from collections.abc import Iterator
from functools import reduce
from itertools import chain, groupby, pairwise
from operator import add
from pathlib import Path
from typing import IO

import numpy as np

from ..adapters.base import DomainTokenizer
from ..adapters.rows import Example, Text, Value
from ..bridge.decoding import as_ids
from ..engine import Array, Ragged
from ..errors import InputError, clip
from .encoding.windows import WINDOW_END, symbol_widths
from .records import Row
from .shards.manifest import describe_tokenizer
from .shards.output import TOKENIZER
from .shards.readers import Shards
from .storage.inputs import expand
from .storage.location import Location, PathLike
from .storage.splits import TRAIN
from .storage.streams import open_stream


def decode_records(tokenizer: DomainTokenizer, source: PathLike, *, split: str | None = None) -> Iterator[Row]:
    """Each record, with its windows joined again: `id`, `value`, a pair's `target`, and the columns that files keep.

    A record that was kept with foreign symbols is no value, and comes as its text.
    """
    for example in _Decoder(tokenizer, source, split).examples(in_pieces=False):
        target = {} if example.target is None else {"target": example.target}
        yield {"id": example.id, **example.labels, **target, "value": example.input}


def write_decoded(
    tokenizer: DomainTokenizer,
    source: PathLike,
    file: IO[str],
    structure: IO[str] | None = None,
    *,
    split: str | None = None,
) -> None:
    """In the adapter's first file format. A second track goes to `structure`, if that is given."""
    decoder, format = _Decoder(tokenizer, source, split), tokenizer.file_formats[0]
    second_track = tokenizer.row_forms.second_track
    examples = _without_numbers(decoder.examples(format.takes_pieces), decoder.record_ids)

    def with_tracks_apart(example: Example) -> Example:
        if second_track is None or isinstance(example.input, Text):
            return example
        first, second = second_track.split(example.input)
        return example._replace(input=first, second_track=second)

    format.write(map(with_tracks_apart, examples), file, structure)


class _Decoder:
    def __init__(self, tokenizer: DomainTokenizer, source: PathLike, split: str | None) -> None:
        self._tokenizer, self._location = tokenizer, Location.of(source)
        self._template, self._widths = tokenizer.engine.templates[False, True], symbol_widths(tokenizer)
        self._columns = [name for format in tokenizer.file_formats for name in format.columns]
        self._has_targets = any(format.has_targets for format in tokenizer.file_formats)
        self._windows_are_values = tokenizer.row_forms.second_track is not None
        self.record_ids, self._overlap = "mixed", 0
        if not self._location.is_folder():
            self._rows = (
                row for row in _json_rows(source) if split in (None, row.get("corpus_split") or row.get("split", TRAIN))
            )
            return
        shards = Shards.open(self._location, split)
        if shards.manifest["tokenizer"] != describe_tokenizer(tokenizer):
            raise InputError(
                self._location.name, f"another tokenizer wrote it; use {(self._location / TOKENIZER).name}"
            )
        self._rows = (row for row in shards.rows([*self._columns, WINDOW_END]))
        options = shards.manifest["options"]
        self._overlap = (options["window"] or 0) - (options["stride"] or 0)
        self.record_ids = shards.manifest.get("record_ids", "mixed")
        self._windows_are_values &= shards.manifest["format_version"] > 1 and bool(options["window"])

    def examples(self, in_pieces: bool) -> Iterator[Example]:
        """With `in_pieces`, a plain sequence is an iterator of strings, so that a chromosome streams."""
        tokenizer, notation = self._tokenizer, self._tokenizer.notation
        needs_whole = (
            tokenizer.writes_own_specials
            or tokenizer.row_forms.second_track
            or notation.overlap
            or notation.annotations
        )
        is_plain = tokenizer.file_formats[0].takes_pieces and not needs_whole
        for rows in _by_record(self._rows):
            first = next(rows)
            name = f"{first['id']}:{first['start']}-{first[WINDOW_END]}" if WINDOW_END in first else first["id"]
            rows = chain([first], rows)
            if self._windows_are_values:
                value = self._joined_tracks(list(rows), name)
            elif is_plain:
                pieces = (self._parse(ids, name) for ids in self._without_overlaps(rows))
                value = pieces if in_pieces else "".join(pieces)
            else:
                value = self._parse(np.concatenate(list(self._without_overlaps(rows))), name)
            has_target = self._has_targets and first.get("labels") is not None and len(first["labels"])
            labels = {column: first[column] for column in self._columns if column in first}
            yield Example(value, self._parse(first["labels"], name) if has_target else None, None, labels, name)

    def _parse(self, ids: Array, name: object) -> Value:
        try:
            return self._tokenizer.parse(ids)
        except (ValueError, TypeError) as error:
            decoder, row = self._tokenizer.engine.decoder, self._unframed(as_ids(ids))
            if row.min(initial=0) < 0 or row.max(initial=0) >= len(decoder.tokens) or not self._was_kept(row):
                raise InputError(self._location.name, str(error), str(name)) from None
            return Text(decoder.spell(Ragged(row, np.array([0, len(row)])), skip_special_tokens=False)[0])

    def _was_kept(self, ids: Array) -> bool:
        """Shards hold only what `encode` let through. Lines of ids may be a model's, and must show why they fail."""
        blanks = [self._tokenizer.unk_token_id, *(track.mask_id for track in self._tokenizer.tracks())]
        return self._location.is_folder() or bool(np.isin(ids, [it for it in blanks if it is not None]).any())

    def _joined_tracks(self, rows: list[Row], name: object) -> Value:
        track, values = self._tokenizer.row_forms.second_track, [self._parse(row["input_ids"], name) for row in rows]
        if len(rows) == 1 or track is None:
            return values[0]
        if any(isinstance(value, Text) for value in values):
            raise InputError(self._location.name, "windows with a mask in them cannot be joined", str(name))
        lengths = [*(following["start"] - row["start"] for row, following in pairwise(rows)), None]
        joined = []
        for parts in zip(*map(track.split, values), strict=True):
            if None not in parts and any(not 0 < (n or 1) <= len(it) for it, n in zip(parts, lengths, strict=True)):
                raise InputError(self._location.name, "its rows do not follow one another", str(name))
            joined.append(
                None if None in parts else reduce(add, [it[:n] for it, n in zip(parts, lengths, strict=True)])
            )
        return track.join(*joined)

    def _without_overlaps(self, rows: Iterator[Row]) -> Iterator[Array]:
        """The ids of each row up to where the next row starts, without the special tokens between rows."""
        row = next(rows)
        for following in rows:
            ids = self._unframed(row["input_ids"])
            count = self._tokens_before(following, ids, row.get("start") or 0)
            if following["id"] != row["id"] or count is None:
                cause = f"the row at start {following['start']} does not follow the one before"
                raise InputError(self._location.name, cause, str(following["id"]))
            yield ids[:count]
            row = following
        yield self._unframed(row["input_ids"])

    def _tokens_before(self, following: Row, ids: Array, start: int) -> int | None:
        if not self._tokenizer.notation.is_identity:
            return len(ids) - following.get("overlap", self._overlap) if following["start"] >= start else None
        widths = np.ones_like(ids, int) if self._widths is None else self._widths.take(ids, mode="clip")
        found = np.flatnonzero(start + np.cumsum(widths) == following["start"])
        return int(found[0]) + 1 if len(found) else None

    def _unframed(self, ids: Array) -> Array:
        if ids[: self._template.opening].tolist() == self._template.before:
            ids = ids[self._template.opening :]
        end = len(ids) - len(self._template.after)
        return ids[:end] if ids[end:].tolist() == self._template.after else ids


def _by_record(rows: Iterator[Row]) -> Iterator[Iterator[Row]]:
    """A row that starts at 0 opens a record, so records that share an id stay apart. So does a window between gaps."""
    count = 0

    def record_number(row: Row) -> int:
        nonlocal count
        count += WINDOW_END in row or not row.get("start")
        return count

    return (group for _, group in groupby(rows, record_number))


def _without_numbers(examples: Iterator[Example], record_ids: str) -> Iterator[Example]:
    """Takes away the ids that `encode` made up. Where it is not recorded which, they are those that count up from 1."""
    position, was_number = 0, False
    for example in examples:
        text = str(example.id)
        number = int(text) if text.isdecimal() and len(text) < 19 else 0
        # After a number, a gap is a skipped record.
        counts_on = number in (1, position + 1) or (was_number and number > position)
        was_number = record_ids == "numbers" or (record_ids == "mixed" and counts_on)
        position = number if was_number else position + 1
        yield example._replace(id=None) if was_number else example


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
