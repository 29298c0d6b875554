import re

import pytest
import torch
from rdkit import Chem
from support import (
    PRESETS,
    SMILES_COLUMNS,
    needs_shared,
    real_grids,
    real_proteins,
    real_smiles,
    shared_tokenizer,
    tiny_gpt2,
)

from domain_tokenizers.training import constrain

PROMPTS = {
    "dna": ["", "ACN"],
    "smiles": ["", "C1C(=[N"],
    "arithmetic": ["", "12+3="],
    "arc": ["", "<s><arc_1><arc_2><arc_nl><arc_3>"],
    "dplm2": ["", "<cls_struct>00010002<eos_struct><cls_aa>", "<cls_aa>MKT<eos_aa><cls_struct>"],
}


def sample(tokenizer, prompts, budget, bias=None, seed=0, **grammar_options):
    """Draws from a model that knows nothing."""
    torch.manual_seed(seed)
    processor, ids = constrain(tokenizer, budget, **grammar_options), tokenizer.prompt(prompts, "pt")["input_ids"]
    scores = torch.zeros(len(ids), len(tokenizer))
    for token, weight in (bias or {}).items():
        scores[:, tokenizer.convert_tokens_to_ids(token)] = weight
    for _ in range(budget):
        ids = torch.cat([ids, processor(ids, scores).softmax(-1).multinomial(1)], dim=1)
    assert (ids[:, -budget:] == tokenizer.eos_token_id).any(axis=1).all()
    return [tokenizer.parse(row) for row in ids]


def assert_passes(tokenizer, texts, **grammar_options):
    """With not one token to spare."""
    for text in texts:
        ids = tokenizer.encode(text)
        ids = torch.tensor([ids if ids[0] == tokenizer.bos_token_id else [tokenizer.pad_token_id, *ids]])
        processor, scores = constrain(tokenizer, ids.shape[1] - 1, **grammar_options), torch.zeros(1, len(tokenizer))
        for end in range(1, ids.shape[1]):
            assert processor(ids[:, :end], scores)[0, ids[0, end]] == 0, (text, end)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("mode", [{"do_sample": True}, {"num_beams": 3}, {"num_beams": 3, "do_sample": True}])
def test_an_untrained_model_writes_only_values(preset, mode):
    tokenizer = shared_tokenizer(preset)
    model, prompt = tiny_gpt2(tokenizer, 3), tokenizer.prompt(PROMPTS[preset.split("-")[0]], return_tensors="pt")
    processor = constrain(tokenizer, max_new_tokens=14)
    for _ in range(2):
        rows = model.generate(**prompt, max_new_tokens=14, num_return_sequences=3, logits_processor=[processor], **mode)
        assert (rows[:, prompt["input_ids"].shape[1] :] == tokenizer.eos_token_id).any(axis=1).all()
        assert all(tokenizer.parse(row) for row in rows)


@pytest.mark.parametrize(
    ("preset", "budget", "bias"),
    [
        ("smiles", 40, {}),
        ("smiles", 24, {"1": 3, "2": 3, "(": 3, ")": 2, "%": 1, "=": 2, ".": 2, "\\": 2}),
        ("smiles", 30, {"[": 5, "@": 4, "H": 2, "+": 1}),
        ("smiles-atoms", 20, {"1": 5, "(": 5, "[": 5}),
    ],
)
def test_rdkit_reads_every_sample(preset, budget, bias):
    texts = sample(shared_tokenizer(preset), [""] * 500, budget, bias)
    assert [text for text in texts if Chem.MolFromSmiles(text, sanitize=False) is None] == []


def test_reactions_need_a_prompt_or_the_option():
    tokenizer = shared_tokenizer("smiles")
    for texts in (sample(tokenizer, ["CC>"] * 40, 12), sample(tokenizer, [""] * 40, 12, {">": 3}, reactions=True)):
        assert all(text.count(">") == 2 for text in texts)
        assert all(Chem.MolFromSmiles(side, sanitize=False) for text in texts for side in text.split(">"))


def test_numbers_are_well_formed():
    for text in sample(shared_tokenizer("arithmetic-digits"), [""] * 300, 20, {"(": 1, ".": 2}):
        assert not re.search(r"\.\d*\.|\.(?!\d)|(?<!\d)\.", text)
        compile(re.sub(r"[\d.]+", "x", text).replace("=", "=="), text, "eval")
    whole = shared_tokenizer("arithmetic")
    assert all(whole.parse(whole.encode(text)) == text for text in sample(whole, [""] * 100, 9))


def test_the_canvas_is_finished_once_begun():
    grids = sample(shared_tokenizer("arc"), ["<s><arc_1><arc_endxgrid>"] * 4, 1122)
    assert all(len(row) == 1 for grid in grids for row in grid)


def test_hopeless_prompts_are_named():
    tokenizer = shared_tokenizer("smiles")
    with pytest.raises(ValueError, match=r"prompt 1 cannot be completed: '\)'"):
        sample(tokenizer, ["C", "C)"], 5)
    with pytest.raises(ValueError, match="within max_new_tokens=3"):
        sample(tokenizer, ["C1"], 3)


@pytest.mark.parametrize("preset", PRESETS)
def test_examples_pass(preset):
    tokenizer = shared_tokenizer(preset)
    values = [value for value in tokenizer.examples if ">" not in value and "NN" not in value]
    assert_passes(tokenizer, map(tokenizer.render, values))


@needs_shared
@pytest.mark.parametrize("name", SMILES_COLUMNS)
def test_real_molecules_pass(name):
    texts = [text.split()[0] for text in real_smiles(name)]
    is_reaction = ">" in texts[0]
    tokenizer = shared_tokenizer("smiles")
    assert_passes(tokenizer, texts[:: len(texts) // 8], reactions=is_reaction)
    grammar = tokenizer.grammar(is_reaction)
    for text in texts[:: 5 if is_reaction else 1]:
        state = grammar.start
        for left, symbol in zip(range(len(text) - 1, -1, -1), text, strict=True):
            state = grammar.step(state, symbol)
            assert state is not None and (left > 12 or grammar.can_finish(state, left)), (text, left)


@needs_shared
def test_real_grids_and_proteins_pass():
    arc, dplm2 = shared_tokenizer("arc"), shared_tokenizer("dplm2")
    assert_passes(arc, [arc.render(grid, compact=True) for grid in real_grids()])
    assert_passes(arc, [arc.render(grid) for grid in [*real_grids()[::8], [[1] * 32] * 32]])
    assert_passes(dplm2, map(dplm2.render, real_proteins()))
