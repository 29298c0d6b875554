"""Ties into the parts of transformers that import torch, at the moment that the user's program imports them."""

import importlib.util
import sys
from collections import defaultdict
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .encoding import EncodingOnEngine

Hook = Callable[[Any], None]


class _AfterImport:
    def __init__(self) -> None:
        self.hooks: dict[str, list[Hook]] = defaultdict(list)
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.hooks or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._finding.discard(name)
        execute = spec.loader.exec_module

        def execute_then_hook(module: ModuleType) -> None:
            execute(module)
            for hook in self.hooks.pop(name, ()):
                hook(module)

        spec.loader.exec_module = execute_then_hook
        return spec


_finder = _AfterImport()
sys.meta_path.insert(0, _finder)


def when_imported(name: str, hook: Hook) -> None:
    if name in sys.modules:
        hook(sys.modules[name])
    else:
        _finder.hooks[name].append(hook)


def register_with_auto_tokenizer(adapter: type) -> None:
    def register(auto: Any) -> None:
        # A config class of its own: registering against a real one would take over every model of that type.
        config = type(f"{adapter.__name__}Config", (auto.PreTrainedConfig,), {})
        auto.AutoTokenizer.register(config, tokenizer_class=adapter, exist_ok=True)

    when_imported("transformers.models.auto.tokenization_auto", register)


def _support_stop_strings(module: Any) -> None:
    """transformers learns how tokens are spelled by encoding "abcdef", which no domain can. Ours are spelled as is."""
    criteria = module.StopStringCriteria
    stock_init, stock_spellings = criteria.__init__, criteria.clean_tokenizer_vocab

    def __init__(self: Any, tokenizer: Any, stop_strings: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(tokenizer, EncodingOnEngine):
            engine = tokenizer.engine
            texts = [stop_strings] if isinstance(stop_strings, str) else stop_strings
            stop_strings = [text if text in engine.vocab else engine.backend.normalize(text) for text in texts]
        stock_init(self, tokenizer, stop_strings, *args, **kwargs)

    def spellings(tokenizer: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(tokenizer, EncodingOnEngine):
            return tuple(zip(*tokenizer.get_vocab().items(), strict=True))
        return stock_spellings(tokenizer, *args, **kwargs)

    criteria.__init__, criteria.clean_tokenizer_vocab = __init__, staticmethod(spellings)


when_imported("transformers.generation.stopping_criteria", _support_stop_strings)
