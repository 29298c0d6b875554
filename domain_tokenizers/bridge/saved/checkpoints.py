"""Reads a tokenizer that somebody else saved: its pipeline as stock parts, and the roles of its tokens."""

import json
from collections.abc import Sequence

from tokenizers import AddedToken, Tokenizer, models, normalizers, processors

from ..framing import FIRST, SECOND, outer_tokens, write_template
from .files import MERGES_FILE, STAMP, TOKENIZER_FILE, VOCABULARY_FILES, SavedFiles, Stamp, parse_backend
from .recipes import ESM, ROBERTA, Recipe, stock_recipe

# What tokens are usually called, best first.
USUAL_NAMES = {
    "pad_token": ("[PAD]", "<pad>", "<|pad|>", "<PAD>", "<|padding|>"),
    "unk_token": ("[UNK]", "<unk>", "<UNK>"),
    "mask_token": ("[MASK]", "<mask>", "<MASK>", "<|mask|>"),
    "cls_token": ("[CLS]", "<cls>"),
    "sep_token": ("[SEP]", "<sep>"),
    "bos_token": ("[BOS]", "<bos>", "<s>", "<|bos|>", "<BOS>", "[CLS]", "<cls>", "<|endoftext|>"),
    "eos_token": ("[EOS]", "<eos>", "</s>", "<|eos|>", "<EOS>", "[SEP]", "<|endoftext|>"),
}
_STOCK_KEYS = ("version", "truncation", "padding", "added_tokens", "normalizer", "post_processor", "decoder", "model")


def find_recipe(files: SavedFiles, recipes: Sequence[Recipe], adapter_name: str) -> Recipe:
    class_name = None if files.class_name == adapter_name and not files.has_foreign_code else files.class_name
    recipe = next((recipe for recipe in recipes if recipe.fits(files)), None) or stock_recipe(files, class_name)
    if recipe is None:
        if class_name is None:
            files.require(*VOCABULARY_FILES)
        cause = f"its class {class_name} is code, which is never run" if class_name else "no file names its class"
        raise ValueError(
            f"cannot reproduce the ids of {files.source}: it has no {TOKENIZER_FILE} to say how a text is split, "
            f"and {cause}"
        )
    for name, expected in recipe.expects.items():
        if files.config.get(name, expected) != expected:
            raise ValueError(
                f"cannot reproduce the ids of {files.source}: it sets {name}={files.config[name]!r}, "
                f"and the tokenizer of {recipe.name} is restated only for {expected!r}"
            )
    return recipe


def load_options(files: SavedFiles, recipe: Recipe, own_roles: dict[str, str]) -> dict[str, object]:
    """What `from_pretrained` must be given, beyond the files."""
    named = files.named_roles
    is_restated = recipe.is_python_class and (not isinstance(recipe.vocab, str) or files.path(recipe.vocab))
    if recipe.vocab != TOKENIZER_FILE and (is_restated or not files.path(TOKENIZER_FILE)):
        backend = _build(files, recipe)
    else:
        backend = _mend(files, recipe)
    lent = _missing_roles(backend, named, recipe, own_roles)

    stamp = Stamp(unnamed={role: token for role, token in lent.items() if named.get(role, token) is None})
    if recipe.notation:
        stamp["notation"] = dict(recipe.notation)
    if isinstance(recipe.vocab, str) and recipe.vocab != TOKENIZER_FILE:
        stamp["vocab_file"] = recipe.vocab
    stamp["python_pairs"] = recipe.is_python_class
    settings = {name: value for name, value in recipe.settings.items() if name not in files.config}
    options = {**settings, **lent, "tokenizer_object": backend, STAMP: stamp}
    if recipe.vocab == TOKENIZER_FILE and recipe.pre_tokenizer:
        # These makers' classes go by the backend alone, and their other files contradict it.
        options["added_tokens_decoder"] = backend.get_added_tokens_decoder()
    return options


def _mend(files: SavedFiles, recipe: Recipe) -> Tokenizer:
    """The tokenizer.json, with a stock pre-tokenizer where the makers have one of their own."""
    if recipe.vocab != TOKENIZER_FILE or recipe.pre_tokenizer is None:
        return files.backend()
    spec = {key: files.spec.get(key) for key in _STOCK_KEYS}
    backend = parse_backend(json.dumps(spec), files.require(TOKENIZER_FILE))
    backend.pre_tokenizer = recipe.pre_tokenizer(files)
    if recipe.normalizer:
        own = [] if backend.normalizer is None else [backend.normalizer]
        backend.normalizer = normalizers.Sequence([*own, recipe.normalizer(files)])
        # Added tokens are found first, so that the recipe's normalizer cannot touch them.
        added = backend.get_added_tokens_decoder().values()
        backend.add_tokens([AddedToken(**token.__getstate__() | {"normalized": False}) for token in added])
    return backend


