"""Tables: no row is lost, and every cell arrives as it was written."""

import csv
import io
import json
import math
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_python, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import audit, encode_records, read_records
from domain_tokenizers.corpus.formats import source

MOLECULES = ["CCO", "c1ccccc1", "CC(=O)[O-].[Na+]", "C/C=C\\C", "N#N"]


def read(preset, path, **options):
    return list(read_records(shared_tokenizer(preset), path, **options))


def texts(preset, path, **options):
    return [record["text"] for record in read(preset, path, **options)]


def with_stray_quotes(delimiter, names):
    rows = [f"{MOLECULES[row % 5]}{delimiter}{names.get(row, f'compound {row}')}\n" for row in range(600)]
    return f"smiles{delimiter}name\n" + "".join(rows)


STRAYS = [{500: '"compound 500'}, {3: '"a'}, {200: '"a', 300: '"b'}, {200: '"a', 300: 'b"'}, {599: '"a" b'}]


@pytest.mark.parametrize("names", STRAYS)
@pytest.mark.parametrize(("name", "delimiter"), [("x.tsv", "\t"), ("x.smi", "\t"), ("x.smi", " "), ("x.smi", ",")])
def test_a_stray_quote_is_a_letter(name, delimiter, names, write, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 900)
    records = read("smiles", write(name, with_stray_quotes(delimiter, names)))
    assert [record["id"] for record in records] == [names.get(row, f"compound {row}") for row in range(600)]


@pytest.mark.parametrize("names", STRAYS)
def test_a_stray_quote_in_csv_is_an_error_with_its_line(names, write, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 900)
    with pytest.raises(dt.InputError, match=f"line {min(names) + 2} opens a quote"):
        audit(shared_tokenizer("smiles"), write("x.csv", with_stray_quotes(",", names)))


CELLS = st.lists(st.sampled_from([*'xy,;\t"#é|', " x", "\nx", '""', "CCO x"]), max_size=5).map(
    lambda it: "k" + "".join(it) + "k"
)


@given(
    rows=st.lists(st.tuples(st.sampled_from(MOLECULES), CELLS, CELLS), min_size=1, max_size=6),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    above=st.sampled_from(["", "\ufeff", "Exported molecules\n\n", "# note\n"]),
    block_size=st.sampled_from([1, 7, 1000]),
)
def test_written_tables_read_back(rows, order, delimiter, quoting, line_end, above, block_size, tmp_path_factory):
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    writer.writerows([row[index] for index in order] for row in [("smiles", "left", "right"), *rows])
    path = tmp_path_factory.mktemp("tables") / "x.csv"
    path.write_bytes((above + written.getvalue()).encode())
    with mock.patch.object(source, "BLOCK_SIZE", block_size):
        assert [(row["text"], row["left"], row["right"]) for row in read("smiles", path)] == rows


SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.lists(st.integers(0, 9), max_size=3)


@given(labels=st.lists(SCALARS, min_size=1, max_size=5), as_array=st.booleans(), block_size=st.sampled_from([1, 1000]))
def test_written_json_reads_back(labels, as_array, block_size, tmp_path_factory):
    rows = [{"smiles": "CCO", "y": label} for label in labels]
    path = tmp_path_factory.mktemp("json") / "x.json"
    path.write_text(json.dumps(rows, indent=1) if as_array else "\n".join(map(json.dumps, rows)))
    with mock.patch.object(source, "BLOCK_SIZE", block_size):
        found = [row["y"] for row in read("smiles", path)]
    # Values of different types become text, and the text is their JSON.
    as_text = [label if label is None or isinstance(label, str) else json.dumps(label) for label in labels]
    assert json.dumps(found) in (json.dumps(labels), json.dumps(as_text))


