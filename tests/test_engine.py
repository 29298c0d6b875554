"""The engine against its oracle, the `tokenizers` backend."""

import pickle
import random
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CHECKPOINTS, MAIN_PRESETS, PRESETS, compiled, example_texts, shared_tokenizer, stock_twin
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

import domain_tokenizers as dt
from domain_tokenizers.engine import Carry, Engine, Policy, runtime
from domain_tokenizers.engine.backend import Backend
from domain_tokenizers.engine.compile import machine
from domain_tokenizers.engine.texts import Texts


def texts_for(tokenizer, clean=False):
    vocab = sorted(tokenizer.get_vocab(), key=tokenizer.get_vocab().get)
    tokens = st.sampled_from(vocab[:130] + vocab[-20:])
    if clean:
        return st.lists(tokens, max_size=9).map(" ".join)
    pieces = st.one_of(
        tokens,
        tokens,
        tokens.map(str.swapcase),
        tokens.map(lambda token: token[:-1]),
        st.characters(max_codepoint=127),
        st.sampled_from([" ", "\n", "\r\n", "\0", "\x1c", "ACGTacgtNu" * 4, "MKTAYIAKQ" * 4]),
    )
    ascii_text = st.lists(pieces, max_size=14).map("".join)
    return ascii_text | ascii_text | st.tuples(ascii_text, st.text(max_size=3), ascii_text).map("".join)


def assert_same_ids(tokenizer, texts):
    oracle = stock_twin(tokenizer)
    try:
        ids = tokenizer(texts)["input_ids"]
    except dt.UnknownSymbolError as error:
        text = texts[error.row]
        assert text[error.position :].startswith(error.symbol)
        if isinstance(tokenizer, dt.DPLM2Tokenizer):
            assert error.symbol.isdigit() and tokenizer.unk_token_id in oracle(text)["input_ids"]
        else:
            with pytest.raises(Exception, match="Missing"):
                oracle(text)
        return
    assert ids == oracle(texts)["input_ids"]
    assert ids == tokenizer.encode_ragged(texts).tolist()
    assert ids[0] == tokenizer(texts[0])["input_ids"]


@pytest.mark.parametrize("source", PRESETS + CHECKPOINTS)
@given(data=st.data(), use_kernels=st.booleans())
def test_ids_equal_the_backends(source, data, use_kernels):
    tokenizer = shared_tokenizer(source)
    with compiled(use_kernels):
        assert_same_ids(tokenizer, data.draw(st.lists(texts_for(tokenizer), min_size=1, max_size=3)))


OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "add_special_tokens": st.booleans(),
        "padding": st.sampled_from([True, True, False, "max_length"]),
        "truncation": st.sampled_from([True, True, False, "only_first", "only_second"]),
        "max_length": st.integers(0, 16),
        "pad_to_multiple_of": st.sampled_from([1, 2, 8]),
        "padding_side": st.sampled_from(["left", "right"]),
        "return_tensors": st.sampled_from(["np", "pt"]),
        "return_token_type_ids": st.booleans(),
        "return_attention_mask": st.booleans(),
        "return_special_tokens_mask": st.booleans(),
        "return_length": st.booleans(),
    },
)


def comparable(batch):
    return [
        (name, isinstance(value, list), str(getattr(value, "dtype", "")), _lists(value), getattr(value, "shape", None))
        for name, value in batch.items()
    ]


def _lists(value):
    value = value.tolist() if hasattr(value, "tolist") else value
    return [_lists(item) for item in value] if isinstance(value, list) else value


def assert_same_outcome(ours, stock):
    try:
        expected = stock()
    except Exception as error:
        with pytest.raises(type(error)):
            ours()
        return None, None
    batch = ours()
    assert comparable(batch) == comparable(expected)
    return batch, expected


@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
@pytest.mark.parametrize("source", MAIN_PRESETS + CHECKPOINTS)
@given(data=st.data(), options=OPTIONS, use_kernels=st.booleans(), side=st.sampled_from(["left", "right"]))
def test_call_options_equal_the_stock_class(source, data, options, use_kernels, side):
    tokenizer = shared_tokenizer(source, truncation_side=side)
    text = texts_for(tokenizer, clean=True)
    first, second = map(list, zip(*data.draw(st.lists(st.tuples(text, text), min_size=1, max_size=4)), strict=True))
    shapes = [(first,), (first, second), (list(zip(first, second, strict=True)),), (first[0],), (first[0], second[0])]
    inputs = data.draw(st.sampled_from(shapes))
    with compiled(use_kernels):
        batch, expected = assert_same_outcome(
            lambda: tokenizer(*inputs, **options), lambda: stock_twin(tokenizer)(*inputs, **options)
        )
    if batch is not None:
        assert (batch.n_sequences, batch.word_ids(0), batch.tokens(0)) == (
            expected.n_sequences,
            expected.word_ids(0),
            expected.tokens(0),
        )


