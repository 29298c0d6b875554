"""A map-style data set on a FASTA file."""

import operator
import os
import zlib
from collections.abc import Collection, Sequence

import numpy as np
import torch

from ...adapters.base import DomainTokenizer
from ...adapters.rows import Value
from ...corpus.records import dicts_of
from ...engine import Array, Ragged
from ...engine.ragged import offsets_of
from ...errors import InputError, UnknownSymbolError, clip
from ..randomness import Progress, draws, progress
from ..shards import row_numbers
from .encoding import WindowEncoder
from .fasta import IndexedFasta, Windows
from .tiling import Choice, Tiling

# How many symbols are searched for ambiguity codes at a time.
SCANNED_SYMBOLS = 1 << 22
_STRANDS = np.array(["+", "-"], object)


class FastaWindows(torch.utils.data.Dataset):
    """Windows of `window` symbols that tile the records of a FASTA file, or the `regions` of a BED file.

    `rows[3]` has `input_ids`, and the window's `id` (its record), `start`, `end` and `strand`. `rows[[3, 9]]` has the
    same as columns. The last window of a record or region may be short, unless `drop_short`. Without `window`, each
    is one row.

    `split` takes the regions with that fourth column. `include` and `exclude` name records.
    `max_ambiguous` drops the windows in which a greater share is N or another ambiguity code.
    `soft_masked` adds `loss_weights`, in which lower case weighs that much.
    `jitter` moves each window by up to that many symbols, and `augment` takes the other strand of half of them.
    Both depend only on `seed`, the epoch and the row's number.
    """

    def __init__(
        self,
        tokenizer: DomainTokenizer,
        path: str | os.PathLike[str],
        window: int | None = None,
        regions: str | os.PathLike[str] | None = None,
        *,
        split: str | None = None,
        include: str | Collection[str] | None = None,
        exclude: str | Collection[str] = (),
        drop_short: bool = False,
        max_ambiguous: float | None = None,
        soft_masked: float | None = None,
        jitter: int = 0,
        augment: bool = False,
        seed: int = 0,
    ) -> None:
        if not isinstance(tokenizer, DomainTokenizer):
            raise TypeError(f"expected a tokenizer from domain_tokenizers.load, got {type(tokenizer).__name__}")
        if (window is not None and operator.index(window) < 1) or jitter < 0:
            raise ValueError(f"window must be at least 1, and jitter at least 0; got {window} and {jitter}")
        if not 0 <= (max_ambiguous or 0) <= 1 or (soft_masked or 0) < 0:
            raise ValueError("max_ambiguous must be a share from 0 to 1, and soft_masked a weight of at least 0")
        if split is not None and regions is None:
            raise ValueError("split picks by the fourth column of `regions`; pick records with include or exclude")
        if drop_short and window is None:
            raise ValueError("drop_short needs a window")
        self.tokenizer, self.path, self.soft_masked = tokenizer, os.path.abspath(path), soft_masked
        self.jitter, self.augment, self.seed, self._epoch = jitter, augment, seed, 0
        bed = None if regions is None else os.path.abspath(regions)
        self._choice = Choice(
            window, bed, split, None if include is None else _names(include), _names(exclude), drop_short
        )
        self._open()
        if self._encoder.other_strand is None and (augment or self._tiling.regions.is_reverse.any()):
            raise ValueError(f"the other strand is asked for, but {tokenizer.domain} have none")
        # The numbers of the tiles that are rows, unless all are.
        self._kept = None if max_ambiguous is None else self._clear_tiles(max_ambiguous)
        if not len(self):
            raise InputError(self.path, "no window is left of it under these options")

    def _open(self) -> None:
        self._fasta = IndexedFasta(self.path)
        self._tiling = Tiling(self._fasta, self._choice)
        self._encoder = WindowEncoder(self.tokenizer, self.soft_masked)

    def __len__(self) -> int:
        return len(self._tiling if self._kept is None else self._kept)

    def __getitem__(self, rows: int | slice | Sequence[int] | Array) -> dict[str, Value]:
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        if numbers.ndim == 0:
            return self.__getitems__(numbers[None])[0]
        encoded, places = self._read(numbers)
        return {name: _stacked(column) for name, column in encoded.items()} | places

    def __getitems__(self, rows: Sequence[int] | Array) -> list[dict[str, Value]]:
        """What a DataLoader calls for a batch."""
        encoded, places = self._read(np.asarray(rows))
        columns = {name: list(_stacked(column)) for name, column in encoded.items()}
        return dicts_of(columns | {name: column.tolist() for name, column in places.items()})

    def set_epoch(self, epoch: int) -> None:
        """Draws new jitter and strands. Under `Trainer` and accelerate, the epoch is known without it."""
        self._epoch = epoch

    def _current_epoch(self) -> int:
        # accelerate does not call `set_epoch` under DDP, nor in the epoch that a run resumes in.
        return (progress(self) or Progress(self._epoch)).epoch

    def _read(self, numbers: Array) -> tuple[dict[str, Ragged], dict[str, Array]]:
        """The columns that have an item for each id, and those that say where the windows lie."""
        windows, regions = self._locate(numbers)
        names = self._fasta.names[windows.records]
        try:
            encoded = self._encoder.encode(self._fasta.stretches(windows))
        except UnknownSymbolError as error:
            position = int(windows.starts[error.row]) + error.position + 1
            cause = f"{clip(error.symbol)} is no symbol of {self.tokenizer.domain}"
            raise InputError(self.path, cause, names[error.row], position) from None
        places = {"id": names, "start": windows.starts, "end": windows.starts + windows.lengths}
        places["strand"] = _STRANDS[windows.is_reverse.view(np.uint8)]
        return encoded, places if self._tiling.names is None else places | {"name": self._tiling.names[regions]}

    def _locate(self, numbers: Array) -> tuple[Windows, Array]:
        numbers = row_numbers(numbers, len(self))
        windows, regions = self._tiling.locate(numbers if self._kept is None else self._kept[numbers])
        if not self.jitter and not self.augment:
            return windows, regions

        random = draws(self.seed, self._current_epoch(), numbers)
        lowest = np.maximum(windows.starts - self.jitter, 0)
        highest = np.minimum(windows.starts + self.jitter, self._fasta.lengths[windows.records] - windows.lengths)
        starts = lowest + (random >> 1) % (highest - lowest + 1)
        is_turned = (random & self.augment).astype(np.bool_)
        return windows._replace(starts=starts, is_reverse=windows.is_reverse ^ is_turned), regions

    def _clear_tiles(self, max_ambiguous: float) -> Array:
        """Reads every window once."""
        count, is_ambiguous = len(self._tiling), self._encoder.is_ambiguous.view(np.uint8)
        is_clear, step = np.empty(count, np.bool_), max(SCANNED_SYMBOLS // self._tiling.window, 1)
        for first in range(0, count, step):
            windows, _ = self._tiling.locate(np.arange(first, min(first + step, count)))
            flags = self._fasta.stretches(windows).looked_up(is_ambiguous)
            found = np.diff(np.flatnonzero(flags.view(np.bool_)).searchsorted(offsets_of(windows.lengths)))
            is_clear[first : first + step] = found <= max_ambiguous * windows.lengths
        return _numbers_of(is_clear)

    def __getstate__(self) -> dict[str, Value]:
        """Without what the files tell. The kept tiles come in long runs, so they pack well."""
        state = {name: part for name, part in vars(self).items() if name not in ("_fasta", "_tiling", "_encoder")}
        if self._kept is not None:
            is_kept = np.zeros(len(self._tiling), np.bool_)
            is_kept[self._kept] = True
            state["_kept"] = zlib.compress(np.packbits(is_kept).data)
        return state | {"_epoch": self._current_epoch()}

    def __setstate__(self, state: dict[str, Value]) -> None:
        self.__dict__.update(state)
        self._open()
        if state["_kept"] is not None:
            self._kept = _numbers_of(np.unpackbits(np.frombuffer(zlib.decompress(state["_kept"]), np.uint8)))


def _numbers_of(is_kept: Array) -> Array:
    return np.flatnonzero(is_kept).astype(np.int32 if len(is_kept) < 2**31 else np.int64)


def _names(names: str | Collection[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _stacked(rows: Ragged) -> Array | list[Array]:
    """A matrix if the rows are of one length."""
    lengths = rows.lengths
    return rows.ids.reshape(len(lengths), -1) if (lengths == lengths[0]).all() else rows.rows()
