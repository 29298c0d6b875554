"""How files spell a molecule or a reaction."""

from ...engine import Array, Ragged
from ...engine.runtime import kernel
from ..rows import RowForms
from ..syntax import SOUND, Syntax

# Loose about the inside of brackets, where toolkits differ. Whether a molecule could exist is RDKit's business.
_ATOM = r"(?:C(?: *l)?|B(?: *r)?|[NOPSFIbcnops*]|\[[-+@:#*A-Za-z0-9 ]+\]) *"
_BOND = r"(?:(?:[-=#$:/~]|\\\\?|->|<-) *)?"
_RING = r"(?:[0-9]|% *[0-9] *[0-9]|%\([0-9]+\)) *"
_MOLECULES = rf"{_ATOM}(?:{_BOND}(?:{_ATOM}|{_RING})|\( *{_BOND}{_ATOM}|\) *|[.~] *{_ATOM})*"
MOLECULE_OR_REACTION = rf"{_MOLECULES}|(?:{_MOLECULES})?> *(?:{_MOLECULES})?> *(?:{_MOLECULES})?"
# As translation data has it: "C C ( = O ) O". In "C 1", the 1 is a name.
_TOKEN = r"(?:\[[^\[\]]{1,60}\]|C ?l|B ?r|%\d\d|>>|[-=#$:/\\~.()<>%*\dBCNOPSFIbcnops])"
_SPACED = rf"(?!\d|\S+ \d$){_TOKEN}(?: {_TOKEN})+"

ZERO, NINE, OPEN_BRACKET, CLOSE_BRACKET = b"09[]"


class SmilesSyntax(Syntax):
    """Also wants every ring closed."""

    def faults(self, records: Ragged) -> Array:
        places = super().faults(records)
        kernel(_find_open_rings, len(records.ids))(*records, places)
        return places


class SmilesRows(RowForms):
    syntax = SmilesSyntax(MOLECULE_OR_REACTION)
    note = r"\|.*"
    value_in_line = rf"(?:{_SPACED}|\S+)(?:\s+\|[^|]*\|)?"


def _find_open_rings(data: Array, offsets: Array, places: Array) -> None:
    """Each digit of a ring label comes once to open the ring and once to close it, so all their bits cancel."""
    for row in range(len(places)):
        record, open_digits, in_bracket = data[offsets[row] : offsets[row + 1]], 0, False
        for byte in record:
            in_bracket = (in_bracket | (byte == OPEN_BRACKET)) & (byte != CLOSE_BRACKET)
            open_digits ^= int((byte >= ZERO) & (byte <= NINE) & (not in_bracket)) << int(byte & 15)
        if open_digits and places[row] == SOUND:
            places[row] = len(record) - 1
