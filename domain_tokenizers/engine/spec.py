"""A tokenizer as data: its `tokenizer.json`."""

import json
from collections.abc import Iterator
from typing import Any

from tokenizers import Tokenizer

from .runtime import LOCK

Spec = dict[str, Any]

_NO_MODEL = {"type": "WordLevel", "vocab": {}, "unk_token": ""}


def parts_of(spec: Spec | None) -> Iterator[Spec]:
    """A normalizer, pre-tokenizer, post-processor or decoder, with its sequences laid flat."""
    if spec and spec["type"] == "Sequence":
        for part in next(value for value in spec.values() if isinstance(value, list)):
            yield from parts_of(part)
    elif spec:
        yield spec


def with_only(**parts: Spec) -> Tokenizer:
    """A tokenizer from which to take these parts as objects."""
    return Tokenizer.from_str(json.dumps({"model": _NO_MODEL, **parts}))


def python_parts(tokenizer: Tokenizer) -> dict[str, object]:
    """The parts that are written in Python, by attribute. They cannot be serialised."""
    parts = {}
    for name in ("normalizer", "pre_tokenizer", "decoder"):
        if (part := getattr(tokenizer, name)) is not None:
            try:
                part.__getstate__()
            except Exception:  # The backend raises nothing more exact.
                parts[name] = part
    return parts


def serialized_without(tokenizer: Tokenizer, parts: dict[str, object]) -> str:
    with LOCK:
        try:
            set_parts(tokenizer, dict.fromkeys(parts))
            return tokenizer.to_str()
        finally:
            set_parts(tokenizer, parts)


def set_parts(tokenizer: Tokenizer, parts: dict[str, object]) -> None:
    for name, part in parts.items():
        setattr(tokenizer, name, part)
