"""FASTA, FASTQ and the domains' own formats: every line is accounted for."""

import io
import json
import random
import time
import tracemalloc
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from support import shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import audit, decode_records, encode_corpus, encode_records, read_records, write_decoded
from domain_tokenizers.corpus.formats import fasta, source


def read(preset, path, **options):
    return [(row["id"], row["text"]) for row in read_records(shared_tokenizer(preset), path, **options)]


def proteins(tokenizer, path, **options):
    return [
        tokenizer.decode(row["input_ids"][1:-1]).replace(" ", "") for row in encode_records(tokenizer, path, **options)
    ]


@given(
    records=st.lists(
        st.tuples(st.text("a>@+;é", min_size=1, max_size=4), st.text("ACGTn", max_size=12)), min_size=1, max_size=5
    ),
    is_fastq=st.booleans(),
    width=st.integers(1, 13),
    line_end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    quality=st.sampled_from("I@+>"),
    size=st.sampled_from([1, 3, 1000]),
)
def test_written_sequences_read_back(records, is_fastq, width, line_end, quality, size, tmp_path_factory):
    def wrapped(text):
        return [text[at : at + width] for at in range(0, len(text), width)]

    lines = []
    for name, bases in records:
        qualities = ["+", *wrapped(quality * len(bases))] if is_fastq else []
        lines += [f"{'@' if is_fastq else '>'}r{name} about", *wrapped(bases), *qualities]
    path = tmp_path_factory.mktemp("sequences") / "x"
    path.write_bytes(line_end.join(lines).encode())
    with mock.patch.object(source, "BLOCK_SIZE", size), mock.patch.multiple(fasta, BLOCK_SIZE=size, PIECE_SIZE=size):
        assert read("dna", path) == [(f"r{name}", bases) for name, bases in records]


@pytest.mark.parametrize("preset", ["dna", "dna-6mer"])
@given(text=st.text("AAACCGGTTN\u00a0\u2003é😀", max_size=40), size=st.integers(1, 9))
def test_a_record_in_pieces_has_the_ids_of_the_whole(preset, text, size, tmp_path_factory):
    tokenizer, path = shared_tokenizer(preset), tmp_path_factory.mktemp("pieces") / "x.fa"
    path.write_text(f">r\n{text}\n", encoding="utf-8")
    with mock.patch.multiple(fasta, BLOCK_SIZE=size, PIECE_SIZE=size):
        (row,) = encode_records(tokenizer, path, on_unknown="keep")
    assert row["input_ids"] == tokenizer.encode(text)


def test_a_no_break_space_deep_in_a_record_loses_no_base(write):
    tokenizer, bases = shared_tokenizer("dna-6mer"), "".join(random.Random(0).choices("ACGT", k=2_000_000))
    (row,) = encode_records(tokenizer, write("x.fa", f">r\n{bases[:1_500_000]}\u00a0{bases[1_500_000:]}\n"))
    assert row["input_ids"] == tokenizer.encode(bases)


SEEDS = {
    "x.fa": ("dna", ">a one\nACGT\nAC\n;c\n>b\nGG\n"),
    "x.fq": ("dna", "@a\nACGT\n+\nII@I\n@b\nGG\n+b\n+I\n"),
    "x.csv": ("smiles", 'smiles,y\nCCO,"a,\nb"\nc1ccccc1,2\nCCN,3\n'),
    "x.tsv": ("dplm2", 'aa_seq\tstruct_seq\nMK\t"0001,0002"\nA\t0003\n'),
    "x.smi": ("smiles", "CCO |f:0| one\nC C N\nCCC three\n"),
    "x.jsonl": ("dna", '{"seq": "AC", "y": [1]}\n{"seq": "GT", "y": {"a": 1}}\n'),
    "x.json": ("arc", '{"train": [{"input": [[1]], "output": [[2, 3]]}], "test": [{"input": [[4]]}]}'),
    "x.sdf": ("smiles", Chem.MolToMolBlock(Chem.MolFromSmiles("CO")) + ">  <y>\n1\n\n$$$$\n"),
}
NOISE = [*'\n\r\t ",;|#>@+[]{}:\\\0-1Ca', "", "é", "null", "\n\n", "\x1b"]


