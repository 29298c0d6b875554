"""`tok(...)` and `encode_ragged`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from tokenizers import AddedToken, Tokenizer
from transformers import BatchEncoding, PreTrainedTokenizerFast
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils import PaddingStrategy

from ..engine import Engine, Policy, Ragged
from ..engine.backend import check_length, configure
from ..engine.batch import Padding, Truncation
from ..engine.runtime import CAN_READ_OBJECTS, LOCK
from ..engine.spec import python_parts
from ..engine.texts import Texts, check_batch
from .call import OFFSETS, Call, Columns

BACKEND_OPTIONS = ("is_split_into_words", "split_special_tokens", "sanitize_control_tokens")
USUAL_OPTIONS = frozenset(
    {
        *("add_special_tokens", "padding", "truncation", "max_length", "pad_to_multiple_of", "padding_side"),
        *("return_tensors", "return_attention_mask", "return_token_type_ids", "return_special_tokens_mask"),
        *("return_offsets_mapping", "return_overflowing_tokens", "stride"),
    }
)
REMEMBERED_CALLS = 256
FIELD_ORDER = ("input_ids", "token_type_ids", "attention_mask", "special_tokens_mask")


@dataclass(slots=True)
class _Snapshot:
    backend: Tokenizer
    fingerprint: list[object]
    added_tokens: dict[int, AddedToken]
    engine: Engine
    calls: dict[tuple, Call] = field(default_factory=dict)
    was_lent: bool = True

    def has_same_added_tokens(self) -> bool:
        """Listing them takes longer than a small call. They can change only while someone else has the backend."""
        # Both have the snapshot as a holder, and the backend has its tokenizer too.
        is_lent = not CAN_READ_OBJECTS or sys.getrefcount(self.backend) > sys.getrefcount(self.fingerprint) + 1
        may_differ, self.was_lent = self.was_lent or is_lent, is_lent
        return not may_differ or self.backend.get_added_tokens_decoder() == self.added_tokens


def _fingerprint(backend: Tokenizer) -> list[object]:
    """What can be seen quickly of a change: not an edit to the model or the added tokens that keeps the size."""
    fingerprint = [backend.get_vocab_size()]
    for part in (backend.normalizer, backend.pre_tokenizer, backend.post_processor, backend.decoder):
        try:
            fingerprint.append(None if part is None else part.__getstate__())
        except Exception:  # The backend raises nothing more exact.
            fingerprint.append("written in Python")
    return fingerprint


class EncodingOnEngine(PreTrainedTokenizerFast):
    # The tables live outside `__dict__`, so that pickles and `datasets` fingerprints do not depend on use.
    __slots__ = ("_snapshot",)
    _snapshot: _Snapshot | None

    policy = Policy()
    # Tokenizers written in Python keep an empty second text, and give a cut pair's odd token to the first text.
    pairs_like_python_backend = False

    @property
    def engine(self) -> Engine:
        """The tables of the tokenizer as it is now. Users do change the backend directly, so each call checks."""
        return self._current().engine

    @property
    def backend_tokenizer(self) -> Tokenizer:
        if type(snapshot := getattr(self, "_snapshot", None)) is _Snapshot:
            snapshot.was_lent = True
        return self._tokenizer

    def _current(self) -> _Snapshot:
        snapshot, fingerprint = self._snapshot, _fingerprint(self._tokenizer)
        if (
            type(snapshot) is not _Snapshot
            or snapshot.backend is not self._tokenizer
            or snapshot.fingerprint != fingerprint
            or not snapshot.has_same_added_tokens()
        ):
            with LOCK:
                engine, added_tokens = Engine(self._tokenizer, self.policy), self._tokenizer.get_added_tokens_decoder()
                snapshot = self._snapshot = _Snapshot(self._tokenizer, fingerprint, added_tokens, engine)
        elif snapshot.engine.python_parts:
            snapshot.engine.backend.follow(python_parts(snapshot.backend))
        return snapshot

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__

    def _add_tokens(self, new_tokens: list[str | AddedToken], special_tokens: bool = False) -> int:
        with LOCK:
            self._snapshot = None
            return super()._add_tokens(new_tokens, special_tokens)

    def encode_ragged(self, batch: Iterable[object], add_special_tokens: bool = True) -> Ragged:
        """All ids in one array of the smallest unsigned dtype, and int64 offsets: the fastest and leanest call.

        `batch` is a list of `str` or `bytes`, or a pyarrow string array, which is read in place.

        >>> load("dna").encode_ragged(["AC", "G"])
        Ragged(ids=array([2, 4, 5, 3, 2, 6, 3], dtype=uint8), offsets=array([0, 4, 7]))
        """
        texts = Texts.of(batch)
        if self.split_special_tokens:
            rows = self([texts[row] for row in range(len(texts))], add_special_tokens=add_special_tokens)["input_ids"]
            return Ragged.from_rows(rows, self.engine.dtype)
        return self.engine.encode(texts, add_special_tokens)

    def __call__(self, text: Any = None, *args: object, **kwargs: object) -> BatchEncoding:
        # For a small batch, the stock handling of twenty options takes longer than the encoding. So it is remembered.
        is_single = type(text) is str
        is_usual = (is_single or (type(text) is list and text and type(text[0]) is str)) and not args
        is_usual = is_usual and type(self)._encode_plus is EncodingOnEngine._encode_plus
        if is_usual and USUAL_OPTIONS.issuperset(kwargs) and not self.split_special_tokens:
            snapshot = self._current()
            engine = snapshot.engine
            call = engine.machine and self._remembered_call(snapshot, kwargs)
            batch = call.run(self, engine, ((text,) if is_single else tuple(text),), is_single) if call else None
            if batch is not None:
                return batch
        return super().__call__(text, *args, **kwargs)

    __call__.__wrapped__ = PreTrainedTokenizerFast.__call__  # type: ignore[attr-defined]
    __call__.__doc__ = PreTrainedTokenizerFast.__call__.__doc__

    def encode(self, text: Any, *args: object, **kwargs: Any) -> list[int]:
        if type(text) is str and not args and kwargs.keys() <= {"add_special_tokens"}:
            return EncodingOnEngine.__call__(self, text, **kwargs)["input_ids"]
        return super().encode(text, *args, **kwargs)

    encode.__wrapped__ = PreTrainedTokenizerFast.encode  # type: ignore[attr-defined]

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        engine = self.engine
        if type(text) is str and pair is None and engine.machine and not (add_special_tokens or kwargs):
            tokens = list(map(engine.decoder.pieces.__getitem__, self.encode_ragged([text], False).ids.tolist()))
            if None not in tokens:
                return cast(list[str], tokens)
        return super().tokenize(text, pair, add_special_tokens, **kwargs)

    def _remembered_call(self, snapshot: _Snapshot, options: dict[str, Any]) -> Call:
        sides, pad_token = (self.padding_side, self.truncation_side), str(self._special_tokens_map["pad_token"])
        key = (
            *options.items(),
            sides,
            pad_token,
            self._pad_token_type_id,
            self.model_max_length,
            *self.model_input_names,
        )
        call = snapshot.calls.get(key)
        if call is None:
            padding, truncation, max_length, _ = self._get_padding_truncation_strategies(**options)
            call = self._resolve(options.get("add_special_tokens", True), padding, truncation, max_length, options)
            if len(snapshot.calls) < REMEMBERED_CALLS:
                call = snapshot.calls[key] = call.for_repeated_use(snapshot.engine)
        return call

    def _encode_plus(
        self,
        text: Any,
        text_pair: Any = None,
        add_special_tokens: bool = True,
        padding_strategy: PaddingStrategy = PaddingStrategy.DO_NOT_PAD,
        truncation_strategy: TruncationStrategy = TruncationStrategy.DO_NOT_TRUNCATE,
        max_length: int | None = None,
        **options: object,
    ) -> BatchEncoding:
        is_single = isinstance(text, str)
        if not is_single:
            text = _batch(text)
            text_pair = text_pair if text_pair is None or isinstance(text_pair, str) else _batch(text_pair)
        elif self.pairs_like_python_backend and text_pair == "":
            text_pair = " "

        strategies = (add_special_tokens, padding_strategy, truncation_strategy, max_length)
        engine, call = self.engine, self._resolve(*strategies, options)
        if not is_single and not text and not text_pair:
            return call.on_nothing()
        splits_specials = self.split_special_tokens and options.get("split_special_tokens") is None
        needs_backend = engine.machine is None or splits_specials or any(map(options.get, BACKEND_OPTIONS))
        columns = None if needs_backend else _columns(text, text_pair)
        batch = call.run(self, engine, columns, is_single) if columns else None
        return self._encode_by_backend(text, text_pair, strategies, options) if batch is None else batch

    def _resolve(
        self,
        add_special_tokens: bool,
        padding: PaddingStrategy,
        truncation: TruncationStrategy,
        max_length: Any,
        options: dict[str, Any],
    ) -> Call:
        is_cut = truncation is not TruncationStrategy.DO_NOT_TRUNCATE
        asked = {name: options.get(f"return_{name}") for name in FIELD_ORDER} | {"input_ids": True}
        asked[OFFSETS] = bool(options.get("return_offsets_mapping"))
        return Call(
            bool(add_special_tokens),
            Truncation(max_length, truncation.value, self.truncation_side, options.get("stride", 0))
            if is_cut
            else None,
            self._padding(padding, max_length, options.get("pad_to_multiple_of"), options.get("padding_side")),
            tuple(
                name for name, wanted in asked.items() if wanted or (wanted is None and name in self.model_input_names)
            ),
            bool(options.get("return_overflowing_tokens")),
            options.get("return_tensors"),
            bool(options.get("return_length")),
            options.get("verbose", True),
        )

    def _padding(
        self, strategy: PaddingStrategy, max_length: int | None, multiple: int | None, side: str | None
    ) -> Padding | None:
        if strategy is PaddingStrategy.DO_NOT_PAD:
            return None
        side, token = side or self.padding_side, str(self._special_tokens_map["pad_token"])
        if side not in ("left", "right"):
            raise ValueError(f"padding_side must be 'left' or 'right', not {side!r}")
        length = max_length if strategy is PaddingStrategy.MAX_LENGTH else None
        return Padding(length, multiple, side, self.convert_tokens_to_ids(token), self.pad_token_type_id, token)

    def _encode_by_backend(
        self, text: Any, text_pair: Any, strategies: tuple, options: dict[str, object]
    ) -> BatchEncoding:
        texts = Texts(list(_flatten([text] if text_pair is None else [text, text_pair])), allow_bytes=False)
        for row in range(len(texts)):
            check_length(len(texts[row]), row)
        if self.policy.refused_starts or self.engine.backend.lacks_unk_token:
            self.engine.encode(texts)  # Raises for a refused piece, also one that truncation would hide.
        with LOCK:
            # The stock call leaves its settings in the backend, from where they would reach the next save.
            backend = self._tokenizer
            settings = backend.truncation, backend.padding
            try:
                return super()._encode_plus(
                    text if isinstance(text, str) else list(text), text_pair, *strategies, **options
                )
            finally:
                configure(backend, *settings)
                backend.encode_special_tokens = self.split_special_tokens


def _batch(text: Any) -> tuple[object, ...]:
    """Also takes the arrays and columns that data frames and `datasets` hand out."""
    check_batch(text)
    return tuple(text.to_pylist() if hasattr(text, "to_pylist") else text)


def _columns(text: Any, text_pair: Any) -> Columns | None:
    """None for a shape that only the stock method knows, or explains."""
    if isinstance(text, str):
        return ((text,),) if text_pair is None or text_pair == "" else ((text,), (text_pair,))
    if text_pair is not None:
        return (text, text_pair) if isinstance(text_pair, tuple) and len(text) == len(text_pair) else None
    if not isinstance(text[0], list | tuple):
        return (text,)
    is_pairs = all(isinstance(item, list | tuple) and len(item) == 2 for item in text)
    return tuple(zip(*text, strict=True)) if is_pairs else None


def _flatten(items: Sequence[object]) -> Iterator[object]:
    for item in items:
        if isinstance(item, list | tuple):
            yield from _flatten(item)
        else:
            yield item
