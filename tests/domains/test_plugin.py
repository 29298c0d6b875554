"""The RNA example plugin: a format, a second track, a drawing and a collator, through exported names alone."""

import ast
import importlib
import io

import pytest
from support import ROOT

import domain_tokenizers as dt
from domain_tokenizers import registry, training
from domain_tokenizers.cli.show import describe
from domain_tokenizers.corpus import audit, encode_corpus, encode_records, read_records, write_decoded
from domain_tokenizers.testing import CHECKS

PLUGIN = ROOT / "examples/rna_plugin"
VIENNA = ">hairpin\nGGAACC\n((..))\n>short\nGAC\n(.)\n"


@pytest.fixture(scope="module")
def tokenizer():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PLUGIN)
        patch.setattr(registry, "_adapters", dict(registry._adapters))
        dt.register(importlib.import_module("rna_folds.tokenizer").FoldTokenizer)
        yield dt.load("rna-folds")


def test_it_uses_only_exported_names():
    nodes = [node for path in PLUGIN.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "dt"}
    assert len(used) > 8 and used <= set(dt.__all__)
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("domain_tokenizers"):
            assert node.module == training.__name__ and {name.name for name in node.names} <= set(training.__all__)


@pytest.mark.parametrize("check", CHECKS)
def test_it_keeps_the_contract(check, tokenizer):
    check(tokenizer)


@pytest.mark.parametrize("window", [None, 4])
def test_its_files_come_back_from_every_form(window, tokenizer, write, tmp_path):
    forms = [
        (write("x.txt", VIENNA.replace("((..))", "((..)) ( -1.20)")), {}),
        (write("x.csv", "id,rna,dot_bracket\nhairpin,ggaacc,((..))\nshort,GAC,(.)\n"), {}),
        (
            write("x.fa", ">hairpin\nGGAACC\n>short\nGAC\n"),
            {"structure": write("s.fa", ">short\n(.)\n>hairpin\n((..))\n")},
        ),
    ]
    for number, (path, options) in enumerate(forms):
        encode_corpus(tokenizer, path, tmp_path / str(number), window=window, **options)
        write_decoded(tokenizer, tmp_path / str(number), decoded := io.StringIO())
        assert decoded.getvalue() == VIENNA
        assert audit(tokenizer, path, **options).round_trip_failures["records"] == 0
    assert [row["energy"] for row in read_records(tokenizer, forms[0][0])] == [-1.2, None]


def test_its_faults_are_placed(tokenizer, write):
    for content, message in (
        (">a\nGAC\n()\n", "record 'a': it has 3 bases, but 2"),
        (">a\nGAC\n", "expected a header"),
    ):
        with pytest.raises(dt.InputError, match=message):
            list(encode_records(tokenizer, write("x.dbn", content)))


def test_it_is_drawn(tokenizer):
    lines = describe(tokenizer, tokenizer.read_row({"sequence": "GAC", "structure": "(.)"}), 80)
    assert [line.plain for line in lines][:2] == ["GAC", "(.)"]


def test_every_collator_takes_its_rows(tokenizer, write):
    path, partner_collator = write("x.dbn", VIENNA), importlib.import_module("rna_folds.training").PartnerCollator
    tables = [{"rna": "GGAACC", "dot_bracket": "((..))"}, {"rna": "GAC", "dot_bracket": "(.)"}]
    for rows in (tables, list(read_records(tokenizer, path)), list(encode_records(tokenizer, path))):
        assert partner_collator(tokenizer)(rows)["labels"][1].tolist() == [-100, 3, 0, 1, *[-100] * 4]
        assert tokenizer.decode(training.CausalLMCollator(tokenizer, answer_only=True)(rows)["labels"][1]) == "(.)[EOS]"
        assert tokenizer.decode(training.MaskedLMCollator(tokenizer, 1.0)(rows)["labels"][1]) == "GAC(.)"
