"""Tokens and their ids, in colour."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

from rich.text import Text

from ..adapters.base import DomainTokenizer
from ..errors import printable

SHOWN_TOKENS = 300
TOKEN_STYLES = tuple(f"black on {colour}" for colour in ("#a8d8ea", "#c7e9b0", "#ffe29a", "#e4c1f9"))
SPECIAL_STYLE, UNKNOWN_STYLE = "white on #5c6370", "bold white on #d33c3c"
# The colours in which ARC's own interface draws 0 to 9.
CELL_COLOURS = (
    "#000000",
    "#0074d9",
    "#ff4136",
    "#2ecc40",
    "#ffdc00",
    "#aaaaaa",
    "#f012be",
    "#ff851b",
    "#7fdbff",
    "#870c25",
)


def draw(tokenizer: DomainTokenizer, text: str, width: int) -> Iterator[Text]:
    """Lines of at most `width` cells: a picture if the text is a grid, then tokens with their ids below them."""
    ids = tokenizer.encode_ragged([text]).ids
    grid = _grid(tokenizer, ids)
    for row in grid or ():
        yield Text.assemble(*((f"{colour} ", f"#777777 on {CELL_COLOURS[colour]}") for colour in row))

    shown = ids[: SHOWN_TOKENS // 15 if grid else SHOWN_TOKENS].tolist()
    decoder, styles, tokens, numbers = tokenizer.engine.decoder, cycle(TOKEN_STYLES), Text(), Text(style="dim")
    for token_id in shown:
        token = printable(str(decoder.tokens[token_id]))
        cell = max(len(token), len(str(token_id))) + 2
        if tokens and len(tokens) + cell > width:
            yield from (tokens, numbers)
            tokens, numbers = Text(), Text(style="dim")
        is_special = token_id in decoder.special_ids
        style = UNKNOWN_STYLE if token_id == tokenizer.unk_token_id else SPECIAL_STYLE if is_special else next(styles)
        tokens.append(token.center(cell), style)
        numbers.append(str(token_id).center(cell))
    yield from (tokens, numbers)

    unknown = int((ids == tokenizer.unk_token_id).sum())
    notes = [
        f"{len(ids):,} tokens",
        f"{unknown:,} unknown" * bool(unknown),
        f"{len(shown)} shown" * (len(shown) < len(ids)),
    ]
    yield Text(", ".join(filter(None, notes)), "italic")


def _grid(tokenizer: DomainTokenizer, ids: Any) -> list[list[int]] | None:
    try:
        value = tokenizer.parse(ids) if tokenizer.file_format == "json" else None
    except ValueError:
        return None
    is_picture = isinstance(value, list) and all(isinstance(row, list) and set(row) <= set(range(10)) for row in value)
    return value if is_picture else None
