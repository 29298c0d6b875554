"""Domains grafted onto a small LLM that is made here. The slow tests take a published one."""

import json
import sys

import pytest
import torch
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from peft import AutoPeftModelForCausalLM, LoraConfig
from rdkit import Chem
from stand_ins import CHATML, SMOL, small_llm
from support import DATA, PRESETS, ROOT, SHARED, needs_shared, real_smiles, run_python, shared_tokenizer
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import SFTConfig, SFTTrainer

import domain_tokenizers as dt
from domain_tokenizers.training import CausalLMCollator, constrain

BRACKETS = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
    "{% else %} {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
)
PROSE = ["CO", "ACT", "12+30", "Is CC(=O)O an acid?", "<s><arc_1></s> [nH] 0042 <smiles|", "naïve\t\r\n  日本\x04"]
CHAT = [
    {"role": "user", "content": "A salt?"},
    {"role": "assistant", "content": "Which one?"},
    {"role": "user", "content": "Any."},
    {"role": "assistant", "content": "Soap."},
]


def small_model(size, is_tied=True):
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    ids = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    return LlamaForCausalLM(LlamaConfig(vocab_size=size, tie_word_embeddings=is_tied, **shape, **ids)).eval()


@pytest.fixture(scope="module")
def base():
    return small_llm()


@pytest.fixture(scope="module")
def llm(base):
    return dt.graft(base, "smiles", "dna", "arithmetic-digits", "arc")


def learned(llm, batch):
    return [llm.decode(row[row != -100]) for row in batch["labels"]]


@given(st.text() | st.lists(st.sampled_from(PROSE)).map("".join))
def test_ordinary_text_keeps_its_ids(base, llm, text):
    assert llm(text) == base(text)
    assert llm.decode(llm.encode(text)) == base.decode(base.encode(text))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_value_has_the_domains_own_tokens(base, preset):
    own, llm = shared_tokenizer(preset), dt.graft(base, preset)
    for value in own.examples:
        own_ids, ids = own.encode(own.render(value), add_special_tokens=False), llm.encode(llm.render(value))
        assert len(ids) == len(own_ids) and set(ids) <= set(llm.new_ids)
        around = llm.encode(f"It is {llm.render(value)}, I think.<|end|>")
        assert llm.parse(around) == llm.parse(llm.decode(around, skip_special_tokens=True)) == own.parse(own_ids)
    assert len(base) == min(llm.new_ids)


def test_the_source_is_left_alone():
    size = len(source := small_llm())
    dt.graft(source, "dna")
    assert len(source) == size


def test_several_domains(llm):
    values = ["CC(=O)O", "ACGTN", "12+30=42", [[1, 2], [3, 4]]]
    assert llm.parse_all(" and ".join(map(llm.render, values))) == values
    with pytest.raises(ValueError, match="pass domain="):
        llm.render("CCN")
    assert llm.render("CCN", "dna") != llm.render("CCN", "smiles")
    assert llm.parse_all(llm.render([[5]], compact=True) + llm.render([[6]])) == [[[5]], [[6]]]
    with pytest.raises(ValueError, match="there are 0"):
        llm.parse(llm.encode("I do not know."))


def test_grafting_again_keeps_the_earlier_ids(base, tmp_path):
    first = dt.graft(base, "smiles")
    first.save_pretrained(tmp_path)
    second = dt.graft(tmp_path, "arc")
    assert second.encode(second.render("CCl")) == first.encode(first.render("CCl"))
    assert list(second.grafts) == ["smiles", "arc"]
    with pytest.raises(ValueError, match="already"):
        dt.graft(second, "smiles-atoms")


def test_a_domain_keeps_its_options(base, tmp_path):
    dt.graft(base, dt.load("arithmetic-digits", reverse_digits=True)).save_pretrained(tmp_path)
    llm = dt.load(tmp_path)
    assert llm.render("12") == "<arithmetic|2|><arithmetic|1|>"
    assert llm.parse(llm.render("12+30")) == "12+30"


@pytest.mark.parametrize(
    ("preset", "value"), [("dna", "ACRT"), ("smiles", "C?C"), ("dna", "A[PAD]"), ("arithmetic", "100+1")]
)
def test_no_symbol_is_lost(base, preset, value):
    with pytest.raises(ValueError):
        dt.graft(base, preset).render(value)