@pytest.mark.parametrize(
    ("preset", "name", "content", "expected"),
    [
        ("smiles", "x.csv", "smiles,y\nC C O,1\nC l C [ N a + ],2\n", ["CCO", "ClC[Na+]"]),
        (
            "smiles",
            "x.txt",
            "C C O > > C C = O\nc 1 c c c c c 1 . [Na+] >> C\nC O\n",
            ["CCO>>CC=O", "c1ccccc1.[Na+]>>C", "CO"],
        ),
        ("smiles", "x.smi", "C 1\nO 2\n", ["C", "O"]),
        ("smiles", "x.csv", "id,class,reactants>reagents>production\nUS1,1,CCO>>CC=O\n", ["CCO>>CC=O"]),
        ("smiles", "x.csv", "id,class,educts>products\nUS1,1,CCO>>CC=O\nUS2,2,CN>>C=N\n", ["CCO>>CC=O", "CN>>C=N"]),
        ("smiles", "x.csv", "y,smiles\n5,CCO\n>10,CCN\n", ["CCO", "CCN"]),
        ("smiles", "x.csv", "ligand,pKi\nCCO,1\nCCN,2\n", ["CCO", "CCN"]),
        ("smiles", "x.csv", "Our compounds\ncompound,pKi\nCCO,1\nCCN,2\n", ["CCO", "CCN"]),
        ("smiles", "x.smi", "[NH3]->[Pt](Cl)Cl\n", ["[NH3]->[Pt](Cl)Cl"]),
        ("dna", "x.csv", "promoter,class\nACGT,x\nGGCC,y\n", ["ACGT", "GGCC"]),
        ("dna", "x.csv", "data,label\nACGT,1\nGGCC,0\n", ["ACGT", "GGCC"]),
        ("dna", "x.csv", "s1,acgt\ns2,ACGT\n", ["acgt", "ACGT"]),
        ("dplm2", "x.csv", "aligned,active\nMK-TAY,TRUE\nGG-SLV,FALSE\n", ["MK-TAY", "GG-SLV"]),
        ("dplm2", "x.csv", "target_seq,multi\nMKTAY,TRUE\nGGSLV,FALSE\n", ["MKTAY", "GGSLV"]),
        ("dplm2", "x.csv", "seq,y\nmktay*,1\nggslv,0\n", ["MKTAY", "GGSLV"]),
        ("dplm2", "x.txt", "mktay\nggslv\n", ["MKTAY", "GGSLV"]),
        ("dplm2", "x.csv", "mktay,1\nGGSLV,0\n", ["MKTAY", "GGSLV"]),
        ("dplm2", "x.csv", "SEQUENCE,NAME\nMKTAY,ALA\n", ["MKTAY"]),
    ],
)
def test_the_values_are_found(preset, name, content, expected, write):
    assert texts(preset, write(name, content)) == list(map(shared_tokenizer(preset).render, expected))


@pytest.mark.parametrize(
    ("preset", "name", "content", "message"),
    [
        ("dna", "x.csv", "s1,ACGT.ACG\ns2,ACGT\ns3,GGCC\n", r"record 's1', position 5: '\.'"),
        ("dna", "x.csv", "first,ACGTXACG\nsecond,TTTT\n", "record 'first', position 5: 'X'"),
        ("dna", "x.csv", "ACGT.ACG\nACGT\n", r"record '1', position 5: '\.'"),
        ("dna", "x.csv", "sequence,y\nACGT,1\nNA,2\n", "record '2': 'NA' stands where a value should be"),
        ("dna", "x.txt", "AC\n" * 200 + "AC\tGT\n", "has a tab"),
        ("dplm2", "x.csv", "PEPTIDE,LABEL\nMKTAY,1\nGGSLV,0\n", "line 1 has 'PEPTIDE'.*--header or --no-header"),
        ("dplm2", "x.csv", "sequence\nMKTAY\nsequence\nGGSLV\n", "record '2': 'sequence' stands where"),
        ("smiles", "x.csv", "None,x\nCCO,y\nCCN,z\n", "record 'x': 'None' stands where"),
        ("smiles", "x.csv", "smiles\nCCO\nCCO ethanol\n", "record '2', position 4: .* no value"),
        ("smiles", "x.smi", "CCO\nC1CC\n", "record '2', position 4: 'C1CC' is no value"),
        ("smiles", "x.smi", "CCO\nCC)C(\n", "record '2', position 3"),
        ("arithmetic-digits", "x.txt", "1+1=2\n1*/2\n", "record '2', position 3: .* no value"),
        ("smiles", "x.jsonl", '{"smiles": "C"}\n[1]\n', "each row must be a JSON object"),
    ],
)
def test_what_is_unclear_or_foreign_stops_the_run(preset, name, content, message, write):
    with pytest.raises(dt.InputError, match=message):
        list(encode_records(shared_tokenizer(preset), write(name, content)))


