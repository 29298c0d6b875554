"""Literal ids, `render` and `parse`, and the inputs that stock tokenizers get wrong."""

import numpy as np
import pytest
import torch
from Bio.Seq import Seq
from hypothesis import given
from hypothesis import strategies as st
from support import MAIN_PRESETS, PRESETS, compiled, example_texts, shared_tokenizer
from transformers import EsmTokenizer, PreTrainedTokenizer, PreTrainedTokenizerFast

import domain_tokenizers as dt

GRIDS = st.integers(1, 32).flatmap(
    lambda width: st.lists(st.lists(st.integers(0, 9), min_size=width, max_size=width), min_size=1, max_size=32)
)


@pytest.mark.parametrize(
    ("preset", "text", "ids", "value"),
    [
        ("dna", "ACGN", [2, 4, 5, 6, 1, 3], "ACGN"),
        ("dna", "acgU", [2, 4, 5, 6, 7, 3], "ACGT"),
        ("dna", "AC\nG T\r\n", [2, 4, 5, 6, 7, 3], "ACGT"),
        ("dna", "AWRT", [2, 4, 1, 1, 7, 3], "ANNT"),
        ("dna-iupac", "aNrU-", [2, 4, 8, 9, 19, 20, 3], "ANRU-"),
        ("dna-6mer", "aaaaaCAAAAAGT", [2, 9, 10, 7, 3], "AAAAACAAAAAGT"),
        ("dna-6mer", "ACWAAAAAAG", [2, 4, 5, 1, 8, 6, 3], "ACNAAAAAAG"),
        ("smiles", "CCCl", [4, 4, 25, 2], "CCCl"),
        ("smiles", "CC#N", [4, 4, 22, 11, 2], "CC#N"),
        ("arithmetic", "12 + 7=19", [103, 12, 100, 7, 102, 19, 104], "12+7=19"),
        ("arithmetic-digits", "100-07", [20, 1, 0, 0, 11, 0, 7, 21], "100-07"),
        ("arc", "<s><arc_3><arc_nl></s>", [0, 10, 21, 1], [[3]]),
        ("dplm2", "MKT\nAYI", [20, 15, 11, 5, 19, 12], dt.Protein("MKTAYI")),
        ("dplm2", "MKJlV", [20, 15, 3, 3, 7], dt.Protein("MKXXV")),
        ("dplm2", "<cls_struct>00008191<eos_struct>", [33, 36, 8227, 34], dt.Protein(None, [0, 8191])),
    ],
)
def test_literal_ids(preset, text, ids, value):
    tokenizer = shared_tokenizer(preset)
    assert tokenizer(text)["input_ids"] == ids
    assert tokenizer.parse(ids) == value


# As the five published tokenizers give them, special tokens included.
PUBLISHED_IDS = {
    "dna": ("GATTACA", [2, 6, 4, 7, 7, 4, 5, 4, 3]),
    "smiles": ("CC(=O)Oc1ccccc1Br", [4, 4, 5, 13, 8, 6, 8, 10, 9, 10, 10, 10, 10, 10, 9, 30, 2]),
    "arithmetic": ("12*7+99=0", [103, 12, 101, 7, 100, 99, 102, 0, 104]),
    "arc": ("<s><arc_0><arc_9><arc_endxgrid><arc_pad><arc_nl></s>", [0, 7, 16, 17, 20, 21, 1]),
    "dplm2": ("<cls_struct>00078191<eos_struct><cls_aa>MW<eos_aa>", [33, 43, 8227, 34, 0, 20, 22, 2]),
}


@pytest.mark.parametrize("preset", PUBLISHED_IDS)
def test_published_ids(preset):
    text, ids = PUBLISHED_IDS[preset]
    assert shared_tokenizer(preset).encode(text) == ids


def test_tokens_are_found_as_a_text_spells_them():
    for preset in ("dna", "dna-iupac", "dna-6mer"):
        assert shared_tokenizer(preset).convert_tokens_to_ids([*"ACGT", "E", "[EOS]"]) == [4, 5, 6, 7, 1, 3]


def test_ambiguity_codes_and_gaps_are_in_no_track():
    assert [track.ids.tolist() for track in shared_tokenizer("dna-iupac").tracks()] == [[4, 5, 6, 7], [19]]
    assert shared_tokenizer("protein").tracks()[0].ids.tolist() == [*range(4, 24), 26, 28]


def test_dative_bonds_and_notes_outlive_rewriting():
    tokenizer, racemate, grouped = shared_tokenizer("smiles"), "OC(=O)[C@H](C)N |&1:3|", "O.C>>CO |f:0.1|"
    cisplatin = tokenizer.canonical(["[NH3][Pt]([NH3])(Cl)Cl"])
    assert "->" in cisplatin[0] and tokenizer.is_valid([*cisplatin, f"{cisplatin[0]}>>N"]) == [True, True]
    canonical = tokenizer.canonical([racemate])
    assert canonical[0].endswith(" |&1:1|")
    assert tokenizer.canonical(tokenizer.randomized([racemate], seed=1)) == canonical
    assert tokenizer.canonical([grouped]) == [grouped]


