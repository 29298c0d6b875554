import copy

import numpy as np
import pytest
import torch
import transformers
from support import MAIN_PRESETS, example_texts, shared_tokenizer, tiny_gpt2
from torch.utils.data import DataLoader

import domain_tokenizers as dt
from domain_tokenizers.training import ArcCollator, CausalLMCollator, Collator, DPLM2Collator, MaskedLMCollator

PROTEIN = dt.Protein("MKTAYIAKQR" * 3, list(range(30)))


def maskable(preset):
    tokenizer = shared_tokenizer(preset)
    return tokenizer if tokenizer.mask_token else shared_tokenizer(preset, mask_token="[MASK]")


@pytest.mark.parametrize(
    ("preset", "tracks"),
    [
        ("dna", {8: range(4, 8)}),
        ("smiles", {88: range(4, 88)}),
        ("arithmetic", {106: range(103)}),
        ("arc", {6: range(7, 17)}),
        ("dplm2", {32: [*range(4, 24), 26, 28], 8228: range(36, 8228)}),
    ],
)
def test_masking_touches_only_content_and_stays_in_its_track(preset, tracks):
    tokenizer = maskable(preset)
    texts = example_texts(tokenizer) * 50
    clean = tokenizer(texts, padding=True, return_tensors="pt")
    batch = MaskedLMCollator(tokenizer, 1.0, seed=0)([{"text": text} for text in texts])
    is_content = torch.zeros_like(clean["input_ids"], dtype=bool)
    for mask_id, content in tracks.items():
        in_track = torch.isin(clean["input_ids"], torch.tensor(content))
        assert set(batch["input_ids"][in_track].tolist()) <= {mask_id, *content}
        is_content |= in_track
    assert torch.equal(batch["labels"], torch.where(is_content, clean["input_ids"], -100))
    assert torch.equal(batch["input_ids"][~is_content], clean["input_ids"][~is_content])
    assert torch.equal(batch["attention_mask"], clean["attention_mask"])


def test_masking_rates_and_forms_of_rows():
    tokenizer, text = maskable("dna"), "A" * 2000
    ids = tokenizer.encode(text)
    forms = [text, {"text": text}, {"sequence": text}, {"input_ids": ids}, np.array(ids, np.uint8), torch.tensor(ids)]
    batches = [MaskedLMCollator(tokenizer, seed=3)([form] * 50) for form in forms]
    assert all(torch.equal(batch["input_ids"], batches[0]["input_ids"]) for batch in batches)
    picked = batches[0]["input_ids"][batches[0]["labels"] != -100]
    assert len(picked) / 100_000 == pytest.approx(0.15, abs=0.005)
    assert np.bincount(picked)[4:] / len(picked) == pytest.approx([0.125, 0.025, 0.025, 0.025, 0.8], abs=0.01)
    assert (MaskedLMCollator(tokenizer, 0)([text])["labels"] == -100).all()


@pytest.mark.parametrize(
    ("preset", "code", "plain"),
    [
        ("dna", "N", "ACGT"),
        ("dna-iupac", "N", "ACGT"),
        ("dna-iupac", "R", "ACGT"),
        ("dplm2", "X", "ACDEFGHIKLMNPQRSTVWYUO"),
    ],
)
def test_ambiguity_codes_are_no_targets_and_no_replacements(preset, code, plain):
    tokenizer = maskable(preset)
    assert (MaskedLMCollator(tokenizer, 1.0)([code * 1000])["labels"] == -100).all()
    labels = CausalLMCollator(tokenizer)([code * 1000])["labels"]
    assert labels[labels != -100].tolist() == [tokenizer.eos_token_id]
    replaced = MaskedLMCollator(tokenizer, 1.0, 0, mask_replace_prob=0, random_replace_prob=1)(["A" * 1000])
    assert set(tokenizer.spell(replaced["input_ids"][0, 1:-1]).upper()) == set(plain)


