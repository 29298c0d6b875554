"""A loss for `Trainer` that uses a batch's `loss_weights`, and skips gaps in its labels."""

from typing import TYPE_CHECKING

import torch

from ..adapters.rows import DROPPED_COLUMNS
from ..engine import IGNORED_LABEL

if TYPE_CHECKING:
    from transformers import PreTrainedModel
    from transformers.utils import ModelOutput

Arguments = tuple[object, ...]


class WeightedLoss:
    """`Trainer(model, ..., compute_loss_func=WeightedLoss(model))`: the mean over the labels of weight times loss.

    Trainer hands a loss function only the labels, so a hook on the model takes the weights out of its inputs.
    """

    def __init__(self, model: "PreTrainedModel") -> None:
        self._config = model.config
        self._predicts_next = model.can_generate() and not model.config.is_encoder_decoder
        self._is_language_model = model.get_output_embeddings() is not None
        self._weights: torch.Tensor | None = None
        model.register_forward_pre_hook(self._take_weights, with_kwargs=True)

    def _take_weights(
        self, _model: torch.nn.Module, args: Arguments, inputs: dict[str, torch.Tensor]
    ) -> tuple[Arguments, dict[str, torch.Tensor]]:
        inputs = dict(inputs)
        self._weights = inputs.pop("loss_weights", None)
        return args, inputs

    def __call__(
        self, outputs: "ModelOutput", labels: torch.Tensor, num_items_in_batch: torch.Tensor | int | None = None
    ) -> torch.Tensor:
        if self._weights is None and self._is_language_model and torch.is_grad_enabled():
            raise ValueError(f"the batch has no 'loss_weights'. {DROPPED_COLUMNS}")
        logits = outputs["logits"].float()
        labels = labels.to(logits.device)
        weights = torch.ones_like(labels) if self._weights is None else self._weights.to(logits.device)
        if self._predicts_next:
            logits, labels, weights = logits[:, :-1], labels[:, 1:], weights[:, 1:]

        is_counted = labels != IGNORED_LABEL
        is_given = ~labels.isnan() if labels.is_floating_point() else is_counted
        loss = (self._losses(logits, labels, is_given) * weights[is_given]).sum() / is_given.sum().clamp(min=1)
        if num_items_in_batch is None:
            return loss
        # Trainer adds up the batches of a step, so each gives its share.
        return loss * is_counted.sum() / torch.as_tensor(num_items_in_batch).clamp(min=1)

    def _losses(self, logits: torch.Tensor, labels: torch.Tensor, is_given: torch.Tensor) -> torch.Tensor:
        """Chosen as transformers chooses: by the number of outputs, the labels' dtype and `problem_type`."""
        functions, is_one_number = torch.nn.functional, logits.shape[-1] == 1
        if not labels.is_floating_point() and not is_one_number:
            return functions.cross_entropy(logits[is_given], labels[is_given], reduction="none")
        if logits.numel() != labels.numel():
            raise ValueError(
                f"the model has {logits.shape[-1]} outputs, but the labels are floats of shape {list(labels.shape)}. "
                "If they are classes, name them: LabelCollator(..., classes=[0, 1])."
            )
        problem = self._config.problem_type or ("regression" if is_one_number else "multi_label_classification")
        function = functions.mse_loss if problem == "regression" else functions.binary_cross_entropy_with_logits
        return function(logits.reshape(labels.shape)[is_given], labels[is_given].float(), reduction="none")
