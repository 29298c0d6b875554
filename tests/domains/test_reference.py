"""Against the published tokenizers, the original implementations' outputs, and real files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    DATA,
    MAIN_PRESETS,
    SHARED,
    SMILES_COLUMNS,
    compiled,
    golden,
    needs_shared,
    nucleotide_files,
    real_grids,
    real_proteins,
    real_sequences,
    real_smiles,
    shared_tokenizer,
)
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import domain_tokenizers as dt
from domain_tokenizers.engine.backend import Backend

pytestmark = needs_shared
REFERENCE = SHARED / "reference"


@pytest.mark.parametrize("name", MAIN_PRESETS)
def test_a_reference_loads_as_its_class_and_the_preset_keeps_its_ids(name):
    checkpoint, preset = dt.load(REFERENCE / name), shared_tokenizer(name)
    assert type(checkpoint) is type(preset)
    assert checkpoint.get_vocab().items() <= preset.get_vocab().items()
    assert len(checkpoint) == {"dna": 8, "smiles": 42, "arithmetic": 106, "arc": 22, "dplm2": 8229}[name]
    assert (checkpoint.pad_token_id, checkpoint.eos_token_id) == (preset.pad_token_id, preset.eos_token_id)


@pytest.mark.parametrize("name", ["dna", "smiles", "arithmetic", "arc"])
@given(data=st.data())
def test_a_preset_agrees_wherever_the_reference_has_no_unknown(name, data):
    reference, preset = Tokenizer.from_file(str(REFERENCE / name / "tokenizer.json")), shared_tokenizer(name)
    piece = st.sampled_from([*sorted(reference.get_vocab()), " ", "\u2003"])
    first, second = data.draw(
        st.tuples(*[st.lists(piece, max_size=8).map(" ".join if name == "arithmetic" else "".join)] * 2)
    )
    for texts in ([first], [first, second or " "]):
        if preset.unk_token_id not in (ids := reference.encode(*texts).ids):
            assert preset(*texts)["input_ids"] == ids


def test_auto_tokenizer_loads_the_published_dplm2_folder():
    tokenizer = AutoTokenizer.from_pretrained(REFERENCE / "dplm2")
    assert (type(tokenizer), len(tokenizer), tokenizer.encode("<mask_struct>")) == (dt.DPLM2Tokenizer, 8229, [8228])


@pytest.mark.parametrize("source", ["dplm2", REFERENCE / "dplm2"])
def test_golden_dplm2(source):
    cases = [case for case in golden("dplm2.jsonl") if case["status"] in ("ok", "mask_8229")]
    with compiled():
        ids = shared_tokenizer(source)([case["text"] for case in cases])["input_ids"]
    assert ids == [case.get("model_ids", case["ids"]) for case in cases]


def test_golden_dplm2_batches():
    tokenizer = shared_tokenizer("dplm2")
    for case in golden("dplm2_batches.jsonl"):
        proteins = [dt.Protein(**protein) for protein in case["proteins"]]
        batch = tokenizer.two_track(proteins, task=case["task"], return_tensors=None)
        assert batch == {name: case[name] for name in case.keys() - {"name", "task", "proteins"}}
        if case["task"] == "joint":
            assert [tokenizer.parse(row) for row in batch["input_ids"]] == proteins


@pytest.mark.parametrize("source", ["arc", REFERENCE / "arc"])
@pytest.mark.parametrize("use_kernels", [False, True])
def test_golden_arc(source, use_kernels):
    tokenizer, cases = shared_tokenizer(source), golden("arc.jsonl")
    texts, ids, objects, grids = ([case[key] for case in cases] for key in ("text", "ids", "object_ids", "grid"))
    with compiled(use_kernels):
        assert [tokenizer.render(grid) for grid in grids] == texts
        assert tokenizer(texts)["input_ids"] == ids
        batch = tokenizer.encode_grids(grids)
    assert (batch["input_ids"].tolist(), batch["object_ids"].tolist()) == (ids, objects)


@pytest.mark.parametrize("preset", ["smiles", "smiles-atoms"])
@pytest.mark.parametrize("name", SMILES_COLUMNS)
def test_real_smiles_round_trip(preset, name):
    tokenizer, texts = shared_tokenizer(preset), real_smiles(name)
    rows = tokenizer.encode_ragged(texts)
    assert tokenizer.unk_token_id not in rows.ids
    assert tokenizer.batch_decode(rows.tolist(), skip_special_tokens=True) == texts


def test_real_sequences_grids_and_proteins_round_trip():
    sequences = [sequence for path in nucleotide_files() for sequence in real_sequences(path)]
    for preset, values, expected in [
        ("dna-iupac", sequences, [sequence.upper() for sequence in sequences]),
        ("arc", real_grids(), real_grids()),
        ("dplm2", real_proteins(), real_proteins()),
    ]:
        tokenizer = shared_tokenizer(preset)
        rows = tokenizer.encode_ragged([tokenizer.render(value) for value in values]).rows()
        assert [tokenizer.parse(row) for row in rows] == expected


def test_unknowns_in_real_data_stay_on_the_kernel(monkeypatch):
    monkeypatch.setattr(Backend, "encode", None)
    for name, texts in (
        ("smiles", real_smiles("tox21.csv.gz")),
        ("dna", real_sequences(DATA / "dna/panTro5_region.fa")),
    ):
        reference = Tokenizer.from_file(str(REFERENCE / name / "tokenizer.json"))
        reference.no_padding()
        with compiled():
            rows = dt.load(REFERENCE / name).encode_ragged(texts)
        assert 1 in rows.ids
        assert rows.tolist() == [row.ids for row in reference.encode_batch(texts)]
