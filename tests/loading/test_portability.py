"""Saved folders in other environments. All slow: they install packages, or try every model type."""

import json
import shutil
import sys

import pytest
import torch
from support import MAIN_PRESETS, PRESETS, ROOT, example_texts, run
from transformers import AutoModelForMaskedLM, AutoTokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus.extending import with_tokens

pytestmark = pytest.mark.slow
PROBES = ROOT / "tests/probes"
AWKWARD = {
    "dna": ["acgu NRY\nACGTACGTE", "A[EOS]C"],
    "smiles": ["C Cl?[13CH3+]%11[Xx]", "C.C |f:0|"],
    "protein": ["mkJJ <mask>*"],
    "arithmetic": ["1 + 22"],
    "arc": ["<s><arc_1> x<arc_nl></s>"],
    "dplm2": ["MJk <null_1><mask_struct>0001 8191"],
}


def new_environment(folder, *requirements):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "--quiet", *requirements)
    return folder / "bin"


@pytest.fixture
def portable(tmp_path, esm_folder):
    """A file that lists portable folders with texts, and the ids that they must give."""
    tokenizers = {preset: dt.load(preset) for preset in PRESETS}
    tokenizers["smiles-extended"] = with_tokens(tokenizers["smiles"], ["CC", "c1ccccc1", "(=O)"])
    tokenizers["protein-esm"] = dt.load(esm_folder)
    texts, ids = {}, {}
    for name, tokenizer in tokenizers.items():
        folder = str(tmp_path / name)
        tokenizer.add_special_tokens({"extra_special_tokens": ["<task>"]})
        tokenizer.save_pretrained(folder, portable=True)
        texts[folder] = [*example_texts(tokenizer), *AWKWARD[name.split("-")[0]], "<task>"]
        ids[folder] = tokenizer(texts[folder])["input_ids"]
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    return tmp_path / "texts.json", ids


@pytest.mark.parametrize(
    "requirement", ["transformers==5.*", "transformers==4.57.*", "tokenizers==0.23.*", "tokenizers==1.0.*"]
)
def test_portable_folders_in_python(requirement, portable, tmp_path):
    (listing, ids), library = portable, requirement.partition("=")[0]
    python = new_environment(tmp_path / "env", requirement) / "python"
    assert json.loads(run(python, "-I", PROBES / "encode.py", listing, library).stdout) == ids
    for folder, texts in json.loads(listing.read_text()).items() if library == "transformers" else ():
        original, resaved = dt.load(folder), dt.load(f"{folder}-resaved")
        assert (type(resaved), resaved.special_tokens_map) == (type(original), original.special_tokens_map)
        assert resaved(texts)["input_ids"] == ids[folder]


def test_a_saved_esm_has_its_own_inputs_in_an_old_transformers(esm_folder, tmp_path):
    dt.load(esm_folder).save_pretrained(tmp_path / "saved")
    # Its `tokenizers` has no build for today's Python.
    run("micromamba", "create", "--yes", "--prefix", tmp_path / "env", "--channel", "conda-forge", "python=3.12", "pip")
    run(python := tmp_path / "env/bin/python", "-m", "pip", "install", "--quiet", "transformers==4.39.*")
    code = "import sys, transformers; print(transformers.AutoTokenizer.from_pretrained(sys.argv[1])('MJJK'))"
    expected = {"input_ids": [0, 20, 3, 15, 2], "attention_mask": [1] * 5}
    assert run(python, "-I", "-c", code, tmp_path / "saved").stdout == f"{expected}\n"


def test_portable_folders_in_transformers_js(portable, tmp_path):
    listing, ids = portable
    run("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", tmp_path, "@huggingface/transformers@4")
    assert json.loads(run("node", shutil.copy(PROBES / "encode.mjs", tmp_path), listing).stdout.splitlines()[-1]) == ids


@pytest.mark.parametrize(
    ("portable", "package", "allowed"),
    [
        (False, "imported", {"ours"}),
        (False, "absent", {"right", "asks"}),
        (True, "imported", {"right"}),
        (True, "absent", {"right"}),
    ],
)
def test_beside_every_model_type(portable, package, allowed, tmp_path):
    cases = {}
    for preset in MAIN_PRESETS:
        tokenizer = dt.load(preset)
        tokenizer.save_pretrained(tmp_path / preset, portable=portable)
        cases[str(tmp_path / preset)] = [texts := example_texts(tokenizer), tokenizer(texts)["input_ids"]]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    results = json.loads(run(sys.executable, PROBES / "beside_every_model.py", tmp_path / "cases.json", package).stdout)
    assert results.keys() == cases.keys()
    for outcomes in results.values():
        print({outcome: len(types) for outcome, types in outcomes.items()})
        assert {outcome: types for outcome, types in outcomes.items() if outcome not in allowed} == {}
        assert sum(map(len, outcomes.values())) > 300


@pytest.mark.parametrize("source", [ROOT, f"git+{ROOT.as_uri()}"], ids=["folder", "git"])
def test_the_wheel_runs_the_main_job_without_torch(source, write, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--quiet", "--wheel-dir", tmp_path, source)
    scripts = new_environment(tmp_path / "env", next(tmp_path.glob("*.whl")))
    assert run(scripts / "python", "-c", "import torch", check=False).returncode
    done = run(scripts / "domtok", "encode", "dna", write("x.fa", ">a\n" + "ACGT" * 50_000), "-o", "out", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("1 records, 200,002 tokens, 1 shards in out\n", "")
    code = """
import pathlib, domain_tokenizers as dt, transformers
assert pathlib.Path(dt.__file__).with_name("py.typed").exists() and all(map(dt.load, dt.presets()))
dt.load("out/_tokenizer").save_pretrained("own", portable=False)
assert type(transformers.AutoTokenizer.from_pretrained("own")) is dt.DnaTokenizer
"""
    run(scripts / "python", "-c", code, cwd=tmp_path)


def test_the_real_esm_model_gives_the_same_logits():
    name, proteins = "facebook/esm2_t6_8M_UR50D", ["MKTAYIAKQRQISFVKSHFSRQ", "MJJK<mask>L"]
    ours, stock, model = dt.load(name), AutoTokenizer.from_pretrained(name), AutoModelForMaskedLM.from_pretrained(name)
    assert (type(ours), type(stock).__name__) == (dt.ProteinTokenizer, "EsmTokenizer")
    logits = [model(**tokenizer(proteins, padding=True, return_tensors="pt")).logits for tokenizer in (ours, stock)]
    assert torch.equal(*logits)
