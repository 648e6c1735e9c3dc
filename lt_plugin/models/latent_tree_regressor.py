"""The `latent_tree_regressor` model."""

from collections.abc import Sequence
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.models import Model
from torch import Tensor

from lt_plugin.models.latent_tree_classifier import LatentTreeClassifier
from lt_plugin.models.metrics import Correlation
from lt_plugin.pipeline.sentence import Example


class ScoreScale(torch.nn.Module):
    """The mean and standard deviation of all the scores that training has seen."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("count", "mean", "variance"):
            self.register_buffer(name, torch.zeros(()))

    @property
    def deviation(self) -> Tensor:
        return torch.where(self.variance > 0, self.variance.sqrt(), torch.ones_like(self.variance))

    def update(self, scores: Tensor) -> None:
        """Adds the scores that are not NaN, by Welford's method."""
        rows = (~scores.isnan()).sum()
        count = (self.count + rows).clamp(min=1)
        mean = self.mean + (scores - self.mean).nansum() / count
        squares = self.count * self.variance + ((scores - self.mean) * (scores - mean)).nansum()
        self.variance.copy_(squares / count)
        self.mean.copy_(mean)
        self.count.add_(rows)


@Model.register("latent_tree_regressor")
class LatentTreeRegressor(LatentTreeClassifier):
    """Predicts a `score` for one sentence or a pair. `label` holds the gold one, or NaN.

    The network works in standard deviations from the training scores' mean, so scores may have
    any scale. The loss is the squared error in those units. See `LatentTreeModel` for the
    parameters.
    """

    default_predictor = "latent_tree_regressor"
    answer_fields = ("score",)

    def _set_up_outputs(self) -> None:
        self.labels = ["score"]
        self.scale = ScoreScale()
        self._correlation = Correlation()

    def _outputs(self, logits: Tensor, label: Tensor | None) -> dict[str, Any]:
        if label is not None and not label.is_floating_point():
            raise ConfigurationError("the model takes scores: set the reader's `target` to score")
        if label is not None and self.training:
            self.scale.update(label)
        return {"score": self.scale.mean + self.scale.deviation * logits[:, 0].float()}

    def _has_label(self, label: Tensor) -> Tensor:
        return ~label.isnan()

    def _row_losses(self, logits: Tensor, label: Tensor) -> Tensor:
        target = ((label - self.scale.mean) / self.scale.deviation).nan_to_num()
        return (logits[:, 0] - target) ** 2

    def _score(self, output: dict[str, Any], label: Tensor, examples: Sequence[Example]) -> None:
        if not self.training:
            self._saw_labels = True
            self._correlation(output["score"], label)

    def _answers(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        return {"score": output_dict["score"].tolist()}

    def _task_metrics(self, reset: bool) -> dict[str, float]:
        return self._correlation.get_metric(reset)
