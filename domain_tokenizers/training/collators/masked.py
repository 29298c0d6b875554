"""Masked language modelling."""

from collections.abc import Sequence

import numpy as np

from ...adapters.base import DomainTokenizer
from ...adapters.rows import Row
from ...engine import IGNORED_LABEL, Array, Ragged
from ...engine.ragged import offsets_of
from ...engine.runtime import kernel
from .sequences import SequenceCollator

NO_TRACK = -1


class MaskedLMCollator(SequenceCollator):
    """Picks each content token with `mlm_probability`. Of those, by default 80% are masked and 10% replaced.

    Special, layout, unknown and ambiguous tokens are never picked, and a replacement comes from the same track.
    Where tokens overlap, as DNABERT's k-mers do, they are picked in runs of k: neighbours would give one away.
    """

    def __init__(
        self,
        tokenizer: DomainTokenizer,
        mlm_probability: float = 0.15,
        seed: int | None = None,
        *,
        augment: bool = False,
        mask_replace_prob: float = 0.8,
        random_replace_prob: float = 0.1,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
    ) -> None:
        super().__init__(tokenizer, seed, augment, max_length, pad_to_multiple_of)
        shares = (mlm_probability, mask_replace_prob, random_replace_prob, mask_replace_prob + random_replace_prob)
        if not all(0 <= share <= 1 for share in shares):
            raise ValueError(
                "mlm_probability, mask_replace_prob, random_replace_prob and the last two's sum must be 0 to 1"
            )
        tracks = tokenizer.tracks()
        if any(track.mask_id is None for track in tracks):
            raise ValueError(
                f"this tokenizer has no mask token. Load it with dt.load({str(tokenizer.name_or_path)!r}, "
                "mask_token='[MASK]'), which appends one, and give the model len(tokenizer) embeddings."
            )
        self.mlm_probability = mlm_probability
        self.mask_replace_prob, self.random_replace_prob = mask_replace_prob, random_replace_prob

        # One spare entry stands for every token that is added later.
        self._track_of = np.full(tokenizer.engine.size + 1, NO_TRACK)
        for index, track in enumerate(tracks):
            self._track_of[track.ids] = index
        self._mask_ids = np.array([track.mask_id for track in tracks])
        self._pool = Ragged(np.concatenate([track.ids for track in tracks]), offsets_of([len(t.ids) for t in tracks]))

    def collate(self, rows: Sequence[Row]) -> dict[str, Array]:
        parts = self._parts(rows)
        batch = self._batch(self._cut_inside_frame(self._token_rows(parts, **self._token_types(parts))), "labels")
        ids, labels, random = batch["input_ids"], batch["labels"], self.random
        labels.fill(IGNORED_LABEL)
        picked = self._pick_runs(ids.size, random)
        chances = float(self.mask_replace_prob), float(self.random_replace_prob)
        tracks = self._track_of, self._mask_ids, *self._pool
        kernel(_mask, len(picked))(ids.ravel(), labels.ravel(), picked, random.random(len(picked)), *chances, *tracks)
        return batch

    def _pick_runs(self, count: int, random: np.random.Generator) -> Array:
        run = self.tokenizer.notation.context + 1
        if run == 1:
            return self._pick(count, self.mlm_probability, random)
        # Runs may overlap, and a place stays clear only if none of those that could cover it starts.
        ends = self._pick(count + run - 1, 1 - (1 - self.mlm_probability) ** (1 / run), random)
        return np.unique((ends[:, None] - np.arange(run)).clip(0, count - 1))

    @staticmethod
    def _pick(count: int, chance: float, random: np.random.Generator) -> Array:
        """Independent picks among `count` places. Drawing the gaps takes a random number a pick, not one a place."""
        picks, end = [np.empty(0, np.int64)], -1
        while chance and end < count:
            gaps = random.standard_exponential(int((count - end) * chance * 1.05) + 32)
            gaps /= -np.log1p(-chance) if chance < 1 else np.inf
            picks.append(end + np.cumsum(np.minimum(gaps, count).astype(np.int64) + 1))
            end = picks[-1][-1]
        picked = np.concatenate(picks)
        return picked[: picked.searchsorted(count)]


def _mask(
    ids: Array,
    labels: Array,
    picked: Array,
    fates: Array,
    mask_chance: float,
    replace_chance: float,
    track_of: Array,
    mask_ids: Array,
    content: Array,
    starts: Array,
) -> None:
    """A fate is from 0 to 1. The lowest are masked, and the highest also choose their replacement."""
    for pick in range(len(picked)):
        place, fate = picked[pick], fates[pick]
        track = track_of[min(ids[place], len(track_of) - 1)]
        if track == NO_TRACK:
            continue
        labels[place] = ids[place]
        if fate < mask_chance:
            ids[place] = mask_ids[track]
        elif 1 - fate <= replace_chance:
            size = starts[track + 1] - starts[track]
            ids[place] = content[starts[track] + min(int((1 - fate) / replace_chance * size), size - 1)]
