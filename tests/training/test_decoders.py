"""`causal=True`, and the other options that change a template, with the real pipeline and TRL's trainers."""

import pytest
from datasets import Dataset
from support import run_python, tiny_gpt2
from transformers import AutoTokenizer, Trainer, TrainingArguments, pipeline
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import domain_tokenizers as dt

# A prompt and its answer. ARC and DPLM2 write their own start and end tokens.
CASES = {
    **dict.fromkeys(["dna", "dna-iupac", "dna-6mer"], ("ACGTAC", "GG")),
    **dict.fromkeys(["smiles", "smiles-atoms"], ("CCO>>", "CC=O")),
    **dict.fromkeys(["arithmetic", "arithmetic-digits"], ("12+34=", "46")),
    "protein": ("MKT", "AY"),
    "arc": ("<s><arc_1>", "<arc_nl></s>"),
    "dplm2": ("<cls_aa>MK", "T<eos_aa>"),
}
QUIET = {"use_cpu": True, "bf16": False, "report_to": [], "max_steps": 1, "save_strategy": "no", "disable_tqdm": True}


def framed(tokenizer, text):
    ids = tokenizer.encode(text, add_special_tokens=False)
    return ids if tokenizer.writes_own_specials else [tokenizer.bos_token_id, *ids]


def watched(model, monkeypatch):
    """The prompts that reach `generate`."""
    prompts, generate = [], model.generate

    def record(*args, **kwargs):
        prompts.extend(kwargs["input_ids"].tolist())
        return generate(*args, **kwargs)

    monkeypatch.setattr(model, "generate", record)
    return prompts


@pytest.mark.parametrize("preset", CASES)
def test_the_pipeline_leaves_a_prompt_open(preset, monkeypatch):
    tokenizer, prompt = dt.load(preset, causal=True), CASES[preset][0]
    prompts = watched(model := tiny_gpt2(tokenizer), monkeypatch)
    pipeline("text-generation", model, tokenizer=tokenizer, device="cpu")(prompt, max_new_tokens=2)
    assert prompts == [framed(tokenizer, prompt)]


@pytest.mark.parametrize("preset", CASES)
@pytest.mark.parametrize("is_pair", [False, True])
def test_sft_ends_an_answer_once(preset, is_pair, tmp_path):
    tokenizer, (prompt, answer) = dt.load(preset, causal=True), CASES[preset]
    rows = Dataset.from_list([{"prompt": prompt, "completion": answer} if is_pair else {"text": prompt + answer}])
    trainer = SFTTrainer(
        tiny_gpt2(tokenizer), SFTConfig(tmp_path, **QUIET), train_dataset=rows, processing_class=tokenizer
    )
    batch = next(iter(trainer.get_train_dataloader()))
    expected = framed(tokenizer, prompt + answer) + [tokenizer.eos_token_id] * (not tokenizer.writes_own_specials)
    assert batch["input_ids"].tolist() == [expected]
    assert batch["labels"][0, -1] == tokenizer.eos_token_id


@pytest.mark.parametrize("preset", CASES)
def test_grpo_leaves_a_prompt_open(preset, tmp_path, monkeypatch):
    tokenizer, prompt = dt.load(preset, causal=True), CASES[preset][0]
    prompts = watched(model := tiny_gpt2(tokenizer), monkeypatch)
    config = GRPOConfig(tmp_path, num_generations=2, per_device_train_batch_size=2, max_completion_length=3, **QUIET)

    def reward(completions, **columns):
        return list(map(len, completions))

    GRPOTrainer(model, reward, config, Dataset.from_list([{"prompt": prompt}]), processing_class=tokenizer).train()
    assert prompts == [framed(tokenizer, prompt)] * 2


def test_both_options_outlive_a_trainer(tmp_path):
    tokenizer = dt.load("smiles", causal=True, portable=True)
    Trainer(tiny_gpt2(tokenizer), TrainingArguments(tmp_path, use_cpu=True), processing_class=tokenizer).save_model()
    again = dt.load(tmp_path)
    assert (again.causal, again.portable, again.encode("CO")) == (True, True, [2, 4, 8])
    code = """
import sys, transformers
tok = transformers.AutoTokenizer.from_pretrained(sys.argv[1], trust_remote_code=False)
print(tok.encode("CO"), tok.eos_token_id, "domain_tokenizers" in sys.modules)
"""
    assert run_python(code, tmp_path).stdout == "[2, 4, 8] 2 False\n"
    with pytest.raises(ValueError, match="saved with causal=True"):
        dt.load(tmp_path, causal=False)


def test_what_cannot_be_portable_is_refused_at_load():
    assert not dt.load("arithmetic-digits", reverse_digits=True).can_be_portable
    with pytest.raises(ValueError, match="cannot express reverse_digits=True"):
        dt.load("arithmetic-digits", reverse_digits=True, portable=True)


@pytest.mark.parametrize(
    ("preset", "options", "single", "pair"),
    [
        ("dna", {"add_eos_token": False}, [2, 5], [5, 5]),
        ("dna", {"add_bos_token": False}, [5, 3], [5, 5]),
        ("dna", {"add_bos_token": True}, [2, 5, 3], [5, 5]),
        ("dna", {"eos_token": "<end>"}, [2, 5, 8], [5, 5]),
        ("smiles", {"add_bos_token": True}, [2, 4, 2], [2, 4, 2, 4, 3]),
        ("protein", {"add_eos_token": False}, [0, 23], [0, 23, 2, 23]),
        ("protein", {"causal": True}, [0, 23], [0, 23, 23]),
        ("protein", {"causal": True, "add_bos_token": False}, [23], [23, 23]),
    ],
)
def test_an_option_changes_only_what_it_names(preset, options, single, pair, tmp_path):
    tokenizer = dt.load(preset, **options)
    tokenizer.save_pretrained(tmp_path)
    for loaded in (tokenizer, AutoTokenizer.from_pretrained(tmp_path)):
        assert (loaded.encode("C"), loaded.encode("C", "C")) == (single, pair)
        assert loaded.add_bos_token == (single[0] == loaded.bos_token_id)
        assert loaded.add_eos_token == (single[-1] == loaded.eos_token_id)
