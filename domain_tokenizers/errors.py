"""Errors that carry their place as fields."""

import importlib
from types import ModuleType


def clip(value: object, limit: int = 40) -> str:
    """A `repr` that is short enough for a one-line message."""
    text = repr(value[: limit + 1] if isinstance(value, str | bytes) else value)
    return text if len(text) <= limit else text[:limit] + "..."


class UnknownSymbolError(ValueError):
    """A piece of text that has no id. `row` and `position` count from 0."""

    def __init__(self, symbol: str, row: int, position: int, advice: str = "") -> None:
        self.symbol, self.row, self.position, self.advice = symbol, row, position, advice
        super().__init__(f"{clip(symbol)} at index {position} of text {row} is not in the vocabulary. {advice}".strip())

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.symbol, self.row, self.position, self.advice)


class InputError(ValueError):
    """A fault in an input file. `position` counts the record's symbols from 1."""

    def __init__(self, path: str, cause: str, record: str | None = None, position: int | None = None) -> None:
        self.path, self.cause, self.record, self.position = path, cause, record, position
        super().__init__(f"{describe_place(path, record, position)}: {cause}")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.path, self.cause, self.record, self.position)


def describe_place(path: str, record: str | None = None, position: int | None = None) -> str:
    place = path if record is None else f"{path}: record {clip(record, 80)}"
    return place if position is None else f"{place}, position {position}"


def require_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f'this needs {module.partition(".")[0]}: pip install "domain-tokenizers[{extra}]"') from error


def printable(text: str) -> str:
    """With control characters escaped, so that users' text cannot drive a terminal or break a line."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
