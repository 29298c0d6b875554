import re

import pytest
import torch
from generation import assert_passes, sample
from support import PRESETS, SHARED, needs_shared, real_grids, real_proteins, shared_tokenizer, tiny_gpt2

import domain_tokenizers as dt
from domain_tokenizers.adapters.grammar import Vocabulary
from domain_tokenizers.training import constrain
from domain_tokenizers.training.constraint import GrammarConstraint

PROMPTS = {
    "dna": ["", "ACN"],
    "protein": ["", "MKX"],
    "smiles": ["", "C1C(=[N"],
    "arithmetic": ["", "12+3="],
    "arc": ["", "<s><arc_1><arc_2><arc_nl><arc_3>"],
    "dplm2": ["", "<cls_struct>00010002<eos_struct><cls_aa>", "<cls_aa>MKT<eos_aa><cls_struct>"],
}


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
def test_real_grids_and_proteins_pass():
    arc, dplm2 = shared_tokenizer("arc"), shared_tokenizer("dplm2")
    assert_passes(arc, [arc.render(grid, compact=True) for grid in real_grids()])
    assert_passes(arc, [arc.render(grid) for grid in [*real_grids()[::8], [[1] * 32] * 32]])
    assert_passes(dplm2, map(dplm2.render, real_proteins()))


@pytest.mark.parametrize("mode", [{"do_sample": True}, {"num_beams": 3}])
def test_each_prompt_gets_its_shape(mode):
    arc, shapes = shared_tokenizer("arc"), [(2, 3), (4, 1), (1, 5)]
    task = {"train": [{"input": [[1, 2]], "output": [[3], [4]]}], "test": [{"input": [[5]]}]}
    prompt = arc.prompt([arc.render_task(task)] * 3, return_tensors="pt")
    processor = constrain(arc, 12, shape=shapes)
    rows = tiny_gpt2(arc).generate(
        **prompt, max_new_tokens=12, num_return_sequences=2, logits_processor=[processor], **mode
    )
    grids = [arc.parse(row[prompt["input_ids"].shape[1] :]) for row in rows]
    assert [(len(grid), len(grid[0])) for grid in grids] == [shape for shape in shapes for _ in range(2)]


def test_a_shape_holds_in_both_layouts():
    arc = shared_tokenizer("arc")
    prompts = ["<s><arc_1>", "<s><arc_1><arc_2><arc_nl>", "<s><arc_1><arc_2><arc_endxgrid>"]
    assert [(len(grid), len(grid[0])) for grid in sample(arc, prompts, 1122, shape=(3, 2))] == [(3, 2)] * 3


@pytest.mark.parametrize(
    ("prompts", "shape", "message"),
    [
        (["<s>"], (0, 2), "shape is"),
        (["<s>"], (2, 33), "shape is"),
        (["<s>"], [], "shape is"),
        (["<s>"], (5, 5), "within max_new_tokens=12"),
        (["<s><arc_1><arc_nl>"], (2, 2), "cannot have the shape 2 x 2"),
        (["<s>"] * 3, [(1, 1), (2, 2)], "2 prompts, but there are 3 rows"),
    ],
)
def test_impossible_shapes_are_named(prompts, shape, message):
    with pytest.raises(ValueError, match=message):
        sample(shared_tokenizer("arc"), prompts, 12, shape=shape)


class EvenBases(dt.Grammar):
    start = 0

    def step(self, state, symbol):
        return state + 1 if symbol in "AC" else None

    def can_finish(self, state, symbols):
        return symbols >= (state % 2 if state else 2)


def test_a_plugins_grammar_needs_no_tokenizer_and_may_leave_the_prompt_unread():
    vocabulary = Vocabulary(["", "", "", "A", "G", "AC"], end_id=1, pad_id=1, reads_prompt=False)
    processor, ids = GrammarConstraint(EvenBases(), vocabulary, max_new_tokens=4), [2, 0, 4]
    for allowed, chosen in [([3, 5], 3), ([3, 5], 3), ([1, 5], 5), ([1], 1)]:
        scores = processor(torch.tensor([ids]), torch.zeros(1, 8))
        assert scores[0].isfinite().nonzero()[:, 0].tolist() == allowed
        ids.append(chosen)


def test_a_model_that_wants_to_end_gets_the_shortest_way():
    tokenizer = shared_tokenizer("smiles")
    assert {len(text) for text in sample(tokenizer, ["CC(C1CC"] * 20, 50, {"<s>": 20})} == {len("CC(C1CC1)")}


def published(name):
    return dt.load(SHARED / "checkpoints" / name)


@needs_shared
@pytest.mark.parametrize("name", sorted(path.name for path in SHARED.glob("checkpoints/*/")))
def test_published_tokenizers_write_only_values(name):
    tokenizer = published(name)
    if tokenizer.eos_token is None:
        with pytest.raises(ValueError, match="no end token"):
            constrain(tokenizer, 5)
        return
    example = tokenizer.examples[0]
    values = sample(tokenizer, [tokenizer.render("")] * 20 + [tokenizer.render(example)] * 5, 12)
    if isinstance(tokenizer, dt.SmilesTokenizer):
        assert all(tokenizer.is_valid(values))
    else:
        letters = "[ACGTU]+" if isinstance(tokenizer, dt.DnaTokenizer) else "[A-Z]+|(?:[A-Z][a-z#])+"
        assert [value for value in values[:20] if not re.fullmatch(letters, value)] == []


@needs_shared
def test_overlapping_words_overlap():
    assert {len(value) for value in sample(published("dnabert-6"), [""] * 9, 8, {"[SEP]": -30})} == {12}


@needs_shared
def test_protgpt2_may_break_its_lines():
    tokenizer = published("protgpt2")
    ids = torch.tensor([tokenizer.encode(tokenizer.render("MKVLAAGIVG" * 13))])
    processor, scores = constrain(tokenizer, ids.shape[1] - 1), torch.zeros(1, len(tokenizer))
    assert all(processor(ids[:, :end], scores)[0, ids[0, end]] == 0 for end in range(1, ids.shape[1]))
