"""Files -> records -> shards, and what a tokenizer would do to them."""

from .auditing.figures import Audit, audit
from .decoding.writing import decode_records, write_decoded
from .encoding.lines import encode_records, write_encoded
from .extending import Extension, extend
from .reading import read_records
from .shards.job import encode_corpus
from .shards.manifest import Manifest
from .shards.megatron import megatron_arguments

__all__ = [
    "Audit",
    "Extension",
    "Manifest",
    "audit",
    "decode_records",
    "encode_corpus",
    "encode_records",
    "extend",
    "megatron_arguments",
    "read_records",
    "write_decoded",
    "write_encoded",
]
