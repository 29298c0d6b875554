import json

import pytest
from support import SHARED, needs_shared
from tokenizers import Tokenizer, models

import domain_tokenizers as dt
from domain_tokenizers.check import check, describe_engine


def problems(folder):
    findings = check(folder)
    assert all(finding.fix for finding in findings)
    return "\n".join(finding.problem for finding in findings)


def test_a_sound_folder_passes(write, tmp_path):
    dt.load("smiles", causal=True).save_pretrained(tmp_path)
    write("config.json", '{"model_type": "qwen2", "vocab_size": 128, "pad_token_id": 0, "eos_token_id": [2, 3]}')
    assert check(tmp_path) == []


@pytest.mark.parametrize(
    ("model", "is_decoder"),
    [
        ({"architectures": ["GPT2LMHeadModel"]}, True),
        ({"model_type": "llama"}, True),
        ({"model_type": "bert"}, False),
        ({"model_type": "llama", "architectures": ["LlamaForSequenceClassification"]}, False),
    ],
)
def test_a_decoder_whose_prompts_are_ended(model, is_decoder, write, tmp_path, monkeypatch):
    monkeypatch.setattr("domain_tokenizers.check._stock_differences", lambda *_: ())
    dt.load("arithmetic-digits").save_pretrained(tmp_path)
    write("config.json", json.dumps(model))
    assert ("ends every prompt with [EOS]" in problems(tmp_path)) == is_decoder


def test_it_says_why_a_tokenizer_is_off_the_engine():
    unigram = Tokenizer(models.Unigram([("[UNK]", 0), *((base, -1) for base in "ACGT")], 0))
    assert describe_engine(dt.load("dna")) == "runs on the engine"
    assert "Unigram" in describe_engine(dt.DnaTokenizer(tokenizer_object=unigram)).partition("not on the engine")[2]


def test_disagreeing_files(write, tmp_path):
    dt.load("dna", mask_token="[MASK]").save_pretrained(tmp_path)
    write("config.json", '{"model_type": "gpt2", "vocab_size": 8, "pad_token_id": 0, "bos_token_id": 50256}')
    write("generation_config.json", '{"eos_token_id": 2}')
    write("special_tokens_map.json", '{"pad_token": "[EOS]"}')
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    write("tokenizer_config.json", json.dumps(config | {"sep_token": "[SEP]"}))
    found = problems(tmp_path)
    assert "past the model's vocab_size of 8" in found
    assert "config.json has bos_token_id 50256, but the tokenizer's is 2" in found
    assert "generation_config.json has eos_token_id 2" in found
    assert "pad_token is '[EOS]' in special_tokens_map.json" in found
    assert "'[SEP]' is named in a config file" in found


def test_stock_auto_tokenizer_giving_other_ids(write, tmp_path):
    write("tokenizer.json", dt.load("dna").backend_tokenizer.to_str())
    write("config.json", '{"model_type": "qwen2"}')
    assert "stock AutoTokenizer loads it as Qwen2Tokenizer" in problems(tmp_path)


@needs_shared
@pytest.mark.parametrize(("name", "problem"), [("dplm2", "8229"), ("arithmetic", "[UNK]"), ("smiles", "[Na+]")])
def test_the_published_faults_are_found(name, problem):
    assert problem in problems(SHARED / "reference" / name)
