"""Published SMILES tokenizers whose files do not say all. The others load as their stock class."""

from tokenizers import Regex, normalizers, pre_tokenizers

from ...bridge.saved.files import VOCAB_FILE, SavedFiles
from ...bridge.saved.recipes import BERT, Recipe, only_matches, split

# The atom-wise rule of Schwaller et al. Each model adds its own ring labels of three digits or more.
_ATOM_WISE = r"\[[^\]]+\]|Br?|Cl?|>>?|%[0-9]{2}|[-NOSPFIbcnosp().=#+\\/:~@?*$0-9]"
# The fields of a bracket atom, in their order.
_FIELDS = (
    r"\[[\[>]?[0-9]*",
    r"(?:[A-Z][a-z]?|as|se|[bcnops*])",
    r"(?:@(?:@|AL|OH|SP|T[BH])?[0-9]{0,2})?",
    r"(?:H[0-9]?)?",
    r"(?:[-+]{1,2}[0-9]{0,2})?",
)


def _bracket_first(files: SavedFiles) -> object:
    """smirk misplaces unmatched text that stands before a bracket atom, such as the >> of a mapped reaction.

    Before an isotope it is lost. Otherwise one character becomes a second [, and more become an unknown after the [.
    """
    unmatched = r"[^-BCFINOPSbcnopslr*.=#$:/\\%()0-9\[\]]"
    changes = {rf"{unmatched}+\[(?![^0-9])": "[", rf"{unmatched}{{2,}}\[": "[>", rf"{unmatched}\[": "[["}
    return normalizers.Sequence([normalizers.Replace(Regex(old), new) for old, new in changes.items()])


def _atoms_then_fields(files: SavedFiles) -> object:
    """Fields are cut off from the right, so that what is left always starts with the bracket that marks an atom."""
    atoms = split(r"Br?|Cl?|[-FINOPSbcnops*.=#$:/\\%()0-9]|\[[^\]\n]*\]")
    fields = [split("".join(_FIELDS[:count]), "merged_with_previous") for count in range(len(_FIELDS), 1, -1)]
    return pre_tokenizers.Sequence([atoms, *fields, split(r"\[>", "merged_with_previous"), split(r"[\[\]0-9]")])


RECIPES = (
    Recipe(
        "rxnfp",
        classes=(None, "SmilesTokenizer"),
        # BERT's rule splits at brackets, so it could never reach such a token.
        tokens=("[CLS]", "[SEP]", "[nH]"),
        vocab=VOCAB_FILE,
        pre_tokenizer=only_matches(rf"%\([0-9]{{3}}\)|\||{_ATOM_WISE}"),
        frame=("cls_token", "sep_token"),
        roles=BERT.roles,
        settings=BERT.settings,
    ),
    Recipe("SAFE", keys=("custom_pre_tokenizer",), pre_tokenizer=only_matches(rf"%\([0-9]{{1,5}}\)|{_ATOM_WISE}")),
    Recipe(
        "smirk",
        keys=("outer", "inner"),
        tokens=("@@", "Cl"),
        normalizer=_bracket_first,
        pre_tokenizer=_atoms_then_fields,
    ),
    Recipe("MoLFormer", classes=("MolformerTokenizer",)),
)
