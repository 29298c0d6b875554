"""A text in pieces equals the text whole."""

import numpy as np
import pyarrow as pa
import pytest
from engine_support import TEXTS, in_pieces, kernel_only, pipelines, stock_ids, texts_for
from hypothesis import given
from hypothesis import strategies as st
from support import compiled, shared_tokenizer, stock_twin
from tokenizers import Tokenizer, models, normalizers

from domain_tokenizers.engine import Carry, Engine, Policy
from domain_tokenizers.engine.texts import Texts


def joined(parts):
    return [token_id for part in parts for token_id in part.ids.tolist()]


def cuts_of(data, text):
    return data.draw(st.lists(st.integers(0, len(text)), min_size=1, max_size=5))


@pytest.mark.parametrize("source", ["dna", "dna-6mer", "smiles-atoms"])
@given(data=st.data(), as_bytes=st.booleans(), use_kernels=st.booleans())
def test_a_preset_in_pieces_equals_the_whole(source, data, as_bytes, use_kernels):
    tokenizer = shared_tokenizer(source)
    text = data.draw(texts_for(tokenizer))
    whole = text.encode() if as_bytes else text
    with compiled(use_kernels):
        parts = in_pieces(tokenizer.engine.encode, whole, cuts_of(data, whole), add_special_tokens=True)
    assert joined(parts) == stock_twin(tokenizer).encode(text)


@given(backend=pipelines(), data=st.data(), is_covered=st.sampled_from([True, True, True, False]))
def test_any_pipeline_in_pieces_equals_the_whole(backend, data, is_covered):
    if not is_covered:
        backend.normalizer = normalizers.Prepend("a")
    engine = Engine(backend, Policy())
    for text in data.draw(st.lists(TEXTS, min_size=3, max_size=3)):
        with compiled():
            parts = in_pieces(engine.encode, text.encode(), cuts_of(data, text.encode()))
        assert [joined(parts)] == stock_ids(backend, [text])


def test_an_accent_in_the_next_piece_joins_its_letter():
    backend = Tokenizer(models.BPE({"?": 0, "e": 1, "\u1ec7": 2}, [], unk_token="?"))
    backend.normalizer = normalizers.NFC()
    assert joined(in_pieces(Engine(backend, Policy()).encode, "ee\u0323\u0302e", [2, 3])) == [1, 2, 1]


def test_whole_texts_go_between_two_pieces():
    engine, open_text = shared_tokenizer("dna").engine, Carry(is_open=True)
    assert engine.encode(Texts(["A", "C"]), True, open_text).tolist() == [[2, 4, 3], [2, 5]]
    assert engine.encode(Texts.of(pa.array(["G", "T", "A"])), True, open_text).tolist() == [[6, 3], [2, 7, 3], [2, 4]]
    with pytest.raises(TypeError, match="text 2 must be a str"):
        engine.encode(Texts(["A", "C", None, "G"]), True, open_text)


def test_a_chromosome_with_a_no_break_space_needs_no_backend():
    tokenizer, repeats = shared_tokenizer("dna-6mer"), 2**24 // 6
    start, end = "ACGTAC" * repeats, "GG\u00a0TTAACCGGT"
    expected = tokenizer.encode(end, add_special_tokens=False)
    with kernel_only():
        whole = tokenizer.encode_ragged([start + end], add_special_tokens=False).ids
        parts = in_pieces(tokenizer.engine.encode, (start + end).encode(), [1 << 20, len(start) + 3])
    assert whole[repeats:].tolist() == expected and len(set(whole[:repeats].tolist())) == 1
    assert np.array_equal(np.concatenate([part.ids for part in parts]), whole)


def test_a_text_that_is_too_long_for_the_backend_is_refused():
    engine, text = Engine(Tokenizer(models.Unigram([("?", 0.0), ("a", -1.0)], 0)), Policy()), "a" * (2**24 + 1)
    with pytest.raises(ValueError, match=r"limited to 16,777,216 characters.*Unigram"):
        in_pieces(engine.encode, text, [5, len(text)])
    with pytest.raises(ValueError, match=r"limited to 16,777,216 characters.*Unigram"):
        engine.encode(Texts([text]))


def test_a_text_that_ends_inside_a_character_is_refused():
    with pytest.raises(ValueError, match="not valid Unicode"):
        in_pieces(shared_tokenizer("dna").engine.encode, b"AC\xc3", [1])