def test_errors_show_the_fix():
    with pytest.raises(ValueError, match=r"dt.load\('dna', mask_token="):
        MaskedLMCollator(dt.load("dna"))
    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        CausalLMCollator(dt.load("dna"))([{}])
    with pytest.raises(ValueError, match="row 1 of the batch has no '='"):
        CausalLMCollator(dt.load("arithmetic"), answer_only=True)(["1=1", "1+1"])


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    "make",
    [
        lambda: (MaskedLMCollator(maskable("dna"), seed=1), "ACGT" * 40),
        lambda: (DPLM2Collator(shared_tokenizer("dplm2"), seed=1), PROTEIN),
        lambda: (ArcCollator(shared_tokenizer("arc"), augment=True, seed=1), ([[1, 2, 3], [4, 5, 6]], [[7]])),
    ],
)
def test_noise_differs_between_workers_and_epochs_and_repeats_between_runs(make, workers):
    def two_epochs():
        torch.manual_seed(0)
        collator, row = make()
        loader = DataLoader([row] * 8, batch_size=2, num_workers=workers, collate_fn=collator)
        return [str(batch["input_ids"].tolist()) for _ in range(2) for batch in loader]

    batches = two_epochs()
    assert len(set(batches)) == 8
    assert batches == two_epochs()


@pytest.mark.parametrize(
    ("preset", "text", "answer"),
    [
        ("arithmetic-digits", "12+30=42", "42[EOS]"),
        ("smiles", "CCO>O>CC=O", "CC=O<s>"),
        ("arc", "<s><arc_1><arc_nl></s><s><arc_2><arc_nl></s>", "<arc_2><arc_nl></s>"),
        ("dplm2", "<cls_struct>0001<eos_struct><cls_aa>M<eos_aa>", "M <eos_aa>"),
    ],
)
def test_loss_on_the_answer_only(preset, text, answer):
    tokenizer = shared_tokenizer(preset)
    batch = CausalLMCollator(tokenizer, answer_only=True, pad_to_multiple_of=16)([text])
    assert tokenizer.decode(batch["labels"][0]) == answer


def test_labels_that_come_with_the_rows():
    masked = CausalLMCollator(shared_tokenizer("dna"))([{"input_ids": [2, 4, 5, 3], "labels": [2, -100, 5, 3]}])
    assert masked["labels"].tolist() == [[-100, -100, 5, 3]]
    pair = {"input_ids": [0, 8, 21, 1], "labels": [0, 9, 21, 1]}
    batch = CausalLMCollator(shared_tokenizer("arc"), answer_only=True)([pair])
    assert batch["input_ids"].tolist() == [[0, 8, 21, 1, 0, 9, 21, 1]]
    assert batch["labels"].tolist() == [[-100] * 5 + [9, 21, 1]]


def test_arc_collator_feeds_an_encoder_decoder():
    tokenizer, grid = shared_tokenizer("arc"), [[1, 2, 3], [4, 5, 6]]
    text = tokenizer.render(grid)
    rows = [{"input": grid, "output": grid}, {"input": text, "output": text}]
    rows.append({"input_ids": tokenizer.encode(text), "labels": tokenizer.encode(text)})
    batch = ArcCollator(tokenizer)(rows)
    assert batch["input_ids"].tolist() == batch["labels"].tolist() == [tokenizer.encode(text)] * 3
    augmented = ArcCollator(tokenizer, augment=True, seed=0, compact=True)(rows)
    assert list(map(tokenizer.parse, augmented["input_ids"])) == list(map(tokenizer.parse, augmented["labels"]))
    config = transformers.T5Config(
        vocab_size=22, d_model=8, d_ff=8, num_layers=1, num_heads=1, decoder_start_token_id=5
    )
    assert transformers.T5ForConditionalGeneration(config)(**batch).loss > 0


