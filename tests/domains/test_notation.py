"""The three ways to write a value agree: as a string, as rows of bytes, and in pieces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PRESETS, compiled, shared_tokenizer

from domain_tokenizers import Notation
from domain_tokenizers.adapters.notation import byte_rows

PAIRS = Notation("upper", width=1, separator="#", terminated=True, annotations="acd")
KMERS = Notation("upper", "UT", width=4, overlap=True)
NOTATIONS = st.sampled_from(
    [
        Notation("upper", "UT"),
        Notation("lower", width=1),
        Notation("upper", width=3),
        Notation("upper", multiple=6),
        Notation("upper", opening="1", closing="2"),
        Notation("upper", width=5, separator="\n", terminated=True, opening="<e>\n", closing="<e>"),
        KMERS,
        PAIRS,
    ]
)
SYMBOLS = st.text("ACGTUgtn", max_size=20)
ANYTHING = st.lists(st.sampled_from([*"ACgtu \n#é1", "<mask>"]), max_size=12).map("".join)


@given(NOTATIONS, st.lists(SYMBOLS, max_size=4) | st.lists(ANYTHING, max_size=3), st.booleans())
def test_rows_equal_strings(notation, values, use_kernels):
    rows = byte_rows(["before", *values])
    with compiled(use_kernels):
        written = notation.write_rows(rows._replace(offsets=rows.offsets[1:]))
    assert [row.tobytes().decode() for row in written.rows()] == list(map(notation.write, values))


@given(NOTATIONS, SYMBOLS, st.integers(1, 7))
def test_pieces_equal_the_whole(notation, value, size):
    symbols = value.encode()
    pieces = [
        notation.write_piece(symbols[at : at + size], at, at + size < len(value), len(value), symbols[:at])
        for at in range(0, max(len(value), 1), size)
    ]
    assert np.concatenate(pieces).tobytes().decode() == notation.write(value)


@given(NOTATIONS, SYMBOLS)
def test_positions_and_reading_undo_writing(notation, value):
    text, indices = notation.write(value), np.arange(len(value))
    positions = notation.positions(indices, len(value))
    assert "".join(text[place] for place in positions) == notation.fold(value)
    assert notation.indices(positions, len(value)).tolist() == indices.tolist()
    assert notation.places(value) == positions.tolist()
    assert notation.read(text) == (text if notation.multiple else notation.fold(value))
    assert notation.is_text(text)


def test_an_unknown_word_takes_its_bases_from_its_neighbours():
    assert KMERS.read("ACGT" + "[UNK]" * 4 + "CCGA", "[UNK]", "N") == "ACGTNCCGA"
    with pytest.raises(ValueError, match="does not overlap"):
        KMERS.read("ACGTAAAA")


def test_a_structure_is_kept():
    assert PAIRS.write("MaK#") == PAIRS.read("MaK#") == "MaK#"


def test_a_first_piece_needs_the_length_for_a_filler():
    with pytest.raises(ValueError, match="record's length"):
        Notation(multiple=6).write_piece(b"AC", 0, True)


@pytest.mark.parametrize("preset", [*PRESETS, "protein"])
def test_presets_take_values_as_they_are(preset):
    assert shared_tokenizer(preset).notation == Notation()
