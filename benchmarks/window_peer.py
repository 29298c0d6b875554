"""Runs in the peers' own environment. Prints GenVarLoader's seconds a batch.

Arguments: a FASTA file, a BED file, the rows and the bases of a batch, and the ids of the bases as JSON.
"""

import json
import sys

import genvarloader
import numpy as np
import seqpro
from clock import seconds_a_batch

fasta, bed, (size, length, id_of) = sys.argv[1], sys.argv[2], map(json.loads, sys.argv[3:])
reference, regions = genvarloader.Reference.from_path(fasta), genvarloader.read_bedlike(bed)
rows, unknown = genvarloader.RefDataset(reference, regions, output_length=length), id_of.pop("N")
print(seconds_a_batch(lambda at: seqpro.tokenize(rows[at], id_of, unknown).astype(np.int64), size, len(regions)))
