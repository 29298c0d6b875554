"""`tokenizer_class` -> adapter: presets, plugins and `load`."""

import difflib
import importlib
import os
import warnings
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from .adapters.base import DomainTokenizer
from .bridge.hooks import register_with_auto_tokenizer
from .bridge.saved.files import CONFIG_FILE, HUB_OPTIONS, STAMP, TOKENIZER_FILE, VOCAB_FILE, SavedFiles, read_backend

Adapter = type[DomainTokenizer]
A = TypeVar("A", bound=Adapter)

ENTRY_POINT_GROUP = "domain_tokenizers"
GENERIC_CLASSES = (None, "PreTrainedTokenizerFast", "PreTrainedTokenizer", "TokenizersBackend", "PythonBackend")
STOCK_OPTIONS = (
    *("model_max_length", "padding_side", "truncation_side", "model_input_names", "clean_up_tokenization_spaces"),
    *("split_special_tokens", "extra_special_tokens", "additional_special_tokens", "chat_template", "add_prefix_space"),
    *("max_len", "verbose", "use_fast", "trust_remote_code", "causal", "portable", *HUB_OPTIONS),
)

_adapters: dict[str, Adapter] = {}


def register(adapter: A) -> A:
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


def load(source: str | os.PathLike[str], **kwargs: Any) -> DomainTokenizer:
    """A tokenizer from a preset, a class name, a folder, a tokenizer.json or a hub id. It never runs code from there.

    Takes the options of `from_pretrained`, and the adapter's own.

    >>> load("smiles")("CCl")["input_ids"]
    [4, 25, 2]
    """
    name, path = os.fspath(source), Path(source).expanduser()
    hub_options = {key: kwargs[key] for key in HUB_OPTIONS if key in kwargs}
    is_saved_folder = any((path / file).is_file() for file in (TOKENIZER_FILE, VOCAB_FILE))
    if not is_saved_folder:
        for adapter in _adapters.values():
            if name in adapter.presets or name == adapter.__name__:
                return _load_preset(adapter, name, _checked(adapter, kwargs))

    if path.is_file() and path.name not in (TOKENIZER_FILE, VOCAB_FILE, CONFIG_FILE):
        adapter = _recognize(read_backend(path).get_vocab(), name, list(_adapters.values()))
        return adapter(tokenizer_file=str(path), name_or_path=name, **_without_hub_options(_checked(adapter, kwargs)))
    if path.exists():
        name = str(path.parent if path.is_file() else path)
    elif name.count("/") != 1 or name.startswith((".", "/", "~")) or not isinstance(source, str):
        raise ValueError(f"{name!r} is no preset, class, folder, file or hub id. {_known()}")
    adapter = resolve(SavedFiles(name, hub_options))
    return adapter.from_pretrained(name, **_checked(adapter, kwargs))


def resolve(files: SavedFiles) -> Adapter:
    """The adapter that the files name or, if they name a stock class or none, the one that knows their vocabulary."""
    named = files.config.get("tokenizer_class")
    if named in GENERIC_CLASSES:
        named = files.config.get(STAMP, {}).get("adapter", named)
    if named in _adapters:
        return _adapters[named]
    candidates = [adapter for adapter in _adapters.values() if named in (*GENERIC_CLASSES, *adapter.replaces)]
    if not candidates:
        raise ValueError(
            f"{files.source} names the tokenizer_class {named!r}, which no installed adapter has. {_known()}"
        )
    return _recognize(files.vocab, files.source, candidates)


def _recognize(vocab: dict[str, int], source: str, candidates: list[Adapter]) -> Adapter:
    matches = [adapter for adapter in candidates if adapter.recognizes(vocab)]
    if len(matches) != 1:
        who = (
            " and ".join(adapter.__name__ for adapter in matches) + " both recognise"
            if matches
            else "no adapter recognises"
        )
        raise ValueError(f"{who} the vocabulary of {source}; set tokenizer_class in its {CONFIG_FILE}. {_known()}")
    return matches[0]


def _load_preset(adapter: Adapter, name: str, kwargs: dict[str, Any]) -> DomainTokenizer:
    if not adapter.presets:
        raise ValueError(f"{name} has no preset; load a checkpoint's folder or hub id")
    preset = name if name in adapter.presets else next(iter(adapter.presets))
    source, kwargs = adapter.presets[preset], _without_hub_options(kwargs)
    tokenizer = (
        adapter(tokenizer_object=source(), **kwargs) if callable(source) else adapter.from_pretrained(source, **kwargs)
    )
    tokenizer.name_or_path = tokenizer.init_kwargs["name_or_path"] = preset
    return tokenizer


def _without_hub_options(kwargs: dict[str, Any]) -> dict[str, Any]:
    # They would be saved with the tokenizer, and one of them is a secret.
    return {key: value for key, value in kwargs.items() if key not in HUB_OPTIONS}


def _checked(adapter: Adapter, kwargs: dict[str, Any]) -> dict[str, Any]:
    """transformers accepts any keyword, so a misspelled option would silently do nothing."""
    known = [*adapter.options, *STOCK_OPTIONS]
    for key in kwargs:
        if key not in known and not key.endswith("_token"):
            hint = "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(key, known, n=1))
            raise ValueError(f"{adapter.__name__} has no option {key!r}{hint}")
    return {key: value for key, value in kwargs.items() if key not in ("use_fast", "trust_remote_code")}


def _known() -> str:
    return f"Presets: {', '.join(presets())}. Classes: {', '.join(adapters_by_name())}."