def _build(files: SavedFiles, recipe: Recipe) -> Tokenizer:
    if not isinstance(recipe.vocab, str):
        files.vocab = {token: token_id for token_id, token in enumerate(recipe.vocab)}
    else:
        files.vocab = files.read_vocab(recipe.vocab)
    roles = {role: token for role, token in recipe.roles.items() if token in files.vocab} | files.named_roles
    backend = Tokenizer(_model(files, recipe, roles.get("unk_token")))
    for name in ("normalizer", "pre_tokenizer", "decoder"):
        if part := getattr(recipe, name):
            setattr(backend, name, part(files))

    is_roberta = recipe is ROBERTA
    # RoBERTa's mask swallows the space before it.
    swallowing = roles.get("mask_token") if is_roberta else None
    specials = [token for token in roles.values() if token in files.vocab]
    backend.add_special_tokens([AddedToken(token, lstrip=token == swallowing, special=True) for token in specials])
    _add_declared_tokens(backend, files, recipe)

    start, end = (roles.get(role) if role else None for role in recipe.frame)
    for token in filter(None, (start, end)):
        if backend.token_to_id(token) is None:
            raise ValueError(f"cannot reproduce the ids of {files.source}: its vocabulary lacks {token}")
    if is_roberta and start and end:
        frame = [(token, backend.token_to_id(token)) for token in (end, start)]
        backend.post_processor = processors.RobertaProcessing(*frame, add_prefix_space=False)
    else:
        single = [(token, 0) for token in (start, FIRST, end) if token]
        write_template(backend, single, single + [(token, 1) for token in (SECOND, end) if token])
    return backend


def _model(files: SavedFiles, recipe: Recipe, unk_token: str | None) -> object:
    if recipe.model != "BPE":
        return getattr(models, recipe.model)(files.vocab, unk_token=unk_token)
    if not isinstance(recipe.vocab, str):
        return models.BPE(files.vocab, [])
    paths = files.require(recipe.vocab), files.require(MERGES_FILE)
    try:
        return models.BPE.from_file(*paths)
    except Exception as error:  # `tokenizers` raises nothing more specific.
        raise ValueError(f"{paths[1]} is damaged, or does not go with {recipe.vocab}: {error}") from None


def _add_declared_tokens(backend: Tokenizer, files: SavedFiles, recipe: Recipe) -> None:
    """The tokens that fine-tuning added. Each must get the id that the files state."""
    # EsmTokenizer looks for added tokens and its own at once, and the backend looks for added tokens first.
    words = [token for token in files.vocab if recipe is ESM and not token.startswith("<")]
    inner_letters = {letter for word in words for letter in word[1:]}
    for token_id, token in sorted(files.added_tokens.items()):
        if token.content not in files.vocab and token.content[:1] in inner_letters:
            raise ValueError(
                f"cannot reproduce the ids of {files.source}: its added token {token.content!r} "
                "can start inside a k-mer, where stock parts would split a text differently"
            )
        backend.add_tokens([token])
        if backend.token_to_id(token.content) != token_id:
            raise ValueError(
                f"cannot reproduce the ids of {files.source}: its files give {token.content!r} the id {token_id}, "
                f"but the vocabulary puts it at {backend.token_to_id(token.content)}"
            )


def _missing_roles(
    backend: Tokenizer, named: dict[str, str | None], recipe: Recipe, own_roles: dict[str, str]
) -> dict[str, str]:
    """Collators and `generate` need to know which tokens pad, mask and end. No token is added for that."""
    # To name any other token would make it one that is found anywhere in a text, and so change the ids.
    added = {token.content for token in backend.get_added_tokens_decoder().values()}
    roles = {role: token for role, token in own_roles.items() if token in added and role in USUAL_NAMES}
    roles |= {role: name for role, names in USUAL_NAMES.items() for name in reversed(names) if name in added}
    roles |= {role: token for role, token in recipe.roles.items() if backend.token_to_id(token) is not None}
    roles |= {role: token for role, token in named.items() if token is not None}
    outer = zip(("bos_token", "eos_token"), outer_tokens(backend), strict=True)
    roles |= {role: token for role, token in outer if token in added and token is not None}
    if either := roles.get("eos_token") or roles.get("pad_token"):
        roles = {"eos_token": either, "pad_token": either} | roles
    return {role: token for role, token in roles.items() if token != named.get(role)}
