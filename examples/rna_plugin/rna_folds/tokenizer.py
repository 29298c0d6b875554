"""One token a base, then a bar, then one token a structure mark: "GAAC|(..)"."""

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors

import domain_tokenizers as dt

from . import folds
from .files import Vienna
from .folds import Fold, as_fold

SPECIALS = ["[PAD]", "[UNK]", "[BOS]", "[EOS]", "[MASK]"]
BASES, MARKS, BAR = "ACGU", "(.)", "|"


def build() -> Tokenizer:
    vocab = {token: token_id for token_id, token in enumerate([*SPECIALS, *BASES, *MARKS, BAR])}
    backend = Tokenizer(models.WordLevel(vocab, unk_token="[UNK]"))
    backend.add_special_tokens(SPECIALS)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    backend.post_processor = processors.TemplateProcessing("[BOS] $A [EOS]", None, [("[BOS]", 2), ("[EOS]", 3)])
    backend.decoder = decoders.Fuse()
    return backend


def fold_of(value: Fold | str) -> Fold:
    return as_fold(value) if isinstance(value, str) else as_fold(*value)


class FoldRows(dt.RowForms):
    second_track = dt.SecondTrack(("structure", "dot_bracket"), join=as_fold, split=fold_of)


@dt.register
class FoldTokenizer(dt.DomainTokenizer):
    domain = "RNA with its structure"
    presets = {"rna-folds": build}
    roles = {f"{token.strip('[]').lower()}_token": token for token in SPECIALS}
    examples = (Fold("GGGAAACCC", "(((...)))"), Fold("ACGU"))
    column_names = ("sequence", "rna")
    row_forms = FoldRows()
    file_formats = (Vienna(),)
    answer_marker = BAR

    def render(self, value: Fold | str) -> str:
        return BAR.join(track for track in fold_of(value) if track is not None)

    def from_text(self, text: str) -> Fold:
        return as_fold(*text.split(BAR, 1))

    def is_text(self, string: str) -> bool:
        return BAR in string

    def tracks(self) -> list[dt.Track]:
        return [dt.content_track(self, symbols.__contains__) for symbols in (BASES, MARKS)]

    def draw(self, value: Fold) -> list[list[tuple[str, str]]]:
        return folds.draw(value)
