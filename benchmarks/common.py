"""The inputs, the stock classes and the tables."""

import random
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import domain_tokenizers as dt
from domain_tokenizers.corpus import read_records

ESM = "facebook/esm2_t6_8M_UR50D"
SCRATCH = Path(tempfile.mkdtemp(prefix="domtok-benchmarks-"))
# Set by run.py: a folder with `data/` and `reference/`.
inputs = Path()

DOMAINS = ["dna", "smiles", "arithmetic", "arc", "dplm2"]


def _texts_of(preset: str, *files: str, **options) -> list[str]:
    return [row["text"] for row in read_records(dt.load(preset), [inputs / "data" / file for file in files], **options)]


@cache
def real_texts(domain: str) -> list[str]:
    """All different, in a fixed random order."""
    generator = random.Random(0)
    if domain == "dna":
        genome = "".join(_texts_of("dna", "dna/hg18_chrM_chr20_1Mb.fasta.gz", "dna/panTro5_region.fa"))
        starts = generator.sample(range(len(genome) - 1000), 40_000)
        texts = [genome[start : start + generator.randint(800, 1000)] for start in starts]
    elif domain == "smiles":
        texts = _texts_of("smiles", "smiles/tox21.csv.gz", "smiles/bbbp.csv", "smiles/clintox.csv.gz")
        texts = [text for text in texts + _texts_of("smiles", "smiles/chembl_5thresh.csv.gz") if len(text) <= 120]
    elif domain == "arithmetic":
        pairs = [(left, right) for left in range(100) for right in range(100)]
        texts = [f"{a}+{b}={a + b}" for a, b in pairs if a + b < 100] + [
            f"{a}*{b}={a * b}" for a, b in pairs if a * b < 100
        ]
    elif domain == "arc":
        texts = _texts_of("arc", "arc/training")
    elif domain == "dplm2":
        structure = inputs / "data/protein/dplm2_struct_seq.fasta"
        texts = _texts_of("dplm2", "protein/dplm2_aa_seq.fasta", structure=structure)
    else:
        sequences = [
            text.removeprefix("<cls_aa>").removesuffix("<eos_aa>")
            for text in _texts_of("dplm2", "protein/uniprot_query.fasta")
        ]
        texts = [sequence[:1022] for sequence in sequences]
    generator.shuffle(texts)
    return texts


def batch(name: str, rows: int | None = None, size: int | None = None) -> list[str]:
    """So many rows or bytes. Where the data runs out it repeats, as fresh strings, so that none is already cached."""
    texts = real_texts(name.removeprefix("reference/").split("-")[0])
    rows = rows or int(size * len(texts) / sum(map(len, texts)))
    return [texts[index % len(texts)].encode().decode() for index in range(rows)]


@cache
def tokenizers(name: str, **options):
    """Ours, and the stock class on the same files."""
    from transformers import EsmTokenizer, PreTrainedTokenizerFast

    if name == "esm":
        return dt.load(ESM), EsmTokenizer.from_pretrained(ESM)
    ours = dt.load(inputs / name if name.startswith("reference/") else name, **options)
    ours.save_pretrained(folder := saved_folder(name), portable=True)
    return ours, PreTrainedTokenizerFast.from_pretrained(folder)


def saved_folder(name: str) -> Path:
    return SCRATCH / name.replace("/", "-")


def duration(elapsed: float) -> str:
    return (
        f"{elapsed:.2f} s"
        if elapsed >= 1
        else f"{elapsed * 1e3:.3g} ms"
        if elapsed >= 1e-3
        else f"{elapsed * 1e6:.3g} µs"
    )


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


def table(title: str, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Prints Markdown, a row as soon as it is measured."""
    headings = list(headings)
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
