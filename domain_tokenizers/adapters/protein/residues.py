"""Amino acids, and how a vocabulary spells them."""

from collections.abc import Collection

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from ..notation import Notation, best_notation
from ..vocabulary import alphabet_and_words, bare, mostly

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
# Selenocysteine and pyrrolysine are residues. B, J, X and Z are ambiguity codes.
RESIDUES = frozenset(f"{AMINO_ACIDS}UO")
ESM_TOKENS = ("<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-", "<null_1>", "<mask>")
# SaProt follows each residue with its letter of Foldseek's structure alphabet, or with #.
PAIRS = Notation(width=1, separator="#", terminated=True, annotations=AMINO_ACIDS.lower())


def build_preset() -> Tokenizer:
    """ESM-2's ids. It takes lower case, and each unknown symbol keeps its place."""
    backend = Tokenizer(models.WordLevel({token: token_id for token_id, token in enumerate(ESM_TOKENS)}, "<unk>"))
    backend.add_special_tokens(["<cls>", "<pad>", "<eos>", "<unk>", "<mask>"])
    capitals = [normalizers.Replace(token.lower(), token) for token in ESM_TOKENS if token.isupper()]
    backend.normalizer = normalizers.Sequence(capitals)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"\S"), "removed", invert=True)
    frame = [("<cls>", 0), ("<eos>", 2)]
    backend.post_processor = processors.TemplateProcessing("<cls> $A <eos>", "<cls> $A <eos> $B:1 <eos>:1", frame)
    backend.decoder = decoders.Fuse()
    return backend


def is_protein_vocabulary(vocab: Collection[str]) -> bool:
    alphabet, words = alphabet_and_words(vocab)
    if not set("".join(words or alphabet)) >= set(AMINO_ACIDS):
        return False
    if words:
        is_pairs = "A#" in words and mostly("[A-Z#][a-z#]", words)
        return is_pairs or (mostly(f"[{AMINO_ACIDS}X]+", words) and not mostly("[ACGTN]+", words))
    # English in capitals has an apostrophe, or every letter and no gap.
    signs = alphabet - set("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    return signs <= set(".-*|?12#_") and ("J" not in alphabet or bool(signs & set("-*")))


def holds_residues(token: str, notation: Notation) -> bool:
    """Whether a token is one or more residues, none of them ambiguous."""
    letters = token[:1] if notation.annotations else bare(token)
    return bool(letters) and set(letters.swapcase() if notation.case == "lower" else letters) <= RESIDUES


def notation_of(backend: Tokenizer) -> Notation:
    return best_notation(backend, f"M{AMINO_ACIDS}KT", [Notation(), Notation(width=1), PAIRS])
