"""Learns more tokens from a corpus, and appends them to a vocabulary.

The BPE trainer of `tokenizers` chooses the tokens. They are then matched longest first, which the engine can run,
which needs no merges in the saved file, and which works over any base vocabulary.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from tokenizers import Tokenizer, models, trainers

from ..adapters.base import DomainTokenizer
from ..engine import Carry, Ragged
from ..engine.compile.patterns import longest_of
from .encoding.marking import MarkingEncoder
from .reading import Corpus, Inputs, Progress, ReadOptions, open_corpus

# The trainer's time grows with the square of a word's length, so it sees a bounded sample of short pieces.
PIECE_TOKENS, SAMPLE_TOKENS, MAX_PARTS, MAX_ADDED = 256, 1 << 22, 16, 100_000
# Each base token is shown to the trainer as one character, from here on.
FIRST_CHARACTER = 0x10000
# In the saved config: the ids below this are the base's own, which a learned token must not cut.
BASE_SIZE = "base_vocab_size"


@dataclass
class Extension:
    """`tokens` may be fewer than asked for, if the corpus repeats no more. The figures are over the whole corpus."""

    tokenizer: DomainTokenizer
    tokens: list[str]
    tokens_per_record_before: float
    tokens_per_record_after: float


def extend(
    tokenizer: DomainTokenizer,
    inputs: Inputs,
    add: int,
    *,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[ReadOptions],
) -> Extension:
    """A new tokenizer with up to `add` more tokens. Every id of `tokenizer` keeps its meaning."""
    if not 1 <= add <= MAX_ADDED:
        raise ValueError(f"the number of tokens to add must be from 1 to {MAX_ADDED:,}, not {add}")
    if tokenizer.engine.machine is None or tokenizer.engine.second_pass:
        raise ValueError(
            "only a tokenizer that looks tokens up can be extended, not one with merges or a Unigram model"
        )
    # The corpus is read twice.
    halved = progress and (lambda count, total: progress(count, 2 * total))
    with open_corpus(tokenizer, inputs, options) as corpus:
        sample, before = _Sample(tokenizer, seed), _Count()
        for ids in before.encode(tokenizer, corpus, halved):
            sample.add(ids)
        tokens = _learn(tokenizer, sample.words(), add)
        extended, after = with_tokens(tokenizer, tokens), _Count()
        for _ in after.encode(extended, corpus, halved):
            pass
    return Extension(extended, tokens, before.per_record, after.per_record)


class _Count:
    tokens = records = 0

    def encode(self, tokenizer: DomainTokenizer, corpus: Corpus, progress: Progress | None) -> Iterator[Ragged]:
        marking, carry = MarkingEncoder(tokenizer), Carry()
        for records in corpus.read(progress):
            if records.faults:
                records = records.take(np.setdiff1d(np.arange(len(records)), list(records.faults)))
            ids, finished = marking.encode(records, carry), 0 if records.is_open else len(records)
            self.records += finished
            self.tokens += len(ids.ids) + finished * tokenizer.num_special_tokens_to_add()
            yield ids

    @property
    def per_record(self) -> float:
        return self.tokens / max(self.records, 1)


class _Sample:
    """Each piece draws a random rank, and the best-ranked pieces stay: an even sample from one pass."""

    def __init__(self, tokenizer: DomainTokenizer, seed: int) -> None:
        self._random, self._engine = np.random.default_rng(seed), tokenizer.engine
        self._pieces, self._ranks, self._worst_rank = Ragged.from_rows([], np.uint32), np.empty(0), 1.0

    def add(self, ids: Ragged) -> None:
        grid = np.arange(0, len(ids.ids), PIECE_TOKENS)
        is_in_long_record = ids.lengths[ids.offsets.searchsorted(grid, "right") - 1] > PIECE_TOKENS
        cuts = np.union1d(ids.offsets, grid[is_in_long_record])
        ranks = self._random.random(len(cuts) - 1)
        chosen = np.flatnonzero(ranks < self._worst_rank)
        new = Ragged(ids.ids, cuts).take(chosen)
        offsets = np.append(self._pieces.offsets, new.offsets[1:] + len(self._pieces.ids))
        self._pieces = Ragged(np.append(self._pieces.ids, new.ids), offsets)
        self._ranks = np.append(self._ranks, ranks[chosen])
        if len(self._pieces.ids) > SAMPLE_TOKENS:
            order = self._ranks.argsort()
            order = order[self._pieces.lengths[order].cumsum() <= SAMPLE_TOKENS * 0.9]
            self._pieces, self._ranks, self._worst_rank = (
                self._pieces.take(order),
                self._ranks[order],
                self._ranks[order[-1]],
            )

    def words(self) -> list[str]:
        """The pieces, split at special and unknown tokens."""
        ids, offsets = self._pieces
        is_content = (ids < self._engine.size) & ~np.isin(ids, list(self._engine.decoder.special_ids))
        characters = np.insert(np.where(is_content, ids + FIRST_CHARACTER, ord(" ")), offsets, ord(" "))
        return characters.astype("<u4").tobytes().decode("utf-32-le").split()


def _learn(tokenizer: DomainTokenizer, words: list[str], count: int) -> list[str]:
    spellings = _spellings(tokenizer)
    bpe = Tokenizer(models.BPE())
    # Twice as many as needed, because different merges can spell one token.
    size = len(set("".join(words))) + 2 * count
    trainer = trainers.BpeTrainer(vocab_size=size, min_frequency=2, max_token_length=MAX_PARTS, show_progress=False)
    bpe.train_from_iterator(words, trainer)
    merged = sorted(bpe.get_vocab().items(), key=lambda item: item[1])
    learned = ("".join(spellings[ord(part) - FIRST_CHARACTER] for part in token) for token, _ in merged)
    known = set(spellings.values())
    return [token for token in dict.fromkeys(learned) if token not in known][:count]


def with_tokens(tokenizer: DomainTokenizer, tokens: list[str]) -> DomainTokenizer:
    spec, spellings, first_id = tokenizer.engine.spec, _spellings(tokenizer), tokenizer.engine.size
    base_size = tokenizer.init_kwargs.get(BASE_SIZE, first_id)
    # Added tokens are cut out before anything else is matched, so the plain ones have to join the model.
    added = [token for token in spec["added_tokens"] if token["special"] or not token["normalized"]]
    added_ids = {token["id"] for token in added}
    words = {i: word for i, word in spellings.items() if i not in added_ids}
    words |= dict(enumerate(tokens, start=first_id))
    guards = _guards(
        [word for i, word in words.items() if i < base_size], [w for i, w in words.items() if i >= base_size]
    )
    pattern = longest_of(words.values(), guards) + r"|\S"
    vocab = {word: token_id for token_id, word in (spellings | words).items()}
    parts = {
        "added_tokens": added,
        "pre_tokenizer": {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True},
        "model": {"type": "WordLevel", "vocab": vocab, "unk_token": spec["model"]["unk_token"]},
    }
    settings = {key: value for key, value in tokenizer.init_kwargs.items() if key != "added_tokens_decoder"}
    settings |= tokenizer.special_tokens_map | {BASE_SIZE: base_size}
    settings.pop("model_specific_special_tokens", None)
    return type(tokenizer)(tokenizer_object=Tokenizer.from_str(json.dumps(spec | parts)), **settings)


def _spellings(tokenizer: DomainTokenizer) -> dict[int, str]:
    """Each token as it stands in normalised text."""
    engine = tokenizer.engine
    normalized = {token["id"] for token in engine.spec["added_tokens"] if token["normalized"] and not token["special"]}
    return {i: engine.backend.normalize(token) if i in normalized else token for token, i in engine.vocab.items()}


def _guards(base: list[str], learned: list[str]) -> dict[str, str]:
    """The characters before which a learned token must not end: "CC" before "l" would cut the chlorine in two."""
    continuations: dict[str, set[str]] = defaultdict(set)
    for token in base:
        for end in range(1, len(token)):
            continuations[token[:end]].add(token[end])
    split = re.compile(longest_of(base) + "|.").findall
    return {token: "".join(sorted(continuations[split(token)[-1]])) for token in learned}
