"""Whatever a reader yields or takes as a row, every collator takes whole; and what is learned is what was meant."""

import json

import datasets
import numpy as np
import pytest
import torch
from support import DATA, MAIN_PRESETS, needs_shared, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import encode_records, read_records
from domain_tokenizers.training import ArcCollator, CausalLMCollator, DPLM2Collator, LabelCollator, MaskedLMCollator

PROTEIN = dt.Protein("MKTAY", [0, 7, 42, 8191, 7])
VALUES = {"dna": "GATTACA", "smiles": "CCO>>CC=O", "arithmetic": "12+34=46", "arc": [[1, 2], [3, 4]], "dplm2": PROTEIN}
FILES = {
    "dna": ("x.fa", ">a\nGATT\nACA\n"),
    "smiles": ("x.csv", "rxn,yield\nCCO>>CC=O,0.5\n"),
    "arithmetic": ("x.txt", "12 + 34 = 46\n"),
    "arc": ("x.json", "[[1, 2], [3, 4]]"),
    "dplm2": ("x.csv", 'aa_seq,struct_seq\nMKTAY,"0000,0007,0042,8191,0007"\n'),
}
PAIR = {"input": [[1, 2]], "output": [[3], [4]]}


def maskable(preset):
    tokenizer = shared_tokenizer(preset)
    return tokenizer if tokenizer.mask_token else shared_tokenizer(preset, mask_token="[MASK]")


def unmasked(batch):
    return torch.where(batch["labels"] != -100, batch["labels"], batch["input_ids"]).tolist()


def learned(tokenizer, batch):
    return [tokenizer.decode(row) for row in batch["labels"]]


def forms_of(preset, write):
    tokenizer, value, path = maskable(preset), VALUES[preset], write(*FILES[preset])
    text = tokenizer.render(value)
    ids = tokenizer.encode(text)
    forms = [value, text, ids, np.array(ids), torch.tensor(ids), {"text": text}, {"input_ids": ids}, tokenizer(text)]
    forms += [{tokenizer.column_names[0]: value}, *read_records(tokenizer, path), *encode_records(tokenizer, path)]
    if preset == "dplm2":
        forms += [PROTEIN._asdict(), {"aa_seq": "mktay", "struct_seq": "0000,0007,0042,8191,0007"}]
        forms += [{"text": "MKTAY", "structure": np.array(PROTEIN.structure)}]
    return tokenizer, ids, forms


@pytest.mark.parametrize("preset", MAIN_PRESETS)
def test_each_form_of_row_in_each_collator(preset, write):
    tokenizer, ids, forms = forms_of(preset, write)
    for rows in [forms, *([form] for form in forms)]:
        assert unmasked(MaskedLMCollator(tokenizer, 0.5)(rows)) == [ids] * len(rows)
        assert CausalLMCollator(tokenizer)(rows)["labels"].tolist() == [[-100, *ids[1:]]] * len(rows)
        if preset == "dplm2":
            assert unmasked(DPLM2Collator(tokenizer)(rows)) == [ids] * len(rows)
        if labelled := [{**row, "label": 1} for row in rows if hasattr(row, "keys")]:
            assert LabelCollator(tokenizer)(labelled)["input_ids"].tolist() == [ids] * len(labelled)


def test_a_batch_may_be_columns_or_a_data_set_but_not_one_row():
    tokenizer, columns = maskable("dna"), {"sequence": ["AC", "GT"]}
    for batch in (columns, datasets.Dataset.from_dict(columns), tokenizer(["AC", "GT"], return_tensors="pt")):
        assert unmasked(MaskedLMCollator(tokenizer)(batch)) == [[2, 4, 5, 3], [2, 6, 7, 3]]
    for row in ("ACGT", {"sequence": "ACGT"}):
        with pytest.raises(TypeError, match="got one row"):
            MaskedLMCollator(tokenizer)(row)


def test_each_form_of_a_pair_of_grids(write):
    tokenizer, path = shared_tokenizer("arc"), write("t.json", json.dumps({"train": [PAIR], "test": []}))
    question, answer = (tokenizer.render(grid) for grid in PAIR.values())
    both = tokenizer.encode(question + answer)
    rows = [PAIR, tuple(PAIR.values()), *read_records(tokenizer, path), *encode_records(tokenizer, path)]
    rows += [tokenizer(question, text_target=answer, return_token_type_ids=True)]
    rows += [question + answer, {"input_ids": both, "labels": both}, {"input_ids": both, "labels": both, "task": "t"}]
    for row in rows:
        batch = CausalLMCollator(tokenizer, answer_only=True)([row])
        assert batch["input_ids"].tolist() == unmasked(MaskedLMCollator(tokenizer)([row])) == [both]
        assert learned(tokenizer, batch) == [answer.removeprefix("<s>")]
        batch = ArcCollator(tokenizer)([row])
        assert [tokenizer.parse(batch[name]) for name in ("input_ids", "labels")] == list(PAIR.values())


def test_a_grid_whose_labels_are_its_ids_is_there_once():
    tokenizer, ids = shared_tokenizer("arc"), [0, 8, 21, 1]
    assert CausalLMCollator(tokenizer)([{"input_ids": ids, "labels": ids}])["input_ids"].tolist() == [ids]
    copied = {"input_ids": ids, "labels": ids, "task": "copy"}
    assert CausalLMCollator(tokenizer)([copied])["input_ids"].tolist() == [ids * 2]


