"""The examples in the manual and in docstrings. Each page runs in a process of its own, beside a stand-in hub."""

import doctest
import json
import os
import re
import shutil
import sys

import pytest
from stand_ins import SMOL, small_dna_bpe, small_llm
from support import DOMTOK, ESM_VOCAB, ROOT, contents, package_modules, run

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
    for name, tokenizer in {SMOL: small_llm(), "zhihan1996/DNABERT-2-117M": small_dna_bpe()}.items():
        tokenizer.save_pretrained(folder := tmp_path / "stand-ins" / name)
        hub.commit(name, "main", contents(folder))
    env = hub.env | {"HF_TOKEN": hub.token, "PATH": f"{DOMTOK[0].parent}{os.pathsep}{os.environ['PATH']}"}
    run(sys.executable, ROOT / "tests/probes/run_page.py", page, env=env, cwd=tmp_path)


def test_docstrings():
    results = [doctest.testmod(module, extraglobs={"load": dt.load}) for module in package_modules()]
    assert sum(result.attempted for result in results) > 10
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
