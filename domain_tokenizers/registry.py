"""`tokenizer_class` -> adapter: presets, plugins and `load`."""

import difflib
import importlib
import os
import warnings
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import transformers

from .adapters.base import DomainTokenizer
from .bridge.hooks import register_with_auto_tokenizer
from .bridge.saved.files import CONFIG_FILE, HUB_OPTIONS, STAMP, TOKENIZER_FILE, VOCABULARY_FILES, Json, SavedFiles
from .bridge.saved.recipes import STOCK_RECIPES

Adapter = type[DomainTokenizer]

ENTRY_POINT_GROUP = "domain_tokenizers"
STOCK_OPTIONS = (
    *("model_max_length", "padding_side", "truncation_side", "model_input_names", "clean_up_tokenization_spaces"),
    *("split_special_tokens", "extra_special_tokens", "additional_special_tokens", "chat_template", "add_prefix_space"),
    *("max_len", "verbose", "use_fast", "trust_remote_code", *HUB_OPTIONS),
)
OWN_OPTIONS = ("causal", "portable", "notation")

_adapters: dict[str, Adapter] = {}


def register[A: Adapter](adapter: A) -> A:
    """Class decorator: makes an adapter known to `load`, `domtok` and `AutoTokenizer`."""
    if not (isinstance(adapter, type) and issubclass(adapter, DomainTokenizer)):
        raise TypeError(f"register takes a subclass of domain_tokenizers.DomainTokenizer, not {adapter!r}")
    name = adapter.__name__
    for other in _adapters.values():
        # A notebook cell that runs again replaces its own class.
        is_redefinition = (other.__module__, other.__name__) == (adapter.__module__, name)
        if not is_redefinition and (taken := {name, *adapter.presets} & {other.__name__, *other.presets}):
            raise ValueError(f"the name {taken.pop()!r} is already taken by {other.__module__}.{other.__name__}")
    _adapters[name] = adapter
    register_with_auto_tokenizer(adapter)
    return adapter


def load_plugins() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            module = importlib.import_module(entry.module)
            # A plugin that is itself importing this package has no class yet. Its decorator will register it.
            if entry.attr and not getattr(module.__spec__, "_initializing", False):
                register(entry.load())
        except Exception as error:
            warnings.warn(f"the domain-tokenizers plugin {entry.name!r} failed to load: {error!r}", stacklevel=2)


def adapters_by_name() -> dict[str, Adapter]:
    return dict(sorted(_adapters.items()))


def presets() -> list[str]:
    """The names that `load` takes without any file."""
    return [preset for adapter in adapters_by_name().values() for preset in adapter.presets]


def load(
    source: str | os.PathLike[str], *, tokenizer_class: str | Adapter | None = None, **options: Any
) -> DomainTokenizer:
    """A tokenizer from a preset, a class name, a folder, a tokenizer.json or a hub id. It never runs code from there.

    Takes the options of `from_pretrained`, `causal`, `portable`, `notation`, and the adapter's own.
    `tokenizer_class` names the adapter where the files do not show it.

    >>> load("smiles")("CCl")["input_ids"]
    [4, 25, 2]
    """
    name, path = os.fspath(source), Path(source).expanduser()
    chosen = None if tokenizer_class is None else _adapter_named(tokenizer_class)
    if not any((path / file).is_file() for file in (*VOCABULARY_FILES, CONFIG_FILE)):
        for adapter in _adapters.values():
            if name in adapter.presets or name == adapter.__name__:
                return _load_preset(chosen or adapter, adapter, name, options)

    if path.exists():
        name = str(path.parent if path.is_file() and path.name in (*VOCABULARY_FILES, CONFIG_FILE) else path)
    elif name.count("/") != 1 or name.startswith((".", "/", "~")) or not isinstance(source, str):
        raise ValueError(f"{name!r} is no preset, class, folder, file or hub id. {_known()}")
    files = SavedFiles(name, {key: options[key] for key in HUB_OPTIONS if key in options})
    adapter = chosen or resolve(files)
    return adapter.from_files(files, **_checked(adapter, options))


