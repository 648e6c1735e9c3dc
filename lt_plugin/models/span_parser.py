"""The `span_parser` model."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model
from torch import Tensor
from torch.nn.functional import cross_entropy

from lt_plugin import nn
from lt_plugin.data.readers.span_trees import LABELS, TAGS, is_whole
from lt_plugin.models.metrics import Means
from lt_plugin.nn import chart
from lt_plugin.nn.span_parser import Features, Words
from lt_plugin.pipeline.limits import Limits
from lt_plugin.pipeline.span.feature_store import FeatureStore
from lt_plugin.pipeline.span.features import DEFAULT_MODEL, PretrainedFeatures
from lt_plugin.pipeline.span.spelling_features import SpellingFeatures
from lt_plugin.pipeline.span.trained_span_parser import MAX_LENGTH, TrainedSpanParser
from lt_plugin.text.sentence import Example, Sentence
from lt_plugin.trees import CONVENTIONS, labelled_scores

_UNKNOWN = -100  # A target that `cross_entropy` leaves out.


@Model.register("span_parser")
class SpanParserModel(Model):
    """Learns to parse from trees: whole, flat or partial, with or without labels.

    `lt_plugin.nn.SpanParser` and `TrainedSpanParser` describe the other parameters.

    # Parameters

    model_name, layers, trainable :
        The pretrained encoder, as for `PretrainedFeatures`. With a `model_name` of null, the words'
        vectors are learnt from their spelling; set `recurrent_dim` then.
    feature_file :
        Where a frozen encoder's features are kept during training. Runs may share one. By default
        it is `features.sqlite` in the run's folder.
    pretrained_file :
        The weights of another span parser to start from, such as its `best.th`.
    """

    default_predictor = "trained_parser"

    def __init__(
        self,
        vocab: Vocabulary,
        model_name: Optional[str] = DEFAULT_MODEL,
        layers: Optional[list[int]] = None,
        trainable: bool = False,
        feature_file: Optional[str] = None,
        hidden_dim: int = 96,
        recurrent_dim: int = 0,
        dropout: float = 0.6,
        skip_marks: bool = False,
        threshold: float = 0.4,
        max_length: int = MAX_LENGTH,
        pretrained_file: Optional[str] = None,
        backend: str = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        features: Any = (
            PretrainedFeatures(model_name, layers, trainable) if model_name else SpellingFeatures()
        )
        labels, tags = (list(vocab.get_token_to_index_vocabulary(name)) for name in (LABELS, TAGS))
        labels = labels and ["", *labels]
        sizes = features.output_dim, hidden_dim, recurrent_dim, len(labels), len(tags)
        try:
            network = nn.SpanParser(*sizes, dropout, backend, features.heads)
        except ValueError as error:
            raise ConfigurationError(str(error)) from error
        settings = skip_marks, threshold, max_length
        self.parser = TrainedSpanParser(features, network, labels, tags, *settings)
        if pretrained_file is not None:  # It may lack the classifiers for labels and tags.
            self.load_state_dict(torch.load(pretrained_file, "cpu"), strict=False)
        self._label_ids = {label: k for k, label in enumerate(labels)}
        self._tag_ids: dict[str | None, int] = {tag: k for k, tag in enumerate(tags)}
        self._feature_file = feature_file or Path(self.serialization_dir or ".", "features.sqlite")
        self._store: FeatureStore | None = None
        self._scores = Means("f1", "labelled_f1", "tagging_accuracy")

    def forward(  # type: ignore[override]
        self, metadata: Sequence[Example], **_: Any
    ) -> dict[str, Any]:
        """`loss`, the mean over the sentences. In evaluation it scores the trees too."""
        self.limits.check_rows(metadata)
        sentences = [example.sentences[0] for example in metadata]
        words = self.encode(sentences)
        scores = self.parser.network(words)
        if not self.training:
            parsed = self.parser.decode(sentences, words, scores)
            self._score([each.tree for each in parsed], [each.tree for each in sentences])
        return {"loss": self._loss(sentences, words, scores) / len(sentences)}

    def encode(self, sentences: Sequence[Sentence]) -> Words:
        features, words = self.parser.features, [sentence.words for sentence in sentences]
        if self.training and not self._store:
            self.keep_features_in(self._feature_file)
        if not self._store:  # A model that is loaded to predict or evaluate writes no file.
            return self.parser.encode(sentences, features(words))
        stored = (part.to(next(self.parameters())) for part in self._store(words))
        return self.parser.encode(sentences, Features(*stored))

    def keep_features_in(self, path: str | Path) -> None:
        """From now on, reads a frozen encoder's features from that file, and adds new ones."""
        features = self.parser.features
        if isinstance(features, PretrainedFeatures) and not features.trainable:
            self._store = FeatureStore(path, features)

    @property
    def limits(self) -> Limits:
        return self.parser.limits

    def trained_parser(self, reader: DatasetReader) -> TrainedSpanParser:
        return self.parser

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        """`f1` is unlabelled, as Kim et al. take it. `labelled_f1` is EVALB's."""
        return self._scores.get_metric(reset)

    def _loss(self, sentences: Sequence[Sentence], words: Words, scores: Tensor) -> Tensor:
        network = self.parser.network
        brackets = torch.zeros(scores.shape, dtype=torch.bool)
        labels = torch.full(scores.shape, _UNKNOWN)
        tags = torch.full(words.states.shape[:2], _UNKNOWN)
        for row, sentence in enumerate(sentences):
            self._fill_targets(sentence, brackets[row].numpy(), labels[row].numpy(), tags[row])
        crossing, device = chart.crossing(brackets), scores.device
        loss = network.loss(scores, words.lengths, brackets.to(device)).sum()
        if network.labels:
            # Each span counts as much as it is likely in the binary trees that agree with the gold.
            agreeing = scores.masked_fill(crossing.to(device), -math.inf)
            weights = chart.marginals(agreeing, words.lengths, network.backend)
            chosen = ~crossing & (labels != _UNKNOWN)
            spans, wanted = chosen.nonzero().to(device), labels[chosen].to(device)
            losses = cross_entropy(network.label_scores(words, spans), wanted, reduction="none")
            loss = loss + losses @ weights[spans.unbind(1)]
        if network.tags:
            logits = network.tag_scores(words).flatten(0, 1)
            loss = loss + cross_entropy(logits, tags.flatten().to(device), reduction="sum")
        return loss

    def _fill_targets(self, sentence: Sentence, brackets: Any, labels: Any, tags: Tensor) -> None:
        """Writes a sentence's tree into its rows of the three tables, counting only its words."""
        tree, words = sentence.tree, self.parser.unmarked(sentence)
        assert tree is not None
        for start, end in map(words.of_words, tree.spans):
            if start < end:
                brackets[start, end] = True
        if not tree.is_labelled:
            return
        if is_whole(tree):
            labels[np.triu_indices(len(words), 1, len(words) + 1)] = 0
            tags[: len(tree)] = torch.tensor([self._tag_ids.get(t, _UNKNOWN) for t in tree.tags])
        labels[range(len(words)), range(1, len(words) + 1)] = 0
        chains = tree.labels  # Of spans with the same words, the root or else the innermost counts.
        for span in (*chains, (0, len(tree))):
            start, end = words.of_words(span)
            if start < end and span in chains:
                labels[start, end] = self._label_ids.get(" ".join(chains[span]), _UNKNOWN)

    def _score(self, trees: Sequence[Any], gold: Sequence[Any]) -> None:
        kim = CONVENTIONS["kim"].fitted_to(gold)
        for tree, true in zip(trees, gold, strict=True):
            if kim.includes(true):
                found, wanted = ([kim.constituents(t, kim.places(true))] for t in (tree, true))
                self._scores.add("f1", kim.f1(found, wanted))
        if self.parser.labels:
            counts = labelled_scores(trees, gold)
            brackets = counts.predicted_brackets + counts.gold_brackets
            self._scores.add("labelled_f1", 2 * counts.matched_brackets, brackets)
            self._scores.add("tagging_accuracy", counts.right_tags, counts.words)
