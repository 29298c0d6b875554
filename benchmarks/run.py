"""Times every interface, and prints the tables of docs/benchmarks.md."""

import argparse
import shutil
from pathlib import Path

import common
from calls import interfaces, long_map, padded_batches, scaling
from corpus import genome, memory, reads, shards
from every_call import every_call
from llms import grafts
from published import cold_merges, merges, offsets, published_batches
from ragged import ragged
from startup import startup
from training import collators, constraint, grids, windows

ALL = [
    *(padded_batches, interfaces, long_map, ragged, scaling, startup),
    *(merges, cold_merges, published_batches, offsets),
    *(collators, windows, grids, constraint, grafts),
    *(shards, genome, reads, memory, every_call),
]
SECTIONS = {section.__name__: section for section in ALL}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("inputs", type=Path, help="the folder that docs/benchmarks.md describes")
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
arguments = parser.parse_args()
common.inputs = arguments.inputs.resolve()
try:
    for name in arguments.only:
        SECTIONS[name]()
finally:
    shutil.rmtree(common.SCRATCH)
