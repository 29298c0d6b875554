"""Tokens and their ids, in colour."""

from collections.abc import Iterator
from itertools import cycle

from rich.text import Text

from ..adapters.base import DomainTokenizer
from ..adapters.rows import Example
from ..engine import Array
from ..errors import printable

SHOWN_TOKENS = 300
TOKEN_STYLES = tuple(f"black on {colour}" for colour in ("#a8d8ea", "#c7e9b0", "#ffe29a", "#e4c1f9"))
SPECIAL_STYLE, UNKNOWN_STYLE = "white on #5c6370", "bold white on #d33c3c"
# Below a picture, the tokens only show how it starts.
SHOWN_BELOW_A_PICTURE = 20


def describe(tokenizer: DomainTokenizer, example: Example, width: int) -> Iterator[Text]:
    """Lines of at most `width` cells, for the input and then for the target."""
    for content, suffix in ((example.input, ""), (example.target, " output")):
        if content is not None:
            if example.id is not None:
                yield Text(printable(example.id) + suffix, "bold")
            yield from draw(tokenizer, tokenizer.text_of(content), width)


def draw(tokenizer: DomainTokenizer, text: str, width: int) -> Iterator[Text]:
    """The domain's picture, then tokens with their ids below them."""
    ids = tokenizer.encode_ragged([text]).ids
    picture = _picture(tokenizer, ids)
    yield from picture

    shown = ids[: SHOWN_BELOW_A_PICTURE if picture else SHOWN_TOKENS].tolist()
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


def _picture(tokenizer: DomainTokenizer, ids: Array) -> list[Text]:
    try:
        value = tokenizer.parse(ids)
    except ValueError:
        return []
    return [Text.assemble(*((printable(text), style) for text, style in line)) for line in tokenizer.draw(value)]
