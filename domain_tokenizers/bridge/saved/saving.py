"""Loading and saving. A saved folder has stock parts only, and a shim that leads AutoTokenizer to the right class."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, ClassVar

from transformers import PreTrainedTokenizerFast

from ...engine.runtime import LOCK
from .files import FORMAT_VERSION, STAMP, TOKENIZER_FILE, VOCAB_FILE, read_backend, read_json, read_vocab
from .hub import push_files

SHIM_MODULE = "tokenization_domain"
# Its `auto_map` entry also stops AutoTokenizer from choosing a class by the model's type, which gives wrong ids.
SHIM = '''"""The class from domain-tokenizers if that is installed, else the stock class, which gives the same ids."""

try:
    from domain_tokenizers import adapters_by_name

    {name} = adapters_by_name()["{name}"]
except (ImportError, KeyError):
    from transformers import PreTrainedTokenizerFast

    class {name}(PreTrainedTokenizerFast):
        pass
'''
LOAD_TIME_KEYS = ("is_local", "local_files_only", "vocab_file", "tokenizer_file", "model_specific_special_tokens")


class SavedAsStockParts(PreTrainedTokenizerFast):
    vocab_files_names = {"tokenizer_file": TOKENIZER_FILE, "vocab_file": VOCAB_FILE}
    roles: ClassVar[dict[str, str]] = {}
    options: ClassVar[dict[str, Any]] = {}
    # A class method from a vocabulary to a `Tokenizer`, where checkpoints have a vocab.txt and no tokenizer.json.
    backend_from_vocab: Any = None

    def __init__(self, vocab_file: str | None = None, tokenizer_file: str | None = None, **kwargs: Any) -> None:
        version = kwargs.get(STAMP, {}).get("format", FORMAT_VERSION)
        if version > FORMAT_VERSION:
            raise ValueError(f"this tokenizer was saved in format {version}; upgrade domain-tokenizers to load it")
        backend = kwargs.pop("tokenizer_object", None)
        if backend is None and tokenizer_file:
            backend = read_backend(tokenizer_file)
        elif backend is None and vocab_file and self.backend_from_vocab:
            backend = self.backend_from_vocab(read_vocab(vocab_file))
        elif backend is None:
            raise FileNotFoundError(f"{kwargs.get('name_or_path') or type(self).__name__}: found no {TOKENIZER_FILE}")

        # A bare tokenizer.json does not say which token pads or ends a text. Naming them must not add any.
        specials = {token.content for token in backend.get_added_tokens_decoder().values() if token.special}
        named = kwargs.get("model_specific_special_tokens") or {}
        roles = {role: token for role, token in self.roles.items() if token in specials and role not in named}
        self.portable = kwargs.pop("portable", False)
        super().__init__(tokenizer_object=backend, **(self.options | roles | kwargs))
        for name in self.options:
            setattr(self, name, self.init_kwargs[name])
        if self.portable:
            self._check_portable()

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        # The stock method rebuilds the file as BPE for any subclass that has an `__init__`.
        return kwargs

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoTokenizer") -> None:
        """Does nothing: the stock method makes each save copy this package's source, and the shim does that job."""

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
        push_to_hub: bool = False,
        portable: bool | None = None,
        **kwargs: Any,
    ) -> tuple[str, ...]:
        """With `portable`, the folder names the stock class, so it loads without this package and never asks to.

        It defaults to `self.portable`.
        """
        folder = Path(save_directory)
        if portable is None:
            portable = self.portable and self.can_be_portable
        if portable:
            self._check_portable()
        folder.mkdir(parents=True, exist_ok=True)
        with LOCK:
            stock_options = {name: kwargs[name] for name in ("save_jinja_files",) if name in kwargs}
            config_file, *others = super().save_pretrained(str(folder), legacy_format, filename_prefix, **stock_options)
        config = self._complete_config(read_json(config_file), portable)
        text = json.dumps(config, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
        Path(config_file).write_text(text, encoding="utf-8")
        shim = folder / f"{SHIM_MODULE}.py"
        shim.write_text(SHIM.format(name=type(self).__name__), encoding="utf-8")

        files = (config_file, *others, str(shim), *self.save_vocabulary(str(folder), filename_prefix))
        if push_to_hub:
            push_files(self, kwargs.pop("repo_id", folder.resolve().name), folder, files, **kwargs)
        return files

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str, ...]:
        if self.backend_from_vocab is None:
            return ()
        vocab = self._tokenizer.get_vocab(with_added_tokens=False)
        path = Path(save_directory, f"{filename_prefix}-{VOCAB_FILE}" if filename_prefix else VOCAB_FILE)
        path.write_text("".join(f"{token}\n" for token in sorted(vocab, key=vocab.get)), encoding="utf-8", newline="\n")
        return (str(path),)

    def push_to_hub(self, repo_id: str, *, portable: bool | None = None, **kwargs: Any) -> Any:
        """Uploads every file in one commit, with a short model card if the repository has no README."""
        with tempfile.TemporaryDirectory() as folder:
            return push_files(self, repo_id, Path(folder), self.save_pretrained(folder, portable=portable), **kwargs)

    @property
    def can_be_portable(self) -> bool:
        """Whether stock parts can express every option that is set."""
        return not self._own_settings()

    def _own_settings(self) -> list[str]:
        defaults = self.options | {"split_special_tokens": False}
        return [f"{name}={getattr(self, name)!r}" for name in defaults if getattr(self, name) != defaults[name]]

    def _check_portable(self) -> None:
        if settings := self._own_settings():
            raise ValueError(
                f"cannot save with portable=True: stock parts cannot express {', '.join(settings)}, "
                "so other libraries would feed the model differently. Leave out portable=True."
            )

    def _complete_config(self, config: dict[str, Any], portable: bool) -> dict[str, Any]:
        name = type(self).__name__
        config = {key: value for key, value in config.items() if key not in LOAD_TIME_KEYS}
        # transformers 4 reads `extra_special_tokens` only as a dict. These two forms are read by 4 and 5.
        config.pop("extra_special_tokens", None)
        standard = PreTrainedTokenizerFast.SPECIAL_TOKENS_ATTRIBUTES
        if named := {role: token for role, token in self.special_tokens_map.items() if role not in standard}:
            config["extra_special_tokens"] = named
        if self.extra_special_tokens:
            config["additional_special_tokens"] = self.extra_special_tokens
        auto_map = config["auto_map"] if isinstance(config.get("auto_map"), dict) else {}
        return config | {
            STAMP: {"adapter": name, "format": FORMAT_VERSION, "causal": self.causal},
            "tokenizer_class": "PreTrainedTokenizerFast" if portable else name,
            "auto_map": auto_map | {"AutoTokenizer": [None, f"{SHIM_MODULE}.{name}"]},
            # With this entry, loaders ignore the legacy files that an older save may have left in the folder.
            "added_tokens_decoder": {i: token.__getstate__() for i, token in self.added_tokens_decoder.items()},
            "portable": portable,
            # Without this entry, the stock class of transformers 4 adds `token_type_ids`, which many models refuse.
            "model_input_names": self.model_input_names,
            "padding_side": self.padding_side,
            "truncation_side": self.truncation_side,
        }
