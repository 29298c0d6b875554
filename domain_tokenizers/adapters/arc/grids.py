"""Grids and their two layouts, as indexes into TOKENS.

canvas, 33 x 34                        compact
cell cell END_X  PAD   ... NEW_LINE    cell cell NEW_LINE
END_Y END_Y END_XY END_Y ... NEW_LINE
PAD  PAD  END_X  PAD   ... NEW_LINE
"""

import re
from itertools import repeat

import numpy as np

from ...engine import Array
from ...errors import clip
from ..rows import Value

Grid = list[list[int]]

COLOURS, MAX_SIDE = 10, 32
CANVAS_SHAPE = (MAX_SIDE + 1, MAX_SIDE + 2)
END_X, END_Y, END_XY, PAD, NEW_LINE = range(COLOURS, COLOURS + 5)
TOKENS = tuple(f"<arc_{name}>" for name in (*range(COLOURS), "endxgrid", "endygrid", "endxygrid", "pad", "nl"))
CODES = {token: code for code, token in enumerate(TOKENS)}
SYMBOL = re.compile(r"<[^<>]*>|.", re.DOTALL)


def as_cells(grid: Value, name: str = "the grid") -> Array:
    """Checks a grid, and returns it as a uint8 array."""
    try:
        cells = np.asarray(grid)
    except ValueError:
        widths = [len(row) if hasattr(row, "__len__") else 0 for row in grid]
        row = next((row for row, width in enumerate(widths) if width != widths[0]), None)
        detail = (
            "a cell is no number" if row is None else f"row {row} has {widths[row]} cells and row 0 has {widths[0]}"
        )
        raise ValueError(f"{name} is ragged: {detail}") from None
    if cells.ndim != 2 or not cells.size:
        raise ValueError(f"{name} must be a list of rows with at least one cell, not {clip(grid)}")
    if max(cells.shape) > MAX_SIDE:
        raise ValueError(f"{name} is {len(cells)} x {cells.shape[1]}: larger than the canvas, {MAX_SIDE} x {MAX_SIDE}")
    if cells.dtype.kind not in "iu" or cells.min() < 0 or cells.max() >= COLOURS:
        for (row, column), colour in np.ndenumerate(np.asarray(grid, object)):
            if isinstance(colour, bool) or colour not in range(COLOURS):
                raise ValueError(f"{name} has {clip(colour)} at row {row}, column {column}; a colour is 0 to 9")
    return cells.astype(np.uint8, order="C")


def canvas_of(cells: Array) -> Array:
    height, width = cells.shape
    canvas = np.full(CANVAS_SHAPE, PAD, np.uint8)
    canvas[:height, :width] = cells
    canvas[:, width], canvas[height] = END_X, END_Y
    canvas[height, width], canvas[:, -1] = END_XY, NEW_LINE
    return canvas


def compact_of(cells: Array) -> Array:
    return np.pad(cells, [(0, 0), (0, 1)], constant_values=NEW_LINE)


def _codes_of(text: str) -> Array:
    """-1 for what is no token. Replacing, from the commonest token on, takes a third of the time of the regex."""
    replaced = text
    for code in (PAD, *range(len(TOKENS))):
        replaced = replaced.replace(TOKENS[code], chr(code))
    codes = np.frombuffer(replaced.encode(errors="replace"), np.uint8)
    if codes.max(initial=0) < len(TOKENS) and len(codes) == text.count("<"):
        return codes
    return np.fromiter(map(CODES.get, SYMBOL.findall(text), repeat(-1)), np.int64)


def read_grid(text: str) -> Grid:
    """The grid of a text in either layout."""
    codes = _codes_of(text)
    is_cell = (codes >= 0) & (codes < COLOURS)
    if not is_cell[:1].any():
        raise ValueError(f"a grid starts with a cell, not with {clip(text)}")
    width = int(np.append(is_cell, False).argmin())
    is_canvas = END_X in codes[width : width + 1]
    stride = CANVAS_SHAPE[1] if is_canvas else width + 1
    height = int(np.append(is_cell[::stride], False).argmin())
    cells = as_cells(np.resize(np.where(is_cell, codes, 0), (height, stride))[:, :width])

    expected = (canvas_of if is_canvas else compact_of)(cells).ravel()
    shared = min(len(codes), len(expected))
    index = int(np.append(codes[:shared] != expected[:shared], True).argmax())
    if index < max(len(codes), len(expected)):
        found = SYMBOL.findall(text)[index] if index < len(codes) else "the end"
        wanted = (
            "the end" if index == len(expected) else "a cell" if expected[index] < COLOURS else TOKENS[expected[index]]
        )
        place = f"row {index // stride}, column {index % stride}"
        raise ValueError(f"not a rectangular grid of width {width}: expected {wanted} at {place}, found {found}")
    return cells.tolist()
