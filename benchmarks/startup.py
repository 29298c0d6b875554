"""From process start to the first short result."""

import os
import subprocess
import sys
import tempfile

from clock import seconds
from common import DOMAINS, SCRATCH, batch, duration, saved_folder, table, tokenizers

OURS = "import sys, domain_tokenizers as dt; dt.load(sys.argv[1])(sys.argv[2])"
STOCK = "import sys; from transformers import PreTrainedTokenizerFast as T; T.from_pretrained(sys.argv[1])(sys.argv[2])"


def startup():
    def start(script: str, name: str) -> None:
        # An empty Numba cache, as on the very first run.
        environment = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=SCRATCH)}
        subprocess.run(
            [sys.executable, "-c", script, saved_folder(name), batch(name, 1)[0]], env=environment, check=True
        )

    def row(name: str):
        tokenizers(name)
        ours, stock = seconds(lambda: start(OURS, name), 6), seconds(lambda: start(STOCK, name), 6)
        return name, duration(stock), duration(ours), f"{ours / stock:.2f}"

    table("Process start to first result", ["tokenizer", "stock", "ours", "ours / stock"], map(row, DOMAINS))
