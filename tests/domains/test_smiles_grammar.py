"""The SMILES grammar, with RDKit as the judge."""

import random
import re

import pytest
import torch
from generation import assert_passes, sample
from rdkit import Chem, rdBase
from support import SHARED, SMILES_COLUMNS, needs_shared, real_smiles, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.adapters.smiles.grammar.atoms import ELEMENTS
from domain_tokenizers.training import constrain

SOUND = r"""
    c1ccccc1 c1cc[nH]c1 Cn1ccnc1 c1ccc2ccccc2c1 c1ccc2cccc2cc1 O=c1cccc[nH]1 c1ccccc1c1ccccc1 c(c1)cccc1 c1cc[o+]cc1
    [cH-]1cccc1 c1ccCCc1 C/N=c1\sccn1C O=s1nccn1 c1ccccn1=O CN(=O)=O CN=N#N OCl(=O)(=O)=O [O-]I(=O)(=O)=O
    [O-]Cl(=O)(=O)=O c1[c]2[Hg][O]c2ccc1 c1c2[O][Pt][NH]c2ccc1 [OH2][Pt] [SbH6+3]
    C[N+](C)(C)C F[P-](F)(F)(F)(F)F [BH4-] [2H]O[2H] C=1CCCCC1 c1ccccc1%10.C%10 *CC* [Na+].[Cl-] [NH3][Pt]([NH3])(Cl)Cl
    [NH3]->[Pt](<-[NH3])(Cl)Cl C[N]1(CC[N](->[Pt]<-1)(C)C)C Cl[Pt@SP1](Cl)(Br)Br [C@TH1H](F)(Cl)Br
"""
FULLERENE = (
    "c12c3c4c5c1c1c6c7c2c2c8c3c3c9c4c4c%10c5c5c1c1c6c6c%11c7c2c2c7c8c3c3c8c"
    "9c4c4c9c%10c5c5c1c1c6c6c%11c2c2c7c3c3c8c4c4c9c5c1c1c6c2c3c41"
)
UNSOUND = """
    c1cccc1 c1ccnc1 cc Cc1ccccc1c c1cccc1c1cccc1 c1ccccc1(C)C Cn1ccccc1 C(C)(C)(C)(C)C CN(C)(C)C CN(C)=O CO(C)C FF(F)
    C=Cl [CH5] [NH4] C[O-]C CCl=O OCl(=O)C C[H]C C11 C1C1 C12CC12 c1ccccc:C1 C( C1 C=
    [Zn]n1(->[Pt])cccc1 S1~SO1 CN(#N=O)C c1[W][cH]1->[W] c1[cH](->[W])[W]1
"""


def accepts(grammar, text, spare=20):
    state = grammar.start
    for place, character in enumerate(text, 1):
        state = grammar.step(state, character)
        if state is None or not grammar.can_finish(state, len(text) - place + spare):
            return False
    return grammar.can_finish(state, 0)


def refused_by_rdkit(texts, sanitize=True):
    with rdBase.BlockLogs():
        return [text for text in texts if Chem.MolFromSmiles(text, sanitize=sanitize) is None]


def test_sound_molecules_pass_and_unsound_ones_do_not():
    grammar, sound, unsound = shared_tokenizer("smiles").grammar(), [*SOUND.split(), FULLERENE], UNSOUND.split()
    assert (refused_by_rdkit(sound), refused_by_rdkit(unsound)) == ([], unsound)
    assert [text for text in sound + unsound if accepts(grammar, text)] == sound


def test_a_cage_passes_token_by_token_with_little_room():
    assert_passes(shared_tokenizer("smiles"), shared_tokenizer("smiles").randomized([FULLERENE] * 3, seed=0), spare=20)


def test_a_ring_of_any_chain_is_judged_as_rdkit_does():
    grammar, links = shared_tokenizer("smiles").grammar(), ["c", "c", "n", "s", "C", "-c", "c(=O)", "n(C)"]
    generator = random.Random(0)
    rings = ["c1" + "".join(generator.choices(links, k=generator.randint(2, 14))) + "c1" for _ in range(2000)]
    passed = [text for text in rings if (state := grammar.step(grammar.start, text)) and grammar.can_finish(state, 0)]
    assert len(passed) > 100
    assert refused_by_rdkit(passed) == []
    usual = {text for text in rings if not re.search("-|C[cn]C", text)}
    assert usual <= {*passed, *refused_by_rdkit(rings)}


def test_large_fused_systems_pass_in_any_order_of_atoms():
    """Their double bonds are found along paths through dozens of atoms."""
    tokenizer = shared_tokenizer("smiles")
    grammar, rails = tokenizer.grammar(), "".join(f"cc%{label}" for label in range(10, 30))
    acene = "c1ccc2" + rails + "cccc" + "".join(f"c%{label}c" for label in range(29, 9, -1)) + "c2c1"
    for text in tokenizer.randomized([acene, FULLERENE] * 100, seed=0):
        assert grammar.can_finish(grammar.step(grammar.start, text), 0), text


@pytest.mark.parametrize("links", ["ccncsCC", "[Zn]C[Fe][Sn]"])
def test_a_long_chain_leaves_a_short_state(links):
    grammar = shared_tokenizer("smiles").grammar()
    assert grammar.step(grammar.start, "c1" + links * 50) == grammar.step(grammar.start, "c1" + links * 51)


