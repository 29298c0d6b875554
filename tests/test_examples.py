"""Each script for a few steps."""

import shutil
import sys

import pytest
from support import DATA, ROOT, needs_shared, real_sequences, run

OWN_FILES = {
    "arc": [DATA / "arc/training"],
    "dna": [DATA / "dna/ls_orchid.fasta"],
    "dplm2": [DATA / "protein/dplm2_aa_seq.fasta", "--structure", DATA / "protein/dplm2_struct_seq.fasta"],
    "smiles": [DATA / "smiles/bbbp.csv"],
}


def assert_trains(script, arguments, folder):
    output = run(sys.executable, ROOT / f"examples/{script}.py", *arguments, "--steps", 3, cwd=folder).stdout
    assert "held-out" in output and "baseline" in output and "nan" not in output
    assert list(folder.glob("runs/**/tokenization_domain.py"))
    return output


@pytest.mark.slow
@pytest.mark.parametrize("domain", [*OWN_FILES, "arithmetic"])
def test_without_a_file(domain, tmp_path):
    assert_trains(f"train_{domain}", [], tmp_path)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("domain", OWN_FILES)
def test_on_real_files(domain, tmp_path):
    assert_trains(f"train_{domain}", OWN_FILES[domain], tmp_path)


def test_on_a_file_of_problems(write, tmp_path):
    assert_trains("train_arithmetic", [write("sums.txt", "".join(f"{n} + 7 = {n + 7}\n" for n in range(50)))], tmp_path)


@pytest.mark.slow
@needs_shared
def test_a_genome_with_a_held_out_record(tmp_path):
    genome = shutil.copy(DATA / "dna/hg18_chrM_chr20_1Mb.fasta.gz", tmp_path)
    assert_trains("pretrain_genome", [genome, "--holdout", "chrM"], tmp_path)


@pytest.mark.slow
@needs_shared
def test_solubility(tmp_path):
    assert_trains("predict_solubility", [DATA / "smiles/delaney-processed.csv"], tmp_path)


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("label", ["first", "leucine"])
def test_esm_on_a_table(label, write, tmp_path):
    proteins = real_sequences(DATA / "protein/uniprot_truncated.fasta")
    lines = [
        f"{protein},{'met' if protein[0] == 'M' else 'other'},{protein.count('L') / len(protein)}"
        for protein in proteins
    ]
    table = write("proteins.csv", "\n".join(["sequence,first,leucine", *lines]))
    assert_trains("finetune_esm", [table, "--label", label, "--max-length", 32], tmp_path)


@pytest.mark.slow
def test_mutations_of_ubiquitin(write):
    ubiquitin = write("x.fa", ">ubq\nMQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG\n")
    output = run(sys.executable, ROOT / "examples/score_mutations.py", ubiquitin, "I3I", "I3V", "I3D").stdout
    same, mild, harsh = (float(line.split()[1]) for line in output.splitlines())
    assert same == 0 and harsh < min(mild, 0)


@pytest.mark.slow
def test_an_llm_with_lora(write, tmp_path):
    alcohols = write("alcohols.smi", "".join(f"{'C' * length}O\n" for length in range(1, 41)))
    assert "with a molecule: 100%" in assert_trains("finetune_llm", [alcohols], tmp_path)
