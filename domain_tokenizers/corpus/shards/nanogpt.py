"""The three files that nanoGPT's `train.py` and `sample.py` open."""

import pickle
import shutil

from ...adapters.base import DomainTokenizer
from ..storage.splits import TRAIN, VALIDATION
from .manifest import ShardEntry
from .output import Output

FILES = {TRAIN: "train.bin", VALIDATION: "val.bin"}


def write_nanogpt_files(output: Output, shards: list[ShardEntry], tokenizer: DomainTokenizer) -> None:
    """nanoGPT needs both splits, on a local disk. Without them, this writes nothing."""
    paths = {
        split: [(output.folder / f"{it['name']}.bin").path for it in shards if it["split"] == split] for split in FILES
    }
    if not (output.folder.is_local and all(paths.values())):
        return
    for split, (first, *others) in paths.items():
        draft = output.draft()
        with draft.open("wb") as joined:
            for path in (first, *others):
                with open(path, "rb") as shard:
                    shutil.copyfileobj(shard, joined, 1 << 22)
        (output.folder / FILES[split]).take_over(draft)
    tokens = {token_id: token or "" for token_id, token in enumerate(tokenizer.engine.decoder.tokens)}
    ids = {token: token_id for token_id, token in tokens.items()}
    output.publish("meta.pkl", pickle.dumps({"vocab_size": len(tokens), "itos": tokens, "stoi": ids}, protocol=4))