@pytest.mark.parametrize("task", ["folding", "inverse_folding", "joint", "independent", "single_track"])
def test_dplm2_noise(task):
    tokenizer, protein = shared_tokenizer("dplm2"), dt.Protein("MKTAYIAKQR" * 40, list(range(400)))
    batch = DPLM2Collator(tokenizer, task, seed=0)([protein] * 40)
    is_masked, levels = batch["labels"] != -100, batch["noise_levels"]
    restored = torch.where(is_masked, batch["labels"], batch["input_ids"])
    assert [tokenizer.parse(row) for row in restored] == [protein] * 40
    assert torch.equal(batch["input_ids"][is_masked], torch.tensor([8228, 32])[batch["type_ids"][is_masked]])
    assert is_masked.any(axis=1).all()
    assert torch.allclose(is_masked.reshape(40, 2, -1).sum(2) / 400, levels, atol=0.1)
    assert (levels > 0).tolist() == [[task != "inverse_folding", task != "folding"]] * 40
    assert torch.equal(levels[:, 0], levels[:, 1]) == (task == "joint")
    assert batch["single_modality"].tolist() == [task == "single_track"] * 40
    weights = (1 - levels + 1 / 500).repeat_interleave(402, dim=1) * is_masked
    assert torch.allclose(batch["loss_weights"], weights, atol=1e-6)


def test_a_protein_with_one_track_is_noised_there():
    batch = DPLM2Collator(shared_tokenizer("dplm2"), "folding", seed=0)(["MK", {"struct_seq": "0007,0042"}])
    assert (batch["noise_levels"] > 0).tolist() == [[False, True], [True, False]]
    assert batch["single_modality"].all() and (batch["labels"] != -100).any(axis=1).all()


def test_a_collator_of_ones_own():
    class Seq2Seq(Collator):
        def collate(self, rows):
            examples = self.read(rows)
            ids, mask = self.pad(self.encode([example.input for example in examples]))
            labels, _ = self.pad(self.encode([example.target for example in examples]), -100)
            return {"input_ids": ids, "attention_mask": mask, "labels": labels, "noise": self.random.random(len(ids))}

    rows = [{"text": "AC", "text_target": "G"}, {"text": "A", "text_target": "TT"}]
    batch = Seq2Seq(shared_tokenizer("dna"), seed=0)(rows)
    assert batch["input_ids"].tolist() == [[2, 4, 5, 3], [2, 4, 3, 0]]
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 1], [1, 1, 1, 0]]
    assert batch["labels"].tolist() == [[2, 6, 3, -100], [2, 7, 7, 3]]
    assert torch.equal(batch["noise"], Seq2Seq(shared_tokenizer("dna"), seed=0)(rows)["noise"])


@pytest.mark.parametrize("preset", MAIN_PRESETS)
def test_stock_collators_pipelines_and_stop_strings(preset):
    tokenizer = copy.deepcopy(maskable(preset))  # A pipeline changes the padding side.
    texts = example_texts(tokenizer)[:2]
    rows, clean = [tokenizer(text) for text in texts], tokenizer(texts, padding=True)["input_ids"]
    assert transformers.DataCollatorWithPadding(tokenizer)(rows)["input_ids"].tolist() == clean
    labels = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=1)(rows)["labels"]
    assert (labels != -100).any() and not set(labels.ravel().tolist()) & set(tokenizer.all_special_ids)

    model, token_id = tiny_gpt2(tokenizer), clean[0][2]
    always = {(token_id,): 100.0}
    prompt = tokenizer.prompt(texts[0], return_tensors="pt")
    stop = tokenizer.convert_ids_to_tokens(token_id) * 2
    stop = stop.upper() if preset == "dna" else stop
    output = model.generate(**prompt, max_new_tokens=9, sequence_bias=always, stop_strings=stop, tokenizer=tokenizer)
    assert output[0, prompt["input_ids"].shape[1] :].tolist() in ([token_id], [token_id] * 2)
    generate = transformers.pipeline("text-generation", model=model, tokenizer=tokenizer)
    (result,) = generate(texts[0], max_new_tokens=1, sequence_bias=always, return_full_text=False)
    assert result["generated_text"].strip() == tokenizer.decode(token_id)
