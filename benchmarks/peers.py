"""Runs in the peers' own environment. Arguments: a JSON file of texts, and a tokenizer.json. Prints seconds by peer."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import rustmolbpe
import seqpro
import tokenizers
import tokie
from clock import seconds

domain, texts = json.loads(Path(sys.argv[1]).read_text())
reference = sys.argv[2]
spec = json.loads(Path(reference).read_text())
vocab = spec["model"]["vocab"]


def as_bpe() -> str:
    """The same vocabulary as a BPE that needs no regex, with merges only for its two-character tokens."""
    pairs = [token for token in vocab if len(token) == 2]
    # A merge needs ids for its halves, and tokie refuses a character that has none.
    lacking = sorted(set("".join(texts + pairs)) - vocab.keys())
    whole = vocab | {character: token_id for token_id, character in enumerate(lacking, max(vocab.values()) + 1)}
    unknown = spec["model"]["unk_token"] if spec["model"]["unk_token"] in vocab else None
    model = {"type": "BPE", "vocab": whole, "merges": list(map(list, pairs)), "unk_token": unknown}
    path = Path(tempfile.mkdtemp(), "tokenizer.json")
    path.write_text(json.dumps(spec | {"model": model, "normalizer": None, "pre_tokenizer": None, "padding": None}))
    return str(path)


def by_tokenizers(path):
    compiled = tokenizers.Tokenizer.from_file(path).compile()
    return lambda: compiled.encode_batch(texts, padding=None)


def by_tokie(path):
    tokenizer = tokie.Tokenizer.open(path)
    return lambda: tokenizer.batch(texts)


def by_seqpro(is_joined):
    table = {letter: vocab[letter.lower()] for letter in "ACGTacgt"}
    joined = np.frombuffer("".join(texts).encode(), "S1")
    return lambda: seqpro.tokenize(joined if is_joined else np.frombuffer("".join(texts).encode(), "S1"), table, 1)


def by_rustmolbpe(kind):
    tokenizer = kind()
    tokenizer.train_from_iterator(iter(texts[:20_000]), vocab_size=1000, min_frequency=1)
    return lambda: tokenizer.batch_encode(texts, add_special_tokens=True)


PEERS = {
    "tokenizers 1.0": lambda: by_tokenizers(reference),
    "tokenizers 1.0, as BPE": lambda: by_tokenizers(as_bpe()),
    "tokie, as BPE": lambda: by_tokie(as_bpe()),
}
if domain == "dna":
    PEERS |= {"seqpro": lambda: by_seqpro(False), "seqpro, already joined": lambda: by_seqpro(True)}
if domain == "smiles":
    PEERS |= {"rustmolbpe": lambda: by_rustmolbpe(rustmolbpe.CharTokenizer)}

print(json.dumps({name: seconds(prepare(), 1) for name, prepare in PEERS.items()}))
