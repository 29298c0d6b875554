"""DNA and RNA. Tokens are lower case, as in the published vocabulary; values are upper case."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...bridge.decoding import as_ids
from ...engine import IGNORED_LABEL, Array, Ragged
from ...engine.ragged import offsets_of
from ...registry import register
from ..base import DomainTokenizer, bundled
from ..files import Fasta
from .rows import DnaRows

COMPLEMENT = str.maketrans("acgturykmbdhvACGTURYKMBDHV", "tgcaayrmkvhdbTGCAAYRMKVHDB")
NUCLEOTIDE_CODES = frozenset("acgtunryswkmbdhv-")


@register
class DnaTokenizer(DomainTokenizer):
    """Under `dna` and `dna-6mer`, U comes back as T and every ambiguity code as N. `dna-iupac` loses only case."""

    domain = "DNA and RNA"
    presets = bundled("dna", "dna-iupac", "dna-6mer")
    roles = {
        "pad_token": "[PAD]",
        "unk_token": "[UNK]",
        "bos_token": "[BOS]",
        "eos_token": "[EOS]",
        "mask_token": "[MASK]",
    }
    examples = ("GATTACA", "ACGTNNACGTACGTA")
    signature = frozenset({"a", "c", "g", "t", "[PAD]", "[UNK]", "[BOS]", "[EOS]"})
    inline_roles = ("unk_token",)
    file_format = "fasta"
    file_formats = (Fasta(),)
    column_names = ("sequence", "seq", "dna", "rna", "text")
    row_forms = DnaRows()
    ambiguity_codes = "NRYSWKMBDHV"

    @classmethod
    def recognizes(cls, vocab: dict[str, int]) -> bool:
        # A vocabulary for English has the signature too.
        return super().recognizes(vocab) and not {"e", "l", "p"} & vocab.keys()

    def from_text(self, text: str) -> str:
        return (text.replace(self.unk_token, "N") if self.unk_token else text).upper()

    def record_reader(self, sample: Sequence[str]) -> Callable[[str], str] | None:
        return self.row_forms.cell_reader(sample)

    @property
    def complement_map(self) -> dict[int, int]:
        """Each id to that of its reverse complement, as strand-equivariant models take it. Specials stay."""
        decoder, mapping = self.engine.decoder, {}
        ids = {token: token_id for token_id, token in enumerate(decoder.tokens)}
        for token, token_id in ids.items():
            is_bases = token and token_id not in decoder.special_ids and set(token.lower()) <= NUCLEOTIDE_CODES
            opposite = token.translate(COMPLEMENT)[::-1] if token and is_bases else token
            if opposite not in ids:
                raise ValueError(f"the vocabulary has {token!r} but not its reverse complement {opposite!r}")
            mapping[token_id] = ids[opposite]
        return mapping

    def reverse_complement(self, ids: Any) -> Array:
        """The other strand of a row or a padded batch. Padding and the start and end tokens stay where they are.

        >>> load("dna").reverse_complement([2, 4, 4, 5, 3, 0]).tolist()
        [2, 6, 7, 7, 3, 0]
        """
        ids, mapping = as_ids(ids), self.complement_map
        outside = ((ids < 0) | (ids >= len(mapping))) & (ids != IGNORED_LABEL)
        if outside.any():
            raise ValueError(f"id {ids[outside][0]} is outside the vocabulary of {len(mapping)} tokens")
        fixed = np.isin(ids, [IGNORED_LABEL, *self._ids_of_roles("pad_token", "bos_token", "eos_token", "sep_token")])
        width = ids.shape[-1]
        index = np.arange(width)
        fixed_before = np.maximum.accumulate(np.where(fixed, index, -1), axis=-1)
        fixed_after = np.minimum.accumulate(np.where(fixed, index, width)[..., ::-1], axis=-1)[..., ::-1]
        mirrored = np.take_along_axis(ids, fixed_before + fixed_after - index, axis=-1)
        return np.where(fixed, ids, np.array(list(mapping.values()))[np.maximum(mirrored, 0)])

    def loss_weights(self, texts: Sequence[str], soft_masked: float = 0.1) -> Array:
        """A float32 weight for each id of `tok(texts, padding=True)`.

        Lower-case bases weigh `soft_masked`, a k-mer the mean of its bases, and unknown bases and padding 0.

        >>> load("dna").loss_weights(["AcN"], soft_masked=0.5).tolist()
        [[1.0, 1.0, 0.5, 0.0, 1.0]]
        """
        rows = self.encode_ragged(texts := ["".join(text.split()) for text in texts])
        symbols = np.frombuffer("".join(texts).encode("ascii", "replace"), np.uint8)
        bounds = offsets_of(self.engine.decoder.widths[rows.ids])
        if bounds[-1] != len(symbols):
            raise ValueError("loss_weights takes plain sequences, without special tokens written in them")
        weight_of = np.zeros(256)
        weight_of[list(b"ACGTU")], weight_of[list(b"acgtu")] = 1, soft_masked
        totals, widths = np.diff(np.append(0, np.cumsum(weight_of[symbols]))[bounds]), np.diff(bounds)
        weights = np.where(widths > 0, totals / np.maximum(widths, 1), 1) * (rows.ids != self.unk_token_id)

        padded = np.empty((len(texts), int(rows.lengths.max(initial=0))), np.float32)
        Ragged(weights.astype(np.float32), rows.offsets).pad_into(padded, 0, self.padding_side == "left")
        return padded
