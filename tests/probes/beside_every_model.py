"""Loads saved tokenizers through AutoTokenizer beside each model type, and prints what came of it.

Arguments: a JSON file of {folder: [texts, ids]}, and "imported" or "absent" for the state of the package.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import transformers
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

if sys.argv[2] == "imported":
    import domain_tokenizers  # noqa: F401

transformers.logging.set_verbosity_error()
outcomes = defaultdict(lambda: defaultdict(list))
for folder, (texts, ids) in json.loads(Path(sys.argv[1]).read_text()).items():
    for model_type in CONFIG_MAPPING_NAMES:
        Path(folder, "config.json").write_text(json.dumps({"model_type": model_type}))
        try:
            transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        except Exception:
            continue  # No model can be of this type without further settings or packages.
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except ValueError as error:
            outcome = "asks" if "trust_remote_code" in str(error) else "fails"
        else:
            is_ours = type(tokenizer).__module__.startswith("domain_tokenizers")
            outcome = "wrong" if tokenizer(texts)["input_ids"] != ids else "ours" if is_ours else "right"
        outcomes[folder][outcome].append(model_type)
print(json.dumps(outcomes))
