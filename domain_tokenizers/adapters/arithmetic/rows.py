"""How files spell a problem."""

from ..rows import RowForms
from ..syntax import Syntax

_OPERAND = r"(?:[-+(] *)*(?:[0-9][0-9 ]*(?:\.[0-9 ]*)?|\.[0-9][0-9 ]*)(?:[)%] *)*"


class ArithmeticRows(RowForms):
    # A question ends with its "=".
    syntax = Syntax(rf"{_OPERAND}(?:(?:[-+*/=^%]|\*\*|//|==) *{_OPERAND})*(?:= *)?")
