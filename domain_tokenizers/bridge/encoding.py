"""`tok(...)` and `encode_ragged`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizerFast
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils import PaddingStrategy

from ..engine import Engine, Policy, Ragged
from ..engine.backend import check_length, configure, stock_encodings
from ..engine.batch import Padding, Truncation, encode_fields, list_fields, pad_fields
from ..engine.runtime import LOCK
from ..engine.texts import Texts
from .lazy import LazyBatchEncoding
from .lists import WORTH_A_SUBCLASS, IdRows
from .tensors import as_tensors

# Up to here, walking one text in Python beats setting up the kernel's arrays.
SHORT_TEXT = 256
FIELD_ORDER = ("input_ids", "token_type_ids", "attention_mask", "special_tokens_mask")


class EncodingOnEngine(PreTrainedTokenizerFast):
    # The tables live outside `__dict__`, so that pickles and `datasets` fingerprints do not depend on use.
    __slots__ = ("_cached_engine",)
    _cached_engine: Any

    policy = Policy()
    # Tokenizers written in Python keep an empty second text, and give a cut pair's odd token to the first text.
    pairs_like_python_backend = False

    @property
    def engine(self) -> Engine:
        """The tables of the tokenizer as it is now. Users do change the backend directly, so each call checks."""
        backend = self._tokenizer
        parts = (backend.normalizer, backend.pre_tokenizer, backend.post_processor, backend.decoder)
        fingerprint = [backend.get_vocab_size(), *[None if part is None else part.__getstate__() for part in parts]]
        cached = self._cached_engine
        if not isinstance(cached, tuple) or cached[0] != fingerprint or cached[1] is not backend:
            with LOCK:
                cached = self._cached_engine = fingerprint, backend, Engine(backend, self.policy)
        return cached[2]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__

    def _add_tokens(self, new_tokens: list[Any], special_tokens: bool = False) -> int:
        with LOCK:
            self._cached_engine = None
            return super()._add_tokens(new_tokens, special_tokens)

    def encode_ragged(self, batch: Any, add_special_tokens: bool = True) -> Ragged:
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

    def __call__(self, text: Any = None, *args: Any, **kwargs: Any) -> BatchEncoding:
        # For one short text, the stock method's handling of its twenty options would be most of the time.
        if type(text) is str and not (args or kwargs or self.split_special_tokens):
            engine = self.engine
            if fields := _short_fields(engine, text, True, self.model_input_names, self.model_max_length):
                return LazyBatchEncoding.of(
                    fields, 1, partial(stock_encodings, engine.serialized, [[text]], True, None, None)
                )
        return super().__call__(text, *args, **kwargs)

    __call__.__wrapped__ = PreTrainedTokenizerFast.__call__  # type: ignore[attr-defined]
    __call__.__doc__ = PreTrainedTokenizerFast.__call__.__doc__

    def _encode_plus(
        self,
        text: Any,
        text_pair: Any = None,
        add_special_tokens: bool = True,
        padding_strategy: PaddingStrategy = PaddingStrategy.DO_NOT_PAD,
        truncation_strategy: TruncationStrategy = TruncationStrategy.DO_NOT_TRUNCATE,
        max_length: Any = None,
        **options: Any,
    ) -> BatchEncoding:
        is_single = isinstance(text, str)
        if not is_single:
            text = _batch(text)
            text_pair = text_pair if text_pair is None or isinstance(text_pair, str) else _batch(text_pair)
        elif self.pairs_like_python_backend and text_pair == "":
            text_pair = " "

        engine, get = self.engine, options.get
        split_special_tokens = get("split_special_tokens")
        needs_backend = (
            engine.machine is None
            or (self.split_special_tokens if split_special_tokens is None else split_special_tokens)
            or get("is_split_into_words")
            or get("return_offsets_mapping")
            or get("return_overflowing_tokens")
            or get("stride")
            or get("sanitize_control_tokens")
        )
        if not is_single and not text and not text_pair:
            return self._empty_batch(options)
        if not needs_backend and (inputs := _inputs(text, text_pair)):
            truncation = None
            if truncation_strategy is not TruncationStrategy.DO_NOT_TRUNCATE:
                truncation = Truncation(max_length, truncation_strategy.value, self.truncation_side)
            padding = self._padding(padding_strategy, max_length, get("pad_to_multiple_of"), get("padding_side"))
            add_special_tokens = bool(add_special_tokens)
            fields = self._fields(engine, inputs, is_single, add_special_tokens, truncation, padding, options)
            if fields is not None:
                build = partial(stock_encodings, engine.serialized, inputs, add_special_tokens, truncation, padding)
                return LazyBatchEncoding.of(fields, len(inputs), build)

        text = text if is_single else list(text)
        strategies = (add_special_tokens, padding_strategy, truncation_strategy, max_length)
        return self._encode_by_backend(text, text_pair, strategies, options)

    def _padding(self, strategy: PaddingStrategy, max_length: Any, multiple: Any, side: str | None) -> Padding | None:
        if strategy is PaddingStrategy.DO_NOT_PAD:
            return None
        side, token = side or self.padding_side, str(self._special_tokens_map["pad_token"])
        if side not in ("left", "right"):
            raise ValueError(f"padding_side must be 'left' or 'right', not {side!r}")
        length = max_length if strategy is PaddingStrategy.MAX_LENGTH else None
        return Padding(length, multiple, side, self.convert_tokens_to_ids(token), self.pad_token_type_id, token)

    def _field_names(self, options: dict[str, Any]) -> list[str]:
        names = ["input_ids"]
        for name in FIELD_ORDER[1:]:
            wanted = options.get("return_" + name)
            if wanted or (wanted is None and name in self.model_input_names):
                names.append(name)
        return names

    def _empty_batch(self, options: dict[str, Any]) -> BatchEncoding:
        fields: dict[str, Any] = {name: np.empty((0, 0), np.int64) for name in self._field_names(options)}
        fields |= {"offset_mapping": np.empty((0, 0, 2), np.int64)} if options.get("return_offsets_mapping") else {}
        fields |= {"length": np.empty(0, np.int64)} if options.get("return_length") else {}
        return BatchEncoding(as_tensors(fields, options.get("return_tensors")), [])

    def _fields(
        self,
        engine: Engine,
        inputs: tuple[tuple[str, ...], ...],
        is_single: bool,
        add_special_tokens: bool,
        truncation: Truncation | None,
        padding: Padding | None,
        options: dict[str, Any],
    ) -> dict[str, Any] | None:
        """None if the backend has to answer after all."""
        names, return_tensors = self._field_names(options), options.get("return_tensors")
        is_plain = not (padding or return_tensors or options.get("return_length") or len(inputs) == 2)
        limit = truncation.max_length if truncation else self.model_max_length
        if is_single and is_plain and (short := _short_fields(engine, inputs[0][0], add_special_tokens, names, limit)):
            return short

        with_mask = "attention_mask" in names
        texts = Texts(inputs[0] if len(inputs) == 1 else inputs[0] + inputs[1], allow_bytes=False, columns=len(inputs))
        wanted = [name for name in names if name != "attention_mask"]
        rows = encode_fields(engine, texts, add_special_tokens, truncation, wanted, self.pairs_like_python_backend)
        if rows is None:
            return None
        lengths = rows["input_ids"].lengths
        longest = int(lengths.max())
        width = padding.width(longest) if padding else longest
        if longest > width:
            return None
        self._eventual_warn_about_too_long_sequence(range(width), truncation, options.get("verbose", True))

        fields: dict[str, Any]
        if padding or (return_tensors and lengths.min() == longest):
            fields = pad_fields(rows, width, padding, with_mask)
        else:
            fields = list_fields(rows, with_mask, as_arrays=return_tensors == "np")
        fields = {name: fields[name] for name in names}
        if options.get("return_length"):
            fields["length"] = np.full_like(lengths, width) if padding else lengths
        fields = as_tensors(fields, return_tensors)
        if is_single and return_tensors is None:
            return {name: value if name == "length" else value[0] for name, value in fields.items()}
        if return_tensors is None and width * len(lengths) >= WORTH_A_SUBCLASS:
            return fields | {name: IdRows(fields[name]) for name in names}
        return fields

    def _encode_by_backend(
        self, text: Any, text_pair: Any, strategies: tuple, options: dict[str, Any]
    ) -> BatchEncoding:
        texts = Texts(list(_flatten([text] if text_pair is None else [text, text_pair])), allow_bytes=False)
        for row in range(len(texts)):
            check_length(texts[row], row)
        if self.policy.refused_starts or self.engine.backend.lacks_unk_token:
            self.engine.encode(texts)  # Raises for a refused piece, also one that truncation would hide.
        with LOCK:
            # The stock call leaves its settings in the backend, from where they would reach the next save.
            backend = self._tokenizer
            settings = backend.truncation, backend.padding
            try:
                return super()._encode_plus(text, text_pair, *strategies, **options)
            finally:
                configure(backend, *settings)
                backend.encode_special_tokens = self.split_special_tokens


def _short_fields(engine: Engine, text: str, add_special_tokens: bool, names: list[str], limit: int) -> dict | None:
    """The default fields of one short text, without NumPy or Numba. None if the call needs more."""
    is_short = len(text) <= SHORT_TEXT and names == ["input_ids", "attention_mask"]
    ids = engine.encode_short(text, add_special_tokens) if is_short else None
    return None if ids is None or len(ids) > limit else {"input_ids": ids, "attention_mask": [1] * len(ids)}


def _batch(text: Any) -> tuple[Any, ...]:
    """Also takes the arrays and columns that data frames and `datasets` hand out."""
    if isinstance(text, list):
        return tuple(text)
    return Texts(text.to_pylist() if hasattr(text, "to_pylist") else text).items


def _inputs(text: Any, text_pair: Any) -> tuple[tuple[str, ...], ...] | None:
    """The first texts and, for pairs, the second texts. None for any other shape."""
    if isinstance(text, str):
        return ((text,),) if text_pair is None or text_pair == "" else ((text,), (text_pair,))
    if text_pair is not None:
        return (text, text_pair) if isinstance(text_pair, tuple) and len(text) == len(text_pair) else None
    if not isinstance(text[0], list | tuple):
        return (text,)
    is_pairs = all(isinstance(item, list | tuple) and len(item) == 2 for item in text)
    return tuple(zip(*text, strict=True)) if is_pairs else None


def _flatten(items: Sequence[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, list | tuple):
            yield from _flatten(item)
        else:
            yield item
