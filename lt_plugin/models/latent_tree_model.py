"""Trains a `TaskModel` under AllenNLP: it prepares each batch, and adds the loss and metrics."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError, check_dimensions_match
from allennlp.data import DatasetReader, TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2VecEncoder, TextFieldEmbedder
from allennlp.nn import InitializerApplicator, util
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.errors import InputError
from lt_plugin.files.formats.columns import PAIR
from lt_plugin.models.field_embedder import FieldEmbedder, TensorEmbedder, row_keys, select_rows
from lt_plugin.models.metrics import TreeMetrics
from lt_plugin.models.objectives import LabelObjective, ScoreObjective
from lt_plugin.models.outside_parser import OutsideParser
from lt_plugin.nn import Parse
from lt_plugin.pipeline.limits import Limits, needs_gold, traits
from lt_plugin.pipeline.parser import NOT_FINITE
from lt_plugin.pipeline.task.batch import Batch, find_repeats, sentences_of
from lt_plugin.pipeline.task.embedders import Embedder
from lt_plugin.pipeline.task.given_trees import check_trees
from lt_plugin.pipeline.task.task_model import Classifier, TaskModel
from lt_plugin.pipeline.word_ids import UnknownWords
from lt_plugin.text.sentence import Example, Sentence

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
        On the embeddings and on the classifier's input. A word has one mask throughout a batch.
    parser :
        The archive or folder of a trained parser. An encoder that needs given trees gets them from
        it, and not from the data. If it needs them to predict, the model keeps a copy.
    trees :
        `own`, or the trees to force on the encoder. See `TaskModel`.
    encode_once :
        Encodes a sentence that a batch has several times only once. Turn it off for an encoder
        whose result depends on the rest of its batch.
    balance_labels :
        In training, each label of a batch weighs the same in the loss, however many rows it has.
    """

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
        trees: str = "own",
        encode_once: bool = True,
        balance_labels: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        check_dimensions_match(
            text_field_embedder.get_output_dim(),
            encoder.get_input_dim(),
            "the text field embedder's output",
            "the encoder's input",
        )
        self.sentence_names, self.objective = self._sentence_names(), self._objective()
        self.labels = self.objective.labels
        self.text_field_embedder = text_field_embedder
        self.encoder, self.trees, self.encode_once = encoder, trees, encode_once
        self.balance_labels = balance_labels
        check_trees(trees, encoder)
        if parser is not None and traits(encoder).gold == "never" and trees != "given":
            logger.warning("The encoder takes no given trees, so `parser` is not used")
        elif parser is not None:
            self.parser = OutsideParser(parser)
        self.dropout = torch.nn.Dropout(dropout)
        self.classifier = Classifier(
            encoder.get_output_dim(), len(self.sentence_names), classifier_dim, len(self.labels)
        )
        self.register_buffer("baseline", torch.tensor(-float(np.log(len(self.labels)))))
        self.unknown_words = UnknownWords()
        self._tree_metrics = TreeMetrics()
        self._saw_labels = False
        initializer(self)

    def task(self, embedder: Embedder | None = None) -> TaskModel:
        """What computes the answers, with this model's weights and in the mode that it is in."""
        parser = None
        if self.parser and (self.trees == "given" or needs_gold(self.encoder)):
            parser = self.parser.opened(self.baseline.device).parser
        return TaskModel(
            [embedder or TensorEmbedder(self.text_field_embedder)],
            self.encoder,
            self.sentence_names,
            self.classifier,
            parser=parser,
            trees=self.trees,
            encode_once=self.encode_once,
            **self._answers(),
        )

    def trained_parser(self, reader: DatasetReader) -> TaskModel:
        return self.task(FieldEmbedder(self.text_field_embedder, reader, self.vocab))

    def _sentence_names(self) -> tuple[str, ...]:
        return PAIR

    def _objective(self) -> LabelObjective | ScoreObjective:
        return LabelObjective(self.vocab)

    def _answers(self) -> dict[str, Any]:
        """The arguments of `TaskModel` that say what its outputs mean."""
        return {"labels": self.labels}

    @property
    def dropout_rate(self) -> float:
        """The rate in the mode that the model is in."""
        return self.dropout.p if self.dropout.training else 0.0

    @property
    def limits(self) -> Limits:
        """The sentences that the model takes in the mode that it is in."""
        return self.task().limits

    @property
    def kept_parser(self) -> OutsideParser | None:
        """The parser, if the model needs it after training too."""
        is_needed = self.trees == "given" or traits(self.encoder).gold == "always"
        return self.parser if is_needed else None

    def _save_to_state_dict(self, destination: dict, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if self.kept_parser:
            destination[prefix + _PARSER_KEY] = self.kept_parser.packed(self.baseline.device)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: object) -> None:  # type: ignore[override]
        copy = state_dict.pop(prefix + _PARSER_KEY, None)
        if copy is not None and self.parser:
            self.parser.restore(copy)
        super()._load_from_state_dict(state_dict, prefix, *args)

    def prepare(
        self,
        task: TaskModel,
        texts: Sequence[TextFieldTensors],
        label: Tensor | None,
        metadata: Metadata,
    ) -> Batch:
        """Checks a batch's rows, finds their distinct sentences, and gets any given trees."""
        examples, given = _examples(metadata), task.given_trees
        sentences = sentences_of(examples)
        if label is not None:
            self.objective.take(label, self.training)
        if not self.training:
            for text in texts:
                self.unknown_words.count(text)
        keys, lengths = self._keys_and_lengths(texts, examples)
        if given.are_needed or max(lengths) > task.limits.max_length:
            task.limits.check_rows(examples)
        if given.are_needed:
            _check_trees_fit(sentences, lengths)
            keys = list(zip(keys, map(given.key, sentences), strict=True))
        firsts, places = find_repeats(keys if self._may_share else range(len(keys)))
        # Labelled rows come back each epoch. A stream of rows to predict must not fill the memory.
        memory = self.parser.memory if self.parser and label is not None else None
        trees = given.of([sentences[k] for k in firsts], memory) if given.are_needed else None
        distinct = select_rows(texts, len(keys) // len(texts), firsts)
        return Batch(distinct, places, [lengths[k] for k in firsts], trees)

    def _keys_and_lengths(
        self, texts: Sequence[TextFieldTensors], examples: Sequence[Example]
    ) -> tuple[list, list[int]]:
        """For each sentence, a key that only its repeats share, and its number of words.

        Training takes them from the examples, and so never waits for a GPU. At other times the
        tensors decide, since a caller may have changed an instance's tokens.
        """
        masks = [util.get_text_field_mask(text) for text in texts]
        if self.training and _lengths_match(examples, masks):
            words = [tuple(token.text for token in each.tokens) for each in sentences_of(examples)]
            return words, list(map(len, words))
        lengths = torch.cat([mask.sum(1) for mask in masks]).tolist()
        return [key for text in texts for key in row_keys(text)], lengths

    @property
    def _may_share(self) -> bool:
        """Whether a sentence's repeats may share one result of the encoder.

        They may not while the encoder samples its trees. Nor may they when gradients are taken
        outside training: that is for saliency, which needs each sentence's own.
        """
        if not self.encode_once:
            return False
        if self.training:
            return not (traits(self.encoder).samples or traits(self.encoder).reward)
        return not torch.is_grad_enabled()

    def outputs(
        self,
        task: TaskModel,
        logits: Tensor,
        parse: Parse,
        label: Tensor | None,
        metadata: Metadata,
    ) -> dict[str, Any]:
        """What `forward` returns. With labels, it adds the loss and updates the metrics."""
        examples = _examples(metadata)
        output: dict[str, Any] = task.answers(logits)
        if not self.training:
            numbers = torch.cat([each.view(len(logits), -1) for each in output.values()], 1)
            output["finite"] = numbers.isfinite().all(1).tolist()
            output["trees"] = task.trees_by_row(parse)
            output["metadata"] = metadata or [{}] * len(logits)
        if label is not None:
            if not self.training:
                _check_finite(output["finite"], examples)
                self._score_trees(parse, label, sentences_of(examples))
            output["loss"] = self._loss(logits, label, parse)
            self._saw_labels |= self.objective.score(output, label, examples, self.training)
        return output

    def _score_trees(self, parse: Parse, label: Tensor, sentences: Sequence[Sentence]) -> None:
        """Adds the trees of the labelled rows to the metrics."""
        is_scored = self.objective.has_label(label).tolist() * len(self.sentence_names)
        found = {k: tree for k, tree in enumerate(parse.trees) if tree and is_scored[k]}
        gold = [sentences[k].tree if sentences else None for k in found]
        self._tree_metrics(list(found.values()), gold)

    def _loss(self, logits: Tensor, label: Tensor, parse: Parse) -> Tensor:
        losses = self.objective.losses(logits, label, self.training)
        labelled = self.objective.has_label(label)
        weights = labelled / labelled.sum().clamp(min=1)
        if self.balance_labels and self.training and not label.is_floating_point():
            weights = F.normalize(weights / (label[:, None] == label).sum(1), p=1, dim=0)
        if parse.log_prob is not None and traits(self.encoder).reward:
            reward = -losses.detach()
            log_prob = parse.log_prob.view(-1, len(label)).sum(0)
            # Zero in value, so the logged loss stays the task's.
            losses = losses - (reward - self.baseline) * (log_prob - log_prob.detach())
            self.baseline.lerp_((weights * reward).sum().to(self.baseline), 1 - _BASELINE_DECAY)
        if parse.loss is not None:
            losses = losses + parse.loss.view(-1, len(label)).mean(0)
        return (weights * losses).sum()

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        """A list for each field of a prediction, with an entry for each row.

        If a row's output is not finite, the field `error` says so.
        """
        metadata = output_dict["metadata"]
        readable: dict[str, Any] = self.task().fields(output_dict, metadata, output_dict["trees"])
        readable["id"] = [getattr(row, "id", None) for row in metadata]
        if not all(output_dict["finite"]):
            readable["error"] = [
                None if finite else f"{getattr(row, 'location', 'the input')}: {NOT_FINITE}"
                for finite, row in zip(output_dict["finite"], metadata, strict=True)
            ]
        if "loss" in output_dict and output_dict["loss"].requires_grad:
            readable["loss"] = output_dict["loss"]  # AllenNLP's interpreters take it from here.
        return readable

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        metrics = {**self.objective.metrics(reset), **self._tree_metrics.get_metric(reset)}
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


def _examples(metadata: Metadata) -> list[Example]:
    """The rows' examples, or none if the reader is not one of ours."""
    return [example for example in metadata or () if isinstance(example, Example)]


def _lengths_match(examples: Sequence[Example], masks: Sequence[Tensor]) -> bool:
    """Whether the examples' lengths are surely those of the masks' rows."""
    if len(examples) != len(masks[0]) or not all(example.aligned for example in examples):
        return False
    return all(
        mask.size(1) == max(len(example.sentences[k].tokens) for example in examples)
        for k, mask in enumerate(masks)
    )


def _check_trees_fit(sentences: Sequence[Sentence], lengths: list[int]) -> None:
    if lengths != [len(sentence.tokens) for sentence in sentences]:
        raise ConfigurationError(
            "trees cannot be matched to the encoder's input. That needs the reader `nli` or "
            "`sentences`, with token indexers that neither add nor split tokens"
        )


def _check_finite(finite: list[bool], examples: Sequence[Example]) -> None:
    """The arg max of NaNs is the first label, which would count as an answer."""
    if not all(finite):
        row = examples[finite.index(False)] if examples else None
        raise InputError(row.file if row else "the data", row.line if row else None, NOT_FINITE)
