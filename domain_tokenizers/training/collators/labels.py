"""Classification and regression, of whole rows or of their symbols."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from numbers import Integral, Real
from types import NoneType

import numpy as np

from ...adapters.base import DomainTokenizer
from ...adapters.rows import DROPPED_COLUMNS, Example, Row, Value
from ...engine import IGNORED_LABEL, Array
from ...errors import clip
from ..symbols import first_by_token
from .sequences import LOSS_WEIGHTS, Parts, SequenceCollator, known_order
from .token_rows import Mark


class LabelCollator(SequenceCollator):
    """Puts the column `label`, or each of several columns, into `labels`.

    Integers are classes, and a gap among them is -100. Other numbers are float32, as are several labels a row, and a
    gap among them is NaN. `classes` lists the names of classes, in the order of their numbers.
    A list with an item for each base, residue or atom goes onto the tokens; one that holds several gets the first.
    The first batch tells whether lists are of that kind, unless `per_symbol` does.
    """

    def __init__(
        self,
        tokenizer: DomainTokenizer,
        label: str | Sequence[str] = "label",
        seed: int | None = None,
        *,
        classes: Sequence[Hashable] | None = None,
        per_symbol: bool | None = None,
        augment: bool = False,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        super().__init__(tokenizer, seed, augment, max_length, pad_to_multiple_of)
        if per_symbol and not isinstance(label, str):
            raise ValueError("per_symbol takes one column of labels")
        self.label, self.per_symbol = label, per_symbol if isinstance(label, str) else False
        self._number_of = None if classes is None else {name: number for number, name in enumerate(classes)}
        # Once a fraction has come, a batch of whole numbers is no batch of classes.
        self._has_fractions = False

    def collate(self, rows: Sequence[Row]) -> dict[str, Array]:
        if self.per_symbol is None:
            self.per_symbol = self._are_per_symbol(self._examples(rows))
        parts = self._parts(rows)
        given = [self._given(columns, row) for row, columns in enumerate(parts.columns or [{}])]
        marks = self._token_types(parts)
        if self.per_symbol:
            marks["labels"] = self._token_labels(parts, given)
            return self._batch(self._cut_inside_frame(self._token_rows(parts, **marks)))

        fields = {"labels": self._row_labels(given)}
        if LOSS_WEIGHTS in parts.names:
            fields[LOSS_WEIGHTS] = _row_weights(parts.columns, fields["labels"])
            parts = parts._replace(names=parts.names - {LOSS_WEIGHTS})
        return self._batch(self._cut_inside_frame(self._token_rows(parts, **marks))) | fields

    def _given(self, columns: Mapping[str, Value], row: int) -> Value:
        names = [self.label] if isinstance(self.label, str) else self.label
        if missing := [name for name in names if name not in columns]:
            raise ValueError(f"row {row} of the batch has no {missing[0]!r}, only {list(columns)}. {DROPPED_COLUMNS}")
        cells = [columns[name].tolist() if hasattr(columns[name], "tolist") else columns[name] for name in names]
        return cells[0] if isinstance(self.label, str) else cells

    def _are_per_symbol(self, examples: Sequence[Example]) -> bool:
        given = [self._given(example.labels, row) for row, example in enumerate(examples)]
        if not all(map(self._is_series, given)):
            return False
        lengths = [len(labels) for labels in given]
        if len(set(lengths)) > 1:
            return True
        return list(map(len, self._symbol_places([example.input for example in examples]))) == lengths

    def _is_series(self, label: Value) -> bool:
        """A string that is no class is a class for each symbol, as secondary structure is written."""
        is_spelled = isinstance(label, str) and self._number_of is not None and label not in self._number_of
        return isinstance(label, list | tuple) or (is_spelled and set(label) <= set(self._number_of or ()))

    def _row_labels(self, given: Sequence[Value]) -> Array:
        if not any(isinstance(labels, list | tuple) for labels in given):
            return self._numbers(given)
        if len({len(labels) if isinstance(labels, list | tuple) else None for labels in given}) > 1:
            raise ValueError(f"the rows differ in how many {self.label!r} they have; is it per_symbol=True?")
        numbers = self._numbers(list(chain.from_iterable(given)), as_floats=True)
        return numbers.reshape(len(given), -1)

    def _token_labels(self, parts: Parts, given: Sequence[Value]) -> Mark:
        places = self._symbol_places([parts.input(row) for row in range(len(given))])
        for row, labels in enumerate(given):
            if (count := len(labels) if isinstance(labels, list | tuple | str) else 1) != len(places[row]):
                raise ValueError(
                    f"row {row} of the batch has {len(places[row])} symbols, but {count} labels in {self.label!r}. "
                    "If they are labels of the whole row, pass per_symbol=False."
                )
        numbers = self._numbers(list(chain.from_iterable(given)))
        gap = np.nan if numbers.dtype.kind == "f" else IGNORED_LABEL
        starts = parts.ids.offsets[:-1]
        flat = np.concatenate([np.where(row < 0, row, row + start) for row, start in zip(places, starts, strict=True)])
        is_given = ~np.isnan(numbers) & (numbers != IGNORED_LABEL)
        return Mark(first_by_token(numbers, is_given, flat, len(parts.ids.ids), gap), gap, gap)

    def _numbers(self, labels: Sequence[Value], as_floats: bool = False) -> Array:
        # A label for each symbol makes many. Where all are of one type, each distinct one is judged once.
        if set(map(type, labels)) - {NoneType} in ({int}, {str}, {bool}):
            numbers = list(map({label: self._number(label) for label in dict.fromkeys(labels)}.get, labels))
        else:
            numbers = list(map(self._number, labels))
        kinds = set(map(type, numbers))
        self._has_fractions |= float in kinds
        gap, dtype = (np.nan, np.float32) if as_floats or self._has_fractions else (IGNORED_LABEL, np.int64)
        return np.array([gap if it is None else it for it in numbers] if NoneType in kinds else numbers, dtype)

    def _number(self, label: Value) -> float | None:
        if label is None or label == "" or label != label:
            return None
        if self._number_of is not None:
            if label not in self._number_of:
                raise ValueError(f"the label {clip(label)} is not among the classes {clip(list(self._number_of), 80)}")
            return self._number_of[label]
        if type(label) is float:
            return label
        if not isinstance(label, Real | np.bool_):
            raise ValueError(f"the label {clip(label)} is no number; name the classes with classes=[...]")
        return int(label) if isinstance(label, Integral | np.bool_) else float(label)

    def _reordered(self, example: Example, value: Value, order: Array | None) -> dict[str, Value]:
        if not self.per_symbol:
            return {name: cell for name, cell in example.labels.items() if name != "token_type_ids"}
        columns, name = super()._reordered(example, value, order), str(self.label)
        order = known_order(order, name)
        # Labels of another length stay, to be refused with their row's number.
        if len(columns.get(name, ())) == len(order):
            labels = self._given(columns, 0)
            columns[name] = [labels[place] for place in order.tolist()]
        return columns


def _row_weights(columns: Sequence[Mapping[str, Value]], labels: Array) -> Array:
    weights = np.ones(labels.shape, np.float32)
    for row, cells in enumerate(columns):
        if (given := cells.get(LOSS_WEIGHTS)) is not None:
            if np.shape(given) not in ((), labels.shape[1:]):
                raise ValueError(f"row {row} of the batch needs one of {LOSS_WEIGHTS} in all, or one for each label")
            weights[row] = given
    return weights
