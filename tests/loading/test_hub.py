"""The real `huggingface_hub` client reads its endpoint at import, so each step runs in a process of its own."""

from pathlib import Path

from support import DOMTOK, run, run_python, tiny_gpt2
from transformers import AutoTokenizer, Trainer, TrainingArguments

import domain_tokenizers as dt

FILES = {"tokenizer.json", "tokenizer_config.json", "tokenization_domain.py"}


def python(hub, code, **env):
    code = f"import domain_tokenizers as dt; TOKEN = {hub.token!r}\n{code}"
    return run_python(code, env=hub.env | env, cwd=hub.folder).stdout


def test_pushes_carry_every_file_and_spare_the_readme(hub, write):
    hub.commit("me/old", "main", {"README.md": b"# Mine\r\n"})
    write("local/README.md", "# Local")
    python(
        hub,
        """
dt.load("dplm2").push_to_hub("me/new", token=TOKEN, private=True, tags=["biology"])
dt.load("dna").push_to_hub("me/old", token=TOKEN, portable=True)
dt.load("dna").save_pretrained("saved", push_to_hub=True, token=TOKEN)
dt.load("dna").save_pretrained("local", push_to_hub=True, repo_id="me/old", revision="next", token=TOKEN)
dt.load("dna").save_pretrained("local", push_to_hub=True, token=TOKEN)
""",
    )
    new, old = hub.repos["me/new"]["main"], hub.repos["me/old"]
    assert new.keys() == FILES | {"vocab.txt", "README.md"}
    assert all(
        fact in new["README.md"].decode() for fact in ("proteins", "8,229", "<mask_struct>", '"me/new"', "biology")
    )
    assert old["main"].keys() == hub.repos["me/saved"]["main"].keys() == FILES | {"README.md"}
    assert old["main"]["README.md"] == old["next"]["README.md"] == b"# Mine\r\n"
    assert b"PreTrainedTokenizerFast" in old["main"]["tokenizer_config.json"]
    assert hub.repos["me/local"]["main"]["README.md"] == b"# Local"


def test_load_honours_revision_subfolder_token_and_offline_mode(hub, tmp_path):
    for preset, branch, prefix in (("dna", "main", ""), ("smiles", "v2", ""), ("arc", "main", "grids/")):
        files = map(Path, dt.load(preset).save_pretrained(tmp_path / "made" / preset))
        hub.commit("me/tok", branch, {prefix + file.name: file.read_bytes() for file in files})
    load_all = """
for options in ({}, {"revision": "v2"}, {"subfolder": "grids"}):
    tok = dt.load("me/tok", token=TOKEN, **options)
    print(type(tok).__name__, TOKEN in str(tok.init_kwargs))
"""
    expected = "DnaTokenizer False\nSmilesTokenizer False\nArcTokenizer False\n"
    refused = run(*DOMTOK, "show", "me/tok", "A", env=hub.env, check=False)
    assert refused.stderr.count("\n") == 1 and "token" in refused.stderr
    assert python(hub, load_all) == expected
    assert (
        "no problems"
        in run(*DOMTOK, "check", "me/tok", "--revision", "v2", env=hub.env | {"HF_TOKEN": hub.token}).stdout
    )
    requests = hub.requests
    assert python(hub, load_all, HF_HUB_OFFLINE="1") == expected
    assert hub.requests == requests


FAILURE = """
import time
time.sleep = lambda seconds: None  # The client waits between its retries.
for repo, options in (("me/down", {}), ("me/busy", {}), ("me/other", {"local_files_only": True}), ("me/empty", {})):
    try:
        dt.load(repo, token=TOKEN, **options)
    except OSError as error:
        print(error)
"""


def test_a_failing_hub_is_not_taken_for_a_missing_file(hub):
    hub.commit("me/down", "main", {"tokenizer_config.json": b"{}"})
    hub.commit("me/busy", "main", {"tokenizer_config.json": b"{}", "tokenizer.json": b"{}"})
    hub.commit("me/empty", "main", {"README.md": b""})
    hub.outages = {("me/down", "tokenizer_config.json"): 503, ("me/busy", "tokenizer.json"): 429}
    hub.outages["me/empty", "tokenizer.json"] = 404  # As a mirror answers, without the hub's error code.
    down, busy, uncached, empty = python(hub, FAILURE).splitlines()
    assert "tokenizer_config.json of me/down: the hub answered 503" in down
    assert "tokenizer.json of me/busy: the hub answered 429" in busy and "Try again" in busy
    assert "not in the cache, and downloads are switched off" in uncached
    assert "me/empty has no tokenizer.json" in empty


def test_trainer_saves_every_file(tmp_path):
    tokenizer = dt.load("dna")
    Trainer(tiny_gpt2(tokenizer), TrainingArguments(tmp_path, use_cpu=True), processing_class=tokenizer).save_model()
    assert {path.name for path in tmp_path.iterdir()} > FILES
    assert type(AutoTokenizer.from_pretrained(tmp_path)) is dt.DnaTokenizer
