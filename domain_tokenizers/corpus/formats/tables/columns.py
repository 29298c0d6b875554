"""Which column of a table holds the values, and which names the rows."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ....errors import clip
from ..cells import Judge, is_number

# A column holds values if this share of its sampled cells looks like one. Failing that, the best one does.
ENOUGH, FEWEST = 0.6, 0.3
LISTED_NAMES = 12
_ID_NAMES = [re.compile(pattern, re.IGNORECASE) for pattern in (r"id", r".*[_ ]id", r"name|title|accession")]


class UnclearTableError(ValueError):
    """The rules do not decide. The reader adds the file's name."""


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Without case and punctuation, so that "Canonical SMILES" is "canonical_smiles"."""
    return re.sub(r"[\W_]", "", name).casefold()


def named_columns(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The columns that have one of the `wanted` names, best first."""
    return [index for name in wanted for index, other in enumerate(names) if plain(other[:200]) == plain(name) != ""]


def choose_column(names: list[str], sample: list[list[str]], judge: Judge, asked: str | int | None) -> int:
    """The one asked for, else the one with a known name, else the only one that holds values."""
    candidates = _by_name(names, sample, judge) or by_content(sample, judge) if asked is None else _asked(names, asked)
    if len(candidates) == 1:
        return candidates[0]
    if asked is None and len(names) == 1:
        return 0
    listing = f"Its columns are {', '.join(map(clip, names[:LISTED_NAMES]))}{', ...' * (len(names) > LISTED_NAMES)}"
    if asked is not None and not candidates:
        raise UnclearTableError(f"there is no column {asked!r}. {listing}")
    found = " and ".join(f"{clip(names[index])} (number {index + 1})" for index in candidates[:LISTED_NAMES])
    cause = f"the columns {found} could each hold" if candidates else "no column seems to hold"
    raise UnclearTableError(
        f"{cause} {judge.tokenizer.domain}; choose one with --column NAME or --column NUMBER. {listing}"
    )


def by_content(sample: list[list[str]], judge: Judge) -> list[int]:
    shares = [judge.share_of_values(cells) for cells in sample]
    bar = min(max(shares, default=0), ENOUGH)
    return [index for index, share in enumerate(shares) if share >= bar >= FEWEST]


def id_column(names: Sequence[str], value_column: int) -> int | None:
    others = [index for index in range(len(names)) if index != value_column]
    return next((index for pattern in _ID_NAMES for index in others if pattern.fullmatch(names[index])), None)


def _asked(names: list[str], asked: str | int) -> list[int]:
    """`asked` is a name, or a number from 1."""
    if asked in names:
        return [index for index, name in enumerate(names) if name == asked]
    if str(asked).isdecimal():
        return [int(asked) - 1] if 1 <= int(asked) <= len(names) else []
    return named_columns(names, [str(asked)])


def _by_name(names: list[str], sample: list[list[str]], judge: Judge) -> list[int]:
    named = named_columns(names, judge.tokenizer.column_names)
    with_values = [index for index in named if judge.share_of_values(sample[index]) >= ENOUGH]
    # A known name over other text is most likely the right column of the wrong file. Over numbers it is an index.
    with_text = [index for index in named if not (sample[index] and all(map(is_number, sample[index])))]
    best = with_values or with_text
    return named_columns(names, [names[best[0]]]) if best else []