@needs_shared
def test_a_vocabulary_that_drops_symbols_is_refused_there(base):
    llm = dt.graft(base, SHARED / "checkpoints/chemberta-2")
    assert llm.parse(llm.render("CCO")) == "CCO"
    with pytest.raises(ValueError, match="drops symbols"):
        llm.render("C[C@H](Cl)O")


def test_a_plugin(base, tmp_path):
    base.save_pretrained(tmp_path / "base")
    code = """
import sys, domain_tokenizers as dt, chess_tokenizer
dt.graft(sys.argv[1] + "/base", "chess").save_pretrained(sys.argv[1])
llm = dt.load(sys.argv[1])
game = llm.grafts["chess"].tokenizer.examples[0]
assert llm.parse(llm.encode("Play " + llm.render(game))) == game
"""
    run_python(code, tmp_path, env={"PYTHONPATH": f"{ROOT}:{ROOT / 'examples/chess_plugin'}"})


def test_the_saved_folder_needs_nothing_of_ours(llm, tmp_path):
    llm.save_pretrained(tmp_path)
    chat = [{"role": "user", "content": f"CO or {llm.render('CO')}? {llm.render([[7]], compact=True)}"}]
    code = """
import json, sys
sys.modules["domain_tokenizers"] = None
from transformers import AutoTokenizer
print(AutoTokenizer.from_pretrained(sys.argv[1]).apply_chat_template(json.loads(sys.argv[2]))["input_ids"])
"""
    ids = json.loads(run_python(code, tmp_path, json.dumps(chat), stdin=None).stdout)
    assert ids == llm.apply_chat_template(chat)["input_ids"]
    assert dt.load(tmp_path).parse_all(ids) == ["CO", [[7]]]

    AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "again")
    assert dt.load(tmp_path / "again").parse_all(ids) == ["CO", [[7]]]


@pytest.mark.parametrize("spare", [0, 10, 5000])
@pytest.mark.parametrize("is_tied", [True, False])
def test_resize(base, llm, is_tied, spare):
    model = small_model(len(base) + spare, is_tied)
    layers = (model.get_input_embeddings, model.get_output_embeddings)
    before = [layer().weight.detach().clone() for layer in layers]
    llm.resize(model)
    (chlorine,) = llm.encode(llm.render("Cl"))
    for old, layer in zip(before, layers, strict=True):
        new = layer().weight
        assert len(new) == max(len(llm), len(old)) == model.config.vocab_size
        assert torch.equal(new[: len(base)], old[: len(base)]) and torch.equal(new[len(llm) :], old[len(llm) :])
        assert torch.allclose(new[chlorine], old[base.encode("Cl")].mean(dim=0))
    assert (layers[0]().weight is layers[1]().weight) == is_tied

    with torch.no_grad():
        layers[0]().weight[chlorine] = 7
    llm.resize(model)
    assert (layers[0]().weight[chlorine] == 7).all()


@pytest.mark.parametrize("spare", [0, 5000])
@pytest.mark.parametrize("is_tied", [True, False])
def test_lora_trains_and_saves_the_new_tokens(base, llm, is_tied, spare, tmp_path):
    small_model(len(base) + spare, is_tied).save_pretrained(tmp_path / "base")
    model = LlamaForCausalLM.from_pretrained(tmp_path / "base")
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules=["q_proj"], trainable_token_indices=llm.resize(model))
    rows = Dataset.from_list([{"prompt": "Salt: ", "completion": llm.render("[Na+].[Cl-]")}])
    settings = SFTConfig(tmp_path / "lora", max_steps=2, learning_rate=0.1, bf16=False, save_strategy="no")
    trainer = SFTTrainer(model, settings, train_dataset=rows, processing_class=llm, peft_config=lora)
    model, sodium = trainer.model, llm.encode(llm.render("[Na+]"))
    layers = (model.get_input_embeddings(), model.get_output_embeddings())
    before = [layer.weight.detach().clone() for layer in layers]
    trainer.train()
    trainer.save_model()
    for old, layer in zip(before, layers, strict=True):
        assert torch.equal(layer.weight[: len(base)], old[: len(base)])
        assert not torch.allclose(layer.weight[sodium], old[sodium], atol=0.01)

    batch = CausalLMCollator(dt.load(tmp_path / "lora"))(list(rows))
    again = AutoPeftModelForCausalLM.from_pretrained(tmp_path / "lora")
    assert torch.allclose(again(**batch).logits, model.eval()(**batch).logits, atol=1e-6)


