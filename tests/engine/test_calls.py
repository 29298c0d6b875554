"""The `transformers` calls against the stock class."""

import copy
import pickle
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pyarrow as pa
import pytest
import yaml
from engine_support import OPTIONS, assert_same_outcome, texts_for
from hypothesis import given
from hypothesis import strategies as st
from support import CHECKPOINTS, MAIN_PRESETS, compiled, example_texts, shared_tokenizer, stock_twin

import domain_tokenizers as dt
from domain_tokenizers.bridge.call import Call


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


@pytest.mark.parametrize("source", MAIN_PRESETS)
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    "options",
    [
        {"padding": True},
        {"padding": True, "truncation": True, "max_length": 8, "pad_to_multiple_of": 4, "padding_side": "left"},
        {"padding": "max_length", "truncation": True, "max_length": 30, "add_special_tokens": False},
    ],
)
def test_a_small_padded_batch_is_one_call_of_a_kernel(source, side, options, monkeypatch):
    tokenizer = shared_tokenizer(source, truncation_side=side)
    texts, options = ["", *example_texts(tokenizer)], options | {"return_tensors": "pt"}
    with compiled():
        tokenizer(texts, **options)
        monkeypatch.setattr(Call, "rows", None)
        assert_same_outcome(lambda: tokenizer(texts, **options), lambda: stock_twin(tokenizer)(texts, **options))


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


def test_large_lists_are_plain_to_yaml():
    rows = shared_tokenizer("dna")(["ACGT" * 100] * 11)["input_ids"]
    assert type(rows) is not list
    assert yaml.safe_dump(rows) == yaml.dump(rows) == yaml.safe_dump(list(rows))


def test_a_pickled_result_is_the_stock_one():
    tokenizer, texts = shared_tokenizer("dna"), ["ACGT private words", "A"]
    batch = tokenizer(texts, truncation=True, max_length=4)
    pickled = pickle.dumps(batch)
    assert b"private" not in pickled and b"vocab" not in pickled and b"domain_tokenizers" not in pickled
    assert pickle.loads(pickled) == batch and pickle.loads(pickled).word_ids(1) == [None, 0, None]


def test_a_result_is_copied_and_sent_between_processes_without_the_backend():
    batch = shared_tokenizer("dna")(["AC", "A"])
    copies = [copy.deepcopy(batch), pickle.loads(ForkingPickler.dumps(batch))]
    assert not any("_built" in vars(result) for result in [batch, *copies])
    assert [(result == batch, result.word_ids(1)) for result in copies] == [(True, [None, 0, None])] * 2


def test_backend_options_work_and_leave_no_trace():
    tokenizer = dt.load("smiles")
    before = tokenizer.backend_tokenizer.to_str()
    options = {"max_length": 4, "truncation": True, "padding": True, "stride": 1, "return_overflowing_tokens": True}
    for call in (options, {"return_offsets_mapping": True}, {"split_special_tokens": True}):
        assert tokenizer(["CCl<s>CCO", "C"], **call) == stock_twin(tokenizer)(["CCl<s>CCO", "C"], **call)
    assert tokenizer.backend_tokenizer.to_str() == before
    assert tokenizer("CClO").char_to_token(2) == 1
