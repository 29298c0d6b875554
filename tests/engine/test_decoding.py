"""Ids back to text."""

from unittest import mock

import pytest
from engine_support import texts_for
from hypothesis import given
from hypothesis import strategies as st
from support import CHECKPOINTS, PRESETS, compiled, shared_tokenizer, stock_twin
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

from domain_tokenizers.engine import Engine, Policy, Ragged
from domain_tokenizers.engine.decoder import Decoder
from domain_tokenizers.engine.texts import Texts


@pytest.mark.parametrize("source", PRESETS + CHECKPOINTS)
@given(data=st.data(), skip=st.booleans(), use_kernels=st.booleans())
def test_decode_equals_the_stock_class(source, data, skip, use_kernels):
    tokenizer = shared_tokenizer(source)
    rows = data.draw(st.lists(st.lists(st.integers(0, len(tokenizer) - 1), max_size=6), min_size=1, max_size=3))
    with compiled(use_kernels):
        decoded = tokenizer.batch_decode(rows, skip, clean_up_tokenization_spaces=False)
    assert decoded == [tokenizer.backend_tokenizer.decode(row, skip) for row in rows]


@pytest.mark.parametrize(
    "decoder", [decoders.ByteLevel(), decoders.WordPiece(), decoders.WordPiece(cleanup=False), decoders.Metaspace()]
)
@given(rows=st.lists(st.lists(st.integers(0, 11) | st.just(-100), max_size=6), min_size=1), skip=st.booleans())
def test_the_usual_decoders_run_on_the_engine(decoder, rows, skip):
    tokens = ["A", "##A", "##", ".", "n't", "\u2581A", "\u2581", "\u0120A", "\u00c3", "\u00a9"]
    backend = Tokenizer(models.WordLevel({token: index for index, token in enumerate(tokens)}, "A"))
    backend.add_tokens([AddedToken("<s>", special=True), "x y"])
    backend.decoder = decoder
    with mock.patch.object(Decoder, "_decode_by_backend", None):
        decoded = Engine(backend, Policy()).decoder.decode(Ragged.from_rows(rows), skip)
    assert decoded == [backend.decode([it for it in row if it >= 0], skip) for row in rows]


@pytest.mark.parametrize("source", PRESETS + CHECKPOINTS)
@given(data=st.data())
def test_tokenize_and_encode_equal_the_stock_class(source, data):
    tokenizer = shared_tokenizer(source)
    stock, text = stock_twin(tokenizer), data.draw(texts_for(tokenizer, clean=True))
    assert (tokenizer.tokenize(text), tokenizer.encode(text)) == (stock.tokenize(text), stock.encode(text))


@pytest.mark.parametrize(
    ("model", "pre_tokenizer", "text", "widths"),
    [
        (models.WordPiece({"?": 0, "A": 1, "##CG": 2}, unk_token="?"), None, "ACGCG", [1, 2, 2]),
        (models.BPE({"\u2581": 0, "A": 1, "\u2581A": 2}, [("\u2581", "A")]), pre_tokenizers.Metaspace(), "AA", [1, 1]),
        (models.BPE({"A": 0, "C</w>": 1}, [], end_of_word_suffix="</w>"), None, "AC", [1, 1]),
        (
            models.BPE({"C": 0, "\u0120": 1, "\u00c3": 2, "\u00a9": 3}, []),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
            "C \u00e9",
            [1, 1, 1, 0],
        ),
    ],
)
def test_tokens_are_spelled_as_the_texts_own_characters(model, pre_tokenizer, text, widths):
    backend = Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizer
    engine = Engine(backend, Policy())
    rows = engine.encode(Texts([text]))
    assert engine.decoder.spell(rows, skip_special_tokens=False) == [text]
    assert engine.decoder.widths[rows.ids].tolist() == widths
