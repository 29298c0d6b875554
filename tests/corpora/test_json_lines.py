"""The lines of `domtok encode`, which are written a column at a time."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared_tokenizer

from domain_tokenizers.corpus import encode_records, write_encoded
from domain_tokenizers.corpus.encoding import windows

CELLS = {"name": st.text(max_size=4), "plain": st.text("ab ~", max_size=4), 'a "b"': st.integers(-9, 2**60)}


@given(rows=st.lists(st.fixed_dictionaries({name: st.none() | cell for name, cell in CELLS.items()}), min_size=1))
def test_lines_are_what_json_writes(rows, tmp_path):
    tokenizer, path = shared_tokenizer("dna"), tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps({"sequence": "ACGT", **row}) + "\n" for row in rows))
    write_encoded(tokenizer, path, lines := io.StringIO())
    assert lines.getvalue() == "".join(json.dumps(row) + "\n" for row in encode_records(tokenizer, path))


def test_labels_by_symbol_are_not_cut_off_a_very_long_record(write, monkeypatch):
    monkeypatch.setattr(windows, "MAX_ROW_TOKENS", 4)
    path = write("x.csv", "sequence,exon\nACGTAC,EEIIEE\nACGTA,EEIIE\n")
    with pytest.raises(ValueError, match="pass --window"):
        list(encode_records(shared_tokenizer("dna"), path))
    rows = encode_records(shared_tokenizer("dna"), path, window=4)
    assert [row["exon"] for row in rows] == ["EEII", "EE", "EEII", "E"]
