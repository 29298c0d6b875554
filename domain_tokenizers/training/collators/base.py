"""The base of all collators, a plugin's too."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ...adapters.augmentation import Augmenter
from ...adapters.base import DomainTokenizer
from ...adapters.rows import Example, Row, Value, is_ids
from ...bridge.tensors import as_tensors
from ...engine import Array, Ragged
from ...engine.ragged import round_up
from ..randomness import Progress, new_generator, progress, worker_seed
from .token_rows import TokenRows

CHECKSUM_ROWS = 8
# Rows, or their columns by name.
Batch = Sequence[Row] | Mapping[str, Sequence[Value]]


class Collator:
    """A subclass writes `collate`, from `read`, `encode`, `pad` and `random`."""

    def __init__(
        self,
        tokenizer: DomainTokenizer,
        seed: int | None = None,
        *,
        augment: bool = False,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        if not isinstance(tokenizer, DomainTokenizer):
            raise TypeError(f"expected a tokenizer from domain_tokenizers.load, got {type(tokenizer).__name__}")
        if augment and tokenizer.augmenter is None:
            raise ValueError(f"augment=True needs another way to write a value, and {tokenizer.domain} have none")
        self.tokenizer, self.seed, self.augment, self.pad_to_multiple_of = tokenizer, seed, augment, pad_to_multiple_of
        self._generators: dict[int, np.random.Generator] = {}
        self._rows: Sequence[Row] = ()
        self._start = Progress()

    def __getstate__(self) -> dict[str, object]:
        """A worker that is not forked cannot see the loader, so its copy is told where the run stands."""
        return vars(self) | {"_start": progress(self) or self._start}

    def __call__(self, rows: Batch) -> dict[str, torch.Tensor]:
        rows = rows if isinstance(rows, list) else _as_rows(rows)
        if not rows:
            raise ValueError("cannot collate a batch without rows")
        self._rows = rows
        try:
            return as_tensors(self.collate(rows), "pt")
        finally:
            self._rows = ()

    def collate(self, rows: Sequence[Row]) -> dict[str, Array]:
        """The batch, as NumPy arrays. Calling the collator gives them as tensors."""
        raise NotImplementedError

    @property
    def random(self) -> np.random.Generator:
        """Follows `seed`, and differs between workers, ranks and epochs, and after a resume."""
        if (worker := worker_seed()) not in self._generators:
            inputs = [example.input for example in self._examples(self._rows[:CHECKSUM_ROWS])]
            checksum = zlib.crc32(self._ids(inputs).ids.astype(np.int64).data)
            self._generators[worker] = new_generator(self.seed, checksum, progress(self) or self._start)
        return self._generators[worker]

    def read(self, rows: Sequence[Row]) -> list[Example]:
        """The parts of each row, in whatever form it came. Under `augment`, a random variant of them."""
        examples, augmenter = self._examples(rows), self.tokenizer.augmenter
        return [self._varied(example, augmenter) for example in examples] if self.augment and augmenter else examples

    def encode(self, contents: Sequence[Value]) -> Ragged:
        """The ids of inputs or targets, with their special tokens. A causal tokenizer's rows get their end token."""
        return self._ended(TokenRows(self._ids(contents))).ids

    def pad(self, rows: Ragged, fill: float | None = None, width: int = 0) -> tuple[Array, Array]:
        """Ids as a matrix at least `width` wide, and its attention mask. With a `fill`, labels or weights likewise."""
        padded, mask = self._new_block(2, rows, width)
        padded = np.empty(mask.shape, np.float32) if rows.ids.dtype.kind == "f" else padded
        self._pad_into(padded, rows, fill, mask)
        return padded, mask

    def _new_block(self, fields: int, rows: Ragged, width: int) -> Array:
        """Separate arrays would be handed back to the system, and page-faulted in again for every batch."""
        width = round_up(int(rows.lengths.max(initial=width)), self.pad_to_multiple_of)
        return np.empty((fields, len(rows.offsets) - 1, width), np.int64)

    def _pad_into(self, out: Array, rows: Ragged, fill: float | None = None, mask: Array | None = None) -> None:
        if fill is None:
            # The mask hides padding, so a checkpoint without that token can do with another.
            fill = self.tokenizer.pad_token_id
            fill = self.tokenizer.eos_token_id or 0 if fill is None else fill
        rows.pad_into(out, np.array(fill, out.dtype).item(), self.tokenizer.padding_side == "left", mask)

    def _examples(self, rows: Sequence[Row]) -> list[Example]:
        examples = []
        for index, row in enumerate(rows):
            try:
                examples.append(example := self.tokenizer.read_row(row))
            except ValueError as error:
                raise ValueError(f"row {index} of the batch: {error}") from None
            if example.input is None:
                raise ValueError(f"row {index} of the batch holds None where its input should be")
        return examples

    def _varied(self, example: Example, augmenter: Augmenter) -> Example:
        try:
            value = augmenter.read(self.tokenizer, example.input)
            target = None if example.target is None else augmenter.read(self.tokenizer, example.target)
        except ValueError:
            return example
        variant = augmenter.vary(value, target, self.random)
        if variant is None:
            return example
        labels = self._reordered(example, value, variant.order)
        return example._replace(input=variant.input, target=variant.target, labels=labels)

    def _reordered(self, example: Example, value: Value, order: Array | None) -> Mapping[str, Value]:
        """The other columns of a row whose symbols have moved."""
        return example.labels

    def _ids(self, contents: Sequence[Value], add_special_tokens: bool = True) -> Ragged:
        tokenizer = self.tokenizer
        texts = [tokenizer.text_of(content) for content in contents if not is_ids(content)]
        if len(texts) == len(contents):
            return tokenizer.encode_ragged(texts, add_special_tokens)
        encoded = iter(tokenizer.encode_ragged(texts, add_special_tokens).tolist() if texts else ())
        return self._given_ids([content if is_ids(content) else next(encoded) for content in contents])

    def _given_ids(self, rows: Sequence[Row]) -> Ragged:
        ids, size = Ragged.from_rows(rows), self.tokenizer.engine.size
        # Seen as unsigned, a negative id is huge.
        if ids.ids.size and ids.ids.view(np.uint64).max() >= size:
            raise ValueError(f"the rows hold ids from {ids.ids.min()} to {ids.ids.max()}, but there are {size} tokens")
        return ids

    def _ended(self, rows: TokenRows) -> TokenRows:
        if not self.tokenizer.causal or (end_id := self.tokenizer.eos_token_id) is None:
            return rows
        return rows.ended(end_id, len(self.tokenizer.engine.templates[False, True].before))


def _as_rows(batch: Batch) -> list[Row]:
    columns = batch.values() if isinstance(batch, Mapping) else [batch]
    if any(isinstance(column, str) or not np.iterable(column) for column in columns):
        raise TypeError("expected a list of rows, got one row")
    if isinstance(batch, Mapping):
        return [dict(zip(batch, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return list(batch)
