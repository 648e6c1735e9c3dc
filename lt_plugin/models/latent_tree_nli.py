"""Registers `latent_tree_nli`, the paper's model of natural language inference."""

from typing import Any

from allennlp.data import TextFieldTensors
from allennlp.models import Model
from torch import Tensor

from lt_plugin.models.latent_tree_model import LatentTreeModel, Metadata
from lt_plugin.pipeline.task.task_model import TaskModel


@Model.register("latent_tree_nli")
class LatentTreeNli(LatentTreeModel):
    """Classifies [s1; s2; s1 ⊙ s2; (s1 − s2)²], with one encoder for both sentences.

    The maths is the four lines of `TaskModel.forward`, which an exported model runs too. See
    `LatentTreeModel` for the parameters.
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
        task: TaskModel = self.task()
        batch = self.prepare(task, [premise, hypothesis], label, metadata)
        logits, parse = task(batch, self.dropout_rate)  # Embeds, encodes, combines, classifies.
        return self.outputs(task, logits, parse, label, metadata)
