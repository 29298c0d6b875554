"""The files of a saved tokenizer, in a folder or on the hub."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers.utils import cached_file

TOKENIZER_FILE, CONFIG_FILE, VOCAB_FILE = "tokenizer.json", "tokenizer_config.json", "vocab.txt"
HUB_OPTIONS = ("revision", "subfolder", "token", "cache_dir", "local_files_only", "force_download", "proxies")

# Our entry in tokenizer_config.json: {"adapter": class name, "format": FORMAT_VERSION}.
STAMP = "domain_tokenizers"
FORMAT_VERSION = 1


def read_backend(path: str | Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # `tokenizers` raises nothing more specific.
        raise ValueError(f"{path} is damaged, or not a tokenizer file: {error}") from None


def read_json(path: str | Path) -> dict[str, Any]:
    try:
        content = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: it is not valid JSON ({error})") from None
    if not isinstance(content, dict):
        raise ValueError(f"{path} is damaged: it should hold a JSON object")
    return content


def read_vocab(path: str | Path) -> dict[str, int]:
    """A `vocab.txt`, in which the id of a token is its line."""
    try:
        tokens = [line.strip() for line in Path(path).read_text(encoding="utf-8-sig").rstrip().splitlines()]
    except UnicodeError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    vocab = {token: token_id for token_id, token in enumerate(tokens)}
    for line, token in enumerate(tokens):
        if not token or vocab[token] != line:
            raise ValueError(f"{path} is damaged: line {line + 1} is {'repeated later' if token else 'empty'}")
    return vocab


@dataclass
class SavedFiles:
    source: str
    hub_options: dict[str, Any] = field(default_factory=dict)

    def path(self, name: str) -> str | None:
        return cached_file(self.source, name, _raise_exceptions_for_missing_entries=False, **self.hub_options)

    def json(self, name: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        path = self.path(name)
        return read_json(path) if path else {}

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json(CONFIG_FILE)

    @cached_property
    def vocab(self) -> dict[str, int]:
        if path := self.path(TOKENIZER_FILE):
            return read_backend(path).get_vocab()
        if path := self.path(VOCAB_FILE):
            return read_vocab(path)
        raise FileNotFoundError(f"{self.source} has no {TOKENIZER_FILE} and no {VOCAB_FILE}")
