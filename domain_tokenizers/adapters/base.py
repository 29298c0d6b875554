"""The adapter contract. An adapter needs `domain`, `presets`, `roles` and `examples`; the rest has defaults."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from tokenizers import Tokenizer

from ..bridge.saved.files import Json, Stamp
from ..bridge.saved.recipes import Recipe
from ..bridge.tokenizer import EngineTokenizer
from ..errors import clip
from .files import FileFormat, Lines
from .grammar import Grammar
from .notation import IDENTITY, Notation
from .rows import Example, Row, RowForms, Text, Value, is_ids
from .tracks import Track, content_track

# A saved folder, or a function that builds the backend.
Preset = Path | Callable[[], Tokenizer]
# Lines, each of pieces of text with their style, as `rich` spells styles.
Drawing = Iterable[Sequence[tuple[str, str]]]


class DomainTokenizer(EngineTokenizer):
    domain: ClassVar[str]  # In words: "DNA and RNA".
    presets: ClassVar[Mapping[str, Preset]] = {}  # By name.
    roles: ClassVar[dict[str, str]] = {}  # {"pad_token": "[PAD]"}, for files that do not say.
    options: ClassVar[Json] = {}  # Load options and their defaults. They become attributes, and are saved.
    examples: ClassVar[Sequence[Value]] = ()  # Ordinary values. A tokenizer that loses one is at fault.
    signature: ClassVar[frozenset[str]] = frozenset()  # Tokens by which a vocabulary is known to be of this domain.
    replaces: ClassVar[tuple[str, ...]] = ()  # Other values of `tokenizer_class` whose ids this adapter reproduces.
    recipes: ClassVar[Sequence[Recipe]] = ()  # Published checkpoints whose files do not say all.

    file_format: ClassVar[Literal["lines", "fasta", "json"]] = "lines"  # What `domtok decode` writes.
    file_formats: ClassVar[tuple[FileFormat, ...]] = (Lines(),)  # `domtok decode` writes the first.
    column_names: ClassVar[tuple[str, ...]] = ("text",)  # Where tables and rows keep the values, best first.
    structure_columns: ClassVar[tuple[str, ...]] = ()  # Likewise for a second track, if `render` takes one.
    name_follows: ClassVar[bool] = False  # In a file, a value ends at the first space.
    row_forms: ClassVar[RowForms] = RowForms()  # Pairs, a second track, and how cells spell a value.
    ambiguity_codes: ClassVar[str] = ""  # Symbols of the domain for which the unknown token rightly stands.
    answer_marker: ClassVar[str | None] = None  # A causal model's answer starts after the last of these.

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

    def record_reader(self, sample: Sequence[str]) -> Callable[[str], str] | None:
        """What turns a record into text, for a file that starts with `sample`. None if records are text already."""
        return None if type(self).render is DomainTokenizer.render else self.render

    def tracks(self) -> list[Track]:
        """The groups of ids that are content. Collators mask only these, and replace within a group."""
        return [content_track(self)]

    def grammar(self) -> Grammar:
        """What `constrain` lets a model write."""
        return Grammar()

    def draw(self, value: Value) -> Drawing:
        """The picture that `domtok show` puts above the tokens."""
        return ()

    # What the members above add up to. Adapters leave these as they are.

    def __init__(
        self,
        *args: Any,
        notation: Notation | Json | None = None,
        causal: bool = False,
        add_bos_token: bool | None = None,
        add_eos_token: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        given = self._stamp.get("notation") if notation is None else notation
        self.notation = Notation(**given) if isinstance(given, dict) else given or self.infer_notation()
        self._frame(causal, add_bos_token, add_eos_token)

    def _saved_stamp(self) -> Stamp:
        return super()._saved_stamp() | Stamp(notation=self.notation.settings())

    @property
    def writes_own_specials(self) -> bool:
        text = self.render(self.examples[0]) if self.examples else ""
        return any(token and token in text for token in (self.bos_token, self.eos_token))

    def read_row(self, row: Row) -> Example:
        """The parts of a row in any form. A second track is joined with the input.

        >>> load("dplm2").read_row({"aa_seq": "mk", "struct_seq": "0007,0042", "y": 1})[:4]
        (Protein(sequence='MK', structure=[7, 42]), None, None, {'y': 1})
        """
        example = row if isinstance(row, Example) else self.row_forms.example(row, self.column_names)
        first, target = self._read_string(example.input), self._read_string(example.target)
        if example.second_track is not None and (track := self.row_forms.second_track):
            own_first, own_second = (None, None) if first is None else track.split(self.value_of(first))
            # Ids or text that were made from the row's columns hold both tracks already.
            first = track.join(own_first, example.second_track) if own_second is None else first
        return Example(first, target, None, example.labels, example.id)

    def text_of(self, content: Value) -> str:
        """The text of an example's input or target, unless that is ids."""
        return content if isinstance(content, Text) else self.render(content)

    def value_of(self, content: Value) -> Value:
        """The value of an example's input or target."""
        if isinstance(content, Text):
            return self.parse(self.encode(str(content)))
        return self.parse(content) if is_ids(content) else content

    def _read_string(self, content: Value) -> Value:
        if not isinstance(content, str):
            return content
        is_text = self.is_text(content)
        if isinstance(content, Text) if is_text is None else is_text:
            return content if isinstance(content, Text) else Text(content)
        read_cell = self.row_forms.cell_reader([content])
        return read_cell(str(content)) if read_cell else str(content)


def bundled(*presets: str) -> dict[str, Path]:
    return {preset: Path(__file__).parents[1] / "configs" / preset for preset in presets}


def require_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, got {type(value).__name__} {clip(value)}")
    return value
