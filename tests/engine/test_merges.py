"""BPE merges on the engine."""

import random
from unittest import mock

import numpy as np
import pytest
from engine_support import (
    bpe_tokenizers,
    in_pieces,
    kernel_only,
    random_merges,
    stock_ids,
)
from hypothesis import assume, given
from hypothesis import strategies as st
from support import (
    DATA,
    SHARED,
    compiled,
    needs_shared,
    real_sequences,
)
from tokenizers import Tokenizer, models, processors, trainers

from domain_tokenizers.engine import Engine, Policy
from domain_tokenizers.engine.compile import merges
from domain_tokenizers.engine.fast import route
from domain_tokenizers.engine.texts import Texts


def random_texts(generator, count, longest):
    """Long enough for every lane of the kernel, with runs of one letter, in which a wrong start stays wrong."""
    units = [*"aaabbbcc?", "ab" * 9, "a" * 70]
    return ["".join(generator.choices(units, k=generator.randrange(longest))) for _ in range(count)]


@pytest.mark.parametrize("is_small", [True, False])
@given(backend=bpe_tokenizers(120), seed=st.integers(0, 10**6))
def test_any_merges_equal_the_backend(is_small, backend, seed):
    generator, engine = random.Random(seed), Engine(backend, Policy())
    with mock.patch.object(merges, "MAX_EXACT_STEPS", merges.MAX_EXACT_STEPS if is_small else -1):
        assume("listed before" not in (engine.fallback_reason or ""))
    assume(engine.second_pass)
    assert (len(engine.second_pass.tables.candidates) == 0) == is_small
    texts = random_texts(generator, 6, 500)
    cuts = [generator.randint(0, len(texts[0])) for _ in range(9)]
    with kernel_only():
        assert engine.encode(Texts(texts)).tolist() == stock_ids(backend, texts)
        parts = in_pieces(engine.encode, texts[0], cuts)
    assert [np.concatenate([part.ids for part in parts]).tolist()] == stock_ids(backend, texts[:1])


@given(seed=st.integers(0, 10**6))
def test_merges_in_any_order_equal_the_backend(seed):
    generator = random.Random(seed)
    tokens, pairs = random_merges(generator, "abc", generator.randrange(2, 12))
    generator.shuffle(pairs)
    backend = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, pairs))
    texts = random_texts(generator, 9, 40)
    with compiled():
        assert Engine(backend, Policy()).encode(Texts(texts)).tolist() == stock_ids(backend, texts)


def test_blocks_and_threads_give_the_same_rows(monkeypatch):
    generator = random.Random(0)
    texts, backend = random_texts(generator, 80, 30), Tokenizer(models.BPE(unk_token="?"))
    backend.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=200, show_progress=False))
    backend.post_processor = processors.BertProcessing(("?", 301), ("?", 300))
    texts[17] += "\u00e9"
    monkeypatch.setattr(route, "BLOCK", 500)
    monkeypatch.setattr(route, "thread_count", lambda _: 3)
    engine = Engine(backend, Policy())
    with compiled():
        assert engine.encode(Texts(texts), True).tolist() == [row.ids for row in backend.encode_batch(texts)]
        assert engine.encode(Texts([])).tolist() == engine.locate(Texts([])).rows.tolist() == []
    assert engine.fallback_reason is None


def test_a_short_first_call_builds_no_tables():
    engine = Engine(Tokenizer(models.BPE({"a": 0, "aa": 1}, [("a", "a")])), Policy())
    with compiled(False):
        assert engine.encode(Texts(["aaa"])).tolist() == [[1, 0]] == [engine.encode_short("aaa", True)]
    assert "tables" not in vars(engine.second_pass)


@needs_shared
@pytest.mark.parametrize("name", ["dnabert-2", "gena-lm", "grover", "protgpt2"])
def test_published_merges_on_real_sequences(name):
    backend = Tokenizer.from_file(str(SHARED / "checkpoints" / name / "tokenizer.json"))
    file = "protein/uniprot_query.fasta" if name == "protgpt2" else "dna/panTro5_region.fa"
    texts = real_sequences(DATA / file)[:200]
    texts += [text.upper() + "N" * 30 + "A" * 300 for text in texts[:3]]
    with kernel_only():
        assert Engine(backend, Policy()).encode(Texts(texts)).tolist() == stock_ids(backend, texts)
