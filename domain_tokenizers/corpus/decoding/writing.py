"""`domtok decode`."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from ...adapters.base import DomainTokenizer
from ...adapters.files import Fasta
from ...adapters.rows import Example, Text
from ...engine import Ragged
from ..encoding.windows import WINDOW_END
from ..records import TEXT, Row, bytes_of
from ..shards.readers import Batch, Shards
from ..storage.location import Location, PathLike
from ..threads import ahead
from .sources import IdRows, json_rows, open_shards, shard_rows
from .values import Decoder


def decode_records(tokenizer: DomainTokenizer, source: PathLike, *, split: str | None = None) -> Iterator[Row]:
    """Each record, with its windows joined again: `id`, `value`, a pair's `target`, and the columns that files keep.

    A record that was kept with foreign symbols is no value, and comes as its text.
    """
    shards = open_shards(tokenizer, source, split)
    decoder = Decoder(tokenizer, Location.of(source).name, shards.manifest if shards else None)
    for example in decoder.examples(_rows(source, split, shards, decoder), in_pieces=False):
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
    shards, format, track = (
        open_shards(tokenizer, source, split),
        tokenizer.file_formats[0],
        tokenizer.row_forms.second_track,
    )
    decoder = Decoder(tokenizer, Location.of(source).name, shards.manifest if shards else None)
    if shards and type(format) is Fasta and decoder.is_sequence and _rows_are_records(shards):
        _write_fasta(shards, decoder, format, file)
        return

    def with_tracks_apart(example: Example) -> Example:
        if track is None or isinstance(example.input, Text):
            return example
        first, second = track.split(example.input)
        return example._replace(input=first, second_track=second)

    examples = decoder.examples(_rows(source, split, shards, decoder), format.takes_pieces)
    if not format.needs_ids:
        examples = _without_numbers(examples, shards.manifest.get("record_ids", "mixed") if shards else "mixed")
    format.write(map(with_tracks_apart, examples), file, structure)


def _rows(source: PathLike, split: str | None, shards: Shards | None, decoder: Decoder) -> Iterator[IdRows]:
    if shards is None:
        return json_rows(source, split)
    return map(shard_rows, shards.batches([*decoder.columns, WINDOW_END]))


def _rows_are_records(shards: Shards) -> bool:
    counts = shards.manifest["counts"]
    return counts["rows"] == counts["records"] and shards.manifest["options"].get("max_ambiguous") is None


def _write_fasta(shards: Shards, decoder: Decoder, format: Fasta, file: IO[str]) -> None:
    """A batch at a time, where its headers and ids are plain. For short reads that is ten times as fast."""
    spelled = ((batch, _headers(batch), decoder.sequences(batch.ids)) for batch in shards.batches(decoder.columns))
    for batch, headers, sequences in ahead(spelled):
        if headers and sequences:
            format.write_many(headers, sequences, file)
        else:
            format.write(decoder.examples([shard_rows(batch)], in_pieces=False), file)


def _headers(batch: Batch) -> Ragged | None:
    """None unless they are printable ASCII."""
    parts = [batch.table[name].cast(TEXT) for name in ("id", "description") if name in batch.table.schema.names]
    joined = pc.binary_join_element_wise(*parts, pa.scalar(" ", TEXT), null_handling="skip")
    headers = bytes_of(joined.combine_chunks())
    is_plain = headers.lengths.all() and ord(" ") <= headers.ids.min() <= headers.ids.max() <= ord("~")
    return headers if is_plain else None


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
