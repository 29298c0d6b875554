"""The adapter contract. An adapter needs `domain`, `presets`, `roles` and `examples`; the rest has defaults."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from tokenizers import Tokenizer

from ..bridge.tokenizer import EngineTokenizer
from ..errors import clip
from .grammar import Grammar
from .tracks import Track, content_track

# A saved folder, or a function that builds the backend.
Preset = Path | Callable[[], Tokenizer]


class DomainTokenizer(EngineTokenizer):
    domain: ClassVar[str]  # In words: "DNA and RNA".
    presets: ClassVar[Mapping[str, Preset]] = {}  # By name.
    roles: ClassVar[dict[str, str]] = {}  # {"pad_token": "[PAD]"}, for files that do not say.
    options: ClassVar[dict[str, Any]] = {}  # Load options and their defaults. They become attributes, and are saved.
    examples: ClassVar[Sequence[Any]] = ()  # Ordinary values. A tokenizer that loses one is at fault.
    signature: ClassVar[frozenset[str]] = frozenset()  # Tokens by which a vocabulary is known to be of this domain.
    replaces: ClassVar[tuple[str, ...]] = ()  # Other values of `tokenizer_class` whose ids this adapter reproduces.

    file_format: ClassVar[Literal["lines", "fasta", "json"]] = "lines"  # What `domtok decode` writes.
    column_names: ClassVar[tuple[str, ...]] = ("text",)  # Where tables and rows keep the values, best first.
    structure_columns: ClassVar[tuple[str, ...]] = ()  # Likewise for a second track, if `render` takes one.
    name_follows: ClassVar[bool] = False  # In a file, a value ends at the first space.
    ambiguity_codes: ClassVar[str] = ""  # Symbols of the domain for which the unknown token rightly stands.
    answer_marker: ClassVar[str | None] = None  # A causal model's answer starts after the last of these.

    @classmethod
    def recognizes(cls, vocab: dict[str, int]) -> bool:
        """Asked about files that name no class."""
        return bool(cls.signature) and cls.signature <= vocab.keys()

    def render(self, value: Any) -> str:
        """A value of the domain as text."""
        return require_text(value)

    def from_text(self, text: str) -> Any:
        """The inverse of `render`, on joined tokens. Raises ValueError if they are no value."""
        return text

    def looks_like_value(self, cell: str) -> bool:
        """Helps to find the right column of a table without a known header."""
        return all(piece.text.upper() in set(self.ambiguity_codes) for piece in self.engine.backend.unknowns(cell))

    def record_reader(self, sample: Sequence[str]) -> Callable[[str], str] | None:
        """What turns a record into text, for a file that starts with `sample`. None if records are text already."""
        return None if type(self).render is DomainTokenizer.render else self.render

    def tracks(self) -> list[Track]:
        """The groups of ids that are content. Collators mask only these, and replace within a group."""
        return [content_track(self)]

    def grammar(self) -> Grammar:
        """What `constrain` lets a model write."""
        return Grammar()


def bundled(*presets: str) -> dict[str, Path]:
    return {preset: Path(__file__).parents[1] / "configs" / preset for preset in presets}


def require_text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, got {type(value).__name__} {clip(value)}")
    return value
