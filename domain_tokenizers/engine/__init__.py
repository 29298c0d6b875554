"""Tokenizer -> tables; tables + bytes -> ids. Knows no domain.

    tokenizer.json --restate--> stages --machine--> table[byte, state] = (next state, output)
                   --merges--> the tables of BPE, for a second pass

    texts     "CCl"  "O"           addresses, sizes: int64[n]; the bytes stay where the caller has them
    ragged    4 25 2 8 2           ids: the smallest unsigned dtype
              0      3   5         offsets: int64[n + 1]
    padded    4 25 2 | 8 2 0       int64[n, width], in one block with its masks

What the table cannot express goes to the `tokenizers` backend, which is also the oracle in the tests.
"""

from .decoder import IGNORED_LABEL
from .encoder import Engine
from .fast.carry import Carry
from .fast.tokens import Located
from .policy import Policy
from .ragged import Array, Ragged

__all__ = ["IGNORED_LABEL", "Array", "Carry", "Engine", "Located", "Policy", "Ragged"]
