"""Proteins for DPLM2 (Wang et al.): a track of structure codes, then a track of amino acids.

Departures from the published tokenizer: `<mask_struct>` is 8228 and not 8229, an unknown residue is `<unk_aa>`,
and a bad code raises, because the codes after it could be read in a shifted frame.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import BatchEncoding, PreTrainedTokenizer, PreTrainedTokenizerBase

from ...bridge.tensors import as_tensors
from ...engine import Array, Policy
from ...registry import register
from ..base import DomainTokenizer, bundled
from ..protein.rows import LOOKS_LIKE_VALUE
from ..rows import Value
from ..tracks import Track, content_track
from .files import StructureFasta
from .grammar import Dplm2Grammar
from .proteins import SPELLED_CODES, Protein, as_protein, framed, read_tracks, render_tracks, residue_count, stretch
from .rows import Dplm2Rows

PUBLISHED_MASK_ID = 8229
TASKS = ("joint", "folding", "inverse_folding", "co_generation")
STRUCTURE_TYPE, SEQUENCE_TYPE, PAD_TYPE = range(3)


class _PreTrainedTokenizerType(PreTrainedTokenizer):
    """Gives the published class's type and helper methods, without a second copy of the vocabulary."""

    __init__ = PreTrainedTokenizerBase.__init__
    special_tokens_pattern, token_type_ids_pattern, token_type_ids_include_special_tokens = None, "bert_style", True