def test_what_a_row_may_write_depends_on_no_other_row():
    tokenizer, generator = shared_tokenizer("smiles-atoms"), torch.Generator().manual_seed(0)
    together, alone = constrain(tokenizer, 60), [constrain(tokenizer, 60) for _ in range(8)]
    ids, scores = tokenizer.prompt([""] * 8, "pt")["input_ids"], torch.zeros(8, len(tokenizer))
    for _ in range(60):
        masked = together(ids, scores)
        assert masked.equal(torch.cat([one(row[None], scores[:1]) for one, row in zip(alone, ids, strict=True)]))
        ids = torch.cat([ids, masked.softmax(-1).multinomial(1, generator=generator)], dim=1)


@pytest.mark.parametrize(
    "start",
    ["[n]12->[Co]345(<-[N]6=", "C12=[N]3->[Co]456(<-[n]7", "O1C2n3c[n](->", "[C]([Co]1234<-[n", "[n]12cn"],
)
def test_the_search_finds_its_way_out_of_a_corrin(start):
    grammar = shared_tokenizer("smiles").grammar()
    assert grammar.can_finish(grammar.step(grammar.start, start), 200)


def test_no_atom_gets_so_many_bonds_that_rdkit_may_crash():
    grammar = shared_tokenizer("smiles").grammar()
    assert [accepts(grammar, "[U]" + "(F)" * bonds) for bonds in (15, 16)] == [True, False]


def test_no_ion_gets_more_bonds_than_rdkit_gives_it():
    grammar = shared_tokenizer("smiles").grammar()
    ions = [f"[{element}{charge:+d}]" for element in ELEMENTS for charge in range(-4, 5)]
    texts = [ion + "(F)" * bonds for ion in ions for bonds in range(8)]
    passed = [text for text in texts if (state := grammar.step(grammar.start, text)) and grammar.can_finish(state, 0)]
    assert len(passed) > len(texts) * 0.8
    assert refused_by_rdkit(passed) == []


@pytest.mark.parametrize("valence", [True, False])
@pytest.mark.parametrize(
    ("preset", "budget", "bias"),
    [
        ("smiles", 40, {}),
        ("smiles", 24, {"1": 3, "2": 3, "(": 3, ")": 2, "%": 1, "=": 2, ".": 2, "\\": 2}),
        ("smiles", 30, {"[": 5, "@": 4, "H": 2, "+": 1}),
        ("smiles", 30, {"c": 5, "n": 4, "1": 3, "2": 3, "(": 3, ")": 3, "=": 2, "O": 2}),
        ("smiles-atoms", 20, {"1": 5, "(": 5, "[": 5}),
        ("smiles-atoms", 30, {"c": 6, "n": 5, "1": 4, "2": 4, "(": 5, ".": 4}),
    ],
)
def test_rdkit_reads_every_sample(preset, budget, bias, valence):
    texts = sample(shared_tokenizer(preset), [""] * 200, budget, bias, valence=valence)
    assert refused_by_rdkit(texts, sanitize=valence) == []


def test_without_valence_only_the_syntax_holds():
    assert_passes(shared_tokenizer("smiles"), ["c1cccc1", "C(C)(C)(C)(C)C", "F=[CH9]:c"], valence=False)


def test_reactions_need_a_prompt_or_the_option():
    tokenizer = shared_tokenizer("smiles")
    for texts in (sample(tokenizer, ["CC>"] * 40, 12), sample(tokenizer, [""] * 40, 12, {">": 3}, reactions=True)):
        assert all(text.replace("->", "").count(">") == 2 for text in texts)
        assert all(tokenizer.is_valid(texts))
    texts = sample(tokenizer, ["N"] * 40, 12, {">": 5, "-": 3})
    assert any("->" in text for text in texts)
    assert not any(">" in text.replace("->", "") for text in texts)


def test_a_prompt_that_is_no_molecule_is_named():
    with pytest.raises(ValueError, match=r"prompt 0 cannot be completed: 'C' is out of place at index 2"):
        sample(shared_tokenizer("smiles"), ["CFC"], 9)


@needs_shared
@pytest.mark.parametrize("every", [60, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SMILES_COLUMNS)
def test_real_molecules_pass_in_given_and_random_forms(name, every):
    tokenizer = shared_tokenizer("smiles")
    texts = [text.split()[0] for text in real_smiles(name)[::every] if text]
    sides = sorted({side for text in texts for side in text.split(">") if side})
    molecules = sorted(set(sides) - set(refused_by_rdkit(sides)))
    grammar = tokenizer.grammar()
    assert [text for text in molecules + tokenizer.randomized(molecules, seed=0) if not accepts(grammar, text)] == []


@needs_shared
@pytest.mark.parametrize("source", ["smiles", "smiles-atoms", "chemberta-1", "molformer", "safe-gpt", "smirk"])
def test_real_molecules_pass_token_by_token(source):
    tokenizer = dt.load(source if source.startswith("smiles") else SHARED / "checkpoints" / source)
    assert_passes(tokenizer, real_smiles("CHEMBL208.smi")[::100], spare=8)


@needs_shared
@pytest.mark.parametrize("source", ["smiles", "rxnfp"])
def test_real_reactions_pass(source):
    tokenizer = dt.load(source if source == "smiles" else SHARED / "checkpoints" / source)
    assert_passes(tokenizer, real_smiles("example_rxns.csv")[::300], spare=8, reactions=True)
    assert all(tokenizer.is_valid(sample(tokenizer, [""] * 20, 12, reactions=True)))
