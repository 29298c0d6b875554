"""The engine's ids against its oracle, the `tokenizers` backend."""

import itertools
import random

import numpy as np
import pytest
from engine_support import (
    ASCII_TEXTS,
    REGEXES,
    TEXTS,
    assert_same_ids,
    in_pieces,
    kernel_only,
    pipelines,
    stock_ids,
    texts_for,
)
from hypothesis import assume, given
from hypothesis import strategies as st
from support import CHECKPOINTS, PRESETS, compiled, example_texts, shared_tokenizer, stock_twin
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

import domain_tokenizers as dt
from domain_tokenizers.engine import Engine, Policy
from domain_tokenizers.engine.compile import machine
from domain_tokenizers.engine.fast import route, scanner
from domain_tokenizers.engine.texts import Texts


@pytest.mark.parametrize("source", PRESETS + CHECKPOINTS)
@given(data=st.data(), use_kernels=st.booleans())
def test_ids_equal_the_backends(source, data, use_kernels):
    tokenizer = shared_tokenizer(source)
    with compiled(use_kernels):
        assert_same_ids(tokenizer, data.draw(st.lists(texts_for(tokenizer), min_size=1, max_size=3)))


@pytest.mark.parametrize("source", ["dna", "smiles", "arc", "arithmetic", "smiles-atoms"])
@given(data=st.data())
def test_ids_equal_the_backends_after_add_tokens(source, data):
    tokenizer = dt.load(source)
    tokenizer("1" if source == "arithmetic" else "C")
    content = texts_for(tokenizer).filter(str.strip).map(lambda text: text.strip()[:5])
    rarely = st.sampled_from([False] * 7 + [True])
    flags = {"normalized": st.booleans(), "special": st.booleans(), "lstrip": rarely, "single_word": rarely}
    added = data.draw(st.lists(st.builds(AddedToken, content, **flags), min_size=1, max_size=3))
    # Among tokens that normalise alike, the backend itself chooses by hash order.
    added = list({tokenizer.engine.backend.normalize(token.content): token for token in added}.values())
    tokenizer.add_tokens([token for token in added if tokenizer.engine.backend.normalize(token.content)])
    with compiled():
        assert_same_ids(tokenizer, data.draw(st.lists(texts_for(tokenizer), min_size=1, max_size=5)))
    plain = [token.content for token in added if not (token.lstrip or token.single_word) and token.content.isascii()]
    if len(plain) == len(added):
        with kernel_only():
            assert_same_ids(tokenizer, [text for text in plain if text in tokenizer.added_tokens_encoder] or [""])


@given(
    regexes=st.lists(REGEXES, min_size=3, max_size=3),
    behaviors=st.lists(st.sampled_from(["isolated", "removed", "contiguous"]), min_size=2, max_size=2),
    invert=st.booleans(),
    texts=st.lists(st.text("aaabbc] \n", max_size=12), min_size=4, max_size=8),
)
def test_any_splitting_rule_equals_the_backend(regexes, behaviors, invert, texts):
    words = ["?", "a", "b", "c", "aa", "ab", "ba", "bb", "abc", "aab", " "]
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "?"))
    backend.normalizer = normalizers.Replace(Regex("c" + regexes[0]), "b")
    # The engine leaves regexes that can match nothing to the backend.
    regexes = [f"{regex}[ab]" for regex in regexes]
    splits = [pre_tokenizers.Split(Regex(r), how, invert) for r, how in zip(regexes[1:], behaviors, strict=True)]
    backend.pre_tokenizer = pre_tokenizers.Sequence(splits)
    engine = Engine(backend, Policy())
    assume("the repeat" not in (engine.fallback_reason or ""))
    with kernel_only():
        assert engine.encode(Texts(texts)).tolist() == stock_ids(backend, texts)


@pytest.mark.parametrize("source", PRESETS + CHECKPOINTS)
def test_ordinary_text_stays_on_the_kernel(source):
    tokenizer = shared_tokenizer(source)
    texts = example_texts(tokenizer)
    expected = stock_twin(tokenizer)(texts)["input_ids"]
    with kernel_only():
        assert tokenizer(texts)["input_ids"] == expected


def test_a_full_table_stays_exact(monkeypatch):
    monkeypatch.setattr(machine, "MAX_STATES", 40)
    tokenizer, generator = dt.load("dna-6mer"), random.Random(0)
    texts = ["A" * 50, *("".join(generator.choices("ACGT", k=50)) for _ in range(20))]
    with compiled():
        assert_same_ids(tokenizer, texts)
    with kernel_only():
        assert_same_ids(tokenizer, texts[:1])
        with pytest.raises(AssertionError, match="the backend was asked"):
            tokenizer(texts)


