"""Columns with a label for each symbol, which windows cut as they cut the record."""

import re
from collections.abc import Callable, Sequence

_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")

Cutter = Callable[[slice], object]


def has_label_per_symbol(cells: Sequence[object], values: Sequence[str]) -> bool:
    """For a column's first cells, beside their values."""
    pairs = [(cell, "".join(value.split())) for cell, value in zip(cells, values, strict=True) if cell and value]
    fitting = sum(label_cutter(cell, len(value)) is not None for cell, value in pairs)
    if all(len(value) == 1 for _, value in pairs):
        return False
    # A name or a date may be as long as a value by chance, so text must fit in every row.
    return 2 * fitting > len(pairs) if isinstance(pairs[0][0], list) else fitting == len(pairs)


def label_cutter(cell: object, symbols: int) -> Cutter | None:
    """What gives a stretch of the labels, in the cell's own form. None unless the cell has `symbols` of them.

    >>> label_cutter("HHEC", 4)(slice(1, 3)), label_cutter("[0, 1, 1, 0]", 4)(slice(1, 3)), label_cutter([7, 8], 4)
    ('HE', '[1, 1]', None)
    """
    if isinstance(cell, list | str) and len(cell) == symbols:
        return cell.__getitem__
    if not isinstance(cell, str) or (separator := _SEPARATOR.search(cell.strip("[] "))) is None:
        return None
    labels, frame = _SEPARATOR.split(cell.strip("[] ")), "[{}]" if cell.startswith("[") else "{}"
    return (lambda stretch: frame.format(separator[0].join(labels[stretch]))) if len(labels) == symbols else None
