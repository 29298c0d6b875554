"""Packed rows stay apart, or the model is refused."""

import pytest
import torch
import transformers
from support import shared_tokenizer, tiny_gpt2

from domain_tokenizers.training import CausalLMCollator

TEXTS = ["ACNGT", "TTGACA", "G"]
SIZE = {"hidden_size": 16, "num_hidden_layers": 2}
ATTENTION = {"num_attention_heads": 2, "num_key_value_heads": 2, "intermediate_size": 16}
MODELS = {
    "gpt2": {"n_head": 2},
    "llama": ATTENTION,
    "mamba": {"state_size": 4},
    "jamba": ATTENTION | {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2, "use_mamba_kernels": False},
    "rwkv": {},
    "bloom": {"n_head": 2},
    "mpt": {"n_heads": 2},
}


def tiny(kind):
    torch.manual_seed(0)
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.AutoConfig.for_model(kind, vocab_size=8, **ids, **SIZE, **MODELS[kind])
    return transformers.AutoModelForCausalLM.from_config(config)


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_packed_rows_do_not_see_each_other(kind):
    tokenizer, model = shared_tokenizer("dna"), tiny(kind)
    packed, padded = CausalLMCollator(tokenizer, packing=True, model=model)(TEXTS), CausalLMCollator(tokenizer)(TEXTS)
    assert model.training and all(parameter.grad is None for parameter in model.parameters())
    assert packed["position_ids"].tolist() == [[*range(7), *range(8), *range(3)]]
    assert padded["labels"][0].tolist() == [-100, 4, 5, -100, 6, 7, 3, -100]
    together, apart = model.eval()(**packed), model(**padded)
    assert torch.allclose(together.logits[0], apart.logits[padded["attention_mask"] == 1], atol=1e-5)
    assert torch.allclose(together.loss, apart.loss)


@pytest.mark.parametrize("kind", ["mamba", "jamba", "rwkv", "bloom", "mpt"])
def test_a_model_that_would_mix_the_rows_is_refused(kind):
    with pytest.raises(ValueError, match=r"ForCausalLM lets one packed row see .* packing=False"):
        CausalLMCollator(shared_tokenizer("dna"), packing=True, model=tiny(kind))


def test_a_model_under_lora_is_tried_too():
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(tiny("llama"), LoraConfig(task_type="CAUSAL_LM"))
    assert len(CausalLMCollator(shared_tokenizer("dna"), packing=True, model=model)(TEXTS)["input_ids"]) == 1


def test_packing_without_a_model_says_that_it_is_unchecked():
    tokenizer = shared_tokenizer("dna")
    with pytest.warns(UserWarning, match="unchecked without model="):
        batch = CausalLMCollator(tokenizer, packing=True)(TEXTS)
    assert tiny_gpt2(tokenizer)(**batch).loss > 0
