"""One rectangular grid. The token after the first row's cells decides between the two layouts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...errors import clip
from ..grammar import Grammar
from .grids import CANVAS_SHAPE, CODES, COLOURS, END_X, END_XY, END_Y, MAX_SIDE, NEW_LINE, PAD, SYMBOL, TOKENS

CELL = 0
ROWS, COLUMNS = CANVAS_SHAPE


class State(NamedTuple):
    """`width` and `height` are 0 until they are known."""

    is_open: bool = False
    written: int = 0
    width: int = 0
    height: int = 0
    is_canvas: bool = False

    @property
    def is_in_first_row(self) -> bool:
        return not self.width or self.written <= self.width


class ArcGrammar(Grammar[State]):
    start = State()
    markers = ("<s>",)

    def __init__(self, shape: ArrayLike | None = None) -> None:
        """`shape` is the rows and columns of the grid that the model writes, or a list with one for each prompt."""
        self._shapes = [] if shape is None else _as_shapes(shape)
        self.prompts = len(self._shapes) or 1

    def symbols(self, token: str) -> tuple[str, ...]:
        return tuple(TOKENS[CELL] if symbol in TOKENS[:COLOURS] else symbol for symbol in SYMBOL.findall(token))

    def step(self, state: State, symbol: str) -> State | None:
        if symbol in self.markers:
            return None if state.is_open else state._replace(is_open=True)
        read = _read_first_row if state.is_in_first_row else _read_canvas if state.is_canvas else _read_compact
        return read(state, CODES.get(symbol))

    def can_finish(self, state: State, symbols: int) -> bool:
        if state.is_canvas:
            return symbols >= ROWS * COLUMNS - state.written
        if state.height:
            return symbols >= state.height * (state.width + 1) - state.written
        if state.width:
            return symbols >= -state.written % (state.width + 1)
        return symbols >= (1 if state.written else 2)

    def after_prompt(self, state: State, prompt: int) -> State:
        if not self._shapes:
            return state
        height, width = self._shapes[prompt]
        if state.is_in_first_row:
            fits = state.written <= width
        else:
            fits_height = state.height == height if state.height else state.written <= height * _stride(state)
            fits = state.width == width and fits_height
        if not fits:
            raise ValueError(f"the grid that a prompt has begun cannot have the shape {height} x {width}")
        return state._replace(width=width, height=height)


def _as_shapes(shape: ArrayLike) -> list[list[int]]:
    shapes = np.array(shape, object, ndmin=2)
    is_side = [isinstance(side, int | np.integer) and 1 <= side <= MAX_SIDE for side in shapes.flat]
    if shapes.shape[1:] != (2,) or not is_side or not all(is_side):
        raise ValueError(f"shape is (rows, columns), each 1 to {MAX_SIDE}, or a list of those, not {clip(shape)}")
    return shapes.astype(int).tolist()


def _stride(state: State) -> int:
    return COLUMNS if state.is_canvas else state.width + 1


def _read_first_row(state: State, code: int | None) -> State | None:
    if code == CELL and state.written < (state.width or MAX_SIDE):
        return State(True, state.written + 1, state.width, state.height)
    if code in (END_X, NEW_LINE) and state.written >= (state.width or 1):
        return State(True, state.written + 1, state.written, state.height, is_canvas=code == END_X)
    return None


def _read_compact(state: State, code: int | None) -> State | None:
    row, column = divmod(state.written, _stride(state))
    is_expected = row < (state.height or MAX_SIDE) and code == (CELL if column < state.width else NEW_LINE)
    return State(True, state.written + 1, state.width, state.height) if is_expected else None


def _read_canvas(state: State, code: int | None) -> State | None:
    row, column = divmod(state.written, _stride(state))
    ends_grid = column == 0 and (code == END_Y or row == MAX_SIDE)
    height = state.height or (row if ends_grid else 0)
    is_expected = row < ROWS and code == _on_canvas(row, column, state.width, height or MAX_SIDE)
    return State(True, state.written + 1, state.width, height, is_canvas=True) if is_expected else None


def _on_canvas(row: int, column: int, width: int, height: int) -> int:
    if column == COLUMNS - 1:
        return NEW_LINE
    if row == height:
        return END_XY if column == width else END_Y
    if column == width:
        return END_X
    return CELL if row < height and column < width else PAD
