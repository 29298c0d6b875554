"""Proteins for the ESM checkpoints (Lin et al.), with exactly the ids of transformers' `EsmTokenizer`.

So a run of symbols outside the vocabulary is one unknown: `MJJK` has three tokens.
"""

from collections.abc import Callable, Sequence

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from ...engine.compile.patterns import longest_of
from ...registry import register
from ..base import DomainTokenizer
from ..files import Fasta
from ..tracks import Track, content_track
from .rows import ProteinRows


@register
class ProteinTokenizer(DomainTokenizer):
    """Has no preset: load a checkpoint, such as `facebook/esm2_t6_8M_UR50D`. `parse` shows an unknown as X."""

    domain = "proteins (ESM)"
    roles = {f"{role}_token": f"<{role}>" for role in ("cls", "pad", "eos", "unk", "mask")}
    examples = ("MKTAYIAKQR", "ACDEFGHIKLMNPQRSTVWYXBUZO")
    signature = frozenset({*"ACDEFGHIKLMNPQRSTVWY", "<null_1>", *roles.values()})
    replaces = ("EsmTokenizer",)
    inline_roles = ("unk_token",)
    file_format = "fasta"
    file_formats = (Fasta(),)
    column_names = ("sequence", "seq", "protein", "text")
    row_forms = ProteinRows()
    pairs_like_python_backend = True

    @classmethod
    def backend_from_vocab(cls, vocab: dict[str, int]) -> Tokenizer:
        backend = Tokenizer(models.WordLevel(vocab, "<unk>"))
        backend.add_special_tokens(list(cls.roles.values()))
        # Python's `str.split`, which the stock class uses, also splits at four control characters.
        spaces, residues = Regex(r"[\s\x1c-\x1f]"), Regex(longest_of(vocab.keys() - cls.roles.values()))
        splits = [pre_tokenizers.Split(spaces, "removed"), pre_tokenizers.Split(residues, "isolated")]
        backend.pre_tokenizer = pre_tokenizers.Sequence(splits)
        frame = [(token, backend.token_to_id(token)) for token in ("<cls>", "<eos>")]
        backend.post_processor = processors.TemplateProcessing("<cls> $A <eos>", "<cls> $A <eos> $B:1 <eos>:1", frame)
        return backend

    def from_text(self, text: str) -> str:
        return text.replace(self.unk_token, "X")

    def is_text(self, string: str) -> bool:
        return False

    def record_reader(self, sample: Sequence[str]) -> Callable[[str], str]:
        # In files, lower case marks low confidence or an insertion, and not another residue.
        return lambda record: record if "<" in record else record.upper()

    def tracks(self) -> list[Track]:
        return [content_track(self, str.isalpha)]