@register
class DPLM2Tokenizer(DomainTokenizer, _PreTrainedTokenizerType):
    """The text carries its own cls and eos tokens, so `add_special_tokens` adds none."""

    domain = "proteins with structure (DPLM2)"
    presets = bundled("dplm2")
    roles = {
        f"{track}_{role}_token": f"<{role}_{track}>"
        for track in ("aa", "struct")
        for role in ("cls", "eos", "unk", "mask")
    } | {
        "pad_token": "<pad>",
        "bos_token": "<cls_aa>",
        "eos_token": "<eos_aa>",
        "unk_token": "<unk_aa>",
        "mask_token": "<mask_aa>",
    }
    examples = (Protein("MKTAYIAK", [0, 42, 8191, 7, 7, 1234, 4096, 1]), Protein("ACDEFGHIKLMNPQRSTVWYXBUZO"))
    signature = frozenset({*roles.values(), *SPELLED_CODES})
    inline_roles = ("aa_cls_token", "aa_eos_token", "aa_unk_token", "struct_cls_token", "struct_eos_token")
    file_formats = (StructureFasta(),)
    column_names = ("sequence", "aa_seq", "seq", "protein", "text")
    row_forms = Dplm2Rows()
    ambiguity_codes = "XBZ"
    answer_marker = "<cls_"
    policy = Policy(refused_starts="0123456789", advice="A structure code has four digits, from 0000 to 8191.")

    @classmethod
    def backend_from_vocab(cls, vocab: dict[str, int]) -> Tokenizer:
        if missing := sorted(cls.signature - vocab.keys()):
            raise ValueError(f"vocab.txt is damaged: it lacks {len(missing)} of DPLM2's tokens, such as {missing[0]}")
        backend = Tokenizer(models.WordLevel(vocab, cls.roles["unk_token"]))
        backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"<null_1>|[0-9]{1,4}|\S"), "removed", invert=True)
        backend.add_special_tokens(sorted(set(cls.roles.values())))
        return backend

    @property
    def _token_to_id(self) -> dict[str, int]:
        """DPLM2's own code reads this."""
        return self.engine.vocab

    def batch_encode_plus(self, batch_text_or_text_pairs: Sequence[str], **kwargs: object) -> BatchEncoding:
        """`tok(...)` under the name that DPLM2's scripts call, which transformers 5 dropped."""
        return self(batch_text_or_text_pairs, **kwargs)

    def _current_ids(self, ids: Array) -> Array:
        is_free = self.engine.size <= PUBLISHED_MASK_ID
        return np.where(ids == PUBLISHED_MASK_ID, self.struct_mask_token_id, ids) if is_free else ids

    def convert_ids_to_tokens(self, ids: ArrayLike, skip_special_tokens: bool = False) -> str | list[str]:
        return super().convert_ids_to_tokens(self._current_ids(np.asarray(ids)).tolist(), skip_special_tokens)

    def render(self, value: Value) -> str:
        """
        >>> load("dplm2").render(Protein("MK", [7, 42]))
        '<cls_struct>00070042<eos_struct><cls_aa>MK<eos_aa>'
        """
        return "".join(render_tracks(as_protein(value)))

    def from_text(self, text: str) -> Protein:
        return read_tracks(text)

    def is_text(self, string: str) -> bool:
        return string.lstrip().startswith("<cls_")

    def looks_like_value(self, cell: str) -> bool:
        return cell.startswith("<cls_") or LOOKS_LIKE_VALUE.fullmatch(cell) is not None

    def tracks(self) -> list[Track]:
        """Indexed by `type_ids`."""
        return [
            content_track(self, str.isdigit, "struct_mask_token"),
            content_track(self, lambda token: token.isalpha() and token not in self.ambiguity_codes, "aa_mask_token"),
        ]

    def grammar(self) -> Dplm2Grammar:
        return Dplm2Grammar()

    def two_track(
        self, proteins: Sequence[Value], task: str = "joint", return_tensors: str | None = "np"
    ) -> BatchEncoding:
        """The model's inputs: structure in the left half of each row and sequence in the right, each padded.

        "folding" masks the structure, "inverse_folding" the sequence, "co_generation" both. A protein may also
        bring masks of its own, as a motif does. Where some is masked and some is given, `partial_mask` is True at what
        is held fixed. Rows keep their order.
        """
        if task not in TASKS:
            raise ValueError(f"task must be one of {', '.join(TASKS)}; got {task!r}")
        masked = (task in ("folding", "co_generation"), task in ("inverse_folding", "co_generation"))
        texts = [
            text for row, protein in enumerate(proteins) for text in _task_tracks(as_protein(protein, row), masked, row)
        ]
        halves, _ = self.encode_ragged(texts, add_special_tokens=False).padded(self.pad_token_id)
        ids = halves.reshape(len(proteins), 2 * halves.shape[1])
        types = np.tile(np.repeat([STRUCTURE_TYPE, SEQUENCE_TYPE], halves.shape[1]), (len(ids), 1))
        types[ids == self.pad_token_id] = PAD_TYPE
        fields = {"input_ids": ids, "type_ids": types, "attention_mask": (types != PAD_TYPE).astype(np.int64)}
        is_mask = (ids == self.struct_mask_token_id) | (ids == self.aa_mask_token_id)
        if not all(masked) and (any(masked) or is_mask.any()):
            fields["partial_mask"] = np.isin(types, np.flatnonzero(np.logical_not(masked))) & ~is_mask
        return BatchEncoding(as_tensors(fields, return_tensors))

    def crop(
        self, proteins: Sequence[Value], length: int, seed: int | np.random.Generator | None = None
    ) -> list[Protein]:
        """A random stretch of at most `length` residues of each protein, the same in both tracks."""
        if length < 1:
            raise ValueError(f"length must be at least 1, not {length}")
        generator, cropped = np.random.default_rng(seed), []
        for row, value in enumerate(proteins):
            protein = as_protein(value, row)
            start = int(generator.integers(max(residue_count(protein) - length, 0) + 1))
            cropped.append(stretch(protein, start, start + length))
        return cropped


def _task_tracks(protein: Protein, masked: tuple[bool, bool], row: int) -> list[str]:
    texts = [
        framed(track, f"<mask_{track}>" * residue_count(protein)) if is_masked else text
        for track, text, is_masked in zip(("struct", "aa"), render_tracks(protein), masked, strict=True)
    ]
    if any(masked) and not all(texts):
        raise ValueError(
            f"protein {row} lacks the {'sequence' if masked[0] else 'structure'} that this task starts from"
        )
    return texts
