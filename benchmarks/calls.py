"""Every call of the transformers API, beside the stock class."""

import timeit

import datasets
import numpy as np
from clock import in_turns, seconds
from common import DOMAINS, batch, duration, table, times, tokenizers

OTHERS = [
    *(f"reference/{name}" for name in DOMAINS),
    "dna-iupac",
    "dna-6mer",
    "smiles-atoms",
    "arithmetic-digits",
    "esm",
]
LARGE = 1_000_000
SMALL_ROWS, MAPPED_ROWS = 32, 30_000


def padded(tokenizer, texts):
    return lambda: tokenizer(texts, padding=True, return_tensors="np")


def cut_torch(tokenizer, texts):
    return lambda: tokenizer(texts, padding=True, truncation=True, max_length=128, return_tensors="pt")


def lists(tokenizer, texts):
    return lambda: tokenizer(texts)


def decoded(tokenizer, texts):
    ids = tokenizer(texts, padding=True, return_tensors="np")["input_ids"]
    return lambda: tokenizer.batch_decode(ids, skip_special_tokens=True)


def pad(return_tensors):
    def prepare(tokenizer, texts):
        rows = [{"input_ids": ids, "attention_mask": [1] * len(ids)} for ids in tokenizer(texts)["input_ids"]]
        return lambda: tokenizer.pad(rows, return_tensors=return_tensors)

    return prepare


def mapped(**options):
    def prepare(tokenizer, texts):
        dataset = datasets.Dataset.from_dict({"text": texts})
        return lambda: dataset.map(lambda rows: tokenizer(rows["text"], **options), batched=True, new_fingerprint="x")

    return prepare


INTERFACES = {
    "padded NumPy batch": padded,
    "torch batch, padded and cut to 128": cut_torch,
    "lists of ints": lists,
    "`batch_decode` of an array": decoded,
    "`pad` to torch": pad("pt"),
    "`datasets.map`": mapped(),
    '`datasets.map`, `return_tensors="np"`': mapped(return_tensors="np"),
}


def large(name):
    # A megabyte of seven-character sums would be far more rows than any batch has.
    return batch(name, size=LARGE // 5 if "arithmetic" in name else LARGE)


def speed_up(name, prepare, texts):
    ours, stock = in_turns(*(prepare(tokenizer, texts) for tokenizer in tokenizers(name)))
    return f"**{times(stock / ours)}** ({duration(ours)})"


def padded_batches():
    def row(name, texts):
        ours, stock = tokenizers(name)
        result = padded(ours, texts)()["input_ids"]
        assert (result == padded(stock, texts)()["input_ids"]).all()
        fast, slow = in_turns(padded(ours, texts), padded(stock, texts))
        floor = seconds(lambda: np.empty((2, *result.shape), np.int64).fill(1))
        return (
            name,
            "{:,} x {:,}".format(*result.shape),
            duration(slow),
            duration(fast),
            duration(floor),
            times(slow / fast),
        )

    # Past 32 MB of output, the C library gets fresh pages from the system for every call.
    cases = [(name, large(name)) for name in DOMAINS + OTHERS] + [(name, large(name) * 5) for name in DOMAINS]
    cases += [(name, batch(name, rows)) for name in ("smiles", "arithmetic") for rows in (32, 4096)]
    rows = (row(*case) for case in cases)
    table("Padded NumPy batch", ["tokenizer", "shape", "stock", "ours", "floor", "speed-up"], rows)


def interfaces():
    datasets.disable_progress_bars()
    for title, texts_of, chosen in (
        ("Large batches", large, list(INTERFACES)[1:]),
        (f"Batches of {SMALL_ROWS}", lambda name: batch(name, SMALL_ROWS), list(INTERFACES)[:5]),
    ):
        rows = ([label, *(speed_up(name, INTERFACES[label], texts_of(name)) for name in DOMAINS)] for label in chosen)
        table(f"{title}: speed-up (our time)", ["call", *DOMAINS], rows)
    short = {name: min(batch(name, 50), key=lambda text: abs(len(text) - 50)) for name in DOMAINS} | {
        "dna": batch("dna", 1)[0][:50]
    }
    rows = [
        ["length", *map(len, short.values())],
        ["`tok(text)`", *(speed_up(name, lists, short[name]) for name in DOMAINS)],
    ]
    table("One string", ["", *DOMAINS], rows)


def long_map():
    """`datasets` inspects every int of its first thousand rows in Python, which a longer dataset dilutes."""

    def cell(name):
        ours, stock = (mapped()(tokenizer, batch(name, MAPPED_ROWS)) for tokenizer in tokenizers(name))
        fast = seconds(ours)
        return f"**{times(timeit.timeit(stock, number=1) / fast)}** ({duration(fast)})"

    datasets.disable_progress_bars()
    table(f"`datasets.map` over {MAPPED_ROWS:,} rows, lists of ints", DOMAINS, [map(cell, DOMAINS)])


def scaling():
    worst_cases = {
        "arc": "<arc_end",
        "dna": "[MAS",
        "dna-6mer": "ACGTAN",
        "smiles-atoms": "[" + "C" * 29,
        "reference/smiles": "a",
        "dplm2": "<cls_struc",
    }

    def row(name):
        encode, unit = tokenizers(name)[0].encode_ragged, worst_cases[name]
        inputs = [[unit * (size // len(unit))] for size in (10**6, 10**7, 10**8)]
        return name, f"`{unit[:12]}`", *(duration(seconds(lambda texts=texts: encode(texts))) for texts in inputs)

    table("Worst cases: one long repeat", ["tokenizer", "repeat", "1 MB", "10 MB", "100 MB"], map(row, worst_cases))