@pytest.mark.parametrize("row", [[[1]], {"input_ids": [0, 8, 21, 1], "labels": None}, "<s><arc_1><arc_nl></s><s>"])
def test_an_input_grid_is_never_taken_for_the_answer(row):
    with pytest.raises(ValueError, match="row 0 of the batch has no output"):
        CausalLMCollator(shared_tokenizer("arc"), answer_only=True)([row])


def test_a_whole_task_is_a_row():
    tokenizer, test = shared_tokenizer("arc"), {"input": [[5]], "output": [[6]]}
    task = {"train": [PAIR, PAIR], "test": [test]}
    batch = CausalLMCollator(tokenizer, answer_only=True)([task])
    assert tokenizer.decode(batch["input_ids"][0]) == tokenizer.render_task(task, answer=True)
    assert learned(tokenizer, batch) == ["<arc_6><arc_nl></s>"]
    outputs = ArcCollator(tokenizer, compact=True)([task])["labels"]
    assert [tokenizer.parse(row) for row in outputs] == [PAIR["output"], PAIR["output"], [[6]]]


@needs_shared
@pytest.mark.parametrize("as_text", [False, True])
def test_the_earliest_demonstrations_make_room_for_the_answer(as_text):
    tokenizer, outcomes = shared_tokenizer("arc"), set()
    collator = CausalLMCollator(tokenizer, answer_only=True, max_length=600)
    for path in sorted((DATA / "arc/training").iterdir()):
        task = json.loads(path.read_text())
        task["test"] = task["test"][:1]
        shortened = [task | {"train": task["train"][gone:]} for gone in range(len(task["train"]) + 1)]
        texts = [tokenizer.render_task(each, answer=True) for each in shortened]
        fitting = [text for text in texts if len(tokenizer.encode(text)) <= 600]
        outcomes.add("refused" if not fitting else "whole" if fitting == texts else "shortened")
        if not fitting:
            with pytest.raises(ValueError, match="but max_length is 600"):
                collator([texts[0] if as_text else task])
            continue
        batch = collator([texts[0] if as_text else task])
        assert tokenizer.decode(batch["input_ids"][0]) == fitting[0]
        assert tokenizer.parse(batch["labels"]) == task["test"][0]["output"]
    assert outcomes == {"refused", "whole", "shortened"}


@pytest.mark.parametrize(
    ("preset", "row", "whole", "answer"),
    [
        ("arithmetic-digits", {"text": "1+2=", "text_target": "3"}, "[BOS]1+2=3[EOS]", "3[EOS]"),
        ("arithmetic-digits", {"text": "1+2", "text_target": "3"}, "[BOS]1+2[EOS]3[EOS]", "3[EOS]"),
    ],
)
def test_a_target_follows_its_input(preset, row, whole, answer):
    tokenizer = shared_tokenizer(preset)
    batch = CausalLMCollator(tokenizer, answer_only=True)([row])
    assert (tokenizer.decode(batch["input_ids"][0]), *learned(tokenizer, batch)) == (whole, answer)


@pytest.mark.parametrize("answer_only", [False, True])
def test_a_cut_answer_is_not_taught_to_end(answer_only):
    tokenizer, text = shared_tokenizer("arithmetic-digits"), "123+456=975"
    batch = CausalLMCollator(tokenizer, answer_only, max_length=11)([text, tokenizer.encode(text), "1+1=2"])
    expected = ["97", "97", "2[EOS]"] if answer_only else ["123+456=97", "123+456=97", "1+1=2[EOS]"]
    assert learned(tokenizer, batch) == expected
    with pytest.raises(ValueError, match="max_length=9 leaves nothing of the answer in row 0"):
        CausalLMCollator(tokenizer, answer_only=True, max_length=9)([text])


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_encoder_gets_ids_and_text_cut_as_the_tokenizer_cuts(side):
    tokenizer, texts = dt.load("dna", mask_token="[MASK]", truncation_side=side), ["AACCGGTT", "AC", ""]
    expected = tokenizer(texts, truncation=True, max_length=5, padding=True)
    for rows in (texts, tokenizer(texts)["input_ids"], tokenizer(texts, padding=True)["input_ids"]):
        batch = MaskedLMCollator(tokenizer, max_length=5)(rows)
        assert (unmasked(batch), batch["attention_mask"].tolist()) == (expected.input_ids, expected.attention_mask)


def test_padding_that_rows_bring_is_not_learned():
    tokenizer = shared_tokenizer("dna")
    batch = CausalLMCollator(tokenizer)([tokenizer("AC", padding="max_length", max_length=6)])
    assert batch["labels"].tolist() == [[-100, 4, 5, 3, -100, -100]]
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 1, 0, 0]]
    tokenizer = dt.load("dna", pad_token="[EOS]")
    batch = CausalLMCollator(tokenizer)([tokenizer("AC", padding="max_length", max_length=6)])
    assert batch["labels"].tolist() == [[-100, 4, 5, 3, -100, -100]]


@pytest.mark.parametrize("preset", MAIN_PRESETS)
def test_a_causal_tokenizers_rows_end_exactly_once(preset):
    tokenizer = shared_tokenizer(preset, causal=True)
    text = tokenizer.render(VALUES[preset])
    ids = tokenizer.encode(text)
    ended = ids if tokenizer.writes_own_specials else [*ids, tokenizer.eos_token_id]
    padded = [*ids, tokenizer.pad_token_id]
    for row in (text, {"input_ids": ids}, {"input_ids": ended}, {"input_ids": padded}):
        labels = CausalLMCollator(tokenizer)([row])["labels"]
        assert labels[labels != -100].tolist() == ended[1:]
    assert CausalLMCollator(tokenizer, max_length=len(ended) - 1)([text])["input_ids"].tolist() == [ended[:-1]]
