"""What each domain can do besides tokenizing."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import compiled, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.adapters.arc_tasks import (
    Augmentation,
    leave_one_out,
    parse_grids,
    render_task,
    score,
    submission,
    vote,
    write_submission,
)

TASK = {"name": "t", "train": [{"input": [[1, 2, 0], [3, 4, 5]], "output": [[6], [7]]}], "test": [{"input": [[8, 9]]}]}


@pytest.mark.parametrize("preset", ["dna", "dna-iupac", "dna-6mer"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_reverse_complement(preset, side):
    tokenizer = shared_tokenizer(preset)
    ids = tokenizer(["AACGTTGCN", "G", ""], padding=True, padding_side=side, return_tensors="pt")["input_ids"]
    other = tokenizer.reverse_complement(ids)
    assert [tokenizer.parse(row) for row in other] == ["NGCAACGTT", "C", ""]
    assert ((other < 4) & (other != 1)).tolist() == ((ids < 4) & (ids != 1)).tolist()
    assert tokenizer.reverse_complement(other).tolist() == ids.tolist()


def test_complement_map():
    assert shared_tokenizer("dna").complement_map == {0: 0, 1: 1, 2: 2, 3: 3, 4: 7, 5: 6, 6: 5, 7: 4}
    iupac = shared_tokenizer("dna-iupac")
    assert iupac.parse(iupac.reverse_complement(iupac.encode("RYSWKMBDHV-U"))) == "A-BDHVKMWSRY"


def test_loss_weights():
    weights = shared_tokenizer("dna").loss_weights(["Ac\nnG", "t"], soft_masked=0.25)
    assert weights.tolist() == [[1, 1, 0.25, 0, 1, 1], [1, 0.25, 1, 0, 0, 0]]
    assert shared_tokenizer("dna-iupac").loss_weights(["AWT"]).tolist() == [[1, 1, 0, 1, 1]]
    assert shared_tokenizer("dna-6mer").loss_weights(["ACGtacW"], soft_masked=0).tolist() == [[1, 0.5, 0, 1]]


def test_chemistry():
    tokenizer, texts = shared_tokenizer("smiles"), ["OC(=O)[C@@H](N)Cc1ccccc1", "OCC.[Na+]>>O=CC"]
    assert tokenizer.is_valid([*texts, "C1CC", "C(C)(C)(C)(C)C", "", "C>C", "CC O"]) == [True, True] + [False] * 5
    assert tokenizer.canonical(["OCC", "OCC>>O=CC"]) == ["CCO", "CCO>>CC=O"]
    forms = [tokenizer.randomized(texts, seed) for seed in range(8)]
    assert forms[3] == tokenizer.randomized(texts, 3)
    assert len({form[0] for form in forms}) > 3
    assert all(tokenizer.canonical(form) == tokenizer.canonical(texts) for form in forms)
    with pytest.raises(ValueError, match="text 1 is not valid SMILES"):
        tokenizer.canonical(["C", "C1"])


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit.Chem", None)
    with pytest.raises(ImportError, match=r"pip install .*\[chem\]"):
        shared_tokenizer("smiles").is_valid(["C"])


def test_abacus_positions():
    tokenizer = shared_tokenizer("arithmetic-digits")
    ids = tokenizer(["12+345"] * 20, return_tensors="np")["input_ids"]
    positions = tokenizer.abacus_positions(ids, max_offset=9, seed=0)
    offsets = positions[:, 1] - 1
    assert positions.tolist() == [[0, k + 1, k + 2, 0, k + 1, k + 2, k + 3, 0] for k in offsets]
    assert set(offsets) <= set(range(10)) and len(set(offsets)) > 3


def test_problems_are_seeded_and_true():
    problems = dt.ArithmeticTokenizer.problems(200, digits=25, operators="+-*", seed=1)
    assert problems == dt.ArithmeticTokenizer.problems(200, digits=25, operators="+-*", seed=1)
    assert all(eval(problem.replace("=", "==")) for problem in problems)


@given(seed=st.integers(0, 1000), keep_black=st.booleans())
def test_an_augmentation_is_undone_by_its_inverse(seed, keep_black):
    augmentation = Augmentation.random(seed, keep_black)
    assert augmentation.inverse()(augmentation(TASK)) == TASK
    assert augmentation.colours[0] == 0 or not keep_black


def test_the_eight_symmetries_differ():
    assert len({str(Augmentation(symmetry)(TASK)) for symmetry in range(8)}) == 8


def test_render_task():
    assert shared_tokenizer("arc").encode(shared_tokenizer("arc").render_task(TASK)) == [
        *(0, 8, 9, 7, 21, 10, 11, 12, 21, 1),
        *(0, 13, 21, 14, 21, 1),
        *(0, 15, 16, 21, 1, 0),
    ]


@pytest.mark.parametrize("use_kernels", [False, True])
def test_encode_grids(use_kernels):
    ring = np.zeros((7, 9), int)
    ring[:5, :5], ring[1:4, 1:4], ring[2, 2], ring[6, 8] = 1, 0, 1, 2
    with compiled(use_kernels):
        batch = shared_tokenizer("arc").encode_grids([ring])
    expected = np.zeros((33, 34), int)
    expected[:5, :5], expected[6, 8] = 1, 2
    assert batch["object_ids"][0, 1:-1].tolist() == expected.ravel().tolist()
    assert (batch["x"][0, 1 + 34 * 6 + 8], batch["y"][0, 1 + 34 * 6 + 8]) == (8, 6)


def test_scoring_and_submission(tmp_path):
    attempts = {"a": [[[[1]], [[2]]], [None]], "b": [[np.array([[3]])]]}
    assert score(attempts, {"a": [[[2]], [[0]]], "b": [[[3]]], "c": [[[4]]]}) == pytest.approx((0.5 + 1 + 0) / 3)
    write_submission(attempts, tmp_path / "submission.json")
    assert json.loads((tmp_path / "submission.json").read_text())["b"] == [{"attempt_1": [[3]], "attempt_2": [[0]]}]


def test_tasks_as_text_without_a_tokenizer():
    assert parse_grids(render_task(TASK)) == [[[1, 2, 0], [3, 4, 5]], [[6], [7]], [[8, 9]]]


def test_leave_one_out():
    one, two, three = ({"input": [[n]], "output": [[n, n]]} for n in (1, 2, 3))
    assert leave_one_out({"train": [one, two], "test": [{"input": [[9]]}, three]}) == [
        {"train": [two, three], "test": [one]},
        {"train": [one, three], "test": [two]},
        {"train": [one, two], "test": [three]},
    ]


def test_a_vote_undoes_each_augmentation():
    right, near, stray = [[1, 2, 3]], [[1, 2, 4]], [[5]]
    used = [Augmentation.random(seed) for seed in range(7)]
    answers = [stray, near, right, None, right, near, right]
    assert vote([grid and augment(grid) for grid, augment in zip(answers, used, strict=True)], used) == [right, near]
    assert vote([None]) == []


def test_a_submission_has_every_test_of_every_task():
    tasks, blank = {"a": {"test": [{}, {}]}, "b": {"test": [{}]}}, {"attempt_1": [[0]], "attempt_2": [[0]]}
    assert submission({"a": [[[[1]]]]}, tasks) == {"a": [blank | {"attempt_1": [[1]]}, blank], "b": [blank]}
    with pytest.raises(ValueError, match="attempts at c, which is not among"):
        submission({"c": []}, tasks)


def test_a_motif_is_held_and_its_scaffold_is_free():
    tokenizer, motif = shared_tokenizer("dplm2"), dt.Protein("<mask_aa>K<mask_aa>", [None, 7, None])
    batch = tokenizer.two_track([motif], return_tensors="pt")
    assert batch["input_ids"].tolist() == [[33, 8228, 43, 8228, 34, 0, 32, 15, 32, 2]]
    assert (~batch["partial_mask"]).tolist() == [[False, True, False, True, False] * 2]
    assert tokenizer.two_track([motif], "folding")["partial_mask"].tolist() == [[0] * 5 + [1, 0, 1, 0, 1]]
    assert {crop.sequence for crop in tokenizer.crop([motif] * 20, 2, seed=0)} == {"<mask_aa>K", "K<mask_aa>"}


def test_a_crop_is_shared_by_both_tracks():
    protein = dt.Protein("ACDEFGHIKL", list(range(10)))
    crops = shared_tokenizer("dplm2").crop([protein] * 60, 4, seed=0)
    assert all(crop.sequence == protein.sequence[crop.structure[0] :][:4] for crop in crops)
    assert {crop.structure[0] for crop in crops} == set(range(7))


def test_two_track():
    tokenizer = shared_tokenizer("dplm2")
    batch = tokenizer.two_track([dt.Protein("MK"), dt.Protein("A")], task="folding", return_tensors=None)
    assert batch["input_ids"] == [[33, 8228, 8228, 34, 0, 20, 15, 2], [33, 8228, 34, 1, 0, 5, 2, 1]]
    assert batch["partial_mask"][1] == [0, 0, 0, 0, 1, 1, 1, 0]
    assert tokenizer.two_track([dt.Protein("MK")], task="folding")["partial_mask"].dtype == bool
    with pytest.raises(ValueError, match="protein 0 lacks the structure"):
        tokenizer.two_track([dt.Protein("MK")], task="inverse_folding")
