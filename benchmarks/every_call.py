"""Every public call on every domain, with many short values and with a few long ones, and at ten times the size."""

import json
import os
import random
import tempfile
import timeit
from collections import deque
from functools import cache, partial
from pathlib import Path

import common
import pyarrow as pa
import pyarrow.parquet as pq
import transformers
from common import SCRATCH, real_texts, table

import domain_tokenizers as dt
from domain_tokenizers import corpus, training

TOKENIZERS = {
    "dna": "dna",
    "checkpoints/dnabert-2": "dna",
    "checkpoints/dnabert-6": "dna",
    "protein": "esm",
    "checkpoints/protgpt2": "esm",
    "smiles": "smiles",
    "checkpoints/chemberta-1": "smiles",
    "arithmetic-digits": "arithmetic",
    "arc": "arc",
    "dplm2": "dplm2",
}
# The symbols in all, and in each value. Grids are as they come.
SIZE, SHAPES = 40_000, {"many short": 100, "a few long": 20_000}
BATCH = 32
_random = random.Random(0)


@cache
def load(name: str):
    source = common.inputs / name if "/" in name else name
    tok = dt.load(source)
    return tok if tok.mask_token else dt.load(source, mask_token="[MASK]")


def new_value(kind: str, length: int):
    """Of about so many symbols, from pieces of real ones."""
    pick = partial(_random.choice, real_texts(kind))
    if kind == "arc":
        return load(kind).from_text(pick().removeprefix("<s>").removesuffix("</s>"))
    if kind == "dplm2":
        return dt.Protein(new_value("esm", length), _random.choices(range(8192), k=length))
    if kind == "arithmetic":
        return "+".join(str(_random.randrange(10**6)) for _ in range(length // 14 + 1)) + "=0"
    if kind == "smiles":
        return ".".join(pick() for _ in range(length // 100))
    stretches = []
    while sum(map(len, stretches)) < length:
        stretches.append((text := pick())[_random.randrange(len(text)) :])
    return "".join(stretches)[:length]


def in_batches(call, rows):
    return lambda: [call(rows[at : at + BATCH]) for at in range(0, len(rows), BATCH)]


def each(call, rows):
    return lambda: deque(map(call, rows), 0)


def tokenizer_calls(tok, values):
    texts = list(map(tok.render, values))
    ids, padded = tok(texts)["input_ids"], tok(texts, padding=True, return_tensors="np")["input_ids"]
    yield "render", each(tok.render, values)
    yield "parse", each(tok.parse, ids)
    yield "encode", each(tok.encode, texts)
    yield "tokenize", each(tok.tokenize, texts)
    yield "decode", each(tok.decode, ids)
    yield "batch_decode", lambda: tok.batch_decode(padded)
    yield "pairs", lambda: tok(texts, texts, padding=True, return_tensors="np")
    yield "offsets", lambda: tok(texts, padding=True, return_tensors="np", return_offsets_mapping=True)
    yield "token_index", lambda: tok.token_index(values)
    yield "prompt", in_batches(partial(tok.prompt, return_tensors="pt"), texts)
    own = {"reverse_complement": padded, "abacus_positions": padded}
    for name, rows in (own | dict.fromkeys(("loss_weights", "encode_grids", "two_track"), values)).items():
        if hasattr(tok, name):
            yield name, in_batches(getattr(tok, name), rows)


def collator_calls(tok, values):
    counts = tok.token_index(values).lengths.tolist()
    column = tok.column_names[0]
    rows = [{column: value, "label": 1, "each": [1] * count} for value, count in zip(values, counts, strict=True)]
    collators = {
        "MaskedLMCollator": training.MaskedLMCollator(tok),
        "CausalLMCollator": training.CausalLMCollator(tok),
        "LabelCollator": training.LabelCollator(tok),
        "LabelCollator, by symbol": training.LabelCollator(tok, "each"),
    }
    # RDKit, and not this package, takes the time of a random SMILES.
    if tok.augmenter and not isinstance(tok, dt.SmilesTokenizer):
        collators["MaskedLMCollator, augment"] = training.MaskedLMCollator(tok, augment=True)
    if isinstance(tok, dt.DPLM2Tokenizer):
        collators["DPLM2Collator"] = training.DPLM2Collator(tok)
    for name, collator in collators.items():
        yield name, in_batches(collator, rows)
    if isinstance(tok, dt.ArcTokenizer):
        yield "ArcCollator", in_batches(training.ArcCollator(tok), [{"input": it, "output": it} for it in values])


def write_files(tok, values) -> dict[str, Path]:
    folder = Path(tempfile.mkdtemp(dir=SCRATCH))
    if isinstance(tok, dt.DPLM2Tokenizer):
        rows = [
            {"sequence": it.sequence, "structure": ",".join(f"{code:04}" for code in it.structure)} for it in values
        ]
    else:
        rows = [{"input" if isinstance(tok, dt.ArcTokenizer) else tok.column_names[0]: it} for it in values]
    files = {"JSON Lines": folder / "rows.jsonl"}
    files["JSON Lines"].write_text("".join(json.dumps(row) + "\n" for row in rows))
    if not isinstance(tok, dt.ArcTokenizer):
        files |= {"TSV": folder / "rows.tsv", "Parquet": folder / "rows.parquet"}
        files["TSV"].write_text("".join("\t".join(cells) + "\n" for cells in [rows[0], *map(dict.values, rows)]))
        pq.write_table(pa.Table.from_pylist(rows), files["Parquet"])
    return files


def corpus_calls(tok, values):
    def encode(path):
        corpus.encode_corpus(tok, path, out := tempfile.mkdtemp(dir=SCRATCH), format="megatron", on_unknown="keep")
        return out

    files = write_files(tok, values)
    path = files.get("TSV", files["JSON Lines"])
    shards = encode(path)
    rows = training.ShardDataset(shards)
    for name, file in files.items():
        yield f"encode_corpus, {name}", partial(encode, file)
    yield "read_records", lambda: deque(corpus.read_records(tok, path, on_unknown="keep"), 0)
    yield "encode_records", lambda: deque(corpus.encode_records(tok, path, on_unknown="keep"), 0)
    yield "audit", lambda: corpus.audit(tok, path)
    yield "decode_records", lambda: deque(corpus.decode_records(tok, shards), 0)
    with open(os.devnull, "w") as nowhere:
        yield "write_encoded", lambda: corpus.write_encoded(tok, path, nowhere, on_unknown="keep")
        yield "write_decoded", lambda: corpus.write_decoded(tok, shards, nowhere)
    yield "ShardDataset", in_batches(rows.__getitems__, range(len(rows)))


def nanoseconds_a_symbol(name: str, length: int, size: int) -> dict[str, float]:
    tok, values, symbols = load(name), [], 0
    while symbols < size:
        values.append(value := new_value(TOKENIZERS[name], length))
        symbols += len(tok.token_index([value]).ids)
    found = {}
    for calls in (tokenizer_calls, collator_calls, corpus_calls):
        for label, call in calls(tok, values):
            found[label] = min(timeit.repeat(call, "gc.enable()", number=1, repeat=2)) / symbols * 1e9
    return found


def every_call():
    """Past 1, the figure in brackets says that ten times the input takes more than ten times as long."""
    transformers.logging.set_verbosity_error()
    for shape, length in SHAPES.items():
        columns = []
        for name in TOKENIZERS:
            large, small = (nanoseconds_a_symbol(name, length, size) for size in (10 * SIZE, SIZE))
            columns.append({label: f"{spent:,.0f} ({spent / small[label]:.1f})" for label, spent in large.items()})
        labels = dict.fromkeys(label for column in columns for label in column)
        rows = ([label, *(column.get(label, "") for column in columns)] for label in labels)
        title = f"Every call, {shape} values: ns a symbol (against a tenth of the input)"
        table(title, ["call", *(name.removeprefix("checkpoints/") for name in TOKENIZERS)], rows)
