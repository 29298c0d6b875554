"""Special tokens and truncation: how the ids of one or two texts become a row."""

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from .ragged import COPY, ONE_TOKEN, Array, Ragged, Slot, assemble, offsets_of

_PROBE_IDS = {"a": 2**31 - 2, "b": 2**31 - 1}


class Template:
    """Learned by showing the post-processor one token for each text, so it holds for every kind of post-processor."""

    def __init__(self, post_processor: processors.PostProcessor | None, pair: bool, add_special_tokens: bool) -> None:
        probe = Tokenizer(models.WordLevel(_PROBE_IDS, "a"))
        if post_processor is not None:
            probe.post_processor = post_processor
        shown = probe.encode("a", "b" if pair else None, add_special_tokens=add_special_tokens)
        text_of = {token_id: text for text, token_id in enumerate(_PROBE_IDS.values())}
        texts = [text_of.get(token_id, ONE_TOKEN) for token_id in shown.ids]
        self.slots: dict[str, list[Slot]] = {
            "input_ids": [(text_of[i], COPY) if i in text_of else (ONE_TOKEN, i) for i in shown.ids],
            "token_type_ids": list(zip(texts, shown.type_ids, strict=True)),
            "special_tokens_mask": list(zip(texts, shown.special_tokens_mask, strict=True)),
            "offset_mapping": [(text, 0 if text == ONE_TOKEN else COPY) for text in texts],
            # These two count from 1, so that 0 is left for the special tokens.
            "words": [(text, 0 if text == ONE_TOKEN else COPY) for text in texts],
            "sequences": [(text, text + 1) for text in texts],
        }
        self.special_ids = [token_id for token_id in shown.ids if token_id not in text_of]
        self.frame = np.array(self.special_ids, np.int64)
        self.texts = [text for text in texts if text != ONE_TOKEN]
        self.overflows_alike = self.texts == list(range(1 + pair)) and _overflows_alike(probe, pair, add_special_tokens)
        # One text between special tokens is framed by the kernel as it goes.
        self.is_frame = not pair and texts.count(0) == 1
        self.opening = texts.index(0) if 0 in texts else 0
        self.before, self.after = self.special_ids[: self.opening], self.special_ids[self.opening :]

    def around(self, rows: Ragged) -> Ragged:
        return laid_out(rows, self.slots["input_ids"])


def laid_out(rows: Ragged, slots: list[Slot]) -> Ragged:
    return assemble(rows.ids, rows.offsets[None, :-1], rows.lengths[None], slots)


def _overflows_alike(probe: Tokenizer, pair: bool, add_special_tokens: bool) -> bool:
    """Whether the rows of what overflows are laid out as the first. Some templates give them other type ids."""
    probe.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    probe.enable_truncation(len(probe.encode("a", "b" if pair else None, add_special_tokens=add_special_tokens)))
    first = probe.encode("a a", "b b" if pair else None, add_special_tokens=add_special_tokens)
    return all(row.type_ids == first.type_ids for row in first.overflowing)


BARE = Template(None, pair=False, add_special_tokens=False)


def kept_lengths(lengths: Array, room: int, strategy: str, first_gets_odd_token: bool) -> Array | None:
    """How much of `lengths[text, row]` fits into `room` ids a row. None where the strategy cannot make it fit."""
    excess = np.maximum(lengths.sum(axis=0) - room, 0)
    if strategy != "longest_first":
        text = int(strategy == "only_second")
        if text >= len(lengths) or ((excess > 0) & (lengths[text] <= excess)).any():
            return None
        kept = lengths.copy()
        kept[text] -= excess
        return kept
    if len(lengths) == 1:
        return lengths - excess
    first, second = lengths
    half = (room + ((first > second) | first_gets_odd_token)) // 2
    first = np.minimum(first, np.maximum(half, room - second))
    return np.stack([first, np.minimum(second, room - first)])


def windows(lengths: Array, kept: Array, stride: int) -> tuple[Array, Array, Array]:
    """Windows of `kept` tokens that overlap by `stride` and cover each text.

    Returns each new row's old row and, by text, how many tokens come before its window and how many are in it.
    """
    steps = np.maximum(kept - stride, 1)
    counts = -(-(lengths - kept) // steps) + 1
    rows_each = counts.prod(axis=0)
    samples = np.repeat(np.arange(len(rows_each)), rows_each)
    numbers = np.arange(len(samples)) - offsets_of(rows_each)[samples]
    if len(lengths) == 2:
        # The backend pairs the first text's first window with the second text's further windows last of all.
        across = counts[1, samples]
        numbers = np.where(numbers == 0, 0, numbers + across - 1)
        numbers = np.where(numbers >= rows_each[samples], numbers - rows_each[samples] + 1, numbers)
        numbers = np.stack(np.divmod(numbers, across))
    skipped = numbers * steps.take(samples, axis=1)
    return samples, skipped, np.minimum(kept.take(samples, axis=1), lengths.take(samples, axis=1) - skipped)
