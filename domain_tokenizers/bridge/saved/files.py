"""The files of a saved tokenizer, in a folder or on the hub."""

import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypedDict

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from tokenizers import AddedToken, Tokenizer
from transformers.utils import cached_file

TOKENIZER_FILE, CONFIG_FILE, VOCAB_FILE = "tokenizer.json", "tokenizer_config.json", "vocab.txt"
BPE_VOCAB_FILE, MERGES_FILE, MODEL_CONFIG_FILE = "vocab.json", "merges.txt", "config.json"
VOCABULARY_FILES = (TOKENIZER_FILE, VOCAB_FILE, BPE_VOCAB_FILE)
HUB_OPTIONS = ("revision", "subfolder", "token", "cache_dir", "local_files_only", "force_download", "proxies")

GENERIC_CLASSES = ("PreTrainedTokenizer", "TokenizersBackend", "PythonBackend")
SHIM_MODULE = "tokenization_domain"
STAMP = "domain_tokenizers"
FORMAT_VERSION = 1

type Json = dict[str, Any]


class Stamp(TypedDict, total=False):
    """Our entry in tokenizer_config.json."""

    adapter: str
    format: int
    causal: bool  # The saved template was opened by that option.
    notation: Json
    vocab_file: str  # What the checkpoint's own class reads, so each save writes it too.
    python_pairs: bool
    grafts: list[dict[str, str]]  # Each grafted domain's tokenizer: the text of its files, by name.
    unnamed: dict[str, str]  # Roles that the checkpoint sets to null, and the tokens that have them here.


def read_backend(path: str | Path) -> Tokenizer:
    return parse_backend(Path(path).read_text(encoding="utf-8", errors="replace"), path)


def parse_backend(serialized: str, path: str | Path) -> Tokenizer:
    try:
        return Tokenizer.from_str(serialized)
    except Exception as error:  # `tokenizers` raises nothing more specific.
        raise ValueError(f"{path} is damaged, or is not made of stock parts: {error}") from None


def read_json(path: str | Path) -> Json:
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
    # Some files repeat the id after each token.
    if all(token.endswith(f" {line}") for line, token in enumerate(tokens)):
        tokens = [token.rpartition(" ")[0] for token in tokens]
    vocab = {token: token_id for token_id, token in enumerate(tokens)}
    for line, token in enumerate(tokens):
        if not token or vocab[token] != line:
            raise ValueError(f"{path} is damaged: line {line + 1} is {'repeated later' if token else 'empty'}")
    return vocab


def spell_merges_plainly(path: str) -> None:
    """Rewrites a tokenizer.json's merges as "A C". Many models need a `tokenizers` too old to read them as pairs."""
    spec = read_json(path)
    merges = [" ".join(pair) for pair in spec["model"]["merges"]]
    if merges and all(merge.count(" ") == 1 for merge in merges):
        spec["model"]["merges"] = merges
        Path(path).write_text(json.dumps(spec, indent=2, ensure_ascii=False), encoding="utf-8")


def content_of(token: Json | str | None) -> str | None:
    """A config file holds a token as its text, or with its flags."""
    return token.get("content") if isinstance(token, dict) else token


