"""The `latent_tree_nli` model."""

from typing import Any

from allennlp.data import TextFieldTensors
from allennlp.models import Model
from torch import Tensor

from lt_plugin.models.latent_tree_model import LatentTreeModel, Metadata


@Model.register("latent_tree_nli")
class LatentTreeNli(LatentTreeModel):
    """Classifies [s1; s2; s1 ⊙ s2; (s1 − s2)²], with one encoder for both sentences.

    See `LatentTreeModel` for the parameters.
    """

    default_predictor = "latent_tree_nli"

    def forward(  # type: ignore[override]
        self,
        premise: TextFieldTensors,
        hypothesis: TextFieldTensors,
        label: Tensor | None = None,
        metadata: Metadata = None,
    ) -> dict[str, Any]:
        """`logits` and `probs` (batch, labels); `loss` with labels; `trees` in evaluation."""
        return self._classify([premise, hypothesis], label, metadata)
