"""Ties into the parts of transformers that import torch, at the moment that the user's program imports them."""

import importlib.util
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from importlib.machinery import ModuleSpec
from types import ModuleType

from .saved.files import Json, foreign_class
from .tokenizer import EngineTokenizer

AUTO_MODULE = "transformers.models.auto.tokenization_auto"
_registered_names: set[str] = set()

Hook = Callable[[ModuleType], None]


class _AfterImport:
    def __init__(self) -> None:
        self.hooks: dict[str, list[Hook]] = defaultdict(list)
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.hooks or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.discard(name)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_then_hook(module: ModuleType) -> None:
            execute(module)
            for hook in self.hooks.pop(name, ()):
                _run(hook, module)

        spec.loader.exec_module = execute_then_hook  # type: ignore[method-assign]
        return spec


def _run(hook: Hook, module: ModuleType) -> None:
    """If transformers drops what a hook ties into, only that feature is lost, and no import fails."""
    try:
        hook(module)
    except AttributeError as error:
        warnings.warn(f"domain-tokenizers cannot tie into {module.__name__}: {error}", stacklevel=2)


_finder = _AfterImport()
sys.meta_path.insert(0, _finder)


def when_imported(name: str, hook: Hook) -> None:
    if name in sys.modules:
        _run(hook, sys.modules[name])
    else:
        _finder.hooks[name].append(hook)


def register_with_auto_tokenizer(adapter: type) -> None:
    def register(auto: ModuleType) -> None:
        # A config class of its own: registering against a real one would take over every model of that type.
        config = type(f"{adapter.__name__}Config", (auto.PreTrainedConfig,), {})
        auto.AutoTokenizer.register(config, tokenizer_class=adapter, exist_ok=True)

    _registered_names.add(adapter.__name__)
    when_imported(AUTO_MODULE, register)


def _spare_namesakes(auto: ModuleType) -> None:
    """AutoTokenizer prefers a registered class to a repository's own class of the same name."""
    stock_config = auto.get_tokenizer_config

    @wraps(stock_config)
    def get_tokenizer_config(*args: object, **kwargs: object) -> Json:
        config = stock_config(*args, **kwargs)
        named = config.get("tokenizer_class") or ""
        is_namesake = named.removesuffix("Fast") in _registered_names and foreign_class(config)
        # Under a name that nobody has registered, it is found as it would be without this package.
        return config | {"tokenizer_class": f"remote.{named}"} if is_namesake else config

    auto.get_tokenizer_config = get_tokenizer_config  # type: ignore[attr-defined]


def _support_stop_strings(module: ModuleType) -> None:
    """transformers learns how tokens are spelled by encoding "abcdef", which no domain can. Ours are spelled as is."""
    criteria = module.StopStringCriteria
    stock_init, stock_spellings = criteria.__init__, criteria.clean_tokenizer_vocab

    def __init__(self: object, tokenizer: object, stop_strings: Sequence[str], *args: object, **kwargs: object) -> None:
        if isinstance(tokenizer, EngineTokenizer) and not tokenizer.knows_prose:
            engine = tokenizer.engine
            texts = [stop_strings] if isinstance(stop_strings, str) else stop_strings
            stop_strings = [text if text in engine.vocab else engine.backend.normalize(text) for text in texts]
        stock_init(self, tokenizer, stop_strings, *args, **kwargs)

    def spellings(tokenizer: object, *args: object, **kwargs: object) -> object:
        if isinstance(tokenizer, EngineTokenizer) and not tokenizer.knows_prose:
            return tuple(zip(*tokenizer.get_vocab().items(), strict=True))
        return stock_spellings(tokenizer, *args, **kwargs)

    criteria.__init__, criteria.clean_tokenizer_vocab = __init__, staticmethod(spellings)


when_imported(AUTO_MODULE, _spare_namesakes)
when_imported("transformers.generation.stopping_criteria", _support_stop_strings)
