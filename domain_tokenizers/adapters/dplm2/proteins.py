"""A protein with its structure, and its text."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import clip
from ..base import require_text
from ..rows import Value

CODES = 8192
SPELLED_CODES = [f"{code:04}" for code in range(CODES)]
_TRACK = "(?P<{0}><cls_{1}>{2}*+(?:<eos_{1}>|$)|{2}*+(?:<eos_{1}>)?)"
_STRUCTURE, _SEQUENCE = _TRACK.format("structure", "struct", "[0-9]"), _TRACK.format("sequence", "aa", "[A-Z.-]")
# `generate` stops only at <eos_aa>, so that also follows a last structure track.
_LAYOUTS = [re.compile(f"{tracks}(?:<eos_aa>)*") for tracks in (_STRUCTURE + _SEQUENCE, _SEQUENCE + _STRUCTURE)]
_MARKER = re.compile(r"<\w+>")
_RESIDUE = re.compile(r"<\w+>|.")
MASKED_CODE = "<mask_struct>"
_ALL_CODES = frozenset(range(CODES))
_CODE_OF = {spelling: code for code, spelling in enumerate(SPELLED_CODES)} | {MASKED_CODE: None}


class Protein(NamedTuple):
    """Amino acids, and one structure code from 0 to 8191 for each. Either may be None.

    A residue that is left to the model is `<mask_aa>`, and such a code is None.
    """

    sequence: str | None = None
    structure: Sequence[int | None] | None = None


def as_protein(value: Value, row: int | None = None) -> Protein:
    """Checks a Protein, a mapping with its two keys, or a bare sequence. Codes may be text, as in "0007,0042"."""
    name = "the protein" if row is None else f"protein {row}"
    if isinstance(value, Mapping):
        value = Protein(value.get("sequence"), value.get("structure"))
    if not isinstance(value, Protein | str):
        raise TypeError(f"{name} must be a Protein or a str, not {type(value).__name__} {clip(value)}")
    sequence, structure = Protein(value) if isinstance(value, str) else value
    if sequence is not None:
        sequence = "".join(require_text(sequence).split())
        if not sequence.isalpha() and (stray := re.search(r"[0-9]|<(?!mask_aa>|unk_aa>)\w+>", sequence)):
            raise ValueError(
                f"{name} has {stray[0]!r} at position {stray.start() + 1} of its sequence, which is no residue"
            )
    if isinstance(structure, str):
        codes = structure.replace(",", " ").split()
        structure = list(map(_CODE_OF.get, codes, codes, strict=True))
    if structure is not None:
        structure = structure.tolist() if hasattr(structure, "tolist") else list(structure)
        is_plain = set(map(type, structure)) == {int} and _ALL_CODES.issuperset(structure)
        for index, code in enumerate(() if is_plain else structure):
            if code is not None and not (isinstance(code, int | np.integer) and 0 <= code < CODES):
                raise ValueError(
                    f"{name} has the structure code {clip(code)} at position {index + 1}; codes are 0000 to 8191"
                )
    if sequence is None and structure is None:
        raise ValueError(f"{name} has neither a sequence nor a structure")
    if sequence is not None and structure is not None and _count(sequence) != len(structure):
        raise ValueError(
            f"{name} has tracks of unequal length: {_count(sequence)} residues, {len(structure)} structure codes"
        )
    return Protein(sequence, structure)


def stretch(protein: Protein, start: int, stop: int) -> Protein:
    """The same residues of both tracks."""
    sequence, structure = protein
    if sequence is not None:
        sequence = "".join(_RESIDUE.findall(sequence)[start:stop]) if "<" in sequence else sequence[start:stop]
    return Protein(sequence, None if structure is None else structure[start:stop])


def residue_count(protein: Protein) -> int:
    return _count(protein.sequence) if protein.sequence else len(protein.structure or ())


def _count(sequence: str) -> int:
    """A mask stands for one residue."""
    return len(_MARKER.sub("X", sequence))


def framed(track: str, body: str) -> str:
    return f"<cls_{track}>{body}<eos_{track}>"


def render_tracks(protein: Protein) -> tuple[str, str]:
    sequence, structure = protein
    codes = [MASKED_CODE if code is None else SPELLED_CODES[code] for code in structure or ()]
    return (
        "" if structure is None else framed("struct", "".join(codes)),
        "" if sequence is None else framed("aa", sequence),
    )


def read_tracks(text: str) -> Protein:
    text = text.replace("<unk_aa>", "X")
    match = _LAYOUTS[0].fullmatch(text) or _LAYOUTS[1].fullmatch(text)
    if match is None or not text:
        raise ValueError(f"not a protein: each track must hold only its own tokens, and appear once: {clip(text, 80)}")
    sequence, digits = (_MARKER.sub("", match[track]) for track in ("sequence", "structure"))
    structure = [int(digits[start : start + 4]) for start in range(0, len(digits), 4)]
    has_sequence = sequence or match["sequence"].startswith("<cls_aa>")
    return as_protein(Protein(sequence if has_sequence else None, structure if match["structure"] else None))