@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
@given(data=st.data(), options=OPTIONS, use_kernels=st.booleans(), row_type=st.sampled_from([list, list, np.array]))
def test_pad_equals_the_stock_class(data, options, use_kernels, row_type):
    tokenizer = shared_tokenizer("smiles")
    fields = data.draw(st.sets(st.sampled_from(["attention_mask", "token_type_ids", "special_tokens_mask", "labels"])))
    rows = data.draw(st.lists(st.lists(st.integers(0, 80), min_size=1, max_size=9), min_size=1, max_size=4))
    taken = ("padding", "max_length", "pad_to_multiple_of", "padding_side", "return_tensors", "return_attention_mask")
    options = {name: value for name, value in options.items() if name in taken}

    def features():
        return [
            {"input_ids": row_type(row), "label": 1} | {name: row_type(row) for name in sorted(fields)} for row in rows
        ]

    with compiled(use_kernels):
        assert_same_outcome(
            lambda: tokenizer.pad(features(), **options), lambda: stock_twin(tokenizer).pad(features(), **options)
        )


@pytest.mark.parametrize("source", PRESETS + CHECKPOINTS)
@given(data=st.data(), skip=st.booleans(), use_kernels=st.booleans())
def test_decode_equals_the_stock_class(source, data, skip, use_kernels):
    tokenizer = shared_tokenizer(source)
    rows = data.draw(st.lists(st.lists(st.integers(0, len(tokenizer) - 1), max_size=6), min_size=1, max_size=3))
    with compiled(use_kernels):
        decoded = tokenizer.batch_decode(rows, skip, clean_up_tokenization_spaces=False)
    assert decoded == [tokenizer.backend_tokenizer.decode(row, skip) for row in rows]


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


ATOMS = st.sampled_from(["a", "b", "c", "[ab]", "[^a]", ".", r"\s", r"\w", "(?!b)"])
REGEXES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("".join),
        st.tuples(inner, inner).map("(?:{0[0]}|{0[1]})".format),
        st.tuples(inner, st.sampled_from(["?", "+", "*", "{2}", "{1,3}", "+?"])).map("({0[0]}){0[1]}".format),
    ),
    max_leaves=5,
)


@given(
    regexes=st.lists(REGEXES, min_size=3, max_size=3),
    behaviors=st.lists(st.sampled_from(["isolated", "removed", "merged_with_previous"]), min_size=2, max_size=2),
    invert=st.booleans(),
    texts=st.lists(st.text("aaabbc \n", max_size=12), min_size=4, max_size=8),
)
def test_any_splitting_rule_equals_the_backend(regexes, behaviors, invert, texts):
    words = ["?", "a", "b", "c", "aa", "ab", "ba", "bb", "abc", "aab", " "]
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "?"))
    backend.normalizer = normalizers.Replace(Regex("c" + regexes[0]), "b")
    splits = [pre_tokenizers.Split(Regex(r), how, invert) for r, how in zip(regexes[1:], behaviors, strict=True)]
    backend.pre_tokenizer = pre_tokenizers.Sequence(splits)
    with compiled():
        assert Engine(backend, Policy()).encode(Texts(texts)).tolist() == [
            row.ids for row in backend.encode_batch(texts)
        ]


@pytest.mark.parametrize("source", PRESETS + CHECKPOINTS)
def test_ordinary_text_stays_on_the_kernel(source, monkeypatch):
    tokenizer = shared_tokenizer(source)
    texts = example_texts(tokenizer)
    expected = stock_twin(tokenizer)(texts)["input_ids"]
    monkeypatch.setattr(Backend, "encode", None)
    monkeypatch.setattr(type(tokenizer), "_encode_by_backend", None)
    with compiled():
        assert tokenizer(texts)["input_ids"] == expected


@pytest.mark.parametrize("source", PRESETS)
def test_threads_give_the_same_rows(source, monkeypatch):
    tokenizer, generator = shared_tokenizer(source), random.Random(0)
    texts = [" " * generator.randrange(2) + generator.choice(example_texts(tokenizer)) for _ in range(60)]
    texts[17] += "" if tokenizer.unk_token is None else "é"
    monkeypatch.setattr(runtime, "NANOSECONDS_A_THREAD", 16)
    monkeypatch.setattr(runtime, "usable_cores", lambda: 5)
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    with compiled():
        assert runtime.thread_count(1000) == 5
        assert_same_outcome(lambda: tokenizer(texts, padding=True), lambda: stock_twin(tokenizer)(texts, padding=True))
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    assert runtime.thread_count(1000) == 1


@pytest.mark.parametrize("source", ["dna", "dna-6mer", "smiles-atoms"])
@given(data=st.data())
def test_a_text_in_parts_equals_the_whole(source, data):
    tokenizer = shared_tokenizer(source)
    text = data.draw(texts_for(tokenizer).filter(str.isascii))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=4)))
    carry, ids = Carry(), []
    for index, (start, end) in enumerate(pairwise([0, *cuts, len(text)])):
        carry.is_open = index < len(cuts)
        ids += tokenizer.engine.encode(Texts([text[start:end]]), carry=carry).ids.tolist()
    assert ids == tokenizer.encode(text, add_special_tokens=False)


