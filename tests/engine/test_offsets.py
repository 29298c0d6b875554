"""Offsets, words and overflowing tokens against the stock class."""

from functools import partial

import pytest
from engine_support import ASCII_TEXTS, TEXTS, assert_same_outcome, kernel_only, pipelines
from hypothesis import given
from hypothesis import strategies as st
from support import MAIN_PRESETS, compiled, example_texts, shared_tokenizer, stock_twin
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from domain_tokenizers.bridge.encoding import EncodingOnEngine

ENDS = [("[", 90), ("]", 91)]
POST_PROCESSORS = [
    None,
    processors.BertProcessing(*ENDS),
    processors.RobertaProcessing(*ENDS, add_prefix_space=False),
    processors.RobertaProcessing(*ENDS, add_prefix_space=True),
    processors.ByteLevel(trim_offsets=True),
    processors.TemplateProcessing("[ $A ]", "[ $A ] $B:1 ]:1", ENDS),
    processors.TemplateProcessing("$A ]", "$A ] $B ]", ENDS),
]
OPTIONS = st.fixed_dictionaries(
    {
        "truncation": st.sampled_from([True, "only_second"]),
        "max_length": st.integers(12, 18),
        "stride": st.integers(0, 2),
        "return_overflowing_tokens": st.booleans(),
        "return_offsets_mapping": st.sampled_from([True, True, False]),
        "return_token_type_ids": st.booleans(),
        "add_special_tokens": st.booleans(),
        "padding": st.booleans(),
        "padding_side": st.sampled_from(["left", "right"]),
        "return_tensors": st.sampled_from([None, "np"]),
    }
)


def answers(batch, sequences):
    rows = range(len(batch["input_ids"]))
    tokens = [batch.char_to_token(row, at, text) for row in rows for at in range(12) for text in range(sequences)]
    return tokens, [batch.word_ids(row) for row in rows]


@given(
    backend=pipelines(),
    post_processor=st.sampled_from(POST_PROCESSORS),
    pairs=st.lists(st.tuples(ASCII_TEXTS.map(lambda text: text[:9]), ASCII_TEXTS | TEXTS), min_size=2, max_size=4),
    options=OPTIONS,
    side=st.sampled_from(["left", "right"]),
    use_kernels=st.booleans(),
)
def test_offsets_and_windows_equal_the_stock_class(backend, post_processor, pairs, options, side, use_kernels):
    backend.post_processor = post_processor
    ours, stock = (
        kind(tokenizer_object=Tokenizer.from_str(backend.to_str()), pad_token="<pad>", truncation_side=side)
        for kind in (EncodingOnEngine, PreTrainedTokenizerFast)
    )
    first, second = map(list, zip(*pairs, strict=True))
    for inputs in [(second,), (first, second)]:
        # The backend panics where a text is cut to no more than the stride.
        call = options | ({"stride": 0} if len(inputs) == 2 and options["truncation"] is not True else {})
        with compiled(use_kernels):
            batch, expected = assert_same_outcome(partial(ours, *inputs, **call), partial(stock, *inputs, **call))
            if batch is not None:
                assert answers(batch, len(inputs)) == answers(expected, len(inputs))
                assert [row.ids for row in batch.encodings] == [row.ids for row in expected.encodings]


@pytest.mark.parametrize("source", [*MAIN_PRESETS, "dna-6mer"])
@pytest.mark.parametrize("return_tensors", [None, "pt"])
def test_offsets_and_windows_stay_on_the_kernel(source, return_tensors):
    tokenizer = shared_tokenizer(source)
    options = {"max_length": 6, "truncation": True, "stride": 1, "padding": True, "return_tensors": return_tensors}
    inputs = {"return_offsets_mapping": True, "return_overflowing_tokens": True, "text": example_texts(tokenizer) * 9}
    stock = stock_twin(tokenizer)
    with kernel_only():
        batch, expected = assert_same_outcome(
            lambda: tokenizer(**inputs, **options), lambda: stock(**inputs, **options)
        )
        assert answers(batch, 1) == answers(expected, 1)


def test_offsets_drift_as_the_stock_class_lets_them():
    backend = Tokenizer(models.BPE({"M": 0, "K": 1}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    texts = ["xMK", " MKM", "MxxK M"]
    batch = EncodingOnEngine(tokenizer_object=backend)(texts, return_offsets_mapping=True)
    assert batch["offset_mapping"] == [row.offsets for row in backend.encode_batch(texts)]