@pytest.mark.parametrize(
    ("preset", "method"), [("dna", "loss_weights"), ("dna", "token_index"), ("dna", "prompt"), ("smiles", "is_valid")]
)
def test_one_sequence_object_is_no_batch(preset, method):
    with pytest.raises(TypeError, match="got one Seq"):
        getattr(shared_tokenizer(preset), method)(Seq("CC"))


def test_classes_and_sizes():
    assert set(PRESETS) <= set(dt.presets())
    assert [len(dt.load(name)) for name in ("dna", "arithmetic", "arc", "dplm2")] == [8, 106, 22, 8229]
    assert isinstance(dt.load("dplm2"), PreTrainedTokenizer)
    assert all(isinstance(dt.load(name), PreTrainedTokenizerFast) for name in ("dna", "smiles", "arithmetic", "arc"))


@pytest.mark.parametrize("preset", ["smiles", "smiles-atoms"])
@pytest.mark.parametrize(
    "text",
    [
        "CCO",
        "[Na+].[Cl-]",
        "CCO>>CC=O",
        "[CH3:1][OH:2]",
        "C%10CC%10",
        "[Li+]",
        "c1cc[se]c1",
        "[293Lv@TB9]$C",
        "C.C |f:0.1|",
    ],
)
def test_smiles_round_trips(preset, text):
    tokenizer = shared_tokenizer(preset)
    ids = tokenizer(text)["input_ids"]
    assert tokenizer.unk_token_id not in ids
    assert tokenizer.decode(ids, skip_special_tokens=True) == tokenizer.parse(ids) == text


def test_smiles_atoms_are_whole_or_spelled():
    tokens = shared_tokenizer("smiles-atoms").tokenize("[C@@H]%12Br[37Cl-]")
    assert tokens == ["[C@@H]", "%12", "Br", "[", "3", "7", "Cl", "-", "]"]


@pytest.mark.parametrize(("base", "larger"), [("dna", "dna-iupac"), ("dna", "dna-6mer"), ("smiles", "smiles-atoms")])
def test_larger_presets_keep_the_base_ids(base, larger):
    assert shared_tokenizer(base).get_vocab().items() < shared_tokenizer(larger).get_vocab().items()


@pytest.mark.parametrize(("text", "piece", "index"), [("50+50=100", "100", 6), ("07", "07", 0), ("5-3", "-", 1)])
@pytest.mark.parametrize("options", [{}, {"return_offsets_mapping": True}, {"max_length": 3, "truncation": True}])
def test_arithmetic_names_the_piece(text, piece, index, options):
    with pytest.raises(ValueError, match=f"'{piece}' at index {index} of text 1 .*arithmetic-digits"):
        shared_tokenizer("arithmetic")(["1+1", text], **options)


def test_reverse_digits():
    tokenizer = dt.load("arithmetic-digits", reverse_digits=True)
    assert tokenizer.render("120 + 3.5 = 123.5") == "021+5.3=5.321"
    assert tokenizer.parse(tokenizer("021+5.3=5.321")["input_ids"]) == "120+3.5=123.5"
    with pytest.raises(ValueError, match="arithmetic-digits"):
        dt.load("arithmetic", reverse_digits=True)


@given(grid=GRIDS, compact=st.booleans())
def test_any_grid_round_trips(grid, compact):
    tokenizer = shared_tokenizer("arc")
    assert tokenizer.parse(tokenizer(tokenizer.render(np.array(grid), compact=compact))["input_ids"]) == grid


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ([[1, 2], [3]], "ragged: row 1 has 1 cells"),
        ([[0] * 33], "1 x 33"),
        ([[1, 10]], "10 at row 0, column 1"),
        ([[-1]], "-1 at row 0"),
        ([[1.5]], "1.5 at row 0"),
        ([["1"]], "'1' at row 0"),
        ([], "at least one cell"),
        ([1, 2], "list of rows"),
    ],
)
def test_bad_grids(grid, message):
    with pytest.raises(ValueError, match=message):
        shared_tokenizer("arc").render(grid)


@pytest.mark.parametrize(
    "text", ["8192", "81920001", "0001002", "<cls_struct>0001002<eos_struct>", "00 01", "000199990002"]
)
def test_a_bad_code_never_shifts_the_frame(text):
    with pytest.raises(ValueError, match="four digits"):
        shared_tokenizer("dplm2")(text, max_length=1, truncation=True)


@pytest.mark.parametrize(
    ("protein", "message"),
    [
        (dt.Protein("MK", [1]), "unequal length: 2 residues, 1 structure"),
        (dt.Protein("M", [8192]), "8192 at position 1"),
        (dt.Protein("M", [-1]), "-1 at position 1"),
        (dt.Protein("M<eos_aa>"), "'<eos_aa>' at position 2"),
        (dt.Protein(), "neither"),
    ],
)
def test_bad_proteins(protein, message):
    with pytest.raises(ValueError, match=message):
        shared_tokenizer("dplm2").render(protein)


