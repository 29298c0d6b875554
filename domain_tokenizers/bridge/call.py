"""One call of `tok(...)` on the engine, once its options are resolved."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from transformers import BatchEncoding

from ..engine import Engine
from ..engine.batch import Padding, Truncation, encode_fields, list_fields, pad_fields
from ..engine.texts import Texts
from .lazy import LazyBatchEncoding
from .lists import WORTH_A_SUBCLASS, IdRows
from .tensors import as_tensors

# Up to here, walking one text in Python beats setting up the kernel's arrays.
SHORT_TEXT = 256
DEFAULT_FIELDS = ("input_ids", "attention_mask")

# The first texts of a batch and, for pairs, the second texts.
Columns = tuple[tuple[str, ...], ...]


class Call(NamedTuple):
    add_special_tokens: bool
    truncation: Truncation | None
    padding: Padding | None
    names: tuple[str, ...]
    return_tensors: str | None
    return_length: bool
    verbose: bool

    def run(self, tokenizer: Any, engine: Engine, columns: Columns, is_single: bool) -> BatchEncoding | None:
        """None if the backend has to answer after all."""
        fields = self._short_fields(tokenizer, engine, columns) if is_single else None
        fields = fields or self._batch_fields(tokenizer, engine, columns, is_single)
        if fields is None:
            return None
        build = partial(
            engine.backend.stock_encodings,
            columns,
            self.add_special_tokens,
            self.truncation and self.truncation._asdict(),
            self.padding and self.padding._asdict(),
        )
        return LazyBatchEncoding.of(fields, len(columns), build)

    def on_nothing(self, with_offsets: bool) -> BatchEncoding:
        fields: dict[str, Any] = {name: np.empty((0, 0), np.int64) for name in self.names}
        fields |= {"offset_mapping": np.empty((0, 0, 2), np.int64)} if with_offsets else {}
        fields |= {"length": np.empty(0, np.int64)} if self.return_length else {}
        return BatchEncoding(as_tensors(fields, self.return_tensors), [])

    def _short_fields(self, tokenizer: Any, engine: Engine, columns: Columns) -> dict[str, Any] | None:
        """The default fields of one short text, without NumPy or Numba."""
        text, is_plain = columns[0][0], not (self.padding or self.return_tensors or self.return_length)
        if not is_plain or len(columns) > 1 or len(text) > SHORT_TEXT or self.names != DEFAULT_FIELDS:
            return None
        ids = engine.encode_short(text, self.add_special_tokens)
        if ids is None or len(ids) > (self.truncation.max_length if self.truncation else tokenizer.model_max_length):
            return None
        return {"input_ids": ids, "attention_mask": [1] * len(ids)}

    def _batch_fields(self, tokenizer: Any, engine: Engine, columns: Columns, is_single: bool) -> dict[str, Any] | None:
        add_special_tokens, truncation, padding, names, return_tensors, return_length, verbose = self
        texts = Texts(sum(columns, ()), allow_bytes=False, columns=len(columns))
        wanted, with_mask = [name for name in names if name != "attention_mask"], "attention_mask" in names
        rows = encode_fields(engine, texts, add_special_tokens, truncation, wanted, tokenizer.pairs_like_python_backend)
        if rows is None:
            return None
        lengths = rows["input_ids"].lengths
        longest = lengths.item(lengths.argmax())
        width = padding.width(longest) if padding else longest
        if longest > width:
            return None
        if width > tokenizer.model_max_length:
            tokenizer._eventual_warn_about_too_long_sequence(range(width), truncation, verbose)

        fields: dict[str, Any]
        if padding or (return_tensors and lengths.min() == longest):
            fields = pad_fields(rows, width, padding, with_mask)
        else:
            fields = list_fields(rows, with_mask, as_arrays=return_tensors == "np")
        fields = {name: fields[name] for name in names}
        if return_length:
            fields["length"] = np.full_like(lengths, width) if padding else lengths
        fields = as_tensors(fields, return_tensors)
        if return_tensors is None and is_single:
            return fields | {name: fields[name][0] for name in names}
        if return_tensors is None and width * len(lengths) >= WORTH_A_SUBCLASS:
            return fields | {name: IdRows(fields[name]) for name in names}
        return fields
