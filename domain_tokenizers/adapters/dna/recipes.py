"""Published DNA and RNA tokenizers whose files do not say all. The others load as their stock class."""

from tokenizers import pre_tokenizers

from ...bridge.saved.files import VOCAB_FILE, SavedFiles
from ...bridge.saved.recipes import (
    BERT_ROLES,
    Recipe,
    byte_level_decoder,
    characters,
    fused,
    multimolecule,
    roles,
    split,
    upper_case,
)
from ...engine.compile.patterns import longest_of


def _byte_tokens() -> tuple[str, ...]:
    """Each byte as `ByteLevel` spells it. The two with a role stay themselves, so that no other text spells them."""
    stand_ins = iter(sorted(letter for letter in pre_tokenizers.ByteLevel.alphabet() if ord(letter) > 255))
    printable = set(pre_tokenizers.ByteLevel.alphabet())
    tokens = [chr(byte) if chr(byte) in printable else next(stand_ins) for byte in range(256)]
    return ("\x00", "\x01", *tokens[2:])


def _tags_and_blocks(files: SavedFiles) -> object:
    tags = longest_of(token for token in files.vocab if token.startswith("<"))
    return split(rf"{tags}|[A-Z]{{1,{files.config.get('k', 6)}}}|[\s\S]")


HYENADNA = Recipe(
    "HyenaDNA",
    classes=("HyenaDNATokenizer",),
    vocab=("[CLS]", "[SEP]", "[BOS]", "[MASK]", "[PAD]", "[RESERVED]", "[UNK]", *"ACGTN"),
    pre_tokenizer=characters,
    decoder=fused,
    frame=(None, "sep_token"),
    is_python_class=True,
    roles=BERT_ROLES | roles(bos="[BOS]", eos="[SEP]"),
    settings={"padding_side": "left"},
)

RECIPES = (
    HYENADNA,
    HYENADNA.but("Caduceus", classes=("CaduceusTokenizer",), normalizer=upper_case()),
    Recipe(
        "Evo",
        classes=("ByteTokenizer",),
        keys=("byte_level",),
        expects={"byte_level": True},
        vocab=_byte_tokens(),
        model="BPE",
        pre_tokenizer=lambda files: pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        decoder=byte_level_decoder,
        is_python_class=True,
        roles=roles(eos="\x00", pad="\x01"),
        notation={"case": "upper", "swap": "UT"},
    ),
    Recipe(
        "GENERator",
        classes=("DNAKmerTokenizer",),
        tokens=("<oov>", "<s>"),
        vocab=VOCAB_FILE,
        pre_tokenizer=_tags_and_blocks,
        decoder=fused,
        frame=("bos_token", None),
        is_python_class=True,
        roles=roles(unk="<oov>", bos="<s>", eos="</s>", pad="<pad>", mask="<mask>"),
    ),
    multimolecule("RnaTokenizer", {"replace_T_with_U": True}, T="U"),
    multimolecule("DnaTokenizer", {"replace_U_with_T": True}, U="T"),
)
