"""Files as people have them."""

import bz2
import gzip
import json
import lzma
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import (
    DATA,
    SMILES_COLUMNS,
    needs_shared,
    nucleotide_files,
    real_proteins,
    real_sequences,
    real_smiles,
    shared_tokenizer,
)

import domain_tokenizers as dt
from domain_tokenizers.corpus import encode_records, read_records


def read(preset, path, **options):
    return list(read_records(shared_tokenizer(preset), path, **options))


def ids_and_texts(preset, path, **options):
    return [(record["id"], record["text"]) for record in read(preset, path, **options)]


GZIP = partial(gzip.compress, mtime=0)
SEQUENCES = [("a", "ACGTacgtN"), ("b", ""), ("c", "GG")]
FASTA = ">a first one\nACGT\nacgtN\n>b\n>c\nGG\n"
FASTQ = "@a first one\nACGT\nacgtN\n+\n@III\n+IIII\n@b\n\n+b\n\n@c\nGG\n+\n>I\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.fa", FASTA),
        ("no_suffix", FASTA.rstrip()),
        ("X.FA", "\ufeff" + FASTA.replace("\n", "\r\n")),
        ("x.fa", FASTA.replace("\n", "\r")),
        ("x.txt", "My sequences\n; note\n\n> a first one \n#c\nAC GT\t\n\n!c\nacgtN\n>b\n\n>c\nG\nG\n\n"),
        ("x.fa.gz", GZIP(FASTA[:9].encode()) + GZIP(FASTA[9:].encode())),
        ("x.fa.bz2", bz2.compress(FASTA.encode())),
        ("x", lzma.compress(FASTA.encode())),
        ("x.fa.zst", pa.compress(FASTA.encode(), "zstd", asbytes=True)),
        ("x.fq", FASTQ),
        ("x.txt", "\ufeff\n" + FASTQ.replace("\n", "\r\n")),
        ("x.csv", "id,Sequence\na,ACGTacgtN\nb,\n,\n\nc, GG \n"),
        ("x.csv", 'Sequences, 2024\n\n"ID";"SEQ"\r\n"a";"ACGTacgtN"\r\nb;\r\nc;GG'),
        ("x.tsv", "DNA\tname\nACGTacgtN\ta\n\tb\nGG\tc\n"),
        ("x.jsonl", "\n".join(json.dumps({"id": name, "seq": text}) + "\n" for name, text in SEQUENCES)),
    ],
)
def test_forms_of_the_same_sequences(name, content, write, blocks):
    assert ids_and_texts("dna", write(name, content)) == SEQUENCES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.smi", "CCO ethanol\nc1ccccc1   benzene, pure\n"),
        ("x.smi", "# exported today\nCCO\tethanol\n\nc1ccccc1\tbenzene, pure"),
        ("x.smi", "SMILES Name\nCCO ethanol\nc1ccccc1 benzene, pure\n"),
        ("x.smi", 'CCO,ethanol,1.5\nc1ccccc1,"benzene, pure",2\n'),
        ("x.csv", 'sep=,\nethanol,CCO\n"benzene, pure",c1ccccc1\n'),
        ("x.csv", 'Solvents,,\nname,note,Canonical SMILES\nethanol,"two\nlines",CCO\n"benzene, pure",,c1ccccc1\n'),
        ("x.csv", "name|structure\nethanol|CCO\nbenzene, pure|c1ccccc1\n"),
    ],
)
def test_forms_of_the_same_molecules(name, content, write, blocks):
    assert ids_and_texts("smiles", write(name, content)) == [("ethanol", "CCO"), ("benzene, pure", "c1ccccc1")]


@pytest.mark.parametrize(
    ("preset", "name", "content", "expected"),
    [
        ("smiles", "x.smi", "7 CCO 12\n8 CN 13\n", [("7", "CCO"), ("8", "CN")]),
        ("smiles", "x.smi", "CCO\nCN amine\nO\n", [("1", "CCO"), ("amine", "CN"), ("3", "O")]),
        ("smiles", "x.smi", "#1 CCO\n# CN\n#2 N\n", [("#1", "CCO"), ("#2", "N")]),
        ("smiles", "x.csv", "#a,CCO\nsecond,N\n", [("#a", "CCO"), ("second", "N")]),
        ("smiles", "x.txt", "smiles\nCCO\n", [("1", "CCO")]),
        ("smiles", "x.txt", "[Na+].[Cl-]\n[K+]\n", [("1", "[Na+].[Cl-]"), ("2", "[K+]")]),
        ("smiles", "x.csv", 'drug\n"CCO"\n', [("1", "CCO")]),
        ("arithmetic", "x.txt", "1 + 2 = 3\r\n\r\n4*5=20", [("1", "1+2=3"), ("2", "4*5=20")]),
        ("dna", "x.txt", "ACGT ACGT\nTT\n", [("1", "ACGT ACGT"), ("2", "TT")]),
        ("dna", "x.tsv", "sequence\tlabel\nACG CGT GTA\t1\nAAA AAA\t0\n", [("1", "ACGTA"), ("2", "AAAA")]),
        ("dplm2", "x.fa", ">p\nmk\nt\n", [("p", "<cls_aa>MKT<eos_aa>")]),
        ("dplm2", "x.csv", 'aa_seq,struct_seq\nM,"0007"\n', [("1", "<cls_struct>0007<eos_struct><cls_aa>M<eos_aa>")]),
    ],
)
def test_layouts(preset, name, content, expected, write):
    assert ids_and_texts(preset, write(name, content)) == expected


