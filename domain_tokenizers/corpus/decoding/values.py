"""Rows of ids -> examples of values, with the windows of each record joined again."""

from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from itertools import chain, groupby, pairwise
from operator import add

import numpy as np

from ...adapters.base import DomainTokenizer
from ...adapters.grammar import spellings_of
from ...adapters.rows import Example, Text, Value
from ...engine import Array, Ragged
from ...engine.decoder import Speller
from ...engine.ragged import COPY, assemble
from ...errors import InputError
from ..encoding.windows import WINDOW_END, symbol_widths
from ..records import Row
from ..shards.manifest import Manifest
from .sources import IdRows

# In a row: the ids without the template's, and their text if that is known to need no further check.
IDS, SPELLED = "input_ids", "spelled_ids"


class Decoder:
    def __init__(self, tokenizer: DomainTokenizer, name: str, manifest: Manifest | None) -> None:
        """`name` is the source's, for errors. JSON Lines have no manifest."""
        self._tokenizer, self._name, self._is_from_shards = tokenizer, name, manifest is not None
        self._template, self._widths = tokenizer.engine.templates[False, True], symbol_widths(tokenizer)
        self.columns = [name for format in tokenizer.file_formats for name in format.columns]
        self._has_targets = any(format.has_targets for format in tokenizer.file_formats)
        self._windows_are_values, self._overlap = tokenizer.row_forms.second_track is not None, 0
        if manifest is not None:
            window, stride = manifest["options"]["window"], manifest["options"]["stride"]
            self._windows_are_values &= manifest["format_version"] > 1 and window is not None
            self._overlap = (window or 0) - (stride or 0)
        notation = tokenizer.notation
        needs_whole = tokenizer.writes_own_specials or notation.overlap or notation.annotations
        # Whether a value is the values of its tokens, end to end.
        self.is_sequence = tokenizer.file_formats[0].takes_pieces and not (
            needs_whole or tokenizer.row_forms.second_track
        )

    def examples(self, batches: Iterable[IdRows], in_pieces: bool) -> Iterator[Example]:
        """With `in_pieces`, a sequence of several rows is an iterator of strings, so that a chromosome streams."""
        for rows in _by_record(chain.from_iterable(map(self._rows, batches))):
            first, second = next(rows), next(rows, None)
            name = f"{first['id']}:{first['start']}-{first[WINDOW_END]}" if WINDOW_END in first else first["id"]
            if second is None:
                value = self._parse(first[IDS], name, first[SPELLED])
            else:
                value = self._joined(chain([first, second], rows), name, in_pieces)
            has_target = self._has_targets and first.get("labels") is not None and len(first["labels"])
            labels = {column: first[column] for column in self.columns if column in first}
            yield Example(value, self._parse(first["labels"], name) if has_target else None, None, labels, name)

    def sequences(self, rows: Ragged) -> Ragged | None:
        """For `is_sequence`: each row's value in ASCII. None if a row holds a token that needs `parse` to judge it."""
        ids = self._unframed(rows)
        values = self._token_values.join_bytes(ids)
        return values if values.ids.max(initial=0) < 128 else None

    @cached_property
    def _token_values(self) -> Speller:
        """A token that is no value by itself is spelled as U+FFFD."""

        def value(spelling: str, may_stand_inside: bool) -> bytes | None:
            try:
                return self._tokenizer.from_text(spelling).encode() if may_stand_inside else None
            except ValueError:
                return None

        spellings = spellings_of(self._tokenizer.engine.decoder)
        return Speller(list(map(value, spellings, self._tokenizer.may_stand_inside(), strict=True)), frozenset())

    def _rows(self, batch: IdRows) -> list[Row]:
        ids, is_inside = self._unframed(batch.ids), self._tokenizer.may_stand_inside()
        are_plain = not ids.ids.size or (
            0 <= ids.ids.min() <= ids.ids.max() < len(is_inside) and is_inside[ids.ids].all()
        )
        spelled = self._tokenizer.engine.decoder.spell(ids, False) if are_plain else [None] * len(batch.columns)
        for row, row_ids, text in zip(batch.columns, ids.rows(), spelled, strict=True):
            row[IDS], row[SPELLED] = row_ids, text
        return batch.columns

    def _unframed(self, rows: Ragged) -> Ragged:
        """Without the template's tokens, in the rows that have them."""
        starts, stops, before, after = rows.offsets[:-1], rows.offsets[1:], self._template.before, self._template.after
        if self._tokenizer.causal and not self._tokenizer.writes_own_specials:
            after = [self._tokenizer.eos_token_id]
        if not (rows.ids.size and (before or after)):
            return rows

        def holds(places: Array, tokens: list[int]) -> Array:
            fits = stops - starts >= len(tokens)
            return np.logical_and.reduce(
                [fits, *(rows.ids.take(places + at, mode="clip") == it for at, it in enumerate(tokens))]
            )

        starts = starts + len(before) * holds(starts, before)
        stops = stops - len(after) * holds(stops - len(after), after)
        return assemble(rows.ids, starts[None], (stops - starts)[None], [(0, COPY)])

    def _parse(self, ids: Array, name: object, spelled: str | None = None) -> Value:
        try:
            return self._tokenizer.parse(ids) if spelled is None else self._tokenizer.from_text(spelled)
        except (ValueError, TypeError) as error:
            decoder, row = self._tokenizer.engine.decoder, np.asarray(ids)
            is_known = row.dtype.kind in "iu" and 0 <= row.min(initial=0) <= row.max(initial=0) < len(decoder.tokens)
            if not (is_known and self._was_kept(row)):
                raise InputError(self._name, str(error), str(name)) from None
            return Text(decoder.spell(Ragged(row, np.array([0, len(row)])), skip_special_tokens=False)[0])

    def _was_kept(self, ids: Array) -> bool:
        """Shards hold only what `encode` let through. Lines of ids may be a model's, and must show why they fail."""
        return self._is_from_shards or bool(np.isin(ids, self._blank_ids).any())

    @cached_property
    def _blank_ids(self) -> list[int]:
        blanks = [self._tokenizer.unk_token_id, *(track.mask_id for track in self._tokenizer.tracks())]
        return [token_id for token_id in blanks if token_id is not None]

    def _joined(self, rows: Iterator[Row], name: object, in_pieces: bool) -> Value:
        if self._windows_are_values:
            return self._joined_tracks(list(rows), name)
        if not self.is_sequence:
            return self._parse(np.concatenate([ids for ids, _ in self._without_overlaps(rows)]), name)
        pieces = (self._parse(ids, name, spelled) for ids, spelled in self._without_overlaps(rows))
        return pieces if in_pieces else "".join(pieces)

    def _joined_tracks(self, rows: list[Row], name: object) -> Value:
        track, values = self._tokenizer.row_forms.second_track, [self._parse(row[IDS], name) for row in rows]
        if track is None or any(isinstance(value, Text) for value in values):
            raise InputError(self._name, "windows with a mask in them cannot be joined", str(name))
        # How much of each window comes before the next.
        steps = [following["start"] - row["start"] for row, following in pairwise(rows)]

        def joined(windows: tuple[Value, ...]) -> Value:
            if None in windows:
                return None
            if not all(0 < step <= len(window) for window, step in zip(windows, steps, strict=False)):
                raise InputError(self._name, "its rows do not follow one another", str(name))
            return reduce(add, [*(window[:step] for window, step in zip(windows, steps, strict=False)), windows[-1]])

        return track.join(*map(joined, zip(*map(track.split, values), strict=True)))

    def _without_overlaps(self, rows: Iterator[Row]) -> Iterator[tuple[Array, str | None]]:
        """The ids of each row up to where the next row starts, and their text if that is known."""
        row = next(rows)
        for following in rows:
            count = self._tokens_before(following, row[IDS], row.get("start") or 0)
            if following["id"] != row["id"] or count is None:
                cause = f"the row at start {following['start']} does not follow the one before"
                raise InputError(self._name, cause, str(following["id"]))
            yield row[IDS][:count], row[SPELLED] if count == len(row[IDS]) else None
            row = following
        yield row[IDS], row[SPELLED]

    def _tokens_before(self, following: Row, ids: Array, start: int) -> int | None:
        step = following["start"] - start
        if not self._tokenizer.notation.is_identity:
            return len(ids) - following.get("overlap", self._overlap) if step >= 0 else None
        if self._widths is None:
            return step if 0 < step <= len(ids) else None
        found = np.flatnonzero(np.cumsum(self._widths.take(ids, mode="clip")) == step)
        return int(found[0]) + 1 if len(found) else None


def _by_record(rows: Iterator[Row]) -> Iterator[Iterator[Row]]:
    """A row that starts at 0 opens a record, so records that share an id stay apart. So does a window between gaps."""
    count = 0

    def record_number(row: Row) -> int:
        nonlocal count
        count += WINDOW_END in row or not row.get("start")
        return count

    return (group for _, group in groupby(rows, record_number))
