"""`LabelCollator`, loss weights, and the loss that uses them."""

import math

import numpy as np
import pytest
import torch
import transformers
from support import DATA, needs_shared, shared_tokenizer, tiny_gpt2

from domain_tokenizers.corpus import encode_records, read_records
from domain_tokenizers.training import CausalLMCollator, LabelCollator, MaskedLMCollator, WeightedLoss

SIZE = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}


def labels_of(labels, **options):
    rows = [{"sequence": "ACGT", "target": label} for label in labels]
    return LabelCollator(shared_tokenizer("dna"), label="target", **options)(rows)["labels"]


def tiny_bert(kind, tokenizer, **options):
    torch.manual_seed(0)
    return kind(transformers.BertConfig(vocab_size=len(tokenizer), **SIZE, **NO_DROPOUT, **options))


def trainer_of(model, collator, rows, folder, **options):
    options = {"max_steps": 1, "save_strategy": "no", "remove_unused_columns": False, "use_cpu": True} | options
    settings = transformers.TrainingArguments(folder, **options)
    return transformers.Trainer(model, settings, collator, rows, compute_loss_func=WeightedLoss(model))


@pytest.mark.parametrize(
    ("given", "options", "expected"),
    [
        ([1, np.int8(0), True, None], {}, torch.tensor([1, 0, 1, -100])),
        ([0.5, 2, None], {}, torch.tensor([0.5, 2, math.nan])),
        (["no", "yes", ""], {"classes": ["yes", "no"]}, torch.tensor([1, 0, -100])),
        ([1.0, math.nan], {"classes": [0, 1]}, torch.tensor([1, -100])),
        ([[1, None], np.array([0, 1])], {}, torch.tensor([[1, math.nan], [0, 1]])),
        ([[1, 0, 0, 1]], {"per_symbol": False}, torch.tensor([[1.0, 0, 0, 1]])),
    ],
)
def test_labels_of_whole_rows(given, options, expected):
    torch.testing.assert_close(labels_of(given, **options), expected, equal_nan=True)


def test_labels_of_symbols():
    assert labels_of([[1, 0, None, 2]]).tolist() == [[-100, 1, 0, -100, 2, -100]]
    assert labels_of(["HHEC"], classes="CEH").tolist() == [[-100, 2, 2, 1, 0, -100]]
    rows = [{"sequence": "ACGTACGT", "label": [None, 5, 0, 0, 0, 0, 6, 7]}, {"input_ids": [2, 4, 3], "label": [9]}]
    assert LabelCollator(shared_tokenizer("dna-6mer"))(rows)["labels"].tolist() == [
        [-100, 5, 6, 7, -100],
        [-100, 9, -100, -100, -100],
    ]
    assert labels_of([[1, 2, 3, 4]], max_length=4).tolist() == [[-100, 1, 2, -100]]
    atoms = LabelCollator(shared_tokenizer("smiles"))([{"smiles": "C(=O)Cl", "label": [6, 8, 17]}])
    assert shared_tokenizer("smiles").decode(atoms["input_ids"][atoms["labels"] != -100]) == "COCl"


@pytest.mark.parametrize(
    ("given", "message"), [(["yes"], "name the classes"), ([[1, 2, 3, 4], [1, 2, 3]], "row 1 .* 4 symbols, but 3")]
)
def test_bad_labels_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        labels_of(given)


def test_labels_of_cells():
    tokenizer = shared_tokenizer("arc")
    batch = LabelCollator(tokenizer)([{"text": tokenizer.render([[1, 2]]), "label": [8, 9]}])
    assert batch["labels"][0, :4].tolist() == [-100, 8, 9, -100]