def test_labels_keep_their_values_whatever_comes_late(write, blocks):
    path = write("x.csv", "smiles,count,late,code,start\nC,1,1,007,5\nN |f:0|,,2,1,6\nO,3,2.5,2,7\n")
    assert read("smiles", path)[1:] == [
        {"id": "2", "text": "N", "count": None, "late": 2.0, "code": "1", "source_start": 6, "note": "|f:0|"},
        {"id": "3", "text": "O", "count": 3, "late": 2.5, "code": "2", "source_start": 7, "note": None},
    ]
    assert read("smiles", path)[0]["code"] == "007"


def test_parquet_folders_globs_and_uris(write, tmp_path):
    write("data/b/2.fa", ">two\nC\n")
    write("data/README.md", "Notes")
    write("data/b/2.fa.fai", "two\t1")
    write("data/empty.fa", "\n")
    pq.write_table(pa.table({"sequence": ["A"], "id": ["one"], "y": [[1.5]]}), tmp_path / "data/a.parquet")
    for source in (tmp_path / "data", f"{tmp_path}/data/**/*.[pf]a*[ta]", f"file://{tmp_path}/data"):
        assert ids_and_texts("dna", source)[0] == ("one", "A")
    assert ids_and_texts("dna", tmp_path / "data") == [("one", "A"), ("two", "C")]
    assert ids_and_texts("dna", f"file://{tmp_path}/data/b/*.fa") == [("two", "C")]
    assert read("dna", tmp_path / "data/a.parquet")[0]["y"] == [1.5]


def test_the_three_arc_layouts(write, tmp_path):
    pair, question = {"input": [[1]], "output": [[2]]}, {"input": [[3]]}
    write("kaggle/x_challenges.json", json.dumps({"t": {"train": [pair], "test": [question]}}))
    write("kaggle/x_solutions.json", json.dumps({"t": [[[4]]]}))
    tokenizer = shared_tokenizer("arc")

    def pairs(path):
        rows = encode_records(tokenizer, path)
        return [
            (r["task"], r["split"], tokenizer.parse(r["input_ids"]), r["labels"] and tokenizer.parse(r["labels"]))
            for r in rows
        ]

    task = write("t.json", json.dumps({"name": "t", "train": [pair], "test": [question]}, indent=1))
    assert (
        pairs(task)
        == pairs(tmp_path / "kaggle/x_challenges.json")
        == [("t", "train", [[1]], [[2]]), ("t", "test", [[3]], None)]
    )
    assert pairs(tmp_path / "kaggle")[1] == ("t", "test", [[3]], [[4]])
    assert pairs(write("r.json", json.dumps([pair, pair]))) == [("r", "train", [[1]], [[2]])] * 2
    assert pairs(write("g.json", "[[5, 6]]")) == [("g", "train", [[5, 6]], None)]


def test_structures_are_joined_by_id(write):
    sequences, tokenizer = write("aa.fa", ">p\nMK\n>q\nA\n"), shared_tokenizer("dplm2")
    rows = encode_records(tokenizer, sequences, structure=write("s.fa", ">q\n0003\n>p\n00\n01,\n0002\n"))
    assert [tokenizer.parse(row["input_ids"]) for row in rows] == [("MK", [1, 2]), ("A", [3])]
    for content, message in [
        (">p\n0001,0002\n", "record 'q': .* has no structure"),
        (">p\n0001,0002\n>q\n0003\n>r\n0004\n", "record 'r': .* has no sequence"),
        (">p\n0001\n>q\n0003\n", "record 'p': .*unequal length"),
        (">p\n0001,002\n>q\n0003\n", "record 'p': .*'002' at position 2"),
    ]:
        with pytest.raises(dt.InputError, match=message):
            list(encode_records(tokenizer, sequences, structure=write("s.fa", content)))


