"""The published tokenizers in ../shared/checkpoints, against the ids that their makers' classes gave."""

import json
import shutil
from functools import cache

import pytest
from support import DATA, SHARED, compiled, needs_shared, real_sequences
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import domain_tokenizers as dt
from domain_tokenizers.adapters.dna.bases import other_strand

pytestmark = needs_shared
FOLDER = SHARED / "checkpoints"
DNA = [
    *("caduceus", "dnabert-2", "dnabert-6", "evo", "gena-lm", "generator", "genslm", "gpn", "grover", "hyenadna"),
    *("nucleotide-transformer-v1", "nucleotide-transformer-v2", "plantcaduceus", "rna-fm-multimolecule"),
]
PROTEIN = ["esmc", "progen2", "protbert", "protgpt2", "saprot"]
SMILES = ["chemberta-1", "chemberta-2", "molformer", "rxnfp", "safe-gpt", "smirk"]
CLASSES = {
    **dict.fromkeys(DNA, dt.DnaTokenizer),
    **dict.fromkeys(PROTEIN, dt.ProteinTokenizer),
    **dict.fromkeys(SMILES, dt.SmilesTokenizer),
}
checkpoint = cache(lambda name: dt.load(FOLDER / name))


def copy_of(name, target):
    ignored = shutil.ignore_patterns("about.json", "golden.jsonl")
    shutil.copytree(FOLDER / name, target, ignore=ignored, copy_function=shutil.copyfile).chmod(0o755)
    return target


@pytest.mark.parametrize("name", CLASSES)
def test_golden_rows_hold_here_and_in_stock_parts(name, tmp_path):
    rows = [json.loads(line) for line in (FOLDER / name / "golden.jsonl").read_text().splitlines()]
    texts, ids = [row["text"] for row in rows], [row["ids"] for row in rows]
    options = {"add_special_tokens": rows[0].get("add_special_tokens", True)}
    tokenizer = dt.load(copy_of(name, tmp_path / "model"))
    assert type(tokenizer) is CLASSES[name]
    assert tokenizer.engine.fallback_reason is None
    with compiled():
        assert tokenizer(texts, **options)["input_ids"] == ids

    tokenizer.save_pretrained(tmp_path / "saved")
    plain = Tokenizer.from_file(str(tmp_path / "saved/tokenizer.json"))
    assert [row.ids for row in plain.encode_batch(texts, **options)] == ids
    stock, again = (
        AutoTokenizer.from_pretrained(tmp_path / "saved", trust_remote_code=False),
        dt.load(tmp_path / "saved"),
    )
    assert not isinstance(stock, dt.DomainTokenizer)
    assert stock(texts, **options)["input_ids"] == again(texts, **options)["input_ids"] == ids
    assert (again.notation, again.special_tokens_map) == (tokenizer.notation, tokenizer.special_tokens_map)


@pytest.mark.parametrize(
    ("name", "size", "pad", "eos"),
    [
        ("chemberta-2", 593, 0, 13),
        ("dnabert-6", 4101, 0, 3),
        ("evo", 256, 1, 0),
        ("gpn", 7, 0, 0),
        ("nucleotide-transformer-v1", 4107, 1, 4105),
        ("progen2", 30, 0, 4),
        ("protbert", 30, 0, 3),
        ("protgpt2", 50257, 0, 0),
        ("safe-gpt", 1880, 3, 2),
    ],
)
def test_roles_go_to_tokens_that_exist(name, size, pad, eos):
    assert (len(checkpoint(name)), checkpoint(name).pad_token_id, checkpoint(name).eos_token_id) == (size, pad, eos)


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("dnabert-2", "ac\ngU", "ACGT"),
        ("dnabert-6", "acgtacgt", "ACGTAC CGTACG GTACGT"),
        ("generator", "<mam>cgtacgt", "<mam>AAAAACGTACGT"),
        ("genslm", "augGCC", "ATG GCC"),
        ("progen2", "mkt", "1MKT2"),
        ("protbert", "mk[MASK]t", "M K [MASK] T"),
        ("protgpt2", "M" * 61, f"<|endoftext|>\n{'M' * 60}\nM\n<|endoftext|>"),
        ("saprot", "mk<mask>t", "M#K#<mask>T#"),
    ],
)
def test_render(name, value, text):
    tokenizer = checkpoint(name)
    assert tokenizer.render(value) == tokenizer.render(text) == text
    assert (tokenizer.is_text(value), tokenizer.is_text(text)) == (False, True)