@pytest.mark.parametrize("name", SEEDS)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.sampled_from(NOISE)), min_size=1, max_size=4))
def test_a_damaged_file_gives_records_or_an_input_error(name, edits, tmp_path_factory):
    preset, content = SEEDS[name]
    for place, removed, inserted in edits:
        at = int(place * len(content))
        content = content[:at] + inserted + content[at + removed :]
    path = tmp_path_factory.mktemp("damaged") / name
    path.write_bytes(content.encode())

    def outcome(size):
        with mock.patch.object(source, "BLOCK_SIZE", size), mock.patch.object(fasta, "BLOCK_SIZE", size):
            try:
                return [(row["id"], row["input_ids"]) for row in encode_records(shared_tokenizer(preset), path)]
            except dt.InputError:
                return None

    assert outcome(2) == outcome(1000) != []


@pytest.mark.parametrize("name", SEEDS)
@pytest.mark.parametrize("unit", ['"', '",', "[", "\n", " ", "C ", "[ ", ">", "@\n", "1,", "#\n", " |"])
def test_a_long_repeat_cannot_stall_a_parser(name, unit, write):
    """The caps are far above linear work, and far below quadratic."""
    preset, content = SEEDS[name]
    tokenizer, path = shared_tokenizer(preset), write(name, content.partition("\n")[0] + "\n" + unit * 20_000 + "x")
    audit(tokenizer, write(f"sound/{name}", content))
    start = time.process_time()
    tracemalloc.start()
    try:
        assert list(read_records(tokenizer, path, on_unknown="keep"))
    except dt.InputError as error:
        assert name in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert time.process_time() - start < 15 and peak < 300e6


def test_an_sdf_gives_its_molecules_with_their_properties(write, tmp_path):
    with Chem.SDWriter(tmp_path / "x.sdf") as writer:
        for name, smiles, value in (("ethanol", "OCC", "1.5"), ("", "C[C@H](N)O |&1:1|", "NA")):
            molecule = Chem.MolFromSmiles(smiles)
            for key, text in {"_Name": name, "pKi": value, "start": "two\nlines"}.items():
                molecule.SetProp(key, text)
            writer.write(molecule)
    first, second = read_records(shared_tokenizer("smiles"), tmp_path / "x.sdf")
    assert first.items() >= {"id": "ethanol", "text": "CCO", "pKi": 1.5, "source_start": "two\nlines"}.items()
    assert (second["id"], second["pKi"], second["note"]) == ("2", None, "|&1:1|")
    content = (tmp_path / "x.sdf").read_text()
    assert len(read("smiles", write("no_suffix", content))) == 2
    for damaged, message in ((content.replace("$$$$\n", "", 1), "lacks its"), (content[:150], "cannot read .* line 1")):
        with pytest.raises(dt.InputError, match=message):
            read("smiles", write("x.sdf", damaged))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.txt", "LOCUS       NC_1  4 bp\nORIGIN\n  1 acgt\n//\n", "GenBank"),
        ("x.txt", "ATOM      1  N   MET A   1\n", "PDB"),
        ("x", "@HD\tVN:1.6\n", "SAM"),
        ("x.mol2", "C\n", "mol2"),
        ("x.txt", SEEDS["x.sdf"][1], "SDF"),
        ("x.xlsx", "PK", ".xlsx files are not read"),
    ],
)
def test_other_formats_are_refused(name, content, message, write):
    with pytest.raises(dt.InputError, match=message):
        audit(shared_tokenizer("dna"), write(name, content))


