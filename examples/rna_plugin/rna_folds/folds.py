"""The value. Nothing here needs a tokenizer."""

from typing import NamedTuple

UNPAIRED = -1
COLOURS = {"(": "green", ")": "cyan", ".": "dim"}


class Fold(NamedTuple):
    """Bases and, if it is known, a dot or a bracket for each."""

    sequence: str
    structure: str | None = None


def as_fold(sequence: str | None, structure: str | None = None) -> Fold:
    if structure is not None and len(structure) != len(sequence or ""):
        raise ValueError(f"it has {len(sequence or '')} bases, but {len(structure)} structure marks")
    return Fold((sequence or "").upper().replace("T", "U"), structure)


def partners(structure: str) -> list[int]:
    """The base that each pairs with. A window may have cut a partner off."""
    found, waiting = [UNPAIRED] * len(structure), []
    for index, mark in enumerate(structure):
        if mark == "(":
            waiting.append(index)
        elif mark == ")" and waiting:
            found[index] = waiting.pop()
            found[found[index]] = index
    return found


def draw(fold: Fold) -> list[list[tuple[str, str]]]:
    marks = fold.structure or "." * len(fold.sequence)
    lines = filter(None, fold)
    return [[(symbol, COLOURS[mark]) for symbol, mark in zip(line, marks, strict=True)] for line in lines]
