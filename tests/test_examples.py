"""Each script for a few steps."""

import sys

import pytest
from support import DATA, ROOT, needs_shared, run

OWN_FILES = {
    "arc": [DATA / "arc/training"],
    "dna": [DATA / "dna/ls_orchid.fasta"],
    "dplm2": [DATA / "protein/dplm2_aa_seq.fasta", "--structure", DATA / "protein/dplm2_struct_seq.fasta"],
    "smiles": [DATA / "smiles/bbbp.csv"],
}


def assert_trains(domain, arguments, folder):
    output = run(sys.executable, ROOT / f"examples/train_{domain}.py", *arguments, "--steps", 3, cwd=folder).stdout
    assert "held-out" in output and "baseline" in output
    assert list(folder.glob("runs/**/tokenization_domain.py"))


@pytest.mark.slow
@pytest.mark.parametrize("domain", [*OWN_FILES, "arithmetic"])
def test_without_a_file(domain, tmp_path):
    assert_trains(domain, [], tmp_path)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("domain", OWN_FILES)
def test_on_real_files(domain, tmp_path):
    assert_trains(domain, OWN_FILES[domain], tmp_path)


def test_on_a_file_of_problems(write, tmp_path):
    assert_trains("arithmetic", [write("sums.txt", "".join(f"{n} + 7 = {n + 7}\n" for n in range(50)))], tmp_path)
