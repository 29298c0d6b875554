"""Loading and saving. A saved folder has stock parts only, and a shim that leads AutoTokenizer to the right class."""

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

from ...engine.runtime import LOCK
from ..framing import Framing
from .checkpoints import find_recipe, load_options
from .files import (
    BPE_VOCAB_FILE,
    FORMAT_VERSION,
    HUB_OPTIONS,
    SHIM_MODULE,
    STAMP,
    TOKENIZER_FILE,
    VOCAB_FILE,
    Json,
    SavedFiles,
    Stamp,
    read_backend,
    read_json,
    read_vocab,
    spell_merges_plainly,
)
from .hub import push_files
from .recipes import Recipe

if TYPE_CHECKING:
    from huggingface_hub import CommitInfo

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


class SavedAsStockParts(Framing):
    vocab_files_names = {"tokenizer_file": TOKENIZER_FILE, "vocab_file": VOCAB_FILE}
    roles: ClassVar[dict[str, str]] = {}
    options: ClassVar[Json] = {}
    recipes: ClassVar[Sequence[Recipe]] = ()
    # A class method from a vocabulary to a `Tokenizer`, where checkpoints have a vocab.txt and no tokenizer.json.
    backend_from_vocab: Any = None

    def __init__(self, vocab_file: str | None = None, tokenizer_file: str | None = None, **kwargs: Any) -> None:
        self._stamp: Stamp = kwargs.get(STAMP, {}).copy()
        version = self._stamp.get("format", FORMAT_VERSION)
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
        kwargs |= {role: token for role, token in self._stamp.get("unnamed", {}).items() if not kwargs.get(role)}
        if "python_pairs" in self._stamp:
            self.pairs_like_python_backend = self._stamp["python_pairs"]
        self.portable = kwargs.pop("portable", False)
        super().__init__(tokenizer_object=backend, **(self.options | roles | kwargs))
        for name in self.options:
            setattr(self, name, self.init_kwargs[name])
        if self.portable:
            self._check_portable()

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str], *inputs: object, **options: Any
    ) -> Self:
        """As in transformers. A checkpoint that somebody else saved is restated, and none of its code is run."""
        hub_options = {name: options[name] for name in HUB_OPTIONS if name in options}
        return cls.from_files(SavedFiles(os.fspath(pretrained_model_name_or_path), hub_options), *inputs, **options)

    @classmethod
    def from_files(cls, files: SavedFiles, *inputs: object, **options: Any) -> Self:
        if files.config.get("causal") and not options.get("causal", True):
            raise ValueError(f"{files.source} was saved with causal=True, and the template before that is not known")
        restated = (
            {}
            if cls._reads_as_it_is(files)
            else load_options(files, find_recipe(files, cls.recipes, cls.__name__), cls.roles)
        )
        listed, named = (files.config.get(f"{kind}_special_tokens") for kind in ("additional", "extra"))
        if listed and named and isinstance(named, dict) and "additional_special_tokens" not in options:
            # transformers forgets the list where a config also has named tokens.
            options = named | {"extra_special_tokens": listed} | options
        tokenizer = super().from_pretrained(files.source, *inputs, **(restated | options))
        tokenizer._follow_roles(options)
        # What loaded without this package still does after a save.
        if "portable" not in files.config | options:
            tokenizer.portable = bool(restated) or files.class_name != cls.__name__
        return tokenizer

    @classmethod
    def from_preset(cls, preset: Path | Callable[[], Tokenizer], **options: Any) -> Self:
        if callable(preset):
            tokenizer = cls(tokenizer_object=preset(), **options)
        else:
            tokenizer = super().from_pretrained(preset, **options)
        tokenizer._follow_roles(options)
        return tokenizer

    @classmethod
    def _reads_as_it_is(cls, files: SavedFiles) -> bool:
        if files.path(TOKENIZER_FILE):
            return STAMP in files.config
        return cls.backend_from_vocab is not None and files.require(TOKENIZER_FILE, VOCAB_FILE) is not None

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: object) -> Json:
        # The stock method rebuilds the file as BPE for any subclass that has an `__init__`.
        return kwargs

    @classmethod
    def register_for_auto_class(cls, auto_class: object = "AutoTokenizer") -> None:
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
        if isinstance(self._tokenizer.model, models.BPE):
            spell_merges_plainly(next(file for file in others if file.endswith(TOKENIZER_FILE)))
        shim = folder / f"{SHIM_MODULE}.py"
        shim.write_text(SHIM.format(name=type(self).__name__), encoding="utf-8")

        files = (config_file, *others, str(shim), *self.save_vocabulary(str(folder), filename_prefix))
        if push_to_hub:
            push_files(self, kwargs.pop("repo_id", folder.resolve().name), folder, files, **kwargs)
        return files

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str, ...]:
        wanted = VOCAB_FILE if self.backend_from_vocab else self._stamp.get("vocab_file")
        if wanted == BPE_VOCAB_FILE:
            return tuple(self._tokenizer.model.save(save_directory, filename_prefix))
        if wanted != VOCAB_FILE:
            return ()
        vocab = self._tokenizer.get_vocab(with_added_tokens=False)
        path = Path(save_directory, f"{filename_prefix}-{VOCAB_FILE}" if filename_prefix else VOCAB_FILE)
        path.write_text("".join(f"{token}\n" for token in sorted(vocab, key=vocab.get)), encoding="utf-8", newline="\n")
        return (str(path),)

    def push_to_hub(self, repo_id: str, *, portable: bool | None = None, **kwargs: Any) -> "CommitInfo":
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

    def _saved_stamp(self) -> Stamp:
        return self._stamp | Stamp(adapter=type(self).__name__, format=FORMAT_VERSION, causal=self.causal)

    def _complete_config(self, config: Json, portable: bool) -> Json:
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
        # The checkpoint's own class would put such a token into every text.
        unnamed = {} if self.causal else self._stamp.get("unnamed", {})
        config |= {role: None for role, token in unnamed.items() if getattr(self, role) == token}
        return config | {
            STAMP: self._saved_stamp(),
            "tokenizer_class": "PreTrainedTokenizerFast" if portable else name,
            "auto_map": auto_map | {"AutoTokenizer": [None, f"{SHIM_MODULE}.{name}"]},
            # With this entry, loaders ignore the legacy files that an older save may have left in the folder.
            "added_tokens_decoder": {i: token.__getstate__() for i, token in self.added_tokens_decoder.items()},
            "portable": portable,
            "causal": self.causal,
            # Without this entry, the stock class of transformers 4 adds `token_type_ids`, which many models refuse.
            "model_input_names": self.model_input_names,
            "padding_side": self.padding_side,
            "truncation_side": self.truncation_side,
        }
