"""Which column of a table holds the values, and which names the rows."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ..adapters.base import DomainTokenizer
from ..errors import clip

# A column holds values if this share of its sampled cells looks like one. Failing that, the best one does.
ENOUGH, FEWEST = 0.6, 0.3
_ID_NAMES = [re.compile(pattern, re.IGNORECASE) for pattern in (r"id", r".*[_ ]id", r"name|title|accession")]


class AmbiguousTableError(ValueError):
    pass


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """ "Canonical SMILES" and "canonical_smiles" are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def is_value(cell: str, tokenizer: DomainTokenizer) -> bool:
    words = cell[:2000].split()
    return bool(words) and tokenizer.looks_like_value(words[0] if tokenizer.name_follows else " ".join(words))


def share_of_values(cells: Sequence[str], tokenizer: DomainTokenizer) -> float:
    filled = [cell for cell in cells if cell.strip()]
    return sum(is_value(cell, tokenizer) for cell in filled) / max(len(filled), 1)


def holds_values(cells: Sequence[str], tokenizer: DomainTokenizer) -> bool:
    return share_of_values(cells, tokenizer) >= ENOUGH


def named_columns(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The columns that have one of the `wanted` names, best first."""
    return [index for name in wanted for index, other in enumerate(names) if plain(other) == plain(name) != ""]


def choose_column(
    names: list[str],
    cells: list[list[str]],
    tokenizer: DomainTokenizer,
    asked: str | None,
    first_by_default: bool = False,
) -> int:
    """`cells` has a sample of each column. `asked` is a name, or a number from 1."""
    listing = f"Its columns are {', '.join(map(clip, names[:12]))}{', ...' * (len(names) > 12)}"
    if asked is not None:
        if asked in names:
            return names.index(asked)
        if asked.isdecimal() and 1 <= int(asked) <= len(names):
            return int(asked) - 1
        if named := named_columns(names, [asked]):
            return named[0]
        raise AmbiguousTableError(f"there is no column {asked!r}. {listing}")

    named = named_columns(names, tokenizer.column_names)
    candidates = [index for index in named if holds_values(cells[index], tokenizer)]
    if candidates:
        candidates = named_columns(names, [names[candidates[0]]])
    else:
        # A known name over foreign symbols is most likely the right column of the wrong file.
        is_text = [index for index in named if not all(map(is_number, cells[index][:9])) or not cells[index]]
        shares = [] if is_text else [share_of_values(sample, tokenizer) for sample in cells]
        bar = min(max(shares, default=0), ENOUGH)
        candidates = is_text[:1] or [index for index, share in enumerate(shares) if share >= bar >= FEWEST]
    if len(candidates) == 1:
        return candidates[0]
    if not candidates and (first_by_default or len(names) == 1):
        return 0
    found = " and ".join(f"{clip(names[index])} (number {index + 1})" for index in candidates)
    cause = f"the columns {found} could each hold" if candidates else "no column seems to hold"
    raise AmbiguousTableError(
        f"{cause} {tokenizer.domain}; choose one with --column NAME or --column NUMBER. {listing}"
    )


def id_column(names: Sequence[str], value_column: int) -> int | None:
    others = [index for index in range(len(names)) if index != value_column]
    return next((index for pattern in _ID_NAMES for index in others if pattern.fullmatch(names[index])), None)


def is_number(cell: str) -> bool:
    return re.fullmatch(r"\s*[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?\s*", cell) is not None
