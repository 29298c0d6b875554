"""The masking noise of DPLM2's discrete diffusion, and the weights of its loss."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...engine import IGNORED_LABEL, Array
from ..tracks import Track

# For each task, which of a row's two random steps the structure and the sequence get. NO_NOISE leaves a track whole.
FIRST, SECOND, NO_NOISE = range(3)
STEPS_OF_TASK = {
    "single_track": (FIRST, SECOND),
    "folding": (FIRST, NO_NOISE),
    "inverse_folding": (NO_NOISE, SECOND),
    "joint": (FIRST, FIRST),
    "independent": (FIRST, SECOND),
}
DEFAULT_TASKS = dict.fromkeys(("single_track", "folding", "inverse_folding", "joint"), 1.0)
TIMESTEPS = 500


class Noise:
    def __init__(self, tracks: Sequence[Track], tasks: str | Mapping[str, float] | None, timesteps: int) -> None:
        weights = {tasks: 1.0} if isinstance(tasks, str) else dict(tasks or DEFAULT_TASKS)
        if not weights.keys() <= STEPS_OF_TASK.keys() or min(weights.values()) < 0 or not sum(weights.values()):
            raise ValueError(f"tasks must be among {', '.join(STEPS_OF_TASK)}, with positive weights; got {tasks!r}")
        if timesteps < 1:
            raise ValueError(f"timesteps must be at least 1, not {timesteps}")
        self.shares = {task: weight / sum(weights.values()) for task, weight in weights.items()}
        self.timesteps = timesteps
        self._mask_ids = np.array([track.mask_id for track in tracks])[:, None]
        content = np.concatenate([track.ids for track in tracks])
        # One spare entry stands for all higher ids.
        self._is_content = np.bincount(content, minlength=content.max() + 2) > 0

    def __call__(self, clean: Array, random: np.random.Generator) -> dict[str, Array]:
        """Noises rows of `two_track`, whose halves are the structure and the sequence."""
        count = len(clean)
        halves = clean.reshape(count, 2, -1)
        is_content = self._is_content.take(halves, mode="clip")
        has_track = np.count_nonzero(is_content, axis=2) > 0

        tasks = random.choice(list(self.shares), count, p=list(self.shares.values()))
        tasks = np.where(has_track.all(axis=1), tasks, "single_track")
        drawn = random.integers(1, self.timesteps + 1, (count, 3))
        drawn[:, NO_NOISE] = 0
        steps = np.take_along_axis(drawn, np.array([STEPS_OF_TASK[task] for task in tasks]), axis=1) * has_track
        levels = steps / self.timesteps

        can_mask = is_content & (steps > 0)[:, :, None]
        margins = np.where(can_mask, random.random(halves.shape) - levels[:, :, None], np.inf)
        # At least one mask a row, or the row has no loss.
        is_masked = can_mask & (margins <= np.maximum(margins.min(axis=(1, 2), keepdims=True), 0))
        weights = (self.timesteps - (steps - 1)) / self.timesteps
        return {
            "input_ids": np.where(is_masked, self._mask_ids, halves).reshape(clean.shape),
            "labels": np.where(is_masked, halves, IGNORED_LABEL).reshape(clean.shape),
            "loss_weights": (weights.astype(np.float32)[:, :, None] * is_masked).reshape(clean.shape),
            "noise_levels": levels.astype(np.float32),
            "single_modality": tasks == "single_track",
        }
