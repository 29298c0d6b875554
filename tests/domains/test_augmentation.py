"""`augment=True` changes how a value is written, and never what it is or which symbol a label belongs to."""

import json

import numpy as np
import pytest
from rdkit import Chem
from support import needs_shared, real_smiles, shared_tokenizer

from domain_tokenizers.adapters.arc_tasks import parse_grids
from domain_tokenizers.training import CausalLMCollator, FastaWindows, LabelCollator, MaskedLMCollator

COLLATORS = {
    "masked": lambda tokenizer: MaskedLMCollator(tokenizer, 0, seed=0, augment=True),
    "causal": lambda tokenizer: CausalLMCollator(tokenizer, seed=0, augment=True),
    "label": lambda tokenizer: LabelCollator(tokenizer, seed=0, augment=True),
}


@pytest.mark.parametrize("collator", COLLATORS)
@pytest.mark.parametrize(
    ("preset", "value", "variants"),
    [
        ("dna", "AACGN", {"AACGN", "NCGTT"}),
        ("dna-6mer", "AAAAAACG", {"AAAAAACG", "CGTTTTTT"}),
        ("dna-iupac", "AAGUR", {"AAGUR", "YACUU"}),
        ("smiles", "CCO", {"CCO", "OCC", "C(C)O", "C(O)C"}),
        ("smiles", "C(C)(C)(C)(C)O", {"C(C)(C)(C)(C)O"}),
        ("arithmetic-digits", "12+3=15", {"12+3=15", "3+12=15"}),
        ("arithmetic-digits", "12-3=9", {"12-3=9"}),
    ],
)
def test_the_variants_of_a_value(collator, preset, value, variants):
    tokenizer = shared_tokenizer(preset, mask_token="[MASK]")
    for row in ({"text": value}, {"input_ids": tokenizer.encode(value)}):
        batch = COLLATORS[collator](tokenizer)([row | {"label": 1}] * 60)
        assert set(map(tokenizer.parse, batch["input_ids"])) == variants


def test_all_grids_of_a_task_turn_alike():
    tokenizer, grid = shared_tokenizer("arc"), [[1, 2, 3], [4, 5, 6]]
    task = {"train": [{"input": grid, "output": grid}], "test": [{"input": grid, "output": grid}]}
    rows = [task, tokenizer.encode(tokenizer.render_task(task, answer=True))] * 20
    batch = CausalLMCollator(tokenizer, answer_only=True, augment=True, seed=0)(rows)
    answers = list(map(tokenizer.parse, batch["labels"]))
    assert [parse_grids(tokenizer.decode(ids)) for ids in batch["input_ids"]] == [[answer] * 4 for answer in answers]
    assert len(set(map(json.dumps, answers))) == 40


def test_a_domain_without_variants_says_so():
    with pytest.raises(ValueError, match="augment=True needs another way"):
        MaskedLMCollator(shared_tokenizer("dplm2"), augment=True)


def test_labels_that_mask_ids_cannot_follow():
    with pytest.raises(ValueError, match="own `labels`"):
        COLLATORS["causal"](shared_tokenizer("dna"))([{"input_ids": [2, 4, 3], "labels": [-100, -100, 3]}] * 20)


def test_weights_and_labels_follow_their_bases():
    tokenizer, marks = shared_tokenizer("dna"), {"label": [1, 2, 3]}
    rows = [
        {"sequence": "AAC", "loss_weights": [0.25, 0.5, 2]},
        {"input_ids": [2, 4, 4, 5, 3], "loss_weights": [1, 0.25, 0.5, 2, 1]},
    ]
    batch = COLLATORS["label"](tokenizer)([row | marks for row in rows] * 20)
    found = zip(*(batch[name][:, 1:-1].tolist() for name in ("input_ids", "labels", "loss_weights")), strict=True)
    assert set(map(str, found)) == {
        "([4, 4, 5], [1, 2, 3], [0.25, 0.5, 2.0])",
        "([6, 7, 7], [3, 2, 1], [2.0, 0.5, 0.25])",
    }


def atom_labels(smiles):
    atoms = Chem.MolFromSmiles(smiles).GetAtoms()
    return [100 * atom.GetAtomicNum() + 10 * atom.GetDegree() + atom.GetTotalNumHs() for atom in atoms]


@needs_shared
def test_labels_follow_the_atoms_of_real_molecules():
    tokenizer = shared_tokenizer("smiles")
    molecules = [smiles for smiles in real_smiles("bbbp.csv")[:300] if tokenizer.is_valid([smiles])[0]]
    batch = COLLATORS["label"](tokenizer)([{"smiles": smiles, "label": atom_labels(smiles)} for smiles in molecules])
    respelled = list(map(tokenizer.parse, batch["input_ids"]))
    assert np.mean(np.array(respelled) != np.array(molecules)) > 0.9
    assert [row[row != -100].tolist() for row in batch["labels"]] == list(map(atom_labels, respelled))


@pytest.mark.parametrize("preset", ["dna", "dna-iupac", "dna-6mer"])
def test_a_window_on_the_minus_strand_is_made_from_its_bases(preset, write):
    tokenizer, genome = shared_tokenizer(preset), write("x.fa", ">a\nTAAAAAc\ncGNTT\n")
    bed = write("x.bed", "a\t1\t10\tgene\t0\t-\na\t1\t10\tgene\t0\t+\n")
    minus, plus = FastaWindows(tokenizer, genome, regions=bed, soft_masked=0.5)
    assert [row["input_ids"].tolist() for row in (minus, plus)] == tokenizer(["NCGGTTTTT", "AAAAACCGN"]).input_ids
    assert minus["loss_weights"].tolist() == pytest.approx(tokenizer.loss_weights(["NCggTTTTT"], 0.5)[0].tolist())
    assert (minus["strand"], plus["strand"]) == ("-", "+")


def test_half_of_the_windows_turn(write):
    tokenizer = shared_tokenizer("dna-iupac")
    batch = FastaWindows(tokenizer, write("x.fa", ">a\n" + "AAU" * 400), 3, augment=True)[:]
    assert set(zip(batch["strand"], map(tokenizer.parse, batch["input_ids"]), strict=True)) == {
        ("+", "AAU"),
        ("-", "AUU"),
    }
    assert np.mean(batch["strand"] == "-") == pytest.approx(0.5, abs=0.08)


def test_a_dative_bond_is_no_arrow():
    tokenizer = shared_tokenizer("smiles")
    batch = CausalLMCollator(tokenizer, answer_only=True)(["N.[Pt]>>N->[Pt]"])
    assert tokenizer.parse(batch["labels"]) == "N->[Pt]"
