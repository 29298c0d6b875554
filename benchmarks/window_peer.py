"""Runs in the peers' own environment. Prints GenVarLoader's seconds a batch.

Arguments: a FASTA file, a BED file, the rows and the bases of a batch, and the ids of the bases as JSON.
"""

import json
import sys
import time
from statistics import median

import genvarloader
import numpy as np
import seqpro

fasta, bed, (size, length, id_of) = sys.argv[1], sys.argv[2], map(json.loads, sys.argv[3:])
reference, regions = genvarloader.Reference.from_path(fasta), genvarloader.read_bedlike(bed)
rows, unknown = genvarloader.RefDataset(reference, regions, output_length=length), id_of.pop("N")
random, elapsed = np.random.default_rng(0), []
while len(elapsed) < 3 or sum(elapsed[1:]) < 0.5:
    numbers, start = random.choice(len(regions), size, replace=False), time.perf_counter()
    seqpro.tokenize(rows[numbers], id_of, unknown).astype(np.int64)
    elapsed.append(time.perf_counter() - start)
print(median(elapsed[1:]))