def test_weights_travel_from_rows_to_the_batch():
    tokenizer = shared_tokenizer("dna-6mer", mask_token="[MASK]")
    rows = [
        {"sequence": "ACGTACG", "loss_weights": [1, 1, 1, 0, 0, 0, 2]},
        {"input_ids": tokenizer.encode("ACGTAC"), "loss_weights": [1, 0.25, 1]},
        {"text": "A", "loss_weights": 3},
        {"text": "A"},
    ]
    expected = [[1, 0.5, 2, 1], [1, 0.25, 1, 0], [3, 3, 3, 0], [1, 1, 1, 0]]
    for collator in (MaskedLMCollator(tokenizer), CausalLMCollator(tokenizer)):
        assert collator(rows)["loss_weights"].tolist() == expected
    with pytest.raises(ValueError, match="3 ids and 1 symbols, but 2 loss_weights"):
        CausalLMCollator(tokenizer)([{"text": "A", "loss_weights": [1, 1]}])


@pytest.mark.parametrize("accumulated", [1, 2])
def test_a_causal_loss_weighs_the_token_that_is_predicted(accumulated, tmp_path):
    tokenizer = shared_tokenizer("dna", causal=True)
    model, collator = tiny_gpt2(tokenizer), CausalLMCollator(tokenizer)
    for module in model.modules():
        module.p = 0
    rows = [{"text": "ACG", "loss_weights": [0, 2, 0]}, {"text": "T", "loss_weights": [0.5]}]
    batch = collator(rows)
    chances = model(batch["input_ids"]).logits.log_softmax(-1)
    expected = -(2 * chances[0, 1, 5] + chances[0, 3, 3] + 0.5 * chances[1, 0, 7] + chances[1, 1, 3]) / 6
    sizes = {"per_device_train_batch_size": 2 // accumulated, "gradient_accumulation_steps": accumulated}
    loss = trainer_of(model, collator, rows, tmp_path, **sizes).train().training_loss
    assert loss == pytest.approx(expected.item(), rel=1e-3)


def test_weights_of_one_give_the_models_own_masked_loss():
    tokenizer = shared_tokenizer("dna", mask_token="[MASK]")
    model = tiny_bert(transformers.BertForMaskedLM, tokenizer)
    loss = WeightedLoss(model)
    batch = MaskedLMCollator(tokenizer, 0.5, seed=0)([{"text": "ACGT" * 9, "loss_weights": 1}])
    outputs = model(**batch)
    assert torch.allclose(loss(outputs, batch["labels"]), outputs.loss)


def test_weights_that_trainer_drops_are_missed(tmp_path):
    tokenizer, rows = shared_tokenizer("dna"), [{"input_ids": [2, 4, 3], "loss_weights": [1, 0, 1]}]
    trainer = trainer_of(tiny_gpt2(tokenizer), CausalLMCollator(tokenizer), rows, tmp_path, remove_unused_columns=True)
    with pytest.raises(ValueError, match=r"no 'loss_weights'.*remove_unused_columns=False"):
        trainer.train()


@needs_shared
@pytest.mark.parametrize("reader", [read_records, encode_records])
def test_the_gaps_of_tox21_are_skipped(reader, tmp_path):
    tokenizer = shared_tokenizer("smiles")
    rows = list(reader(tokenizer, DATA / "smiles/tox21.csv.gz"))[:8]
    collator = LabelCollator(tokenizer, [name for name in rows[0] if name.startswith(("NR-", "SR-"))])
    model, batch = tiny_bert(transformers.BertForSequenceClassification, tokenizer, num_labels=12), collator(rows)
    labels = batch.pop("labels")
    is_given = ~labels.isnan()
    assert labels.shape == (8, 12) and not is_given.all()
    expected = torch.nn.functional.binary_cross_entropy_with_logits(model(**batch).logits[is_given], labels[is_given])
    trainer = trainer_of(model, collator, rows, tmp_path)
    assert trainer.evaluate(rows)["eval_loss"] == pytest.approx(expected.item(), rel=1e-4)
    assert trainer.train().training_loss == pytest.approx(expected.item(), rel=1e-4)
