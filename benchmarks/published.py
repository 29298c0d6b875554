"""The tokenizers of published models, from `checkpoints/NAME`. Every call gets text that its process has not seen."""

import json
import subprocess
import sys
import time
import timeit
from functools import cache
from statistics import median
from unittest import mock

import common
import numpy as np
from common import SCRATCH, duration, real_texts, table, times
from ragged import HERE, peers_python

import domain_tokenizers as dt

WITH_MERGES = ["dnabert-2", "gena-lm", "protgpt2", "chemberta-1"]
WITH_OFFSETS = ["dnabert-2", "nucleotide-transformer-v2", "hyenadna", "esmc", "molformer", "chemberta-1"]
# The tables of k-mers fill over the first few megabytes, which `published_batches` reports by itself.
WARM_UP_SIZE = 4_000_000
RAGGED_SIZE, COLD_SIZE, BATCH_SIZE, CALLS, ROUNDS = 4_000_000, 10_000_000, 500_000, 5, 3
# A new sequence is made of stretches of real ones, so many letters long. A new SMILES is two real molecules.
STRETCH = {"dna": 100, "protein": 30}

COLD = """
import json, sys, time
from transformers import PreTrainedTokenizerFast
import domain_tokenizers as dt
texts = json.load(open(sys.argv[3]))
is_ours, start = sys.argv[1] == "ours", time.perf_counter()
tok = (dt.load if is_ours else PreTrainedTokenizerFast.from_pretrained)(sys.argv[2])
tok(texts[0][:50])
first = time.perf_counter()
(tok.encode_ragged if is_ours else tok)(texts)
print(json.dumps([first - start, time.perf_counter() - first]))
"""

_random = np.random.default_rng(0)


@cache
def checkpoint(name: str):
    """Ours, the stock class on the same pipeline, and the folder that the stock class reads."""
    from transformers import PreTrainedTokenizerFast

    ours, folder = dt.load(common.inputs / "checkpoints" / name), SCRATCH / name
    ours.save_pretrained(folder, portable=True)
    stock = PreTrainedTokenizerFast.from_pretrained(folder)
    if ours.pad_token is None:
        ours.pad_token = stock.pad_token = ours.convert_ids_to_tokens(0)
    return ours, stock, folder


@cache
def _source(kind: str) -> tuple[str, list[int]]:
    texts = real_texts("esm" if kind == "protein" else kind)
    joined = "".join(texts)
    return joined if kind == "smiles" else joined.upper(), [len(text) for text in texts]


