"""Abacus positions are the same in training and in `generate`."""

import pytest
import torch
from support import shared_tokenizer, tiny_gpt2

from domain_tokenizers.training import CausalLMCollator, use_positions


def test_the_collator_gives_positions_with_an_offset_for_each_row():
    tokenizer = shared_tokenizer("arithmetic-digits", causal=True)
    batch = CausalLMCollator(tokenizer, positions=tokenizer.abacus_positions, max_offset=5, seed=0)(["12+3=15"] * 60)
    expected = {(0, k + 1, k + 2, 0, k + 1, 0, k + 1, k + 2, 0) for k in range(6)}
    assert set(map(tuple, batch["position_ids"].tolist())) == expected


@pytest.mark.parametrize("use_cache", [True, False])
@pytest.mark.parametrize("prompts", [["12+345="], ["12+345=", "1+1="]])
def test_generate_scores_each_token_as_training_does(prompts, use_cache):
    tokenizer = shared_tokenizer("arithmetic-digits", causal=True)
    model, prompt = tiny_gpt2(tokenizer), tokenizer.prompt(prompts, return_tensors="pt")
    options = {"suppress_tokens": list(range(10, 24)), "output_logits": True, "return_dict_in_generate": True}
    with use_positions(model, tokenizer.abacus_positions):
        output = model.generate(**prompt, max_new_tokens=4, use_cache=use_cache, **options)
    collator = CausalLMCollator(tokenizer, positions=tokenizer.abacus_positions)
    for ids, logits in zip(output.sequences, torch.stack(output.logits, 1), strict=True):
        assert torch.allclose(model(**collator([tokenizer.parse(ids)])).logits[0, -6:-2], logits, atol=1e-5)
    stock = model.generate(**prompt, max_new_tokens=4, **options)
    assert not torch.allclose(stock.logits[0], output.logits[0], atol=1e-5)
