"""Runs in the peers' own environment. Arguments: a JSON file of batches and of the first ids, and a tokenizer.json.

Prints, by peer, the seconds a batch (null if it refuses the file) and whether its ids are right.
No batch is encoded twice.
"""

import json
import sys
import time
from pathlib import Path
from statistics import median

import gigatoken
import numpy as np
import tokie

batches, expected = json.loads(Path(sys.argv[1]).read_text())


def by_tokie(path):
    return tokie.Tokenizer.open(path).batch, lambda flat: np.split(flat[0], flat[1][:-1])


def by_gigatoken(path):
    return gigatoken.Tokenizer(path).encode_batch, lambda rows: rows.to_list()


def measure(prepare) -> tuple[float | None, bool]:
    try:
        call, as_rows = prepare(sys.argv[2])
    except ValueError, RuntimeError, tokie.TokieError:
        return None, False
    is_exact = [list(row) for row in as_rows(call(batches[0]))[: len(expected)]] == expected
    elapsed = []
    for texts in batches[1:]:
        start = time.perf_counter()
        call(texts)
        elapsed.append(time.perf_counter() - start)
    return median(elapsed), is_exact


print(json.dumps({"tokie": measure(by_tokie), "gigatoken": measure(by_gigatoken)}))
