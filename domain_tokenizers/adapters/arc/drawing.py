"""A grid as a picture."""

from ..base import Drawing
from .grids import Grid

# The colours in which ARC's own interface draws 0 to 9.
PALETTE = ("000000", "0074d9", "ff4136", "2ecc40", "ffdc00", "aaaaaa", "f012be", "ff851b", "7fdbff", "870c25")


def draw_grid(grid: Grid) -> Drawing:
    return [[(f"{colour} ", f"#777777 on #{PALETTE[colour]}") for colour in row] for row in grid]