@pytest.mark.parametrize(("template", "space"), [(CHATML, ""), (BRACKETS, " ")])
def test_only_the_assistants_turns_are_learned(template, space):
    llm = dt.graft(small_llm(template, starts_texts=True), "smiles")
    ids = llm.apply_chat_template(CHAT)["input_ids"]
    rows = [{"messages": CHAT}, CHAT, {"text": llm.apply_chat_template(CHAT, tokenize=False)}, {"input_ids": ids}]
    collator = CausalLMCollator(llm, answer_only=True)
    for batch in (collator(rows), *(collator([row]) for row in rows)):
        assert all(row == ids for row in batch["input_ids"].tolist())
        assert set(learned(llm, batch)) == {f"{space}Which one?<|end|>{space}Soap.<|end|>"}
    rows = [{"prompt": CHAT[:3], "completion": CHAT[3:]}, {"prompt": "Salt: ", "completion": llm.render("O")}]
    assert learned(llm, collator(rows)) == [f"{space}Soap.<|end|>", "<smiles|O|><|end|>"]
    with pytest.raises(ValueError, match="row 1 of the batch has no turn of the assistant"):
        collator([CHAT, CHAT[:1]])


def test_a_plain_text_is_ended(llm):
    assert learned(llm, CausalLMCollator(llm)(["a salt", "a salt<|end|>"])) == [" salt<|end|>"] * 2


@pytest.mark.parametrize("preset", ["smiles", "smiles-atoms", "dna", "arithmetic", "arc", "protein", "dplm2"])
def test_a_completion_is_one_value(base, preset):
    llm, model = dt.graft(base, preset), small_model(len(base))
    llm.resize(model)
    value = llm.render(shared_tokenizer(preset).examples[0])
    prompts = llm.prompt(["Write one (any). C1", f"Like {value}, but new:"], return_tensors="pt")
    options = {"do_sample": True, "top_k": 0, "num_return_sequences": 10, "max_new_tokens": 24}
    output = model.generate(**prompts, **options, logits_processor=[constrain(llm, 24)])
    for row in output[:, prompts["input_ids"].shape[1] :].tolist():
        assert set(row[: row.index(llm.eos_token_id)]) <= set(llm.new_ids)
        assert llm.parse(row)
        assert not preset.startswith("smiles") or Chem.MolFromSmiles(llm.parse(row))


def test_constrain_takes_the_domain_and_its_options(base, llm):
    llm.resize(model := small_model(len(base)))
    prompts, processor = llm.prompt("A grid:", return_tensors="pt"), constrain(llm, 20, domain="arc", shape=(2, 3))
    (row,) = model.generate(**prompts, do_sample=True, max_new_tokens=20, logits_processor=[processor])
    assert list(map(len, llm.parse(row))) == [3, 3]
    with pytest.raises(ValueError, match="pass domain="):
        constrain(llm, 20)


@pytest.mark.slow
@needs_shared
def test_a_published_llm():
    base, llm = AutoTokenizer.from_pretrained(SMOL), dt.graft(SMOL, "smiles")
    molecules = real_smiles("bbbp.csv")
    texts = [*PROSE, *molecules, (DATA / "dna/ls_orchid.fasta").read_text(), *sys.copyright.splitlines()]
    assert llm(texts) == base(texts)
    assert llm.apply_chat_template(CHAT) == base.apply_chat_template(CHAT)
    assert [llm.parse(llm.encode(f"Take {llm.render(it)}.")) for it in molecules] == molecules
    assert learned(llm, CausalLMCollator(llm, answer_only=True)([CHAT])) == ["Which one?<|im_end|>Soap.<|im_end|>"]
