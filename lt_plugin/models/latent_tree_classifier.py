"""Registers `latent_tree_classifier`, which predicts a label for a sentence or a pair."""

from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import TextFieldTensors
from allennlp.models import Model
from torch import Tensor

from lt_plugin.data.readers.sentences import SENTENCE_NAMES
from lt_plugin.files.formats.columns import PAIR
from lt_plugin.models.latent_tree_model import LatentTreeModel, Metadata
from lt_plugin.text.sentence import SINGLE


@Model.register("latent_tree_classifier")
class LatentTreeClassifier(LatentTreeModel):
    """Classifies one sentence, or a pair if the `sentences` reader found pairs in training.

    Unlike `basic_classifier`, it uses, scores and predicts trees. See `LatentTreeModel` for the
    parameters.
    """

    default_predictor = "latent_tree_classifier"

    def forward(  # type: ignore[override]
        self,
        sentence: TextFieldTensors | None = None,
        label: Tensor | None = None,
        metadata: Metadata = None,
        premise: TextFieldTensors | None = None,
        hypothesis: TextFieldTensors | None = None,
    ) -> dict[str, Any]:
        """`logits` and `probs` (batch, labels); `loss` with labels; `trees` in evaluation."""
        texts = [text for text in (sentence, premise, hypothesis) if text is not None]
        if len(texts) != len(self.sentence_names):
            raise ConfigurationError(
                f"the model takes {' and '.join(self.sentence_names)}, and the data has "
                f"{'pairs' if len(texts) > 1 else 'single sentences'}; see the reader's `columns`"
            )
        task = self.task()
        logits, parse = task(self.prepare(task, texts, label, metadata), self.dropout_rate)
        return self.outputs(task, logits, parse, label, metadata)

    def _sentence_names(self) -> tuple[str, ...]:
        if SENTENCE_NAMES not in self.vocab.get_namespaces():
            return SINGLE
        names = set(self.vocab.get_token_to_index_vocabulary(SENTENCE_NAMES))
        if names not in (set(PAIR), set(SINGLE)):
            raise ConfigurationError("the data has both single sentences and pairs")
        return PAIR if names == set(PAIR) else SINGLE
