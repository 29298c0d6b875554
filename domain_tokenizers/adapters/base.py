"""The adapter contract. An adapter needs `domain`, `presets`, `roles` and `examples`; the rest has defaults.

What is built on these members, such as `read_row` and `token_index`, is in `derived`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from tokenizers import Tokenizer

from ..bridge.saved.files import Json
from ..bridge.saved.recipes import Recipe
from ..engine import Ragged
from ..errors import clip
from .augmentation import Augmenter
from .derived import DerivedMembers
from .files import FileFormat, Lines
from .grammar import ContentGrammar, Grammar, spellings_of
from .notation import IDENTITY, Notation
from .rows import RowForms, Value
from .symbols import character_places
from .tracks import Track, content_track

# A saved folder, or a function that builds the backend.
Preset = Path | Callable[[], Tokenizer]
# Lines, each of pieces of text with their style, as `rich` spells styles.
Drawing = Iterable[Sequence[tuple[str, str]]]


class DomainTokenizer(DerivedMembers):
    domain: ClassVar[str]  # In words: "DNA and RNA".
    presets: ClassVar[Mapping[str, Preset]] = {}  # By name.
    roles: ClassVar[dict[str, str]] = {}  # {"pad_token": "[PAD]"}, for files that do not say.
    options: ClassVar[Json] = {}  # Load options and their defaults. They become attributes, and are saved.
    examples: ClassVar[Sequence[Value]] = ()  # Ordinary values. A tokenizer that loses one is at fault.
    signature: ClassVar[frozenset[str]] = frozenset()  # Tokens by which a vocabulary is known to be of this domain.
    replaces: ClassVar[tuple[str, ...]] = ()  # Other values of `tokenizer_class` whose ids this adapter reproduces.
    recipes: ClassVar[Sequence[Recipe]] = ()  # Published checkpoints whose files do not say all.

    file_formats: ClassVar[tuple[FileFormat, ...]] = (Lines(),)  # `domtok decode` writes the first.
    column_names: ClassVar[tuple[str, ...]] = ("text",)  # Where tables and rows keep the values, best first.
    row_forms: ClassVar[RowForms] = RowForms()  # Pairs, a second track, and how cells spell a value.
    ambiguity_codes: ClassVar[str] = ""  # Symbols of the domain for which the unknown token rightly stands.
    answer_marker: ClassVar[str | None] = None  # A causal model's answer starts after the last of these.
    marker_lookalikes: ClassVar[tuple[str, ...]] = ()  # Spellings that hold the marker, and start no answer.
    augmenter: ClassVar[Augmenter | None] = None  # Other ways to write a value, for `augment=True`.

    @classmethod
    def recognizes(cls, vocab: dict[str, int]) -> bool:
        """Asked about files that name no class."""
        return bool(cls.signature) and cls.signature <= vocab.keys()

    def infer_notation(self) -> Notation:
        """How this vocabulary wants a value written. Asked where the files do not say; the answer is `notation`."""
        return IDENTITY

    def render(self, value: Value) -> str:
        """A value of the domain as text."""
        return self.notation.write(require_text(value))

    def from_text(self, text: str) -> Value:
        """The inverse of `render`, on joined tokens. Raises ValueError if they are no value."""
        return self.notation.read(text)

    def is_text(self, string: str) -> bool | None:
        """Whether a string has been through `render`. None if it does not show: then its column's name decides."""
        return self.notation.is_text(string)

    def looks_like_value(self, cell: str) -> bool:
        """Helps to find the right column of a table without a known header."""
        return all(piece.text.upper() in set(self.ambiguity_codes) for piece in self.engine.backend.unknowns(cell))

    def tracks(self) -> list[Track]:
        """The groups of ids that are content. Collators mask only these, and replace within a group."""
        return [content_track(self)]

    def symbol_places(self, values: Sequence[Value], texts: Sequence[str]) -> Ragged | None:
        """Where each symbol of a value stands in its text. None makes each token of the last track a symbol."""
        if type(self).render is not DomainTokenizer.render:
            return None
        return character_places(values, self.notation, self.all_special_tokens)

    def grammar(self) -> Grammar:
        """What `constrain` lets a model write."""
        spellings = spellings_of(self.engine.decoder)
        return ContentGrammar([spellings[i] for track in self.tracks() for i in track.ids], self.notation)

    def draw(self, value: Value) -> Drawing:
        """The picture that `domtok show` puts above the tokens."""
        return ()


def bundled(*presets: str) -> dict[str, Path]:
    return {preset: Path(__file__).parents[1] / "configs" / preset for preset in presets}


def require_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, got {type(value).__name__} {clip(value)}")
    return value
