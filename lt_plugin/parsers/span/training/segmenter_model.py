"""Registers `segmenter`, the model that teaches a span parser to find words and sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor

from lt_plugin.models.metrics import Means
from lt_plugin.nn.segmenter import Characters, SegmenterNetwork
from lt_plugin.parsers.span.encoder.features import PretrainedFeatures
from lt_plugin.parsers.span.segmenter.boundaries import Boundaries, classes_of
from lt_plugin.parsers.span.segmenter.learnt import (
    LearntSegmenter,
    SegmenterHead,
    classes_by_rules,
    count_letters,
)
from lt_plugin.parsers.span.segmenter.paragraphs import Paragraph, agreement
from lt_plugin.parsers.span.training.model import SpanParserModel


@Model.register("segmenter")
class SegmenterModel(SpanParserModel):
    """A span parser that stays as it is, and a segmenter that learns from the parser's encoder.

    The other parameters are those of the parser's own run, whose weights are the `pretrained_file`.

    # Parameters

    scripts, segmenter_layer :
        See `SegmenterHead`.
    """

    def __init__(
        self, vocab: Vocabulary, scripts: list[str], segmenter_layer: int = 3, **kwargs: Any
    ) -> None:
        super().__init__(vocab, **kwargs)
        features = self.parser.features
        if not isinstance(features, PretrainedFeatures):
            raise ConfigurationError("a segmenter needs a parser with a pretrained encoder")
        if not 1 <= segmenter_layer <= max(features.layers):
            raise ConfigurationError(f"segmenter_layer must be from 1 to {max(features.layers)}")
        self.parser.requires_grad_(False)
        head = SegmenterHead(SegmenterNetwork(features.output_dim), segmenter_layer, scripts)
        self.parser.segmenter_head, self._segmenter = head, LearntSegmenter(features, head)
        self._encoded: dict[str, Characters] = {}
        self._letters = count_letters("")
        self._scores = Means("words", "sentences")

    def forward(self, paragraphs: Sequence[Paragraph]) -> dict[str, Any]:  # type: ignore[override]
        """`loss`, the mean over the characters. In evaluation it scores the segments too."""
        texts = [paragraph.text for paragraph in paragraphs]
        if new := [text for text in texts if text not in self._encoded]:
            self._encode(new)
        logits = self._segmenter.head.network([self._encoded[text] for text in texts])
        if not self.training:
            self._score_segments(
                paragraphs, logits.detach().softmax(1).cpu().split(list(map(len, texts)))
            )
        classes = torch.from_numpy(np.concatenate([classes_of(*each) for each in paragraphs]))
        return {"loss": torch.nn.functional.cross_entropy(logits, classes.to(logits.device))}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        """The F1 of whole `words` and of whole `sentences`, and `f1`, their mean."""
        scores = self._scores.get_metric(reset)
        return scores and scores | {"f1": sum(scores.values()) / len(scores)}

    def _encode(self, texts: Sequence[str]) -> None:
        """The encoder is frozen, so it reads each text only once."""
        encoded = self._segmenter.characters(texts, list(map(classes_by_rules, texts)))
        for text, each in zip(texts, encoded, strict=True):
            self._encoded[text] = each._replace(vectors=each.vectors.half().cpu())
        if self.training:
            self._letters += count_letters("".join(texts))
            known = self._segmenter.head.letter_counts  # A recovered run has counted them before.
            known.copy_(known.maximum(self._letters.to(known)))

    def _score_segments(
        self, paragraphs: Sequence[Paragraph], probabilities: Sequence[Tensor]
    ) -> None:
        for (text, true), own in zip(paragraphs, probabilities, strict=True):
            found = Boundaries.predicted(text, own.numpy(), classes_by_rules(text)).segments(text)
            for name, counts in agreement(found, true).items():
                self._scores.add(name, *counts)