@pytest.fixture(params=["dplm2", "esm"])
def protein_tokenizer(request, esm_folder):
    return shared_tokenizer("dplm2") if request.param == "dplm2" else dt.load(esm_folder)


def test_an_alignment_needs_a_decision(protein_tokenizer, write):
    path = write("x.a3m", ">q\nMKTV\n\0>h\nMKaaT-\n\0")
    with pytest.raises(dt.InputError, match=r"record 'h': it mixes .*--drop insertions.*--drop gaps"):
        proteins(protein_tokenizer, path, on_unknown="skip")
    assert proteins(protein_tokenizer, path, drop="insertions") == ["MKTV", "MKT-"]
    assert proteins(protein_tokenizer, path, drop="gaps") == ["MKTV", "MKAAT"]


def test_only_a_last_star_and_a_lone_nul_are_dropped(protein_tokenizer, write):
    assert proteins(protein_tokenizer, write("x.fa", ">p\nMKV*\n>q\nmk\n*\n\0")) == ["MKV", "MK"]
    for content, message in ((">p\nMK*V*\n", r"position 3: '\*'"), (">p\nMK\n" * 50_000 + "\0\0\0", "x00")):
        with pytest.raises(dt.InputError, match=message):
            proteins(protein_tokenizer, write("x.fa", content))


@pytest.mark.parametrize("record", ["MK{}V", "mk{}v"])
def test_a_kept_mask_stays_a_mask(record, protein_tokenizer, write):
    mask = protein_tokenizer.mask_token
    path = write("x.fa", f">p\n{record.format(mask)}\n")
    assert proteins(protein_tokenizer, path, on_unknown="keep") == [f"MK{mask}V"]
    with pytest.raises(dt.InputError, match=r"position 3: .* is a special token"):
        proteins(protein_tokenizer, path)


def test_ids_that_must_be_paired_may_not_repeat(write):
    with pytest.raises(dt.InputError, match="record 'p': this id comes twice"):
        read("dplm2", write("aa.fa", ">p\nM\n>p\nK\n"), structure=write("s.fa", ">p\n0001\n>p\n0002\n"))


def task(colour):
    return {"train": [{"input": [[colour]], "output": [[colour]]}], "test": []}


def test_tasks_that_share_a_name_stay_apart(write, tmp_path):
    write("in/x/007.json", json.dumps(task(1)))
    write("in/y/007.json", json.dumps(task(2)))
    write("in/evaluation.txt", "007\n00576224\n")
    encode_corpus(shared_tokenizer("arc"), tmp_path / "in", tmp_path / "out")
    write_decoded(shared_tokenizer("arc"), tmp_path / "out", decoded := io.StringIO())
    assert json.loads(decoded.getvalue()) == {"007": task(1), "007-2": task(2)}


def test_a_grid_that_is_too_large_is_foreign(write, tmp_path):
    tokenizer = shared_tokenizer("arc")
    path = write("t.json", json.dumps([{"input": [[1] * 33], "output": [[1]]}, {"input": [[2]], "output": [[3]]}]))
    assert encode_corpus(tokenizer, path, tmp_path / "out", on_unknown="skip")["counts"]["skipped_records"] == 1
    assert [(row["value"], row["target"]) for row in decode_records(tokenizer, tmp_path / "out")] == [([[2]], [[3]])]
    report = audit(tokenizer, path)
    assert (report.records, report.not_values["records"], report.round_trip_failures["records"]) == (2, 1, 1)
    with pytest.raises(dt.InputError, match="1 x 33"):
        list(encode_records(tokenizer, path, on_unknown="keep"))


def test_an_adapters_bug_is_not_blamed_on_the_file(write, monkeypatch):
    monkeypatch.setattr(dt.ArcTokenizer, "render", lambda self, value: {}["bug"])
    with pytest.raises(KeyError, match="bug"):
        read("arc", write("t.json", json.dumps(task(1))))