@dataclass
class SavedFiles:
    """`source` is a folder, a hub id, or one file that stands for the tokenizer.json."""

    source: str
    hub_options: Json = field(default_factory=dict)
    _paths: dict[str, str | None] = field(default_factory=dict)
    # Why the hub could not be asked about a file.
    _failure: str | None = None

    def path(self, name: str) -> str | None:
        if name not in self._paths:
            self._paths[name] = self._find(name)
        return self._paths[name]

    def require(self, *names: str) -> str:
        """The path of the first of these files that exists."""
        if path := next(filter(None, map(self.path, names)), None):
            return path
        if self._failure:
            raise OSError(f"cannot get {names[0]} of {self.source}: it is not in the cache, and {self._failure}")
        raise FileNotFoundError(f"{self.source} has no {' and no '.join(names)}")

    def json(self, name: str) -> Json:
        """Empty if there is no such file."""
        path = self.path(name)
        return read_json(path) if path else {}

    def backend(self) -> Tokenizer:
        return read_backend(self.require(TOKENIZER_FILE))

    def read_vocab(self, name: str) -> dict[str, int]:
        if name != TOKENIZER_FILE:
            return (read_vocab if name == VOCAB_FILE else read_json)(self.require(name))
        try:
            vocab = self.spec["model"]["vocab"]
            # Unigram lists its tokens with their scores.
            return vocab if isinstance(vocab, dict) else {token: row for row, (token, _) in enumerate(vocab)}
        except KeyError, TypeError, ValueError:
            raise ValueError(f"{self.path(name)} is damaged, or not a tokenizer file: it has no vocabulary") from None

    @cached_property
    def config(self) -> Json:
        return self.json(CONFIG_FILE)

    @cached_property
    def model_config(self) -> Json:
        return self.json(MODEL_CONFIG_FILE)

    @cached_property
    def spec(self) -> Json:
        return self.json(TOKENIZER_FILE)

    @cached_property
    def vocab(self) -> dict[str, int]:
        """Without the added tokens. Empty if no file has one."""
        return next((self.read_vocab(name) for name in VOCABULARY_FILES if self.path(name)), {})

    @cached_property
    def added_tokens(self) -> dict[int, AddedToken]:
        if "added_tokens_decoder" in self.config:
            return {int(i): AddedToken(**token) for i, token in self.config["added_tokens_decoder"].items()}
        if self.spec:
            listed = [dict(token) for token in self.spec.get("added_tokens", ())]
            return {token.pop("id"): AddedToken(**token) for token in listed}
        legacy = self.json("special_tokens_map.json")
        specials = {*self.named_roles.values(), *map(content_of, legacy.get("additional_special_tokens", ()))}
        added = self.json("added_tokens.json")
        return {token_id: AddedToken(token, special=token in specials) for token, token_id in added.items()}

    @cached_property
    def named_roles(self) -> dict[str, str | None]:
        """As transformers reads them: the legacy file goes first, unless the config is of the newer kind."""
        legacy = {} if "added_tokens_decoder" in self.config else self.json("special_tokens_map.json")
        named = (self.config | legacy).items()
        return {
            key: content_of(token) for key, token in named if key.endswith("_token") and not isinstance(token, bool)
        }

    @property
    def own_keys(self) -> set[str]:
        return {*self.config, *self.spec, *(self.spec.get("pre_tokenizer") or ())}

    @property
    def has_foreign_code(self) -> bool:
        return foreign_class(self.config) is not None

    @cached_property
    def class_name(self) -> str | None:
        """The class that the files name, without "Fast". None if it is one that says nothing about them."""
        name = self.config.get("tokenizer_class") or foreign_class(self.config)
        name = (name or self.model_config.get("tokenizer_class") or "").removesuffix("Fast")
        return None if name in GENERIC_CLASSES else name or None

    def _find(self, name: str) -> str | None:
        if os.path.isfile(self.source):
            return self.source if name == (VOCAB_FILE if self.source.endswith(".txt") else TOKENIZER_FILE) else None
        try:
            return cached_file(self.source, name, **self.hub_options)
        except OSError as error:
            # transformers gives no cause for a file that is not there.
            if error.__cause__ is None and error.errno is None:
                return None
            if not isinstance(error.__cause__, LocalEntryNotFoundError):
                raise
            self._unanswered(name, error.__cause__.__cause__)
            return None

    def _unanswered(self, name: str, cause: BaseException | None) -> None:
        """Offline, the cache is all there is. A hub that fails must not pass for one that lacks the file."""
        if not isinstance(cause, HfHubHTTPError):
            self._failure = f"the hub cannot be reached ({cause})" if cause else "downloads are switched off"
            return
        if cause.response.status_code == HTTPStatus.NOT_FOUND:
            return  # Mirrors of the hub say no more than that of a file that is not there.
        where = {key: self.hub_options.get(key) for key in ("cache_dir", "revision")}
        if try_to_load_from_cache(self.source, os.path.join(self.hub_options.get("subfolder") or "", name), **where):
            return  # The cache knows that there is no such file.
        status = f"{cause.response.status_code} {cause.response.reason_phrase}"
        is_denied = cause.response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        advice = "It may be private, or a mirror may not serve it" if is_denied else "Try again later"
        raise OSError(f"cannot get {name} of {self.source}: the hub answered {status}. {advice}.") from cause


def foreign_class(config: Json) -> str | None:
    """The class that a tokenizer_config.json wants from code in its own repository, unless that is our shim."""
    auto_map = config.get("auto_map") or {}
    references = auto_map.get("AutoTokenizer") if isinstance(auto_map, dict) else auto_map
    reference = next(filter(None, [references] if isinstance(references, str) else references or ()), None)
    module, _, name = (reference or "").rpartition(".")
    return name if name and not module.endswith(SHIM_MODULE) else None
