import json
import os
import pty
import subprocess

import pytest
from support import DOMTOK, PRESETS, run


def domtok(*arguments, **options):
    done = run(*DOMTOK, *arguments, **options)
    assert done.stderr == ""
    return done.stdout


def test_list():
    assert set(PRESETS) <= set(domtok("list").split())


def test_show(write):
    assert " ".join(domtok("show", "smiles", "CCl").split()) == "C Cl <s> 4 25 2 3 tokens smiles runs on the engine"
    assert domtok("show", "arc", "[[1, 2], [3, 4]]").startswith("1 2 \n3 4 \n")
    assert domtok("show", "dna", write("x.fa", ">[red]\x1b[2J\nAC\n")).startswith("[red]\\x1b[2J\n")


def test_encode_and_decode_through_pipes():
    fasta = ">a\nACGN\n>b\nT\n"
    encoded = domtok("encode", "dna", "-", input=fasta)
    assert json.loads(encoded.splitlines()[0]) == {"id": "a", "input_ids": [2, 4, 5, 6, 1, 3]}
    assert domtok("decode", "dna", "-", input=encoded) == fasta


def test_both_protein_tracks_come_back(write, tmp_path):
    sequences, structures = write("aa.fa", ">p\nMK\n"), write("struct.fa", ">p\n0007,8191\n")
    domtok("encode", "dplm2", sequences, "--structure", structures, "-o", tmp_path / "out")
    assert domtok("decode", "dplm2", tmp_path / "out", "--structure", tmp_path / "new.fa") == ">p\nMK\n"
    assert (tmp_path / "new.fa").read_text() == structures.read_text()


def test_audit_and_extend_on_esm(esm_folder, write, tmp_path):
    path = write("p.fa", ">p\nMKMKMK\n>q\nMJJK\n")
    report = json.loads(domtok("audit", esm_folder, path, "--json", "--html", tmp_path / "audit.html"))
    assert (report["records"], report["unknown_symbols"][0]["symbol"]) == (2, "JJ")
    assert "JJ" in (tmp_path / "audit.html").read_text()
    assert "█" in domtok("audit", esm_folder, path)
    assert "6.5 before, 5.5 after" in domtok("extend", esm_folder, path, "--add", 1, "-o", tmp_path / "new")


def test_kept_symbols_are_counted():
    done = run(*DOMTOK, "encode", "dna", "-", "--on-unknown", "keep", input=">a\nAEE\n")
    assert done.stderr == "domtok: kept 1 records with 2 foreign symbols\n"


@pytest.mark.parametrize(
    ("arguments", "given", "message"),
    [
        (["encode", "dnaa", "-"], "", "dna-iupac"),
        (["encode", "dna", "missing.fa"], "", "missing.fa: no such file"),
        (["encode", "dna", "-"], ">p\nMEK\n", "<stdin>: record 'p', position 2: 'E'"),
        (["encode", "dna", "-", "--window", "2", "--stride", "3"], ">p\nA\n", "would skip tokens"),
        (["encode", "dna", "-", "--format", "zip"], "", "zip"),
        (["decode", "dna", "-"], '{"id": "x", "input_ids": [99]}', "record 'x': id 99 at index 0 is outside"),
        (["decode", "dna", "-"], "ACGT", "line 1"),
        (["check", "arithmetic"], "", "not safe"),
    ],
)
def test_failure_is_one_line(arguments, given, message):
    done = run(*DOMTOK, *arguments, input=given, check=False)
    assert done.returncode and done.stderr.count("\n") == 1 and message in done.stderr


def test_progress_goes_to_a_terminal(write, tmp_path):
    ours, theirs = pty.openpty()
    arguments = ["encode", "dna", write("x.fa", ">a\n" + "A" * 2000), "-o", tmp_path / "out"]
    subprocess.run([*DOMTOK, *arguments], stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True, timeout=120)
    assert "2.0/2.0 kB" in os.read(ours, 1 << 16).decode()