def test_dplm2_keeps_the_published_interface():
    tokenizer = dt.load("dplm2")
    assert (tokenizer.aa_cls_token, tokenizer.struct_eos_token) == ("<cls_aa>", "<eos_struct>")
    assert tokenizer.encode("<mask_struct>") == [tokenizer.struct_mask_token_id] == [8228]
    assert tokenizer.decode([8229]) == tokenizer.convert_ids_to_tokens(8229) == "<mask_struct>"
    batch = tokenizer.batch_encode_plus(
        ["MK", "0001"], add_special_tokens=False, padding="longest", return_tensors="pt"
    )
    assert batch["input_ids"].tolist() == [[20, 15], [37, 1]]
    assert tokenizer.batch_decode([[33, 37, 38, 34]], skip_special_tokens=True) == ["0001 0002"]
    tokenizer.add_tokens(["<new>"])
    assert tokenizer.decode([8229]) == "<new>"


@pytest.mark.parametrize(
    ("preset", "text", "message"),
    [
        ("dna-iupac", "A[MASK]C", r"\[MASK\]\) at index 2"),
        ("dna", "A[EOS]C", r"\[EOS\]\) at index 2"),
        ("smiles", "C?C", r"<unk>\) at index 1"),
        ("arc", "<s><arc_1><arc_1><arc_nl><arc_1><arc_nl></s>", "expected a cell at row 1, column 1"),
        ("arc", "<s><arc_1><arc_endxgrid></s>", "found the end"),
        ("arc", "<s></s>", "starts with a cell"),
        ("dplm2", "<cls_aa>M0001<eos_aa>", "only its own tokens"),
        ("dplm2", "<cls_struct>0001<eos_struct><cls_aa>MK<eos_aa>", "unequal length"),
        ("dplm2", "<cls_aa>M<mask_aa><eos_aa>", "<mask_aa>"),
    ],
)
def test_parse_refuses_what_is_no_value(preset, text, message):
    tokenizer = shared_tokenizer(preset)
    with pytest.raises(ValueError, match=message):
        tokenizer.parse(tokenizer(text)["input_ids"])


@pytest.mark.parametrize("preset", MAIN_PRESETS)
@pytest.mark.parametrize("use_kernels", [False, True])
def test_empty_batches_labels_and_stray_ids(preset, use_kernels):
    tokenizer = shared_tokenizer(preset)
    with compiled(use_kernels):
        assert tokenizer([]) == {"input_ids": [], "attention_mask": []}
        assert tokenizer([], padding=True, return_tensors="pt")["input_ids"].shape == (0, 0)
        ids = tokenizer(example_texts(tokenizer)[0])["input_ids"]
        assert tokenizer.decode([-100, *ids, -100]) == tokenizer.decode(ids)
        assert tokenizer.batch_decode(torch.tensor([[-100, *ids]])) == [tokenizer.decode(ids)]
        assert tokenizer.parse(torch.tensor([-100, *ids, tokenizer.pad_token_id])) == tokenizer.examples[0]
        assert tokenizer.decode([99_999]) == tokenizer.decode(-1) == "\ufffd"
        with pytest.raises(ValueError, match="id 99999 at index 0 is outside"):
            tokenizer.parse([99_999, *ids])


@pytest.mark.parametrize("preset", PRESETS)
def test_prompts_are_left_padded_and_open_ended(preset):
    tokenizer = shared_tokenizer(preset)
    texts = example_texts(tokenizer)[:2]
    batch = tokenizer.prompt([*texts, ""], return_tensors="np")
    for text, row, mask in zip(texts, batch["input_ids"], batch["attention_mask"], strict=False):
        assert [*row[mask == 1], tokenizer.eos_token_id] == tokenizer.encode(text)
    assert batch["attention_mask"][:, -1].all()
    assert batch["input_ids"][2, -1] == tokenizer.bos_token_id


def test_esm_equals_the_stock_class(esm_folder):
    ours, stock = dt.load(esm_folder), EsmTokenizer.from_pretrained(esm_folder)
    assert isinstance(ours, dt.ProteinTokenizer)
    assert ours.encode("MJJK") == [0, 20, 3, 15, 2]
    assert (ours.all_tokens, ours.token_to_id("M"), ours.id_to_token(99)) == (stock.all_tokens, 20, "<unk>")
    assert dt.load("protein").get_vocab() == stock.get_vocab()
    pieces = st.sampled_from([*stock.get_vocab(), "J", "k", " ", "\x1c", "\x85", "<", "<null_", "*"]) | st.text(
        max_size=1
    )
    text = st.lists(pieces, max_size=12).map("".join)

    @given(first=text, second=st.none() | text, limit=st.integers(4, 30))
    def check(first, second, limit):
        options = {"truncation": True, "max_length": limit, "return_special_tokens_mask": True}
        assert ours(first, second, **options) == stock(first, second, **options)
        assert ours([first, "M"], padding=True) == stock([first, "M"], padding=True)

    check()
