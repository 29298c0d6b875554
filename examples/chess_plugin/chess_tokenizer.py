"""Chess games as UCI moves, such as "e2e4 e7e5": one token a square, and one for a promotion."""

import re

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

import domain_tokenizers as dt

SPECIALS = ["[PAD]", "[UNK]", "[BOS]", "[EOS]", "[MASK]"]
SQUARES = [file + rank for rank in "12345678" for file in "abcdefgh"]


def build() -> Tokenizer:
    vocab = {token: token_id for token_id, token in enumerate([*SPECIALS, *SQUARES, *"qrbn"])}
    backend = Tokenizer(models.WordLevel(vocab, unk_token="[UNK]"))
    backend.add_special_tokens(SPECIALS)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"[a-h][1-8]|\S"), "removed", invert=True)
    backend.post_processor = processors.TemplateProcessing("[BOS] $A [EOS]", None, [("[BOS]", 2), ("[EOS]", 3)])
    backend.decoder = decoders.Fuse()
    return backend


@dt.register
class ChessTokenizer(dt.DomainTokenizer):
    domain = "chess games (UCI)"
    presets = {"chess": build}
    roles = {f"{token.strip('[]').lower()}_token": token for token in SPECIALS}
    examples = ("e2e4 e7e5 g1f3", "a7a8b b7b5")
    signature = frozenset(SQUARES)

    def from_text(self, text: str) -> str:
        return re.sub(r"((?:[a-h][1-8]){2}(?:[qrbn](?![1-8]))?)", r"\1 ", text).strip()
