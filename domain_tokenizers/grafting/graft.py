"""One domain's tokens, spelled so that no ordinary text has them: SMILES's `Cl` is `<smiles|Cl|>`."""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..adapters.base import DomainTokenizer
from ..adapters.rows import Value
from ..bridge.saved.files import CONFIG_FILE, TOKENIZER_FILE, read_json
from ..errors import UnknownSymbolError, clip
from ..registry import load

# The files of a domain's tokenizer, by name. They are kept inside the LLM's config, which every tool carries along.
Packed = dict[str, str]


@dataclass
class Graft:
    tokenizer: DomainTokenizer
    name: str
    # By the domain's own id.
    spellings: dict[int, str]

    @classmethod
    def of(cls, tokenizer: DomainTokenizer) -> Graft:
        name, tokens = _name(tokenizer), tokenizer.engine.decoder.tokens
        return cls(tokenizer, name, {it: f"<{name}|{_visible(str(tokens[it]))}|>" for it in _ids_in_values(tokenizer)})

    @classmethod
    def unpack(cls, files: Packed) -> Graft:
        with tempfile.TemporaryDirectory() as folder:
            for file in (TOKENIZER_FILE, CONFIG_FILE):
                Path(folder, file).write_text(files[file], encoding="utf-8")
            tokenizer = load(folder)
        tokenizer.name_or_path = tokenizer.init_kwargs["name_or_path"] = _name(tokenizer)
        return cls.of(tokenizer)

    def render(self, value: Value, **options: object) -> str:
        return self.spell(self.tokenizer.render(value, **options))

    def spell(self, text: str) -> str:
        """A text of the domain's tokenizer. Raises for a symbol that `parse` would not give back."""
        tokenizer = self.tokenizer
        row = tokenizer.encode_ragged([text], add_special_tokens=False)
        (spelled,) = tokenizer.engine.decoder.spell(row, skip_special_tokens=False)
        ids, backend = row.ids.tolist(), tokenizer.engine.backend
        if spelled != text:
            for unknown in backend.unknowns(text) if backend.unk_id in ids else ():
                stands_for = self.old_spelling(unknown.token_id) if unknown.token_id in self.spellings else ""
                if set(unknown.text.upper()) != {stands_for}:
                    raise UnknownSymbolError(unknown.text, 0, unknown.position, "A graft has no token for it.")
            if len("".join(spelled.split())) < len("".join(text.split())):
                raise ValueError(f"this vocabulary for {tokenizer.domain} drops symbols of {clip(text)}")
        try:
            return "".join([self.spellings[token_id] for token_id in ids])
        except KeyError as error:
            token = tokenizer.engine.decoder.tokens[error.args[0]]
            raise ValueError(f"{token} cannot stand inside a value of {tokenizer.domain}: {clip(text)}") from None

    def parse(self, own_ids: list[int]) -> list[Value]:
        """Values that have an end token, as grids do, may follow one another with nothing between."""
        ends = np.flatnonzero(np.equal(own_ids[:-1], self.tokenizer.eos_token_id)) + 1
        return list(map(self.tokenizer.parse, np.split(own_ids, ends)))

    def takes(self, value: Value) -> bool:
        """Whether a value is of this domain, and not merely spelled from its letters."""
        try:
            return bool(self.render(value)) and (not isinstance(value, str) or self.tokenizer.looks_like_value(value))
        except TypeError, ValueError:
            return False

    def old_spelling(self, own_id: int) -> str:
        """How the token would be written for a model without the graft."""
        try:
            value = self.tokenizer.parse([own_id])
        except ValueError:
            value = None
        return value if value and isinstance(value, str) else str(self.tokenizer.engine.decoder.tokens[own_id])


def pack(tokenizer: DomainTokenizer) -> Packed:
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder, portable=False)
        return {file: json.dumps(read_json(Path(folder, file))) for file in (TOKENIZER_FILE, CONFIG_FILE)}


def _name(tokenizer: DomainTokenizer) -> str:
    return type(tokenizer).__name__.removesuffix("Tokenizer").lower()


def _visible(token: str) -> str:
    """A byte-level decoder would change a space, or a letter beyond ASCII."""
    return re.sub(r"[^!-~]", lambda found: f"U+{ord(found[0]):04X}", token)


def _ids_in_values(tokenizer: DomainTokenizer) -> list[int]:
    """All but the special tokens that only frame, pad or mask a text."""
    is_used, texts = tokenizer.may_stand_inside(), list(map(tokenizer.render, tokenizer.examples))
    is_used[tokenizer.encode_ragged(texts, add_special_tokens=False).ids] = True
    return np.flatnonzero(is_used).tolist()