@pytest.mark.parametrize(
    ("preset", "name", "content", "message"),
    [
        ("dna", "x.fa", ">a\nACGT\n>b\nAC\nGTNRE\n", r"x.fa: record 'b', position 7: 'E' is not .*--on-unknown keep"),
        ("dna", "x.fa", ">a\nACGTA[EOS]\n", r"record 'a', position 6: '\[EOS\]' is a special token"),
        ("dna", "x.fa", ">a\nACé\n", "position 3: 'é'"),
        ("dna", "x.fa", "ACGT\n>a\nAC\n", "line 1 holds a sequence"),
        ("dna", "x.fa", "", "no records"),
        ("dna", "x.csv", "sequence,y\n", "no records"),
        ("dna", "x.csv", "sequence,mass\n,Da\nAC,1.5\n", "line 2 seems to hold units"),
        ("dna", "x.csv", "ACGTACGTACGTACGTACGTXA,cat\nAC,dog\nGT,eel\n", "position 21: 'X'"),
        ("dna", "x.jsonl", '{"seq": "A"}\n{"seq": "C", y}\n', "line 2 is not valid JSON"),
        ("dna", "x.fa", FASTA.encode("utf-16"), "--encoding"),
        ("dna", "x.fa.gz", GZIP(FASTA.encode() * 99)[:-20], "damaged or cut short"),
        ("dna", "x.fq", "@a\nACGT\n+\nII", "record 'a': the read has 4 bases but 2 qualities"),
        ("dna", "x.fq", "@a\nACGT\n", "record 'a': .*cut short"),
        ("dna", "x.csv", "left,right\nAC,GT\n", "'left' .* and 'right' .*--column"),
        ("dna", "x.txt", "AC\tGT\nAA\tTT\n", "could each hold .*--column"),
        ("dna", "x.csv", "left,right\n1,2\n", "no column seems to hold .*--column"),
        ("dna", "x.csv", "sequence,y\nAC,1\nGT,1,2\nA,1\n", "the row 'GT,1,2' has 3 fields, not 2"),
        ("dna", "x.tsv", "sequence\nACG CGT GTA\nACG TTT\n", "record '2': .*do not overlap"),
        ("dna", "x.jsonl", '{"sequence": 5}\n', "holds int64, not text"),
        ("smiles", "x.smi", "CC?C one\nCCO two\nCCN three\n", r"record 'one', position 3: '\?'"),
        ("smiles", "x.smi", "C?C one\n", r"record 'one', position 2: '\?'"),
        ("smiles", "x.smi", "CCO\tone\nC{C\ttwo\n", r"record 'two', position 2: '{'"),
        ("smiles", "x.csv", "one,CCO\ntwo,C?C\n", r"record 'two', position 2: '\?'"),
        ("smiles", "x.fa", ">a\nGATTACA\n", "this is a FASTA file"),
        ("smiles", "x.csv", "CCO\nCCN,1\nCCC,0\n", "the row 'CCO' has 1 fields"),
        ("arc", "t.json", "[]", "no records"),
        ("smiles", "x.smi", "My compounds\nCCO two\nCCN three\n", "line 1 has 'My'"),
        ("arithmetic", "x.txt", "1+1=2\n50+50=100\n", "record '2', position 7: '100' .*arithmetic-digits"),
        ("dplm2", "x.fa", ">p\nMKJLV\n", "record 'p', position 3: 'J'"),
        ("dplm2", "x.fa", ">p\nMK<eos_aa>\n", "record 'p': .* at position 3"),
        ("arc", "t.json", '{"train": [{"input": [[1], [1, 2]]}]}', "record 't/train/0': the grid is ragged"),
        ("arc", "t.json", '{"train": [', "not valid JSON"),
        ("arc", "t.json", '{"t": [[[1]]]}', "solutions"),
    ],
)
def test_faults_are_named_with_their_place(preset, name, content, message, write):
    with pytest.raises(dt.InputError, match=message):
        list(encode_records(shared_tokenizer(preset), write(name, content)))


def test_a_column_by_name_or_number(write):
    path = write("x.csv", "left,right\nAC,GT\n")
    assert read("dna", path, column="RIGHT") == read("dna", path, column=2) == [{"id": "1", "text": "GT", "left": "AC"}]
    with pytest.raises(dt.InputError, match="no column 'middle'"):
        read("dna", path, column="middle")


@needs_shared
def test_every_real_file():
    for path in nucleotide_files():
        assert [text for _, text in ids_and_texts("dna", path)] == real_sequences(path), path
    for name in SMILES_COLUMNS.keys() - {"chembl_5thresh.csv.gz"}:
        expected = [text.split()[0] for text in real_smiles(name)]
        assert [text for _, text in ids_and_texts("smiles", DATA / "smiles" / name)] == expected, name
    plain = ids_and_texts("dna", DATA / "dna/dnabert_dev_sequences.csv")
    assert ids_and_texts("dna", DATA / "dna/dnabert_6mer_dev.tsv") == plain[:200]

    dplm2, folder = shared_tokenizer("dplm2"), DATA / "protein"
    for path in [*folder.glob("uniprot*"), *folder.glob("biopython/*")]:
        assert [dplm2.parse(row["input_ids"]).sequence for row in encode_records(dplm2, path)] == real_sequences(path)
    rows = encode_records(dplm2, folder / "dplm2_aa_seq.fasta", structure=folder / "dplm2_struct_seq.fasta")
    assert [dplm2.parse(row["input_ids"]) for row in rows] == real_proteins()
    assert all(row["labels"] for row in encode_records(shared_tokenizer("arc"), DATA / "arc"))
