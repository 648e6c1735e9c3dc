"""What the classifiers share: encoding sentences, the loss, metrics and trees."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError, check_dimensions_match
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2VecEncoder, TextFieldEmbedder
from allennlp.nn import InitializerApplicator, util
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.data.errors import InputError
from lt_plugin.data.readers.example import Example, Sentence
from lt_plugin.data.readers.labels import NLI_LABELS
from lt_plugin.models.metrics import Accuracy, TreeMetrics
from lt_plugin.nn import Parse, TreeEncoder

Metadata = Sequence[Mapping[str, Any]] | None
_BASELINE_DECAY = 0.9


class LatentTreeModel(Model):
    """Classifies a row from the vectors of its sentences. Subclasses say how they combine.

    # Parameters

    encoder :
        Any `Seq2VecEncoder`. A parser's `loss` joins the task's, and one that gives `log_prob` is
        trained by REINFORCE: the reward is the log-probability of the right label, and the
        baseline is its running mean.
    classifier_dim :
        The classifier's ReLU units.
    dropout :
        On the embeddings and on the classifier's input.
    """

    sentence_names: tuple[str, ...]
    features: int  # How many vectors `_combine` joins.
    baseline: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        text_field_embedder: TextFieldEmbedder,
        encoder: Seq2VecEncoder,
        classifier_dim: int = 200,
        dropout: float = 0.0,
        initializer: InitializerApplicator = InitializerApplicator(),  # noqa: B008
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        check_dimensions_match(
            text_field_embedder.get_output_dim(),
            encoder.get_input_dim(),
            "the text field embedder's output",
            "the encoder's input",
        )
        if not vocab.get_vocab_size("labels"):
            vocab.add_tokens_to_namespace(list(NLI_LABELS), "labels")
        self.labels = list(vocab.get_index_to_token_vocabulary("labels").values())
        if "-" in self.labels:
            raise ConfigurationError("`-` marks a row without a label, and must not be a class")
        self.text_field_embedder = text_field_embedder
        self.encoder = encoder
        self.dropout = torch.nn.Dropout(dropout)
        self.classifier = torch.nn.Sequential(
            torch.nn.Linear(self.features * encoder.get_output_dim(), classifier_dim),
            torch.nn.ReLU(),
            torch.nn.Linear(classifier_dim, len(self.labels)),
        )
        self.register_buffer("baseline", torch.tensor(-float(np.log(len(self.labels)))))
        self._accuracy = Accuracy()
        self._tree_metrics = TreeMetrics()
        self._saw_labels = False
        initializer(self)

    def _combine(self, *vectors: Tensor) -> Tensor:
        """The classifier's input, from each of the row's sentences (batch, d)."""
        raise NotImplementedError

    def check_length(self, example: Example) -> None:
        """Refuses a row that the encoder would refuse, and says where it is."""
        for name, sentence in zip(example.names, example.sentences, strict=True):
            check_length(self.encoder, sentence, name, example.file, example.line)

    def _classify(
        self, texts: Sequence[TextFieldTensors], label: Tensor | None, metadata: Metadata
    ) -> dict[str, Any]:
        examples = [example for example in metadata or () if isinstance(example, Example)]
        sentences = [e.sentences[k] for k in range(len(texts)) for e in examples]
        tokens, mask = self._embed(texts)
        if tokens.size(1) > getattr(self.encoder, "max_length", tokens.size(1)):
            for example in examples:
                self.check_length(example)
        parse = _parse(self.encoder, tokens, mask, gold_spans(sentences, tokens.device))

        logits = self.classifier(self.dropout(self._combine(*parse.vectors.chunk(len(texts)))))
        output: dict[str, Any] = {"logits": logits, "probs": logits.softmax(-1)}
        if label is not None:
            output["loss"] = self._loss(logits, label, parse)
            self._accuracy(logits, label)
            self._saw_labels = True
        if not self.training:
            output["trees"] = [parse.trees[row :: len(logits)] for row in range(len(logits))]
            output["metadata"] = metadata or [{}] * len(logits)
            if label is not None:
                self._score_trees(parse, sentences, label.tolist() * len(texts))
        return output

    def _embed(self, texts: Sequence[TextFieldTensors]) -> tuple[Tensor, Tensor]:
        """All the sentences as one batch, so that the encoder runs once."""
        masks = [util.get_text_field_mask(text) for text in texts]
        width = max(mask.size(1) for mask in masks)
        embedded = [self.text_field_embedder(text) for text in texts]
        tokens = torch.cat([F.pad(words, (0, 0, 0, width - words.size(1))) for words in embedded])
        mask = torch.cat([F.pad(mask, (0, width - mask.size(1))) for mask in masks])
        return self.dropout(tokens), mask

    def _loss(self, logits: Tensor, label: Tensor, parse: Parse) -> Tensor:
        losses = F.cross_entropy(logits, label, ignore_index=-1, reduction="none")
        weights = (label >= 0) / (label >= 0).sum().clamp(min=1)
        if parse.log_prob is not None:
            reward = -losses.detach()
            log_prob = parse.log_prob.view(-1, len(label)).sum(0)
            # Zero in value, so the logged loss stays the task's.
            losses = losses - (reward - self.baseline) * (log_prob - log_prob.detach())
            self.baseline.lerp_((weights * reward).sum().to(self.baseline), 1 - _BASELINE_DECAY)
        if parse.loss is not None:
            losses = losses + parse.loss.view(-1, len(label)).mean(0)
        return (weights * losses).sum()

    def _score_trees(self, parse: Parse, sentences: Sequence[Sentence], labels: list[int]) -> None:
        rows = [(row, tree) for row, tree in enumerate(parse.trees) if tree and labels[row] >= 0]
        gold = [sentences[row].tree if sentences else None for row, _ in rows]
        self._tree_metrics([tree for _, tree in rows], gold)

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        """A list for each field of a prediction, with an entry for each row."""
        probs, metadata = output_dict["probs"], output_dict["metadata"]
        readable: dict[str, Any] = {
            "label": [self.labels[best] for best in probs.argmax(-1).tolist()],
            "probs": [dict(zip(self.labels, row, strict=True)) for row in probs.tolist()],
            "id": [getattr(row, "id", None) for row in metadata],
        }
        for k, name in enumerate(self.sentence_names):
            words = readable[f"{name}_tokens"] = [row.get(f"{name}_tokens") for row in metadata]
            readable[f"{name}_tree"] = [
                trees[k] and str(trees[k].with_tokens(tokens or trees[k].tokens))
                for trees, tokens in zip(output_dict["trees"], words, strict=True)
            ]
        return readable

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        metrics = {**self._accuracy.get_metric(reset), **self._tree_metrics.get_metric(reset)}
        if reset:
            saw_labels, self._saw_labels = self._saw_labels, False
            if saw_labels and "accuracy" not in metrics:
                raise ConfigurationError("no row of the data has a label, so there is no accuracy")
        return metrics


def check_length(encoder: Any, sentence: Sentence, name: str, file: str, line: int) -> None:
    length = len(sentence.tokens)
    if length > getattr(encoder, "max_length", length):
        cause = (
            f"the {name} has {length} tokens, and the encoder's max_length is {encoder.max_length}"
        )
        raise InputError(file, line, cause)


def _parse(encoder: Seq2VecEncoder, tokens: Tensor, mask: Tensor, gold: Tensor | None) -> Parse:
    """`encoder.parse`, or for a stock encoder the same with no trees."""
    if isinstance(encoder, TreeEncoder):
        return encoder.parse(tokens, mask, gold)
    return Parse(encoder(tokens, mask), torch.empty(len(tokens), 0, 2), [0] * len(tokens))


def gold_spans(sentences: Sequence[Sentence], device: torch.device) -> Tensor | None:
    """The corpus's trees as `Parse.spans`, if every sentence has one."""
    trees = [sentence.spans for sentence in sentences if sentence.spans is not None]
    if not trees or len(trees) < len(sentences):
        return None
    gaps = max(map(len, trees)) // 2
    gold = np.full((len(sentences), 2 * gaps), -1, np.int64)
    for row, spans in zip(gold, trees, strict=True):
        row[: len(spans)] = spans
    return torch.from_numpy(gold).view(len(sentences), gaps, 2).to(device)
