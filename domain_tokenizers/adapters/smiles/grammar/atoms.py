"""How an atom is spelled, and how many bonds RDKit lets it have."""

import numpy as np

from ....engine import Array
from ....engine.compile.patterns import Pattern, Threads

PERIODIC_TABLE = (
    "* H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb "
    "Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au "
    "Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts "
    "Og"
)
ELEMENTS = PERIODIC_TABLE.split()
AROMATIC_ELEMENTS = ["b", "c", "n", "o", "p", "s", "se", "as", "te", "si"]
HYDROGEN, CARBON, NITROGEN, OXYGEN, SULFUR, IODINE = map(ELEMENTS.index, "HCNOSI")
CHLORINE, BROMINE = ELEMENTS.index("Cl"), ELEMENTS.index("Br")

_NONMETALS = "* H He B C N O F Ne Si P S Cl Ar As Se Br Kr Te I Xe At Rn"

UNLIMITED = 99
# RDKit does not limit the elements that are not named here.
_MOST_BONDS = {
    0: "He Ne Ar Kr Rn",
    1: "H F Cl Br Cs Fr",
    2: "Be O",
    3: "B N Al Ga In",
    4: "C Si Ge Sn Pb",
    5: "P As Sb Bi I At",
    6: "S Se Te Po Xe",
}
# In an aromatic ring an atom has its lowest valence. Any that is not named here has no place in one.
_AROMATIC_BONDS = {2: "O S Se Te", 3: "B N P As Sb", 4: "C Si Ge"}
# As anions these keep their high valences, less the charge.
_HYPERVALENT = ("P", "S", "As", "Se")
MOST_CHARGE = 9
IMPOSSIBLE = -1

_CHIRALITY = r"@(?:@|TH[12]|AL[12]|SP[1-3]|TB(?:1[0-9]?|20?|[3-9])|OH(?:[12][0-9]?|30?|[4-9]))?"
_BRACKET_ATOM = (
    rf"(?:0|[1-9][0-9]{{0,2}})?(?:H|(?:{'|'.join(ELEMENTS[2:] + AROMATIC_ELEMENTS)}|\*)(?:{_CHIRALITY})?)(?:H[0-9]?)?"
    r"(?:\+\+|--|[-+](?:0|[1-9][0-9]?)?)?(?::(?:0|[1-9][0-9]{0,3}))?\]"
)
NO_BRACKET, BRACKET_START = 0, 1


def _atomic_numbers() -> Array:
    """By the first letter of an element, and its second or 0."""
    numbers = np.zeros((128, 128), np.int8)
    for symbol in ELEMENTS + AROMATIC_ELEMENTS:
        first, second = symbol.ljust(2, "\0").encode()
        numbers[first, second] = ELEMENTS.index(symbol.capitalize())
    return numbers


def _valences() -> Array:
    """By whether the atom is aromatic, its atomic number, and its charge plus MOST_CHARGE."""
    most = {symbol: bonds for bonds, symbols in _MOST_BONDS.items() for symbol in symbols.split()}
    aromatic = {symbol: bonds for bonds, symbols in _AROMATIC_BONDS.items() for symbol in symbols.split()}
    valences = np.full((2, len(ELEMENTS), 2 * MOST_CHARGE + 1), IMPOSSIBLE, np.int8)
    for number, symbol in enumerate(ELEMENTS):
        for charge in range(max(-MOST_CHARGE, number + 1 - len(ELEMENTS)), min(MOST_CHARGE, max(number, 1)) + 1):
            # An ion bonds like the element that has as many electrons.
            alike = ELEMENTS[number - charge]
            bonds = most.get(alike, 0 if alike == "*" else UNLIMITED) if symbol in most else UNLIMITED
            if symbol in _HYPERVALENT and charge < 0 and alike not in _HYPERVALENT:
                bonds = most[symbol] + charge
            elif (symbol, charge) == ("H", -1):
                bonds = 2
            in_ring = aromatic.get(alike, IMPOSSIBLE) if abs(charge) < 2 else IMPOSSIBLE
            valences[:, number, charge + MOST_CHARGE] = bonds, in_ring
    return valences


def _bracket_automaton() -> tuple[Array, Array]:
    """What follows a `[`: the next state by state and character, and the fewest characters that close each state."""
    pattern = Pattern(_BRACKET_ATOM)
    alphabet = sorted(set(PERIODIC_TABLE + "0123456789@+-:]") - {" "})
    states: list[Threads] = [(), pattern.start]
    rows = []
    for threads in states:
        rows.append([NO_BRACKET] * 128)
        for character in alphabet:
            following = pattern.advance(threads, character)[1]
            if following not in states:
                states.append(following)
            rows[-1][ord(character)] = states.index(following)
    moves = np.array(rows, np.int16)
    lengths = np.where(moves[:, ord("]")] != NO_BRACKET, 1, UNLIMITED)
    for _ in states:
        lengths = np.minimum(lengths, 1 + lengths[moves].min(axis=1))
    return moves, lengths


IS_METAL = ~np.isin(ELEMENTS, _NONMETALS.split())
ATOMIC_NUMBERS, VALENCES = _atomic_numbers(), _valences()
BRACKET_MOVES, BRACKET_LENGTHS = _bracket_automaton()
