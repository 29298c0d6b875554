import json
import threading

import pytest
from hub_server import Hub
from hypothesis import HealthCheck, settings
from support import ESM_VOCAB

from domain_tokenizers.corpus.formats import fasta, source

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=1500)
settings.load_profile("seeded")


@pytest.fixture
def esm_folder(tmp_path):
    folder = tmp_path / "esm"
    folder.mkdir()
    (folder / "vocab.txt").write_text(ESM_VOCAB.replace(" ", "\n"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "EsmTokenizer"}))
    return folder


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(params=["whole", "tiny blocks"])
def blocks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(source, "BLOCK_SIZE", 5)
        monkeypatch.setattr(fasta, "BLOCK_SIZE", 5)
        monkeypatch.setattr(fasta, "PIECE_SIZE", 3)


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
