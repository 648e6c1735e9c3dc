"""What the models share: encoding sentences, the loss, metrics and trees."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError, check_dimensions_match
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2VecEncoder, TextFieldEmbedder
from allennlp.nn import InitializerApplicator, util
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.data.readers.labels import NLI_LABELS, NO_LABEL_ID, NOT_ENTAILMENT_ID
from lt_plugin.files.errors import InputError
from lt_plugin.models.metrics import Accuracy, Confusion, TreeMetrics
from lt_plugin.models.outside_parser import OutsideParser
from lt_plugin.nn import Parse, TreeEncoder
from lt_plugin.pipeline.encoding import gold_spans
from lt_plugin.pipeline.given_trees import GivenTrees
from lt_plugin.pipeline.limits import Limits, check_length, needs_gold, traits
from lt_plugin.pipeline.parser import NOT_FINITE
from lt_plugin.pipeline.sentence import Example, Sentence
from lt_plugin.pipeline.task_model import classifier, combine, label_fields, tree_fields
from lt_plugin.pipeline.unknown_words import UnknownWords

__all__ = ["NOT_FINITE", "LatentTreeModel", "Metadata", "check_length", "gold_spans"]

logger = logging.getLogger(__name__)

Metadata = Sequence[Mapping[str, Any]] | None
_BASELINE_DECAY = 0.9
_PARSER_KEY = "parser"  # Among the weights.


class LatentTreeModel(Model):
    """Classifies a row from the vectors of its one or two sentences.

    The classifier takes one sentence's vector s, or a pair's [s1; s2; s1 ⊙ s2; (s1 − s2)²].

    # Parameters

    encoder :
        Any `Seq2VecEncoder`. A parser's `loss` joins the task's, and one with the trait `reward`
        is trained by REINFORCE: the reward is the log-probability of the right label, and the
        baseline is its running mean.
    classifier_dim :
        The classifier's ReLU units.
    dropout :
        On the embeddings and on the classifier's input.
    parser :
        The archive or folder of a trained parser. An encoder that needs given trees gets them from
        it, and not from the data. If it needs them to predict, the model keeps a copy.
    """

    sentence_names: tuple[str, ...]
    features: int  # How many vectors `_combine` joins.
    answer_fields: tuple[str, ...] = ("label", "probs")
    baseline: Tensor
    parser: OutsideParser | None = None

    def __init__(
        self,
        vocab: Vocabulary,
        text_field_embedder: TextFieldEmbedder,
        encoder: Seq2VecEncoder,
        classifier_dim: int = 200,
        dropout: float = 0.0,
        initializer: InitializerApplicator = InitializerApplicator(),  # noqa: B008
        parser: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        check_dimensions_match(
            text_field_embedder.get_output_dim(),
            encoder.get_input_dim(),
            "the text field embedder's output",
            "the encoder's input",
        )
        self._set_up_inputs()
        self._set_up_outputs()
        self.text_field_embedder = text_field_embedder
        self.encoder = encoder
        if parser is not None and traits(encoder).gold == "never":
            logger.warning("The encoder takes no given trees, so `parser` is not used")
        elif parser is not None:
            self.parser = OutsideParser(parser)
        self.dropout = torch.nn.Dropout(dropout)
        features = self.features * encoder.get_output_dim()
        self.classifier = classifier(features, classifier_dim, len(self.labels))
        self.register_buffer("baseline", torch.tensor(-float(np.log(len(self.labels)))))
        self._accuracy = Accuracy()
        self._tree_metrics = TreeMetrics()
        self._saw_labels = False
        initializer(self)

    def _set_up_inputs(self) -> None:
        """For a model whose `sentence_names` and `features` depend on its training data."""

    def _set_up_outputs(self) -> None:
        if not self.vocab.get_vocab_size("labels"):
            self.vocab.add_tokens_to_namespace(list(NLI_LABELS), "labels")
        self.labels = list(self.vocab.get_index_to_token_vocabulary("labels").values())
        if {"-", NLI_LABELS[0]}.issubset(self.labels):
            raise ConfigurationError("in NLI, `-` marks a row without a label, and is no class")
        if len(self.labels) < 2:
            raise ConfigurationError(f"the training data has only one label, {self.labels[0]}")

    @cached_property
    def unknown_words(self) -> UnknownWords:
        return UnknownWords()

    @cached_property
    def _confusion(self) -> Confusion:
        return Confusion(self.labels)

    def _combine(self, *vectors: Tensor) -> Tensor:
        """The classifier's input, from each of the row's sentences (batch, d)."""
        return combine(*vectors)

    @property
    def limits(self) -> Limits:
        """The sentences that the model takes in the mode that it is in."""
        return self._given_trees().limits

    @property
    def kept_parser(self) -> OutsideParser | None:
        """The parser, if the model needs it after training too."""
        return self.parser if traits(self.encoder).gold == "always" else None

    def check_length(self, example: Example) -> None:
        """Refuses a row that the encoder or its parser would refuse, and says where it is."""
        _check_rows(self.limits, [example])

    def _given_trees(self, remember: bool = False) -> GivenTrees:
        if self.parser is None or not needs_gold(self.encoder):
            return GivenTrees(self.encoder, None)
        opened = self.parser.opened(self.baseline.device)
        return GivenTrees(self.encoder, opened.parser, self.parser.memory if remember else None)

    def _save_to_state_dict(self, destination: dict, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if self.kept_parser:
            destination[prefix + _PARSER_KEY] = self.kept_parser.packed(self.baseline.device)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:  # type: ignore[override]
        copy = state_dict.pop(prefix + _PARSER_KEY, None)
        if copy is not None and self.parser:
            self.parser.restore(copy)
        super()._load_from_state_dict(state_dict, prefix, *args)

    def parse_text(
        self, text: TextFieldTensors, sentences: Sequence[Sentence], nodes: bool = False
    ) -> Parse:
        """The encoder's output for single sentences, as `parse` and `lt_plugin.load` ask for it."""
        mask = util.get_text_field_mask(text)
        return self._given_trees().encode(self.text_field_embedder(text), mask, sentences, nodes)

    def _classify(
        self, texts: Sequence[TextFieldTensors], label: Tensor | None, metadata: Metadata
    ) -> dict[str, Any]:
        examples = [example for example in metadata or () if isinstance(example, Example)]
        sentences = [e.sentences[k] for k in range(len(texts)) for e in examples]
        tokens, mask = self._embed(texts, examples)
        too_wide = tokens.size(1) > getattr(self.encoder, "max_length", tokens.size(1))
        # Labelled rows come back each epoch. A stream of rows to predict must not fill the memory.
        given = self._given_trees(remember=label is not None)
        if too_wide or needs_gold(self.encoder):
            _check_rows(given.limits, examples)
        parse = given.encode(tokens, mask, sentences, nodes=False)

        logits = self.classifier(self.dropout(self._combine(*parse.vectors.chunk(len(texts)))))
        output = self._outputs(logits, label)
        if not self.training:
            numbers = torch.cat([each.view(len(logits), -1) for each in output.values()], 1)
            output["finite"] = numbers.isfinite().all(1).tolist()
            for text in texts:
                self.unknown_words.count(text)
            output["trees"] = [parse.trees[row :: len(logits)] for row in range(len(logits))]
            output["metadata"] = metadata or [{}] * len(logits)
        if label is not None:
            if not self.training:
                _check_finite(output["finite"], examples)
                self._score_trees(parse, sentences, self._has_label(label).tolist() * len(texts))
            output["loss"] = self._loss(logits, label, parse)
            self._score(output, label, examples)
        return output

    def _embed(
        self, texts: Sequence[TextFieldTensors], examples: Sequence[Example]
    ) -> tuple[Tensor, Tensor | None]:
        """All the sentences as one batch, so that the encoder runs once.

        There is no mask if the encoder can do with the lengths of `examples`.
        """
        embedded = [self.text_field_embedder(text) for text in texts]
        width = max(words.size(1) for words in embedded)
        tokens = torch.cat([F.pad(words, (0, 0, 0, width - words.size(1))) for words in embedded])
        if isinstance(self.encoder, TreeEncoder) and _lengths_match(examples, embedded):
            return self.dropout(tokens), None
        masks = [util.get_text_field_mask(text) for text in texts]
        return self.dropout(tokens), torch.cat([F.pad(m, (0, width - m.size(1))) for m in masks])

    def _outputs(self, logits: Tensor, label: Tensor | None) -> dict[str, Any]:
        if label is not None and label.is_floating_point():
            raise ConfigurationError("the model takes labels: set the reader's `target` to label")
        if label is not None and self.vocab.get_vocab_size("labels") > len(self.labels):
            raise ConfigurationError(
                f"the data has labels other than the model's, {', '.join(self.labels)}; "
                "train on new labels with the config `fine_tune`"
            )
        return {"logits": logits, "probs": logits.softmax(-1)}

    def _has_label(self, label: Tensor) -> Tensor:
        return label != NO_LABEL_ID

    def _row_losses(self, logits: Tensor, label: Tensor) -> Tensor:
        if self.training:
            return F.cross_entropy(logits, label, ignore_index=NO_LABEL_ID, reduction="none")
        losses = F.cross_entropy(logits, label.clamp(min=0), reduction="none")
        merged = -logits.log_softmax(-1)[:, self._confusion.not_entailment].logsumexp(-1)
        return torch.where(label == NOT_ENTAILMENT_ID, merged, losses) * self._has_label(label)

    def _loss(self, logits: Tensor, label: Tensor, parse: Parse) -> Tensor:
        losses, labelled = self._row_losses(logits, label), self._has_label(label)
        weights = labelled / labelled.sum().clamp(min=1)
        if parse.log_prob is not None and traits(self.encoder).reinforces(parse):
            reward = -losses.detach()
            log_prob = parse.log_prob.view(-1, len(label)).sum(0)
            # Zero in value, so the logged loss stays the task's.
            losses = losses - (reward - self.baseline) * (log_prob - log_prob.detach())
            self.baseline.lerp_((weights * reward).sum().to(self.baseline), 1 - _BASELINE_DECAY)
        if parse.loss is not None:
            losses = losses + parse.loss.view(-1, len(label)).mean(0)
        return (weights * losses).sum()

    def _score(self, output: dict[str, Any], label: Tensor, examples: Sequence[Example]) -> None:
        self._saw_labels = True
        if self.training:
            self._accuracy(output["logits"], label)
        else:
            genres = [example.genre for example in examples] or [None] * len(label)
            self._confusion(output["logits"].argmax(-1).tolist(), label.tolist(), genres)

    def _score_trees(self, parse: Parse, sentences: Sequence[Sentence], scored: list[bool]) -> None:
        rows = [(row, tree) for row, tree in enumerate(parse.trees) if tree and scored[row]]
        gold = [sentences[row].tree if sentences else None for row, _ in rows]
        self._tree_metrics([tree for _, tree in rows], gold)

    def _answers(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        return label_fields(self.labels, output_dict["probs"])

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        """A list for each field of a prediction, with an entry for each row.

        If a row's output is not finite, the field `error` says so.
        """
        metadata = output_dict["metadata"]
        readable = self._answers(output_dict)
        readable["id"] = [getattr(row, "id", None) for row in metadata]
        readable |= tree_fields(self.sentence_names, metadata, output_dict["trees"])
        if not all(output_dict["finite"]):
            readable["error"] = [
                None if finite else f"{getattr(row, 'location', 'the input')}: {NOT_FINITE}"
                for finite, row in zip(output_dict["finite"], metadata, strict=True)
            ]
        if "loss" in output_dict and output_dict["loss"].requires_grad:
            readable["loss"] = output_dict["loss"]  # AllenNLP's interpreters take it from here.
        return readable

    def _task_metrics(self, reset: bool) -> dict[str, float]:
        return {**self._accuracy.get_metric(reset), **self._confusion.get_metric(reset)}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        metrics = {**self._task_metrics(reset), **self._tree_metrics.get_metric(reset)}
        if reset:
            self.unknown_words.report()
            if self.parser:
                self.parser.report()
            saw_labels, self._saw_labels = self._saw_labels, False
            if saw_labels and "rows" not in metrics:
                raise ConfigurationError(
                    "no row of the data has a label, so there is no accuracy or correlation"
                )
        return metrics


def _check_rows(limits: Limits, examples: Sequence[Example]) -> None:
    for example in examples:
        for name, sentence in zip(example.names, example.sentences, strict=True):
            limits.check(sentence, name, example.file, example.line)


def _lengths_match(examples: Sequence[Example], embedded: Sequence[Tensor]) -> bool:
    """Whether the examples' lengths are surely those of the rows of `embedded`."""
    if len(examples) != len(embedded[0]) or not all(example.aligned for example in examples):
        return False
    return all(
        words.size(1) == max(len(example.sentences[k].tokens) for example in examples)
        for k, words in enumerate(embedded)
    )


def _check_finite(finite: list[bool], examples: Sequence[Example]) -> None:
    """The arg max of NaNs is the first label, which would count as an answer."""
    if not all(finite):
        row = examples[finite.index(False)] if examples else None
        raise InputError(row.file if row else "the data", row.line if row else None, NOT_FINITE)
