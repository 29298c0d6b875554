"""One rectangular grid. The token after the first row's cells decides between the two layouts."""

from typing import NamedTuple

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


class ArcGrammar(Grammar):
    start = State()
    markers = ("<s>",)

    def symbols(self, token: str) -> tuple[str, ...]:
        return tuple(TOKENS[CELL] if symbol in TOKENS[:COLOURS] else symbol for symbol in SYMBOL.findall(token))

    def step(self, state: State, symbol: str) -> State | None:
        if symbol in self.markers:
            return None if state.is_open else State(is_open=True)
        code, (_, written, width, height, is_canvas) = CODES.get(symbol), state
        if not width:
            if code == CELL and written < MAX_SIDE:
                return State(True, written + 1)
            return (
                State(True, written + 1, written, 0, code == END_X) if written and code in (END_X, NEW_LINE) else None
            )

        row, column = divmod(written, COLUMNS if is_canvas else width + 1)
        if not is_canvas:
            is_expected = row < MAX_SIDE and code == (CELL if column < width else NEW_LINE)
        else:
            if not height and column == 0 and (code == END_Y or row == MAX_SIDE):
                height = row
            is_expected = row < ROWS and code == _on_canvas(row, column, width, height or MAX_SIDE)
        return State(True, written + 1, width, height, is_canvas) if is_expected else None

    def can_finish(self, state: State, symbols: int) -> bool:
        if not state.width:
            return symbols >= (1 if state.written else 2)
        return symbols >= (ROWS * COLUMNS - state.written if state.is_canvas else -state.written % (state.width + 1))


def _on_canvas(row: int, column: int, width: int, height: int) -> int:
    if column == COLUMNS - 1:
        return NEW_LINE
    if row == height:
        return END_XY if column == width else END_Y
    if column == width:
        return END_X
    return CELL if row < height and column < width else PAD
