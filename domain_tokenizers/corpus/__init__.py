"""Files -> records -> shards, and what a tokenizer would do to them."""

from .audit import Audit, audit
from .decode import decode_records, write_decoded
from .extend import Extension, extend
from .job import encode_corpus
from .readers import read_records
from .stream import encode_records, write_encoded

__all__ = [
    "Audit",
    "Extension",
    "audit",
    "decode_records",
    "encode_corpus",
    "encode_records",
    "extend",
    "read_records",
    "write_decoded",
    "write_encoded",
]
