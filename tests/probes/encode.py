"""Prints the ids that another library gives. Arguments: a JSON file of {folder: texts}, and the library."""

import json
import sys
from pathlib import Path


def by_transformers(folder, texts):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    assert tokenizer.pad_token and tokenizer.eos_token
    tokenizer.save_pretrained(f"{folder}-resaved")
    return tokenizer(texts)["input_ids"]


def by_tokenizers(folder, texts):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # Since 1.0.
    return [list(tokenizer.encode(text).ids) for text in texts]


encode = {"transformers": by_transformers, "tokenizers": by_tokenizers}[sys.argv[2]]
print(
    json.dumps({folder: encode(folder, texts) for folder, texts in json.loads(Path(sys.argv[1]).read_text()).items()})
)
