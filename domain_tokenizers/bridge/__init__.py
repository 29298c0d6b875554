"""The `transformers` tokenizer API, carried out by the engine. Knows no domain."""

import importlib
import logging
import sys
from types import ModuleType

_GGUF_MODULE = "transformers.modeling_gguf_pytorch_utils"


def _import_tokenizers_without_torch() -> None:
    """transformers 5.17 imports torch with its tokenizers, for one function. That function is made to wait."""

    def load_gguf_checkpoint(*args: object, **kwargs: object) -> object:
        return importlib.import_module(_GGUF_MODULE).load_gguf_checkpoint(*args, **kwargs)

    stand_in = ModuleType(_GGUF_MODULE)
    vars(stand_in)["load_gguf_checkpoint"] = load_gguf_checkpoint
    sys.modules[_GGUF_MODULE] = stand_in
    try:
        from transformers import PreTrainedTokenizerFast  # noqa: F401
    finally:
        del sys.modules[_GGUF_MODULE]


# Without torch, importing transformers warns about models. Nothing here needs one.
logging.getLogger("transformers").addFilter(lambda record: "PyTorch was not found" not in str(record.msg))
if _GGUF_MODULE not in sys.modules:
    _import_tokenizers_without_torch()
