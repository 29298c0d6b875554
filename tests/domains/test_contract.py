"""The built-in adapters and the example plugin, under the checks that plugin authors get."""

import sys

import pytest
from support import DOMTOK, PRESETS, ROOT, run, run_python, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.testing import CHECKS, examples_round_trip


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("preset", sorted({*PRESETS, "protein"}))
def test_presets(preset, check):
    check(shared_tokenizer(preset))


@pytest.mark.parametrize("check", CHECKS)
def test_esm(esm_folder, check):
    check(dt.load(esm_folder))


@pytest.mark.parametrize("check", CHECKS)
def test_a_causal_preset(check):
    check(dt.load("smiles", causal=True))


def test_a_lossy_adapter_fails(monkeypatch):
    monkeypatch.setattr(dt.DnaTokenizer, "examples", ["ACGR"])
    with pytest.raises(AssertionError, match="'ACGR' does not come back"):
        examples_round_trip(dt.load("dna"))


USE_THE_PLUGIN = """
import sys
import domain_tokenizers as dt
from domain_tokenizers.testing import CHECKS
from domain_tokenizers.training import CausalLMCollator, MaskedLMCollator
from transformers import AutoTokenizer

dt.load("chess").save_pretrained(sys.argv[1])
tok = AutoTokenizer.from_pretrained(sys.argv[1])
assert type(tok).__name__ == "ChessTokenizer"
for check in CHECKS:
    check(tok)
assert MaskedLMCollator(tok, 1.0)(["e2e4"])["labels"].tolist() == [[-100, 17, 33, -100]]
assert CausalLMCollator(tok)(["e2e4"])["labels"].tolist() == [[-100, 17, 33, 3]]
"""


@pytest.mark.slow
def test_the_example_plugin_once_installed(write, tmp_path):
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--target",
        tmp_path / "site",
        ROOT / "examples/chess_plugin",
    )
    options = {"env": {"PYTHONPATH": str(tmp_path / "site")}, "cwd": tmp_path}
    run_python(USE_THE_PLUGIN, "saved", **options)
    assert run_python("import chess_tokenizer", **options).stderr == ""
    games = write("games.txt", "e2e4 e7e5\ne2e4 a7a8q\n")
    for arguments, expected in [
        (["list"], "ChessTokenizer"),
        (["show", "chess", "e2e4"], "17"),
        (["encode", "chess", games, "-o", "out"], "2 records"),
        (["decode", "chess", "out"], games.read_text()),
        (["audit", "chess", games], "All 2 records come back"),
        (["extend", "chess", games, "--add", 1, "-o", "larger"], "added 1 tokens"),
        (["check", "larger"], "no problems"),
    ]:
        assert expected in run(*DOMTOK, *arguments, **options).stdout
