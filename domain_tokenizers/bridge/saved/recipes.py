"""A published tokenizer restated as stock parts, and the recipes of transformers' own classes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import prod
from typing import Any, Literal

from tokenizers import Regex, decoders, normalizers, pre_tokenizers

from ...engine.compile.patterns import escape, longest_of
from .files import BPE_VOCAB_FILE, TOKENIZER_FILE, VOCAB_FILE, SavedFiles

# Makes a normalizer, a pre-tokenizer or a decoder of `tokenizers`.
Part = Callable[[SavedFiles], object]


@dataclass(frozen=True)
class Recipe:
    """How a family of checkpoints is known, and what their files leave unsaid."""

    name: str

    # Every condition that is given must hold.
    classes: tuple[str | None, ...] = ()  # The class that the files name, without "Fast". None if they name none.
    tokens: tuple[str, ...] = ()  # Tokens of the vocabulary.
    keys: tuple[str, ...] = ()  # Keys of the makers' own in tokenizer_config.json or tokenizer.json.
    # The options of the makers' class that are restated. A checkpoint with another value is refused.
    expects: Mapping[str, object] = field(default_factory=dict)

    vocab: str | tuple[str, ...] = TOKENIZER_FILE  # A file's name or, where the class holds them, the tokens.
    model: Literal["WordLevel", "WordPiece", "BPE"] = "WordLevel"
    normalizer: Part | None = None
    pre_tokenizer: Part | None = None
    decoder: Part | None = None
    frame: tuple[str | None, str | None] = (None, None)  # The roles of the tokens before and after a text.
    is_python_class: bool = False  # It reads no tokenizer.json, and treats pairs in its own way.

    roles: Mapping[str, str] = field(default_factory=dict)  # For tokens that exist, where the files name none.
    settings: Mapping[str, object] = field(default_factory=dict)  # Load options, likewise.
    notation: Mapping[str, object] = field(default_factory=dict)  # What the vocabulary does not show.

    def but(self, name: str, **changes: Any) -> Recipe:
        return replace(self, name=name, **changes)

    def fits(self, files: SavedFiles) -> bool:
        if self.classes and files.class_name not in self.classes:
            return False
        # Where no class is named, a tokenizer.json says more than a list of tokens.
        if self.classes and files.class_name is None and (files.path(TOKENIZER_FILE) or not files.path(VOCAB_FILE)):
            return False
        if not all(key in files.own_keys for key in self.keys):
            return False
        return all(token in files.vocab for token in self.tokens)


def roles(**tokens: str) -> dict[str, str]:
    return {f"{role}_token": token for role, token in tokens.items()}


def split(pattern: str, behavior: str = "isolated", invert: bool = False) -> object:
    return pre_tokenizers.Split(Regex(pattern), behavior, invert=invert)


def characters(files: SavedFiles) -> object:
    return split(r"[\s\S]")


def only_matches(pattern: str) -> Part:
    """As `re.findall`: the text between the matches is dropped."""
    return lambda files: split(pattern, "removed", invert=True)


def upper_case(**swaps: str) -> Part:
    """No stock part gives upper case, so each letter of the vocabulary is replaced. `swaps` follow, as T="U"."""

    def build(files: SavedFiles) -> object:
        letters = {token: token for token in files.vocab if len(token) == 1 and token.isupper()} | swaps
        changes = {old.lower(): new for old, new in letters.items()} | swaps
        return normalizers.Sequence([normalizers.Replace(old, new) for old, new in sorted(changes.items())])

    return build


def fused(files: SavedFiles) -> object:
    return decoders.Fuse()


def byte_level_decoder(files: SavedFiles) -> object:
    return decoders.ByteLevel()


def longest_tokens(vocab: Collection[str]) -> object:
    """The rule of `EsmTokenizer`: the longest token from the left, and white space only separates."""
    # Python's `str.split` also splits at four control characters.
    return pre_tokenizers.Sequence([split(r"[\s\x1c-\x1f]", "removed"), split(_longest_pattern(vocab))])


def _longest_pattern(vocab: Collection[str]) -> str:
    """Thousands of k-mers are written as a few classes, where the longest tokens hold every combination."""
    tags = [token for token in vocab if token.startswith("<")]
    words = sorted(set(vocab) - set(tags), key=len, reverse=True)
    longest = next((list(group) for _, group in groupby(words, key=len)), [])
    columns = [sorted(set(column)) for column in zip(*longest, strict=True)]
    if len(columns) < 2 or prod(map(len, columns)) != len(longest):
        return longest_of(vocab)
    kmer = "".join(f"[{''.join(map(escape, column))}]" for column in columns)
    others = [*tags, *words[len(longest) :]]
    return f"{kmer}|{longest_of(others)}" if others else kmer


def _bert_normalizer(files: SavedFiles) -> object:
    # No model was trained on a vocabulary of capitals with its text in lower case, whatever the default says.
    has_lower_case = any(token.islower() for token in files.vocab if not token.startswith(("[", "<")))
    return normalizers.BertNormalizer(
        handle_chinese_chars=files.config.get("tokenize_chinese_chars", True),
        strip_accents=files.config.get("strip_accents"),
        lowercase=has_lower_case and files.config.get("do_lower_case", True),
    )


def _gpt2_split(files: SavedFiles) -> object:
    return pre_tokenizers.ByteLevel(add_prefix_space=files.config.get("add_prefix_space", False))


_ESM_ROLES = roles(cls="<cls>", pad="<pad>", eos="<eos>", unk="<unk>", mask="<mask>")
BERT_ROLES = roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")

BERT = Recipe(
    "BERT",
    classes=("BertTokenizer", "ElectraTokenizer", "ConvBertTokenizer", "DNATokenizer"),
    tokens=("[CLS]", "[SEP]", "[UNK]"),
    expects={"do_basic_tokenize": True, "never_split": None},
    vocab=VOCAB_FILE,
    model="WordPiece",
    normalizer=_bert_normalizer,
    pre_tokenizer=lambda files: pre_tokenizers.BertPreTokenizer(),
    decoder=lambda files: decoders.WordPiece(),
    frame=("cls_token", "sep_token"),
    roles=BERT_ROLES,
    settings={"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]},
)
ESM = Recipe(
    "ESM",
    classes=("EsmTokenizer",),
    tokens=("<cls>", "<unk>"),
    vocab=VOCAB_FILE,
    pre_tokenizer=lambda files: longest_tokens(files.vocab.keys() - _ESM_ROLES.values()),
    frame=("cls_token", "eos_token"),
    is_python_class=True,
    roles=_ESM_ROLES,
)
ROBERTA = Recipe(
    "RoBERTa",
    classes=("RobertaTokenizer", "BartTokenizer", "LongformerTokenizer"),
    tokens=("<s>", "</s>", "Ġ"),
    vocab=BPE_VOCAB_FILE,
    model="BPE",
    pre_tokenizer=_gpt2_split,
    decoder=byte_level_decoder,
    frame=("cls_token", "sep_token"),
    roles=roles(bos="<s>", cls="<s>", eos="</s>", sep="</s>", unk="<unk>", pad="<pad>", mask="<mask>"),
)
GPT2 = Recipe(
    "GPT-2",
    classes=("GPT2Tokenizer",),
    tokens=("<|endoftext|>",),
    vocab=BPE_VOCAB_FILE,
    model="BPE",
    pre_tokenizer=_gpt2_split,
    decoder=byte_level_decoder,
    roles=roles(bos="<|endoftext|>", eos="<|endoftext|>", unk="<|endoftext|>"),
)


def multimolecule(class_name: str, expects: Mapping[str, object], **swaps: str) -> Recipe:
    """The classes of the package multimolecule, one for each kind of sequence."""
    return ESM.but(
        "multimolecule",
        classes=(class_name,),
        tokens=("<cls>", "<null>"),
        expects={"nmers": 1, "codon": False, "do_upper_case": True, **expects},
        normalizer=upper_case(**swaps),
        pre_tokenizer=characters,
    )


# By the `model_type` in config.json.
STOCK_RECIPES = {"bert": BERT, "esm": ESM, "roberta": ROBERTA, "gpt2": GPT2}
AS_IT_IS = Recipe("tokenizer.json")


def stock_recipe(files: SavedFiles, class_name: str | None) -> Recipe | None:
    """Goes by the class, then by a tokenizer.json, then by the model's type, then by the special tokens."""
    if named := next((recipe for recipe in STOCK_RECIPES.values() if class_name in recipe.classes), None):
        return named
    if files.path(TOKENIZER_FILE):
        return AS_IT_IS
    if class_name is not None:
        return None
    readable = {kind: recipe for kind, recipe in STOCK_RECIPES.items() if files.path(str(recipe.vocab))}
    by_tokens = (recipe for recipe in readable.values() if files.vocab.keys() >= set(recipe.tokens))
    return readable.get(files.model_config.get("model_type", "")) or next(by_tokens, None)
