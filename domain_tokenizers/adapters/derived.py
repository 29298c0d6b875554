"""What the members of the contract in `base` add up to. Adapters leave these as they are."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..bridge.saved.files import Json, Stamp
from ..bridge.tokenizer import EngineTokenizer
from ..engine import Array, Ragged
from ..engine.texts import Texts
from .grammar import Grammar, Vocabulary, spellings_of
from .notation import Notation
from .rows import Example, Row, Text, Value, is_ids
from .symbols import places_where, tokens_at


class DerivedMembers(EngineTokenizer):
    # Where no marker starts the answer: a method from a row of ids to whether each is of an answer.
    answer_mask: Callable[[Array], Array] | None = None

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

    def token_index(self, values: Iterable[Value]) -> Ragged:
        """For each symbol of each value, the place of its token in `tok(tok.render(value)).input_ids`, or -1.

        >>> load("dna-6mer").token_index(["ACGTACG", "T"]).tolist()
        [[1, 1, 1, 1, 1, 1, 2], [1]]
        """
        values = Texts(values.to_pylist() if hasattr(values, "to_pylist") else values).items
        texts = [self.text_of(value) for value in values]
        if (places := self.symbol_places(values, texts)) is not None:
            return tokens_at(places, self.engine.locate(Texts(texts), add_special_tokens=True))
        rows = self.encode_ragged(texts)
        content = self.engine.remembered(("last track", *self.all_special_tokens), lambda: self.tracks()[-1].ids)
        return places_where(np.isin(rows.ids, [*content, *self._ids_of_roles("unk_token")]), rows.offsets)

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
        if isinstance(content, Text) and not self.notation.is_identity:
            return self.from_text(str(content))  # By way of ids, whatever the vocabulary lacks would be lost.
        if isinstance(content, Text):
            return self.parse(self.encode(str(content)))
        return self.parse(content) if is_ids(content) else content

    def generation_rules(self, **options: object) -> tuple[Grammar, Vocabulary]:
        """What `constrain` works from. `options` are those of `grammar`."""
        grammar, engine, end_id = self.grammar(**options), self.engine, self.eos_token_id
        if end_id is None:
            raise ValueError("this tokenizer has no end token; load it with dt.load(..., eos_token=...)")
        marker_ids = {engine.vocab.get(marker) for marker in grammar.markers}
        return grammar, Vocabulary(
            spellings_of(engine.decoder),
            end_id,
            pad_id=end_id if self.pad_token_id is None else self.pad_token_id,
            reserved_ids={*engine.decoder.special_ids, *self.all_special_ids} - marker_ids,
            opening_ids={self.bos_token_id, *engine.templates[False, True].before} - marker_ids,
        )

    def _read_string(self, content: Value) -> Value:
        if not isinstance(content, str):
            return content
        is_text = self.is_text(content)
        if isinstance(content, Text) if is_text is None else is_text:
            return content if isinstance(content, Text) else Text(content)
        read_cell = self.row_forms.cell_reader([content])
        return read_cell(str(content)) if read_cell else str(content)
