"""The `transformers` tokenizer API, carried out by the engine. Knows no domain."""

import logging

# Without torch, importing transformers warns about models. Nothing here needs one.
logging.getLogger("transformers").addFilter(lambda record: "PyTorch was not found" not in str(record.msg))
