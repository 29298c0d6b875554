"""From symbols to the places of their tokens."""

import pytest
from rdkit import Chem, rdBase
from support import SMILES_COLUMNS, compiled, needs_shared, real_smiles, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.adapters.smiles.chemistry import ARROW


@pytest.mark.parametrize("use_kernels", [False, True])
@pytest.mark.parametrize(
    ("preset", "values", "index"),
    [
        ("dna", ["AC\nN", "", "é"], [[1, 2, 3], [], [1]]),
        ("dna-iupac", ["A[MASK]C"], [[1, 2, 3]]),
        ("dna-6mer", ["ACG TACNG"], [[1, 1, 1, 1, 1, 1, 2, 3]]),
        ("protein", ["mJJ<mask>K"], [[1, 2, 3, 4, 5]]),
        ("smiles", ["ClC(=O)[13CH3]", "C>>*", "C |$R;$|"], [[0, 1, 4, 9], [0, 3], [0]]),
        ("smiles-atoms", ["[H]OC", "[2H]OC", "[H][H]", "[H]/N=C/C"], [[1, 2], [0, 1, 2], [0, 1], [0, 2, 4, 6]]),
        ("arithmetic", ["12 + 7"], [[1, 1, 2, 3]]),
        ("arc", [[[1, 2], [3, 4]]], [[1, 2, 35, 36]]),
        ("dplm2", [dt.Protein("MK", [7, 42]), "MJ"], [[5, 6], [1, 2]]),
    ],
)
def test_literal_places(preset, values, index, use_kernels):
    with compiled(use_kernels):
        assert shared_tokenizer(preset).token_index(values).tolist() == index
        assert shared_tokenizer(preset).token_index([]).tolist() == []


def test_reversed_digits_keep_the_order_of_the_value():
    assert dt.load("arithmetic-digits", reverse_digits=True).token_index(["120+3"]).tolist() == [[3, 2, 1, 4, 5]]


def test_one_value_is_no_batch():
    with pytest.raises(TypeError, match="got one str"):
        shared_tokenizer("dna").token_index("ACGT")


@needs_shared
@pytest.mark.parametrize("step", [40, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SMILES_COLUMNS)
def test_atoms_are_in_rdkits_order(name, step):
    tokenizer, texts = shared_tokenizer("smiles"), real_smiles(name)[::step]
    rows = zip(texts, tokenizer(texts)["input_ids"], tokenizer.token_index(texts).tolist(), strict=True)
    compared = 0
    with rdBase.BlockLogs():
        for text, ids, index in rows:
            sides = [Chem.MolFromSmiles(side) for side in ARROW.split(text.split(" ")[0])]
            if None not in sides:
                expected = [atom.GetSymbol()[0] for side in sides for atom in side.GetAtoms()]
                found = tokenizer.convert_ids_to_tokens([ids[place] for place in index])
                assert [token[0].upper() for token in found] == expected, text
                compared += 1
    assert compared