def test_the_user_has_the_last_word_on_the_header(write):
    path = write("x.csv", "PEPTIDE,LABEL\nMKTAY,1\n")
    assert [len(read("dplm2", path, header=header, column=1)) for header in (True, False)] == [1, 2]
    path = write("x.csv", "id,class,reactants>reagents>production\nUS1,1,CCO>>CC=O\n")
    assert read("smiles", path, column=3) == [{"id": "US1", "text": "CCO>>CC=O", "class": 1}]


def test_placeholders_are_foreign(write):
    path, tokenizer = write("x.csv", "smiles,y\nCCO,1\nNone,2\nnan,3\nN/A,4\nCCN,5\n"), shared_tokenizer("smiles")
    assert [row["y"] for row in encode_records(tokenizer, path, on_unknown="skip")] == [1, 5]
    assert texts("smiles", path, on_unknown="keep") == ["CCO", "None", "nan", "N/A", "CCN"]
    with pytest.raises(dt.InputError, match="record '2': 'None'"):
        read("smiles", path)
    report = audit(tokenizer, path)
    assert (report.records, report.not_values["records"], report.records_with_unknowns) == (5, 3, 3)


@pytest.mark.parametrize("line", ["C[C@H](N)O |&1:1| m1", "C[C@H](N)O |&1:1|\tm1"])
def test_a_note_is_no_name(line, write):
    assert read("smiles", write("x.smi", f"{line}\n")) == [{"id": "m1", "text": "C[C@H](N)O", "note": "|&1:1|"}]


def test_gaps_among_numbers_are_nulls(write):
    rows = read("smiles", write("x.csv", "smiles,y,country\nC,1.5,NA\nN,NA,NA\nO,2,NA\n"))
    assert [(row["y"], row["country"]) for row in rows] == [(1.5, "NA"), (None, "NA"), (2, "NA")]


def test_json_values_travel_unchanged(write, blocks):
    date, long = "2024-01-02T03:04:05+02:00", "ACGT" * 300_000
    content = f"""{{"id": 12345678901234567890, "seq": "A", "at": "{date}", "y": 1.5, "z": NaN, "n": {2**60 + 1}}}
{{"id": 2, "seq": "{long}", "at": "2024-01-03", "y": ">10", "z": 1, "n": 0.5}}"""
    first, second = read("dna", write("x.jsonl", content))
    assert math.isnan(first.pop("z"))
    assert first == {"id": "12345678901234567890", "text": "A", "at": date, "y": "1.5", "n": str(2**60 + 1)}
    assert second == {"id": "2", "text": long, "at": "2024-01-03", "y": ">10", "z": 1, "n": "0.5"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(("name", "content"), [("x.txt", "name\tseq\ncafé\tACGT\n"), ("x.fa", ">café\nACGT\n")])
def test_other_encodings_are_named_by_the_user(encoding, name, content, write):
    path = write(name, content.encode(encoding))
    with pytest.raises(dt.InputError, match="--encoding"):
        read("dna", path)
    assert [(row["id"], row["text"]) for row in read("dna", path, encoding=encoding)] == [("café", "ACGT")]


def test_long_cells_leave_the_csv_limit_alone(write):
    code = """
import csv, sys, domain_tokenizers as dt
limit = csv.field_size_limit()
from domain_tokenizers.corpus import read_records
print(len(next(read_records(dt.load("dna"), sys.argv[1]))["text"]), csv.field_size_limit() == limit)
"""
    assert run_python(code, write("x.csv", f'sequence,y\n"{"ACGT" * 500_000}",1\n')).stdout == "2000000 True\n"
