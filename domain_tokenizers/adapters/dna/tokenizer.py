"""DNA and RNA. The presets' tokens are lower case, as in the published vocabulary; values are upper case."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ...bridge.decoding import as_ids
from ...bridge.tokenizer import strings
from ...engine import IGNORED_LABEL, Array, Ragged
from ...engine.texts import Texts
from ...registry import register
from ..base import DomainTokenizer, bundled
from ..files import Fasta
from ..notation import WRITTEN_TOKEN, Notation, upper_symbols
from ..symbols import characters
from ..tracks import Track, content_track
from ..vocabulary import bare
from . import bases
from .augmentation import OtherStrand
from .recipes import RECIPES
from .rows import LOOKS_LIKE_VALUE, DnaRows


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
    recipes = RECIPES
    inline_roles = ("unk_token",)
    file_formats = (Fasta(),)
    column_names = ("sequence", "seq", "dna", "rna", "text")
    row_forms = DnaRows()
    augmenter = OtherStrand()
    ambiguity_codes = bases.AMBIGUITY_CODES

    @classmethod
    def recognizes(cls, vocab: dict[str, int]) -> bool:
        return bases.is_nucleotide_vocabulary(vocab)

    def infer_notation(self) -> Notation:
        return bases.notation_of(self.backend_tokenizer)

    def from_text(self, text: str) -> str:
        return upper_symbols(self.notation.read(text, self.unk_token, "N"))

    def looks_like_value(self, cell: str) -> bool:
        return LOOKS_LIKE_VALUE.fullmatch(cell) is not None

    def tracks(self) -> list[Track]:
        """The bases, without ambiguity codes and gaps. Where U has an id beside T, neither replaces the other."""
        plain, uracil = (set(self.engine.backend.normalize(self.notation.fold(part))) for part in ("ACGT", "U"))
        added = {token for token in self.get_added_vocab() if not bases.is_bases(token)}
        track = content_track(self, lambda token: token in added or set(bare(token) or "-") <= plain)
        rna = content_track(self, (uracil - plain).__contains__)
        return [track, rna] if len(rna.ids) else [track]

    @property
    def complement_map(self) -> dict[int, int]:
        """Each id to that of its reverse complement, as strand-equivariant models take it. Specials stay."""
        return bases.complement_ids(self.engine.decoder.tokens, self.engine.decoder.special_ids)

    def reverse_complement(self, ids: ArrayLike) -> Array:
        """The other strand of a row or a padded batch. Padding and the start and end tokens stay where they are.

        Where the other strand splits into other tokens, it is encoded from its bases, and may be of another length.

        >>> load("dna").reverse_complement([2, 4, 4, 5, 3, 0]).tolist()
        [2, 6, 7, 7, 3, 0]
        """
        rows, size = as_ids(ids), self.engine.size
        outside = ((rows < 0) | (rows >= size)) & (rows != IGNORED_LABEL)
        if outside.any():
            raise ValueError(f"id {rows[outside][0]} is outside the vocabulary of {size} tokens")
        frame = self._ids_of_roles("pad_token", "bos_token", "eos_token", "cls_token", "sep_token")
        is_fixed = np.isin(rows, [IGNORED_LABEL, *frame])
        if (complements := self.engine.remembered("complements", self._complements)) is not None:
            return np.where(is_fixed, rows, complements[np.maximum(bases.mirror(rows, is_fixed), 0)])
        if (rows == IGNORED_LABEL).any():
            raise ValueError("labels have no other strand under this vocabulary, since it splits into other tokens")
        others = self._other_strands_anew(*np.atleast_2d(rows, is_fixed))
        if rows.ndim == 1:
            return others[0]
        if self.pad_token != self.eos_token:
            others = [row[row != self.pad_token_id] for row in others]
        return Ragged.from_rows(others).padded(self.pad_token_id, left=self.padding_side == "left")[0]

    def _complements(self) -> Array | None:
        """By id, where the other strand is the same tokens mirrored."""
        return np.array(list(self.complement_map.values())) if self._mirrors_by_token() else None

    def _mirrors_by_token(self) -> bool:
        """True of single bases and of overlapping k-mers. `dna-6mer` is defined so."""
        is_lookup = self.engine.spec["model"]["type"] == "WordLevel"
        if self.notation.overlap or (is_lookup and self.notation.is_identity):
            return True
        return not any(len(token) > 1 and bases.is_bases(bare(token)) for token in self.engine.vocab)

    def _other_strands_anew(self, rows: Array, is_fixed: Array) -> list[Array]:
        """Each stretch between fixed tokens is decoded, turned round and encoded again."""
        stretches, is_border = [], np.diff(is_fixed, prepend=True, append=True)
        for row, borders in zip(rows, is_border, strict=True):
            # In turn fixed and not, from a fixed one that may be empty.
            stretches.append([row[start:end] for start, end in pairwise([0, *borders.nonzero()[0].tolist(), len(row)])])
        texts = [self.render(bases.other_strand(self.parse(ids))) for row in stretches for ids in row[1::2]]
        encoded = iter(self.encode_ragged(texts, add_special_tokens=False).rows())
        for row in stretches:
            row[1::2] = [next(encoded) for _ in row[1::2]]
        return [np.concatenate(row, dtype=np.int64) for row in stretches]

    def loss_weights(self, texts: Sequence[str], soft_masked: float = 0.1) -> Array:
        """A float32 weight for each id of `tok(texts, padding=True)`, once each text is rendered.

        Lower-case bases weigh `soft_masked`, a k-mer the mean of its bases, and unknown bases and padding 0.

        >>> load("dna").loss_weights(["AcN"], soft_masked=0.5).tolist()
        [[1.0, 1.0, 0.5, 0.0, 1.0]]
        """
        values = [text if self.is_text(text) else "".join(text.split()) for text in strings(texts)]
        if any(("[" in value or "<" in value) and WRITTEN_TOKEN.search(value) for value in values):
            raise ValueError("loss_weights takes plain sequences, without special tokens written in them")
        rows, starts, ends = self.engine.locate(Texts(list(map(self.render, values))), add_special_tokens=True)
        # The same texts in the case of the values, and with a gap for a filler.
        letters = characters(list(map(replace(self.notation, case=None, swap="", filler=" ").write, values)))
        first = np.repeat(letters.offsets[:-1], rows.lengths)
        weights = bases.mean_weights(letters.ids, first + starts, first + ends, soft_masked)
        weights[np.isin(rows.ids, self._ids_of_roles("unk_token"))] = 0

        padded = np.empty((len(values), int(rows.lengths.max(initial=0))), np.float32)
        Ragged(weights, rows.offsets).pad_into(padded, 0, self.padding_side == "left")
        return padded