def test_large_ids_stay_on_the_kernel():
    backend = Tokenizer(models.WordLevel({"?": 0, "a": 40_000, "b": 70_000, "d": 3_000_000}, "?"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    with kernel_only():
        ids, _ = Engine(backend, Policy()).encode(Texts(["a b c d"]))
    assert (ids.tolist(), ids.dtype) == ([40_000, 70_000, 0, 3_000_000], np.uint32)


@given(backend=pipelines(), texts=st.lists(ASCII_TEXTS, min_size=4, max_size=8))
def test_any_covered_pipeline_equals_the_backend(backend, texts):
    engine = Engine(backend, Policy())
    assume("listed before" not in (engine.fallback_reason or ""))
    with kernel_only():
        assert engine.encode(Texts(texts)).tolist() == stock_ids(backend, texts)


@given(backend=pipelines(), texts=st.lists(TEXTS, min_size=12, max_size=30), threads=st.integers(1, 2))
def test_rows_that_take_turns_equal_rows_alone(backend, texts, threads):
    """With places, outputs are long too, and a character beyond ASCII takes a row out of its lane."""
    backend.post_processor = processors.BertProcessing(("]", 9), ("[", 8))
    alone, in_turn, lanes = Engine(backend, Policy()), Engine(backend, Policy()), []

    def outcome(engine):
        rows, *places = engine.locate(Texts(texts))
        return engine.encode(Texts(texts), True).tolist(), rows.tolist(), np.array(places).tolist()

    def counted(*arguments, scan=scanner._scan):
        lanes.append(len(arguments[-1]))
        return scan(*arguments)

    with compiled(), pytest.MonkeyPatch.context() as patch:
        expected = outcome(alone)
        for name, value in {"LONG_ROW": 0, "ENOUGH_FOR_LANES": 0, "_scan": counted}.items():
            patch.setattr(scanner, name, value)
        patch.setattr(route, "thread_count", lambda _: threads)
        assert outcome(in_turn) == expected
    assume(scanner.LANES in lanes)


def test_the_ends_of_texts_are_learned_together():
    tokenizer, generator = dt.load("dna-6mer"), random.Random(0)
    texts = ["".join(generator.choices("ACGT", k=generator.randrange(200, 300))) for _ in range(600)]
    with kernel_only():
        assert_same_ids(tokenizer, texts)
    # So few texts end in a fifth of the states.
    assert np.count_nonzero(tokenizer.engine.machine.table[machine.END_COLUMN]) > 1300


@pytest.mark.parametrize("is_spaced", [False, True])
@given(width=st.integers(2, 6), seed=st.integers(0, 99), cuts=st.lists(st.integers(0, 400), max_size=3))
def test_words_that_are_looked_up_whole_equal_the_backends(is_spaced, width, seed, cuts):
    generator, words = random.Random(seed), list(map("".join, itertools.product("AC", repeat=width)))
    backend = Tokenizer(models.WordLevel({token: index for index, token in enumerate(["?", *words])}, "?"))
    backend.normalizer = normalizers.Replace("a", "A")
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit() if is_spaced else pre_tokenizers.FixedLength(width)
    pieces = [*words * 9, "N", "a" * width, "A", " ", "\0" * width, "N" * 50]
    texts = [(" " * is_spaced).join(generator.choices(pieces, k=generator.randrange(80))) for _ in range(20)]
    engine, expected = Engine(backend, Policy()), [row.ids for row in backend.encode_batch(texts)]
    with kernel_only():
        assert engine.encode(Texts(texts)).tolist() == engine.encode(Texts(texts)).tolist() == expected
        parts = in_pieces(engine.encode, texts[0], sorted(cuts))
    assert [token for part in parts for token in part.ids.tolist()] == expected[0]
    assert engine.machine.words.seen.any()


@given(seed=st.integers(0, 99), merges=st.sampled_from([[("C", "C")], [("C", "C"), ("(", "="), ("1", "2")]]))
def test_letters_of_several_kinds_that_are_looked_up_equal_the_backends(seed, merges):
    """Each kind of character is a word of its own under the byte-level rule, and so leads to a state of its own."""
    generator, tokens = random.Random(seed), [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    backend = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces = [*"CCc(=)12.~" * 30, " ", "'s", "\n"]
    texts = ["".join(generator.choices(pieces, k=generator.randrange(200))) for _ in range(20)]
    engine = Engine(backend, Policy())
    with kernel_only():
        assert engine.encode(Texts(texts)).tolist() == [row.ids for row in backend.encode_batch(texts)]
    assert engine.machine.letters.states.sum() > 2


def test_word_pieces_of_whole_sequences_need_few_states():
    generator, vocab = random.Random(0), ["?", "A", "C", "AC", "##A", "##C", "##CA", "##CAC"]
    backend = Tokenizer(models.WordPiece({token: index for index, token in enumerate(vocab)}, unk_token="?"))
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("]", 9), ("[", 8))
    texts = ["".join(generator.choices("AC" * 99 + "N ", k=generator.randrange(130))) for _ in range(500)]
    engine = Engine(backend, Policy())
    with kernel_only():
        assert engine.encode(Texts(texts), True).tolist() == [row.ids for row in backend.encode_batch(texts)]
        parts = in_pieces(engine.encode, "A" * 400 + " AC", [150, 300, 399])
    assert [part.ids.tolist() for part in parts] == [[], [], [], [0, 3]]
    assert len(engine.machine._states) < 9


def test_long_runs_need_no_more_states():
    backend = Tokenizer(models.WordPiece({"?": 0, "A": 1, "-": 2, "##A": 3}, unk_token="?", max_input_chars_per_word=9))
    backend.normalizer = normalizers.Replace(Regex("N{10,}"), " - ")
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    with kernel_only():
        ids, _ = Engine(backend, Policy()).encode(Texts(["AA" + "N" * 2_000_000 + "x" * 2_000_000]))
    assert ids.tolist() == [1, 3, 2, 0]


@pytest.mark.parametrize(
    ("part", "value", "named"),
    [
        ("model", models.Unigram([("?", 0.0), ("a", -1.0)], 0), "the model Unigram"),
        ("normalizer", normalizers.Prepend("a"), "the normalizer Prepend"),
        ("pre_tokenizer", pre_tokenizers.UnicodeScripts(), "the pre-tokenizer UnicodeScripts"),
        ("pre_tokenizer", pre_tokenizers.Split(Regex("^a"), "isolated"), "the '^' at index 0 of the regex '^a'"),
    ],
)
def test_a_fallback_names_its_part(part, value, named):
    backend = Tokenizer(models.WordLevel({"?": 0, "a": 1}, "?"))
    assert Engine(backend, Policy()).fallback_reason is None
    setattr(backend, part, value)
    engine = Engine(backend, Policy())
    assert engine.fallback_reason == f"The engine does not cover {named}."
    assert engine.encode(Texts([])).tolist() == engine.locate(Texts([])).rows.tolist() == []
    assert engine.encode(Texts(["a", "aa"])).tolist() == stock_ids(backend, ["a", "aa"])


def test_changes_to_the_backend_are_followed():
    tokenizer = dt.load("dna")
    assert tokenizer.encode("AU") == [2, 4, 7, 3]
    backend = tokenizer.backend_tokenizer
    backend.post_processor = processors.TemplateProcessing("$A [EOS] $A", special_tokens=[("[EOS]", 3)])
    assert tokenizer.encode("AU") == tokenizer.encode_ragged(["AU"]).ids.tolist() == [4, 7, 3, 4, 7]
    backend.normalizer, backend.post_processor = normalizers.Lowercase(), None
    assert tokenizer.encode("AU", add_special_tokens=False) == [4, 1]
    backend.model = models.BPE({"[UNK]": 1, "a": 4, "c": 5, "ac": 8}, [("a", "c")], unk_token="[UNK]")
    backend.pre_tokenizer = None
    assert tokenizer.encode_ragged(["ACA"], add_special_tokens=False).tolist() == [[8, 4]]


def test_a_token_that_is_added_to_the_backend_is_followed():
    tokenizer = dt.load("smiles")
    before = tokenizer.encode("CCl")
    assert tokenizer.encode("CCl") == before and not tokenizer._snapshot.was_lent
    tokenizer.backend_tokenizer.add_tokens(["C"])
    assert before != tokenizer.encode("CCl") == stock_twin(tokenizer).encode("CCl")


def test_a_backend_that_is_kept_for_later_is_followed():
    tokenizer = dt.load("smiles")
    backend = tokenizer.backend_tokenizer
    before = [tokenizer.encode("CCl") for _ in range(3)]
    backend.add_tokens(["C"])
    del backend
    assert before[0] != tokenizer.encode("CCl") == stock_twin(tokenizer).encode("CCl")


class _Slices:
    def __init__(self, size):
        self.size = size

    def pre_tokenize(self, text):
        size = self.size
        text.split(
            lambda _, piece: [piece[at : min(at + size, len(str(piece)))] for at in range(0, len(str(piece)), size)]
        )


def test_a_pre_tokenizer_written_in_python_is_followed():
    tokenizer = dt.load("dna")
    for size, ids in [(1, [2, 4, 5, 6, 3]), (2, [2, 1, 6, 3])]:
        tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(_Slices(size))
        assert tokenizer.encode("ACG") == tokenizer.encode_ragged(["ACG"]).ids.tolist() == ids
    assert tokenizer.engine.fallback_reason == "The engine does not cover a pre-tokenizer that is written in Python."