def new_texts(name: str, size: int) -> list[str]:
    """Of real lengths, and rendered. Peers cache whole words, so no text may come twice."""
    tok = checkpoint(name)[0]
    kind = next((kind for kind in ("dna", "smiles") if kind in type(tok).__name__.lower()), "protein")
    (source, lengths), stretch, texts = _source(kind), STRETCH.get(kind), []
    while size > 0:
        if kind == "smiles":
            text = ".".join(real_texts(kind)[index] for index in _random.integers(len(lengths), size=2))
        else:
            length = lengths[_random.integers(len(lengths))]
            starts = _random.integers(len(source) - stretch, size=length // stretch + 1)
            text = tok.render("".join(source[start : start + stretch] for start in starts)[:length])
        texts.append(text)
        size -= len(text)
    return texts


def seconds_each(call, batches: list[list[str]]) -> float:
    """The median over the batches, of which the first only warms up."""
    elapsed = []
    for texts in batches:
        start = time.perf_counter()
        call(texts)
        elapsed.append(time.perf_counter() - start)
    return median(elapsed[1:])


def new_batches(name: str, size: int) -> list[list[str]]:
    return [new_texts(name, WARM_UP_SIZE), *(new_texts(name, size) for _ in range(CALLS))]


def merges():
    def rate(elapsed: float | None, is_exact: bool = True) -> str:
        return f"{RAGGED_SIZE / elapsed / 1e6:,.0f}{'' if is_exact else ' (other ids)'}" if elapsed else "does not load"

    def one_round(name: str) -> list[tuple[float | None, bool]]:
        (ours, stock, folder), batches = checkpoint(name), new_batches(name, RAGGED_SIZE)
        sample = batches[0][:200]
        assert ours.encode_ragged(sample).tolist() == stock(sample)["input_ids"]
        (SCRATCH / "texts.json").write_text(json.dumps([batches, stock(sample, add_special_tokens=False)["input_ids"]]))
        command = [peers_python(), HERE / "merge_peers.py", SCRATCH / "texts.json", folder / "tokenizer.json"]
        peers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        fast, slow = seconds_each(ours.encode_ragged, batches), seconds_each(stock, batches[:2])
        with mock.patch.dict("os.environ", TOKENIZERS_PARALLELISM="false"):
            alone = seconds_each(ours.encode_ragged, new_batches(name, RAGGED_SIZE))
        return [(slow, True), *peers.values(), (alone, True), (fast, True)]

    def row(name: str):
        """A round is over so soon that another user of the machine can decide it."""
        rounds = [one_round(name) for _ in range(ROUNDS)]
        sides = [sorted(results)[ROUNDS // 2] for results in zip(*rounds, strict=True)]
        fastest_peer = min(elapsed for elapsed, _ in sides[:-2] if elapsed)
        return name, *(rate(*side) for side in sides), times(fastest_peer / sides[-1][0])

    headings = ["tokenizer", "stock", "tokie", "gigatoken", "ours, one thread", "**ours**", "ours / fastest peer"]
    table("BPE: `encode_ragged` on new text, MB/s", headings, map(row, WITH_MERGES))


def cold_merges():
    def start(side: str, name: str) -> list[float]:
        command = [sys.executable, "-c", COLD, side, checkpoint(name)[2], SCRATCH / "texts.json"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def row(name: str):
        ours, texts = checkpoint(name)[0], new_texts(name, COLD_SIZE)
        (SCRATCH / "texts.json").write_text(json.dumps(texts))
        ours.encode_ragged(texts)  # Also fills Numba's cache on disk, as any earlier run would have.
        arrays = [*ours.engine.second_pass.tables, ours.engine.machine.table, ours.engine.machine.outputs]
        elapsed = [cell for pair in zip(start("stock", name), start("ours", name), strict=True) for cell in pair]
        return name, *map(duration, elapsed), f"{sum(getattr(array, 'nbytes', 0) for array in arrays) / 1e6:.1f} MB"

    large = f"next {COLD_SIZE / 1e6:g} MB"
    headings = ["tokenizer", "load and short call, stock", "ours", f"{large}, stock", "ours", "tables"]
    table("BPE in a new process", headings, map(row, WITH_MERGES))


def speed_up(name: str, then=lambda batch: None, **options) -> str:
    (ours, stock, _), batches = checkpoint(name), new_batches(name, BATCH_SIZE)
    found, expected = (tok(batches[0][:20], **options) for tok in (ours, stock))
    assert all(np.array_equal(np.array(found[key], object), np.array(expected[key], object)) for key in found)
    fast = seconds_each(lambda texts: then(ours(texts, **options)), batches)
    slow = seconds_each(lambda texts: then(stock(texts, **options)), batches[1:4])
    return f"**{times(slow / fast)}** ({duration(fast)})"


def published_batches():
    names = sorted(path.name for path in (common.inputs / "checkpoints").iterdir() if path.is_dir())

    def row(name: str):
        ours, texts = checkpoint(name)[0], new_texts(name, WARM_UP_SIZE)
        first = timeit.timeit(lambda: ours.encode_ragged(texts), number=1)
        return name, speed_up(name, padding=True, return_tensors="np", verbose=False), duration(first)

    headings = ["tokenizer", "speed-up (our time)", f"the first {WARM_UP_SIZE / 1e6:g} MB"]
    table("Checkpoints: a padded NumPy batch", headings, map(row, names))


def offsets():
    def every_rows_words(batch):
        return [batch.word_ids(row) for row in range(len(batch["input_ids"]))]

    arrays = {"padding": True, "return_tensors": "np"}
    windows = {"truncation": True, "max_length": 64, "stride": 16, "return_overflowing_tokens": True}
    calls = {
        "offsets": arrays | {"return_offsets_mapping": True},
        "offsets, as lists": {"return_offsets_mapping": True},
        "windows": arrays | windows,
        "windows and offsets": arrays | windows | {"return_offsets_mapping": True},
        "`word_ids` of every row": arrays | {"then": every_rows_words},
    }
    rows = ([name, *(speed_up(name, **options) for options in calls.values())] for name in WITH_OFFSETS)
    table("Offsets and overflowing tokens: speed-up (our time)", ["tokenizer", *calls], rows)
