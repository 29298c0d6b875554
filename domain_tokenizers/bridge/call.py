"""One call of `tok(...)` on the engine, once its options are resolved."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from transformers import BatchEncoding

from ..engine import Engine, Ragged
from ..engine.batch import Fields, Padding, Rows, Truncation, encode_rows, list_fields, offset_lists, pad_fields
from ..engine.small_batch import SmallBatch
from ..engine.texts import Texts
from .lazy import LazyBatchEncoding
from .lists import WORTH_A_SUBCLASS, IdRows
from .tensors import as_tensors

if TYPE_CHECKING:
    from .encoding import EncodingOnEngine

# Up to here, walking one text in Python beats setting up the kernel's arrays.
SHORT_TEXT = 256
DEFAULT_FIELDS = ("input_ids", "attention_mask")
OFFSETS = "offset_mapping"

# The first texts of a batch and, for pairs, the second texts.
Columns = tuple[tuple[str, ...], ...]


class Call(NamedTuple):
    add_special_tokens: bool
    truncation: Truncation | None
    padding: Padding | None
    names: tuple[str, ...]
    overflows: bool
    return_tensors: str | None
    return_length: bool
    verbose: bool
    small_batch: SmallBatch | None = None

    def for_repeated_use(self, engine: Engine) -> Call:
        template = engine.templates[False, self.add_special_tokens]
        is_plain = self.names == DEFAULT_FIELDS and not (self.overflows or self.return_length)
        machine = engine.machine if is_plain and self.return_tensors else None
        if machine and self.padding and SmallBatch.can_do(machine, template, self.truncation):
            return self._replace(small_batch=SmallBatch(machine, template, self.truncation, self.padding))
        return self

    def run(
        self, tokenizer: "EncodingOnEngine", engine: Engine, columns: Columns, is_single: bool
    ) -> BatchEncoding | None:
        """None if the backend has to answer after all."""
        source = self, engine, columns, tokenizer.pairs_like_python_backend
        block = self.small_batch.encode(columns[0]) if self.small_batch else None
        if block is not None:
            if block.shape[2] > tokenizer.model_max_length:
                tokenizer._eventual_warn_about_too_long_sequence(range(block.shape[2]), self.truncation, self.verbose)
            arrays = {"input_ids": block[0], "attention_mask": block[1]}
            tensors = arrays if self.return_tensors == "np" else as_tensors(arrays, self.return_tensors)
            return LazyBatchEncoding.of(tensors, source, None)
        if is_single and (fields := self._short_fields(tokenizer, engine, columns)):
            return LazyBatchEncoding.of(fields, source, None)
        with_places = OFFSETS in self.names
        rows = self.rows(engine, columns, tokenizer.pairs_like_python_backend, with_places)
        fields = self._batch_fields(tokenizer, rows, is_single) if rows else None
        return LazyBatchEncoding.of(fields, source, rows if with_places else None) if fields else None

    def rows(self, engine: Engine, columns: Columns, first_gets_odd_token: bool, with_places: bool) -> Rows | None:
        texts = Texts(sum(columns, ()), False, len(columns))
        template = engine.templates[len(columns) == 2, self.add_special_tokens]
        return encode_rows(engine, texts, template, self.truncation, self.overflows, first_gets_odd_token, with_places)

    def on_nothing(self) -> BatchEncoding:
        fields: Fields = {name: np.empty((0, 0, 2) if name == OFFSETS else (0, 0), np.int64) for name in self.names}
        fields |= {"length": np.empty(0, np.int64)} if self.return_length else {}
        fields |= {"overflow_to_sample_mapping": np.empty(0, np.int64)} if self.overflows else {}
        return BatchEncoding(as_tensors(fields, self.return_tensors), [])

    def _short_fields(self, tokenizer: "EncodingOnEngine", engine: Engine, columns: Columns) -> Fields | None:
        """The default fields of one short text, without NumPy or Numba."""
        text, is_plain = columns[0][0], not (self.padding or self.return_tensors or self.return_length)
        if not is_plain or self.overflows or len(columns) > 1 or len(text) > SHORT_TEXT or self.names != DEFAULT_FIELDS:
            return None
        if self.truncation and self.truncation.stride:
            return None
        ids = engine.encode_short(text, self.add_special_tokens)
        if ids is None or len(ids) > (self.truncation.max_length if self.truncation else tokenizer.model_max_length):
            return None
        return {"input_ids": ids, "attention_mask": [1] * len(ids)}

    def _batch_fields(self, tokenizer: "EncodingOnEngine", rows: Rows, is_single: bool) -> Fields | None:
        _, truncation, padding, names, overflows, return_tensors, return_length, verbose, _ = self
        ragged = {name: rows.field(name) for name in names if name != "attention_mask"}
        longest, with_mask = rows.longest, len(ragged) < len(names)
        width = padding.width(longest) if padding else longest
        if longest > width:
            return None
        if width > tokenizer.model_max_length:
            tokenizer._eventual_warn_about_too_long_sequence(range(width), truncation, verbose)

        ids = ragged["input_ids"]
        count = len(ids.offsets) - 1
        is_rectangle = padding is not None or (return_tensors is not None and len(ids.ids) == count * longest)
        offsets = ragged.get(OFFSETS)
        found: Fields
        if is_rectangle:
            found = pad_fields(ragged, width, padding, with_mask)
        else:
            ragged.pop(OFFSETS, None)
            found = list_fields(ragged, with_mask, as_arrays=return_tensors == "np")
        if offsets and is_rectangle and return_tensors and width:
            found[OFFSETS] = found[OFFSETS].view(np.uint32).reshape(count, width, 2).astype(np.int64)
        elif offsets:
            padded = Ragged(found[OFFSETS].ravel(), np.arange(count + 1) * width) if is_rectangle else offsets
            found[OFFSETS] = offset_lists(padded)

        fields = {name: found[name] for name in names}
        if return_length:
            fields["length"] = np.full(count, width, np.int64) if padding else ids.lengths
        if overflows:
            fields["overflow_to_sample_mapping"] = np.arange(count) if rows.samples is None else rows.samples
        fields = as_tensors(fields, return_tensors)
        if return_tensors is None and is_single and not overflows:
            return fields | {name: fields[name][0] for name in names}
        if return_tensors is None and width * count >= WORTH_A_SUBCLASS:
            return fields | {name: IdRows(fields[name]) for name in names if name != OFFSETS}
        return fields
