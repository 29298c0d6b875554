import json
import random

import pytest
from support import PRESETS, compiled, example_texts, shared_tokenizer, stock_twin
from transformers import AutoTokenizer

from domain_tokenizers.corpus import extend
from domain_tokenizers.testing import CHECKS


@pytest.mark.parametrize("preset", PRESETS)
def test_learned_tokens_append_shorten_and_survive_saving(preset, write, tmp_path):
    base = shared_tokenizer(preset)
    texts = example_texts(base)
    lines = map(json.dumps, base.examples) if preset == "arc" else texts
    result = extend(base, write("x.txt", "\n".join([*lines] * 3)), add=5)
    extended = result.tokenizer
    assert extended.get_vocab() == base.get_vocab() | {token: len(base) + at for at, token in enumerate(result.tokens)}
    assert len(result.tokens) == 5
    for tokenizer, figure in ((base, result.tokens_per_record_before), (extended, result.tokens_per_record_after)):
        assert figure == len(tokenizer.encode_ragged(texts).ids) / len(texts)
    assert result.tokens_per_record_after < result.tokens_per_record_before
    extended.save_pretrained(tmp_path / "new")
    assert AutoTokenizer.from_pretrained(tmp_path / "new")(texts) == stock_twin(extended)(texts)
    for check in CHECKS:
        check(extended)


def test_a_learned_token_never_cuts_an_atom_even_when_extended_twice(write):
    path = write("x.smi", "CCCCCCCC\nBrCCBr\n" * 9)
    once = extend(shared_tokenizer("smiles"), path, add=1).tokenizer
    twice = extend(once, path, add=1).tokenizer
    assert once.tokenize("CCCl") == twice.tokenize("CCCl") == ["CC", "Cl"]
    assert twice.tokenize("CCCCl") == ["CC", "C", "Cl"]


def test_a_long_record_is_sampled_repeatably(write, monkeypatch):
    monkeypatch.setitem(extend.__globals__, "SAMPLE_TOKENS", 5000)
    sequence = "".join(random.Random(0).choices(["ACGTTG", "GGA", "N", "T"], k=20_000))
    results = [extend(shared_tokenizer("dna"), write("x.fa", f">a\n{sequence}\n"), add=30) for _ in range(2)]
    assert results[0].tokens == results[1].tokens and "acgttg" in results[0].tokens
    with compiled():
        assert results[0].tokenizer([sequence]) == stock_twin(results[0].tokenizer)([sequence])
