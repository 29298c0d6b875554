"""What several test files share."""

import csv
import gzip
import importlib
import json
import os
import pkgutil
import struct
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

import domain_tokenizers as dt
from domain_tokenizers.engine import runtime

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
DOMTOK = [Path(sys.executable).with_name("domtok")]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the reference data in ../shared")

MAIN_PRESETS = ["dna", "smiles", "arithmetic", "arc", "dplm2"]
PRESETS = [*MAIN_PRESETS, "protein", "dna-iupac", "dna-6mer", "smiles-atoms", "arithmetic-digits"]
CHECKPOINTS = [
    pytest.param(str(SHARED / "reference" / name), id=f"ref-{name}", marks=needs_shared) for name in MAIN_PRESETS
]
ESM_VOCAB = "<cls> <pad> <eos> <unk> L A G V S E R T I D P K Q N F Y M H W C X B U Z O . - <null_1> <mask>"

SMILES_COLUMNS = {
    "CHEMBL208.smi": (",", 0, False),
    "bbbp.csv": (",", 3, True),
    "chembl_5thresh.csv.gz": (",", 0, True),
    "clintox.csv.gz": (",", 0, True),
    "cluster_test.smi": (" ", 0, False),
    "delaney-processed.csv": (",", 9, True),
    "example_rxns.csv": (",", 1, True),
    "name_then_smiles.csv": (",", 1, False),
    "polymers_PI1070.csv": (",", 1, True),
    "polymers_block_info.csv": (",", 7, True),
    "smarts_test.smi": (" ", 1, False),
    "tox21.csv.gz": (",", 13, True),
    "uspto50k_test_mapped.csv.gz": (",", 2, True),
    "uspto_example_reactions.rsmi": ("\t", 0, True),
}

shared_tokenizer = cache(dt.load)


@contextmanager
def compiled(is_on=True):
    """Holds the process to the Numba kernels, or to the interpreter."""
    with mock.patch.object(runtime, "INTERPRETED_BUDGET", -1 if is_on else float("inf")):
        yield


def stock_twin(tokenizer):
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()),
        pad_token=tokenizer.pad_token,
        truncation_side=tokenizer.truncation_side,
    )


def example_texts(tokenizer):
    return [tokenizer.render(value) for value in tokenizer.examples]


def read_text(path):
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def real_smiles(name):
    delimiter, column, has_header = SMILES_COLUMNS[name]
    rows = csv.reader(read_text(DATA / "smiles" / name).splitlines()[has_header:], delimiter=delimiter)
    return [row[column].strip() for row in rows if row]


def real_sequences(path):
    """An obvious reader for FASTA and FASTQ."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    sequences = []
    if not lines[0].startswith("@"):
        for line in lines:
            if line.startswith(">"):
                sequences.append([])
            elif sequences and not line.startswith((";", "#", "!")):
                sequences[-1].append(line.replace(" ", ""))
        return ["".join(parts) for parts in sequences]
    lines = iter(lines)
    for _ in lines:
        sequence = quality = ""
        while not (line := next(lines)).startswith("+"):
            sequence += line
        while len(quality := quality + next(lines)) < len(sequence):
            pass
        sequences.append(sequence)
    return sequences


def nucleotide_files():
    return [
        path for path in sorted((DATA / "dna").rglob("*")) if path.is_file() and path.suffix not in (".csv", ".tsv")
    ]


def real_grids():
    tasks = [json.loads(path.read_text()) for path in sorted((DATA / "arc/training").iterdir())]
    return [grid for task in tasks for pair in task["train"] + task["test"] for grid in pair.values()]


def real_proteins():
    sequences, structures = (real_sequences(DATA / f"protein/dplm2_{track}_seq.fasta") for track in ("aa", "struct"))
    return [dt.Protein(aa, list(map(int, codes.split(",")))) for aa, codes in zip(sequences, structures, strict=True)]


def golden(name):
    return [json.loads(line) for line in (SHARED / "golden" / name).read_text().splitlines()]


def run(*command, env=None, check=True, **options):
    done = subprocess.run(
        list(map(str, command)), env=os.environ | (env or {}), capture_output=True, text=True, timeout=1800, **options
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def run_python(code, *arguments, **options):
    return run(sys.executable, "-c", code, *arguments, **options)


def tiny_gpt2(tokenizer, spare_embeddings=0):
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    special_ids = {name: getattr(tokenizer, name) for name in ("bos_token_id", "eos_token_id", "pad_token_id")}
    size = {
        "vocab_size": len(tokenizer) + spare_embeddings,
        "n_positions": 1300,
        "n_embd": 8,
        "n_layer": 1,
        "n_head": 1,
    }
    return GPT2LMHeadModel(GPT2Config(**size, **special_ids)).eval()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def read_megatron(index_path):
    """The sequences of each document, in the layout that megatron-core's `_IndexReader` reads."""
    index, data = index_path.read_bytes(), index_path.with_suffix(".bin").read_bytes()
    magic, version, code, count, bounds = struct.unpack_from("<9sQBQQ", index)
    assert (magic, version, code, len(index)) == (b"MMIDIDX\0\0", 1, 8, 34 + 12 * count + 8 * bounds)
    lengths, pointers = np.frombuffer(index, "<i4", count, 34), np.frombuffer(index, "<i8", count, 34 + 4 * count)
    sequences = [np.frombuffer(data, "<u2", length, at).tolist() for length, at in zip(lengths, pointers, strict=True)]
    first_sequences = np.frombuffer(index, "<i8", bounds, 34 + 12 * count).tolist()
    assert (first_sequences[0], first_sequences[-1]) == (0, count)
    return [sequences[first:last] for first, last in pairwise(first_sequences)]


def package_modules():
    return [importlib.import_module(found.name) for found in pkgutil.walk_packages(dt.__path__, "domain_tokenizers.")]
