"""`encode_ragged` beside the fastest other libraries."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import common
import numpy as np
import pyarrow as pa
from clock import seconds
from common import SCRATCH, batch, table, times, tokenizers

HERE = Path(__file__).parent
PEERS = [
    "tokenizers==1.0.*",
    "tokie==0.3.*",
    "gigatoken==0.10.*",
    "seqpro==0.23.*",
    "rustmolbpe==0.5.*",
    "genvarloader==0.43.*",
]
SIZES = {"dna": (10**6, 3 * 10**7), "smiles": (10**5, 10**7), "arithmetic": (10**4, 2 * 10**6)}


def peers_python() -> Path:
    python = HERE / ".venv/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", HERE / ".venv"], check=True)
        # GenVarLoader runs on this Python, but does not say so yet.
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--ignore-requires-python", *PEERS], check=True)
    return python


def measure(domain: str, size: int) -> dict[str, str]:
    texts, encode = batch(domain, size=size), tokenizers(f"reference/{domain}")[0].encode_ragged
    (SCRATCH / "texts.json").write_text(json.dumps([domain, texts]))
    command = [
        peers_python(),
        HERE / "peers.py",
        SCRATCH / "texts.json",
        common.inputs / f"reference/{domain}/tokenizer.json",
    ]
    peers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    arrow, count = pa.array(texts), len(encode(texts).ids)
    ours = {"**ours**": seconds(lambda: encode(texts), 1), "ours, from Arrow": seconds(lambda: encode(arrow), 1)}
    with mock.patch.dict(os.environ, TOKENIZERS_PARALLELISM="false"):
        ours["ours, one thread"] = seconds(lambda: encode(texts), 1)
    ours["floor"] = seconds(lambda: np.empty(count, np.uint8).fill(1))
    rates = {name: f"{sum(map(len, texts)) / elapsed / 1e6:,.0f}" for name, elapsed in (ours | peers).items()}
    return rates | {"**ours / fastest peer**": times(min(peers.values()) / ours["**ours**"])}


def ragged():
    columns = {
        f"{domain}, {size / 1e6:g} MB": measure(domain, size) for domain, sizes in SIZES.items() for size in sizes
    }
    names = sorted({name: None for column in columns.values() for name in column}, key=lambda name: "/" in name)
    rows = ([name, *(column.get(name, "") for column in columns.values())] for name in names)
    table("`encode_ragged` and its peers, MB/s", ["", *columns], rows)
