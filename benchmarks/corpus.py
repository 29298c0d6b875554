"""Files to shards, and memory."""

import gzip
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque

import datasets
from clock import seconds
from common import SCRATCH, batch, duration, table, times, tokenizers

from domain_tokenizers.corpus import audit, encode_corpus, write_decoded, write_encoded

READS, READ = 400_000, 150
PEAK = """
import re, sys, time
import domain_tokenizers as dt
from domain_tokenizers.corpus import encode_corpus, extend
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1000
tok = dt.load("dna")
tok.encode_ragged(["ACGT" * 50_000])
{setup}
before, start = megabytes("VmRSS"), time.perf_counter()
{job}
print(f"{{megabytes('VmHWM') - before:,.0f}} MB | {{time.perf_counter() - start:.1f}} s")
"""


def write_fasta(name: str, records: int, bases: int):
    """The real genome, repeated, in lines of 60."""
    genome = "".join(batch("dna", size=min(bases, 10**7) * 2))[: min(bases, 10**7)]
    lines = "".join(genome[at : at + 60] + "\n" for at in range(0, len(genome), 60))
    with (SCRATCH / name).open("w") as file:
        for record in range(records):
            file.write(f">record{record}\n")
            file.writelines([lines] * (bases // len(genome)))
    return SCRATCH / name


def stock_rate(domain: str) -> float:
    datasets.disable_progress_bars()
    texts, stock = batch(domain, size=3 * 10**6), tokenizers(domain)[1]
    dataset = datasets.Dataset.from_dict({"text": texts})
    return sum(map(len, texts)) / seconds(lambda: dataset.map(lambda rows: stock(rows["text"]), batched=True))


def shard_seconds(domain: str, path, format: str) -> float:
    elapsed = []
    for _ in range(4):
        out = tempfile.mkdtemp(dir=SCRATCH)
        start = time.perf_counter()
        encode_corpus(tokenizers(domain)[0], path, out, format=format)
        elapsed.append(time.perf_counter() - start)
        shutil.rmtree(out)
    return sorted(elapsed[1:])[1]


def shards():
    molecules = batch("smiles", size=5 * 10**7)
    (SCRATCH / "table.csv").write_text(
        "id,smiles,y\n" + "".join(f"m{i},{text},{i % 2}\n" for i, text in enumerate(molecules))
    )
    cases = [
        ("one 250 Mb record", "dna", write_fasta("chromosome.fa", 1, 250 * 10**6), 250 * 10**6),
        ("250,000 records of 1 kb", "dna", write_fasta("many.fa", 250_000, 1000), 250 * 10**6),
        (f"CSV of {len(molecules):,} SMILES", "smiles", SCRATCH / "table.csv", sum(map(len, molecules))),
    ]

    def row(label, domain, path, size):
        stock = stock_rate(domain)
        rates = [size / shard_seconds(domain, path, format) for format in ("parquet", "megatron", "bin")]
        audited = size / seconds(lambda: audit(tokenizers(domain)[0], path))
        return (
            label,
            f"{stock / 1e6:.1f}",
            *(f"{r / 1e6:,.0f} (**{times(r / stock)}**)" for r in rates),
            f"{audited / 1e6:.0f}",
        )

    headings = ["input", "`datasets.map`, stock", "Parquet", "Megatron", "bin", "`audit`"]
    table("Files to shards, MB/s of sequence", headings, (row(*case) for case in cases))


def genome():
    tokenizer, size = tokenizers("dna")[0], 250 * 10**6
    path = write_fasta("genome.fa", 5, size // 5)
    with open(os.devnull, "w") as nowhere:
        elapsed = {
            "Megatron": shard_seconds("dna", path, "megatron"),
            "Parquet": shard_seconds("dna", path, "parquet"),
            "JSON Lines": seconds(lambda: write_encoded(tokenizer, path, nowhere)),
            "`audit`": seconds(lambda: audit(tokenizer, path)),
        }
    rows = ([job, f"{size / spent / 1e6:,.0f}", f"{elapsed['Megatron'] / spent:.2f}"] for job, spent in elapsed.items())
    table("A genome of 250 Mb in five records", ["to", "MB/s", "against Megatron"], rows)


def copy_seconds(path, shards) -> float:
    """On one thread, in blocks of a megabyte."""
    blocks, elapsed = sum(file.stat().st_size for file in shards.glob("*.bin")) >> 20, []
    for _ in range(4):
        start, block = time.perf_counter(), bytearray(1 << 20)
        with open(path, "rb", 0) as source, open(SCRATCH / "copy", "wb", 0) as target:
            while source.readinto(block):
                pass
            target.writelines([block] * blocks)
        elapsed.append(time.perf_counter() - start)
        (SCRATCH / "copy").unlink()
    return sorted(elapsed[1:])[1]


def reads():
    import dnaio

    def read(path):
        with dnaio.open(path) as file:
            deque(file, 0)

    tokenizer, bases, path = tokenizers("dna")[0], "".join(batch("dna", size=10**7)).upper(), SCRATCH / "reads.fq"
    starts = random.Random(0).choices(range(len(bases) - READ), k=READS)
    path.write_text(
        "".join(f"@read{n} lane 1\n{bases[at : at + READ]}\n+\n{'F' * READ}\n" for n, at in enumerate(starts))
    )
    packed, folder = SCRATCH / "reads.fq.gz", SCRATCH / "reads"
    packed.write_bytes(gzip.compress(path.read_bytes(), 1))
    encode_corpus(tokenizer, path, folder, format="megatron")
    with open(os.devnull, "w") as nowhere:
        jobs = [
            ("floor: reading the file, and writing as many bytes as the ids take", path, copy_seconds(path, folder)),
            ("FASTQ to Megatron", path, shard_seconds("dna", path, "megatron")),
            ("the same from gzip", packed, shard_seconds("dna", packed, "megatron")),
            ("`decode` of those shards", path, seconds(lambda: write_decoded(tokenizer, folder, nowhere))),
            ("FASTQ to Parquet", path, shard_seconds("dna", path, "parquet")),
            ("FASTQ to JSON Lines", path, seconds(lambda: write_encoded(tokenizer, path, nowhere))),
            ("`audit`", path, seconds(lambda: audit(tokenizer, path))),
        ]
    peer = {file: seconds(lambda file=file: read(file)) for file in (path, packed)}
    rows = ([job, duration(spent), duration(peer[file]), f"{peer[file] / spent:.2f}"] for job, file, spent in jobs)
    table(f"{READS:,} reads of {READ} bases", ["job", "ours", "dnaio, only reading", "speed against it"], rows)


def memory():
    def peak(job: str, setup: str = "") -> str:
        shutil.rmtree(SCRATCH / "out", ignore_errors=True)
        script = PEAK.format(job=job, setup=setup)
        return subprocess.run(
            [sys.executable, "-c", script], cwd=SCRATCH, check=True, stdout=subprocess.PIPE, text=True
        ).stdout.strip()

    def rows():
        yield (
            "`encode_ragged`, one text of 250 million bases",
            peak("tok.encode_ragged([text])", "text = 'ACGTN' * 50_000_000"),
        )
        for records in (1, 10):
            write_fasta("genome.fa", records, 250 * 10**6)
            for format in ("parquet", "megatron"):
                yield (
                    f"{records} x 250 Mb to {format}",
                    peak(f"encode_corpus(tok, 'genome.fa', 'out', format={format!r})"),
                )
        write_fasta("genome.fa", 1, 10**8)
        yield "`extend` by 4,096 tokens on 100 Mb", peak("extend(tok, 'genome.fa', 4096)")

    table("Peak memory above the imports and the input", ["job", "memory", "time"], rows())