@pytest.mark.parametrize("name", [*DNA, *PROTEIN])
def test_real_sequences_come_back(name):
    file = "dna/lambda_virus.fa" if name in DNA else "protein/dplm2_aa_seq.fasta"
    tokenizer, sequence = checkpoint(name), "".join(real_sequences(DATA / file)).replace("X", "")[:600]
    expected = sequence.replace("T", "U") if name.startswith("rna") else sequence
    assert tokenizer.parse(tokenizer.encode(tokenizer.render(sequence.lower()))) == expected


@pytest.mark.parametrize("name", DNA)
def test_the_other_strand_is_that_of_the_bases(name):
    tokenizer, genome = checkpoint(name), real_sequences(DATA / "dna/lambda_virus.fa")[0]
    values = [genome[:120], genome[200:230] + "N" * 6 + genome[300:330]]
    forward, backward = (
        tokenizer([tokenizer.render(strand(value)) for value in values], padding=True)["input_ids"]
        for strand in (str, other_strand)
    )
    assert tokenizer.reverse_complement(forward).tolist() == backward
    assert tokenizer.parse(tokenizer.reverse_complement(forward[1])) == tokenizer.parse(backward[1])


@pytest.mark.parametrize("name", DNA)
def test_loss_weights_line_up(name):
    tokenizer, values = checkpoint(name), ["gattacagattacagatt", "GATTACAGATTA"]
    batch = tokenizer(
        list(map(tokenizer.render, values)), padding=True, return_special_tokens_mask=True, return_tensors="np"
    )
    weights, is_base = tokenizer.loss_weights(values, soft_masked=0.25), batch["special_tokens_mask"] == 0
    assert (set(weights[0, is_base[0]]), set(weights[1, is_base[1]])) == ({0.25}, {1})
    assert ((weights > 0) == batch["attention_mask"]).all()


@pytest.mark.parametrize("name", DNA)
def test_tracks_hold_plain_bases(name):
    tokens = [checkpoint(name).convert_ids_to_tokens(track.ids.tolist()) for track in checkpoint(name).tracks()]
    assert {"".join(sorted(set("".join(track).upper()))) for track in tokens} in ({"ACGT"}, {"ACGU"})


@pytest.mark.parametrize(
    ("name", "value", "index"),
    [
        ("chemberta-2", "CCCl.[Na+].[K+]", [1, 2, 3, 5, -1]),
        ("dnabert-6", "ACGTACGT", [1, 2, 3, 3, 3, 3, 3, 3]),
        ("generator", "ACGTACGT", [1, 1, 2, 2, 2, 2, 2, 2]),
        ("gena-lm", "A" + "N" * 11 + "C", [1, *[2] * 11, 3]),
        ("nucleotide-transformer-v2", "acgtacNgt", [1, 1, 1, 1, 1, 1, 2, 3, 4]),
        ("progen2", "MJK", [1, -1, 2]),
        ("protbert", "M[MASK]K", [1, 2, 3]),
        ("saprot", "MdE#<mask>Vp", [1, 2, 3, 4]),
        ("smirk", "[13CH3]Cl", [3, 7]),
    ],
)
def test_token_index(name, value, index):
    assert checkpoint(name).token_index([value]).tolist() == [index]


def test_smirk_misplaces_an_arrow_before_a_bracket():
    tokens = list(map(checkpoint("smirk").tokenize, ["C>>[Na]", "C>[Na]", "C>[2H]"]))
    assert tokens == [["C", "[", "[UNK]", "Na", "]"], ["C", "[", "[", "Na", "]"], ["C", "[", "2", "H", "]"]]


@pytest.mark.parametrize("name", ["nucleotide-transformer-v1", "protbert", "rxnfp"])
def test_naming_the_adapter_changes_no_id(name, tmp_path):
    folder, expected = copy_of(name, tmp_path / "model"), checkpoint(name)
    config = json.loads((folder / "tokenizer_config.json").read_text()) | {"tokenizer_class": CLASSES[name].__name__}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    text = expected.render(expected.examples[0])
    for tokenizer in (
        dt.load(folder),
        AutoTokenizer.from_pretrained(folder),
        dt.load(FOLDER / name, tokenizer_class=CLASSES[name]),
    ):
        assert (len(tokenizer), tokenizer.encode(text)) == (len(expected), expected.encode(text))
