"""Ids back to text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CHECKPOINTS, PRESETS, compiled, shared_tokenizer
from tokenizers import Tokenizer, models, pre_tokenizers

from domain_tokenizers.engine import Engine, Policy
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
