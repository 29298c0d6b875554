"""The examples in the manual and in docstrings. Each page runs in a process of its own, beside a stand-in hub."""

import doctest
import importlib
import json
import os
import pkgutil
import re
import shutil
import sys

import pytest
from support import DOMTOK, ESM_VOCAB, ROOT, run

import domain_tokenizers as dt

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_pages(page, hub, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    config = json.dumps({"tokenizer_class": "EsmTokenizer"})
    files = {"vocab.txt": ESM_VOCAB.replace(" ", "\n").encode(), "tokenizer_config.json": config.encode()}
    hub.commit("facebook/esm2_t6_8M_UR50D", "main", files)
    env = hub.env | {"HF_TOKEN": hub.token, "PATH": f"{DOMTOK[0].parent}{os.pathsep}{os.environ['PATH']}"}
    run(sys.executable, ROOT / "tests/probes/run_page.py", page, env=env, cwd=tmp_path)


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(dt.__path__, "domain_tokenizers.")]
    results = [doctest.testmod(importlib.import_module(name), extraglobs={"load": dt.load}) for name in names]
    assert sum(result.attempted for result in results) > 10
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