def test_a_full_table_and_large_ids_stay_exact(monkeypatch):
    monkeypatch.setattr(machine, "MAX_STATES", 40)
    generator = random.Random(0)
    with compiled():
        assert_same_ids(dt.load("dna-6mer"), ["".join(generator.choices("ACGT", k=50)) for _ in range(20)])
        backend = Tokenizer(models.WordLevel({"?": 0, "a": 40_000, "b": 70_000}, "?"))
        backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        ids, _ = Engine(backend, Policy()).encode(Texts(["a b c"]))
    assert (ids.tolist(), ids.dtype) == ([40_000, 70_000, 0], np.uint32)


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


@pytest.mark.parametrize("use_kernels", [False, True])
def test_encode_ragged_takes_bytes_and_arrow(use_kernels):
    tokenizer, texts = shared_tokenizer("dna"), ["AC", "", "Gé"]
    batches = [
        [b"AC", "", "Gé".encode()],
        np.array(texts),
        pa.array(["T", *texts])[1:],
        pa.array(texts, pa.large_string()),
        pa.array(texts).dictionary_encode(),
        pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    ]
    with compiled(use_kernels):
        for batch in batches:
            ids, offsets = tokenizer.encode_ragged(batch)
            assert (ids.tolist(), offsets.tolist()) == ([2, 4, 5, 3, 2, 3, 2, 6, 1, 3], [0, 4, 6, 10])
            assert (ids.dtype, offsets.dtype) == (np.uint8, np.int64)
        assert tokenizer.encode_ragged([]).offsets.tolist() == [0]
    assert shared_tokenizer("dplm2").encode_ragged(["M"]).ids.dtype == np.uint16


@pytest.mark.parametrize("use_kernels", [False, True])
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tok: tok(["A", None]), TypeError, "text 1 must be a str, not NoneType"),
        (lambda tok: tok(["A", "C"], ["A", 1.5]), TypeError, "text 1 must be a str, not float"),
        (lambda tok: tok(["A", 3], return_offsets_mapping=True), TypeError, "text 1 must be a str"),
        (lambda tok: tok(7), TypeError, "got int"),
        (lambda tok: tok(["A", "\ud800"]), ValueError, "text 1 is not valid Unicode"),
        (lambda tok: tok.encode_ragged("ACGT"), TypeError, "got one str"),
        (lambda tok: tok.encode_ragged([b"A\xff"]), ValueError, "text 0 is not valid Unicode"),
        (lambda tok: tok.encode_ragged(pa.array(["A", None])), TypeError, "text 1 must be a str, not null"),
        (lambda tok: tok.encode_ragged(pa.array([1])), TypeError, "int64"),
        (lambda tok: tok.decode([1.5]), TypeError, "must be integers"),
    ],
)
def test_bad_input_is_named(call, error, message, use_kernels):
    with compiled(use_kernels), pytest.raises(error, match=message):
        call(shared_tokenizer("dna"))


def test_a_repeated_call_follows_the_settings():
    tokenizer = dt.load("dna")
    for name, value in [
        ("padding_side", "left"),
        ("pad_token", "[EOS]"),
        ("model_max_length", 4),
        ("truncation_side", "left"),
    ]:
        before = tokenizer(["ACGT", "A"], padding=True, truncation=True)
        setattr(tokenizer, name, value)
        assert tokenizer(["ACGT", "A"], padding=True, truncation=True) != before


def test_large_lists_reach_arrow_as_they_are_then():
    rows = shared_tokenizer("dna")(["ACGT" * 100] * 50)["input_ids"]
    rows[0][1:] = [-100]
    assert pa.array(rows) == pa.array(list(rows))
    rows[1] = None
    assert pa.array(rows, pa.list_(pa.int8())).to_pylist() == rows
    assert type(pickle.loads(pickle.dumps(rows))) is list


def test_a_huge_text_that_needs_the_backend_is_refused():
    with pytest.raises(ValueError, match="'é' at index 2 needs the tokenizers backend"):
        shared_tokenizer("dna").encode_ragged(["ACé" + "A" * 2**24])


def test_backend_options_work_and_leave_no_trace():
    tokenizer = dt.load("smiles")
    before = tokenizer.backend_tokenizer.to_str()
    options = {"max_length": 4, "truncation": True, "padding": True, "stride": 1, "return_overflowing_tokens": True}
    for call in (options, {"return_offsets_mapping": True}, {"split_special_tokens": True}):
        assert tokenizer(["CCl<s>CCO", "C"], **call) == stock_twin(tokenizer)(["CCl<s>CCO", "C"], **call)
    assert tokenizer.backend_tokenizer.to_str() == before
    assert tokenizer("CClO").char_to_token(2) == 1