def resolve(files: SavedFiles) -> Adapter:
    """The adapter that the files name, or that has a recipe for their class, or that knows their vocabulary."""
    named = files.class_name
    if (own := files.config.get(STAMP, {}).get("adapter")) and named not in _adapters:
        named = own
    if named in _adapters and not files.has_foreign_code:
        return _adapters[named]
    for adapter in _adapters.values():
        fitting = [recipe for recipe in adapter.recipes if named in recipe.classes and recipe.fits(files)]
        if named and named not in _adapters and fitting:
            return adapter

    replacing = [adapter for adapter in _adapters.values() if named in adapter.replaces]
    is_stock = named is None or named in dir(transformers) or any(named in r.classes for r in STOCK_RECIPES.values())
    is_restated = any(
        recipe.keys and recipe.fits(files) for adapter in _adapters.values() for recipe in adapter.recipes
    )
    if not (is_stock or replacing or is_restated):
        raise ValueError(
            f"{files.source} names the tokenizer_class {named!r}, which no installed adapter has, and its code is "
            f"never run. If its {TOKENIZER_FILE} holds the whole rule, pass tokenizer_class=. {_known()}"
        )
    return _recognize(files, (not is_stock and replacing) or list(_adapters.values()))


def _recognize(files: SavedFiles, candidates: list[Adapter]) -> Adapter:
    files.require(*VOCABULARY_FILES)
    whole = files.vocab | {token.content: token_id for token_id, token in files.added_tokens.items()}
    # Fine-tuning may have added tokens of any kind.
    matches = [adapter for adapter in candidates if adapter.recognizes(files.vocab) or adapter.recognizes(whole)]
    # An adapter that knows the very tokens goes before one that knows their kind.
    matches = [adapter for adapter in matches if adapter.signature] or matches
    if len(matches) == 1:
        return matches[0]
    names = " and ".join(adapter.__name__ for adapter in matches)
    who = f"{names} both recognise" if matches else "no adapter recognises"
    raise ValueError(f"{who} the vocabulary of {files.source}; if it is of a domain, pass tokenizer_class=. {_known()}")


def _adapter_named(tokenizer_class: str | Adapter) -> Adapter:
    if isinstance(tokenizer_class, type) and issubclass(tokenizer_class, DomainTokenizer):
        return tokenizer_class
    if tokenizer_class not in _adapters:
        raise ValueError(f"no installed adapter is called {tokenizer_class!r}. {_known()}")
    return _adapters[tokenizer_class]


def _load_preset(adapter: Adapter, owner: Adapter, name: str, options: Json) -> DomainTokenizer:
    if not owner.presets:
        raise ValueError(f"{name} has no preset; load a checkpoint's folder or hub id")
    preset = name if name in owner.presets else next(iter(owner.presets))
    # Hub options would be saved with the tokenizer, and one of them is a secret.
    options = {key: value for key, value in _checked(adapter, options).items() if key not in HUB_OPTIONS}
    tokenizer = adapter.from_preset(owner.presets[preset], **options)
    tokenizer.name_or_path = tokenizer.init_kwargs["name_or_path"] = preset
    return tokenizer


def _checked(adapter: Adapter, kwargs: Json) -> Json:
    """transformers accepts any keyword, so a misspelled option would silently do nothing."""
    known = [*adapter.options, *OWN_OPTIONS, *STOCK_OPTIONS]
    for key in kwargs:
        if key not in known and not key.endswith("_token"):
            hint = "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(key, known, n=1))
            raise ValueError(f"{adapter.__name__} has no option {key!r}{hint}")
    return {key: value for key, value in kwargs.items() if key not in ("use_fast", "trust_remote_code")}


def _known() -> str:
    return f"Presets: {', '.join(presets())}. Classes: {', '.join(adapters_by_name())}."
