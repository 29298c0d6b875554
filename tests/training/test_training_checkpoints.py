"""Collators and windows with published checkpoints, from raw sequences."""

import re

import pytest
from support import SHARED, needs_shared, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.training import CausalLMCollator, FastaWindows, LabelCollator, MaskedLMCollator

pytestmark = needs_shared
each_checkpoint = pytest.mark.parametrize(
    "folder", sorted(path.parent for path in SHARED.glob("checkpoints/*/golden.jsonl")), ids=lambda path: path.name
)
RAW = {
    dt.DnaTokenizer: ["GATTACagcttgACCGCAAGCAAG", "acgcaaGGACCA"],
    dt.ProteinTokenizer: ["MKTAYIAKQRQISFVK", "mkvlaag"],
    dt.SmilesTokenizer: ["CC(=O)Oc1ccccc1C(=O)O", "CCO"],
}


def unpadded(batch, name):
    return [row[mask == 1].tolist() for row, mask in zip(batch[name], batch["attention_mask"], strict=True)]


@each_checkpoint
def test_raw_sequences_reach_the_model_as_it_knows_them(folder, write):
    tokenizer = shared_tokenizer(folder)
    values = RAW[type(tokenizer)]
    expected = [tokenizer.encode(tokenizer.render(value)) for value in values]
    assert tokenizer.unk_token == tokenizer.eos_token or tokenizer.unk_token_id not in expected[0] + expected[1]
    forms = [values, [{tokenizer.column_names[0]: value} for value in values], [{"text": value} for value in values]]
    if not isinstance(tokenizer, dt.SmilesTokenizer):
        forms.append(list(FastaWindows(tokenizer, write("x.fa", ">a\n{}\n>b\n{}\n".format(*values)))))
    for rows in forms:
        assert unpadded(CausalLMCollator(tokenizer)(rows), "labels") == [[-100, *ids[1:]] for ids in expected]
        if tokenizer.mask_token:
            labels = unpadded(MaskedLMCollator(tokenizer, 1.0)(rows), "labels")
            assert labels == [[-100 if it in tokenizer.all_special_ids else it for it in ids] for ids in expected]


@each_checkpoint
def test_a_decoder_learns_to_end_once(folder):
    tokenizer = dt.load(folder, causal=True)
    batch = CausalLMCollator(tokenizer)(RAW[type(tokenizer)])
    for ids, labels in zip(unpadded(batch, "input_ids"), unpadded(batch, "labels"), strict=True):
        assert labels[1:] == ids[1:]
        assert tokenizer.eos_token_id not in labels[:-1] and tokenizer.eos_token_id in (labels[-1], None)
    assert (batch["labels"][batch["attention_mask"] == 0] == -100).all()


def test_overlapping_kmers_are_picked_in_runs():
    labels = MaskedLMCollator(shared_tokenizer(SHARED / "checkpoints/dnabert-6"), seed=0)(["ACGT" * 10_000])["labels"]
    picks = "".join("x" if label != -100 else "." for label in labels[0, 7:-7].tolist())
    assert min(map(len, re.findall(r"(?<=\.)x+(?=\.)", picks))) == 6
    assert picks.count("x") / len(picks) == pytest.approx(0.15, abs=0.015)


@each_checkpoint
def test_a_label_lands_on_the_token_of_its_symbol(folder):
    tokenizer = shared_tokenizer(folder)
    value = RAW[type(tokenizer)][0]
    symbols = [letter for letter in value if letter.isalpha()]
    labels = [7 if place == 2 else None for place in range(len(symbols))]
    text = tokenizer.render(value)
    for row in ({tokenizer.column_names[0]: value}, {"text": text}, {"input_ids": tokenizer.encode(text)}):
        batch = LabelCollator(tokenizer)([row | {"label": labels}])
        (token,) = tokenizer.convert_ids_to_tokens(batch["input_ids"][batch["labels"] == 7].tolist())
        assert symbols[2] in token.upper().replace("U", "T")
