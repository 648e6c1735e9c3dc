"""From sentences to their trees and vectors, with any trained model that has them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import TextFieldTensors
from allennlp.models import Archive
from allennlp.nn import util

from lt_plugin.data.batching.text_tensors import TextTensors
from lt_plugin.models.archives import token_indexers
from lt_plugin.models.encoding import costliest_encoder
from lt_plugin.models.hosted_encoder import HostedEncoder
from lt_plugin.models.latent_tree_model import LatentTreeModel
from lt_plugin.nn import Parse, TreeEncoder
from lt_plugin.pipeline.batches import batches_for, map_batches
from lt_plugin.pipeline.sentence import Sentence
from lt_plugin.pipeline.unknown_words import UnknownWords
from lt_plugin.trees import Span, Tree

Group = Sequence[Sentence]


class _OnHost:
    """A batch's `Parse`, of which each part is fetched once, when it is first needed."""

    def __init__(self, parse: Parse) -> None:
        self.parse = parse
        self.vectors = parse.vectors.float().cpu().numpy()
        self.finite = np.isfinite(self.vectors).all(1)
        if parse.log_prob is not None:
            self.finite &= parse.log_prob.isfinite().cpu().numpy()

    @cached_property
    def phrases(self) -> tuple[list, np.ndarray, np.ndarray]:
        parse: Any = self.parse
        nodes, leaves = (part.float().cpu().numpy() for part in (parse.nodes, parse.leaves))
        return parse.spans.tolist(), nodes, leaves


class Parsed(NamedTuple):
    """What the model made of one sentence."""

    sentence: Sentence
    batch: _OnHost
    row: int

    @property
    def is_finite(self) -> bool:
        return self.batch.finite[self.row]

    @property
    def vector(self) -> np.ndarray:
        return self.batch.vectors[self.row]

    @property
    def tree(self) -> Tree | None:
        """The tree over the user's words, or `None` if the model's output is not finite."""
        if self.batch.parse.lengths[self.row] != len(self.sentence.tokens):
            raise ConfigurationError(
                "cannot parse with this archive: its encoder does not get one vector for each "
                "word, perhaps because its indexers add tokens"
            )
        tree = self.batch.parse.trees[self.row] if self.is_finite else None
        return tree and tree.with_tokens(self.sentence.words)

    @property
    def phrase_vectors(self) -> dict[Span, np.ndarray]:
        """The vector of each constituent and each word. It needs a run with `nodes`."""
        spans, nodes, leaves = (part[self.row] for part in self.batch.phrases)
        length = len(self.sentence.tokens)
        words = {(k, k + 1): leaves[k] for k in range(length)}
        return words | {tuple(spans[gap]): nodes[gap] for gap in range(length - 1)}


class SentenceParser:
    """Runs an archive's parser on sentences, in batches of bounded cost.

    A model offers its own parsing with the method `parse_text(text, sentences, nodes) -> Parse`.
    Its limits, `max_length` and `traits`, are then those of its `encoder`, or else its own. In any
    other model, the parser is the tree encoder that it holds.
    """

    def __init__(self, archive: Archive) -> None:
        self._model: Any = archive.model.eval()
        self._text_tensors = TextTensors(token_indexers(archive), self._model.vocab)
        self._unknown_words = UnknownWords()
        self._host = None if hasattr(self._model, "parse_text") else HostedEncoder(self._model)
        self.encoder = costliest_encoder(self._model)
        self._fields = self._host.fields if self._host else ("sentence",)

    def require_trees(self) -> None:
        if isinstance(self._model, LatentTreeModel) and not isinstance(self.encoder, TreeEncoder):
            raise ConfigurationError(
                f"cannot parse with this archive: its {type(self.encoder).__name__} builds no trees"
            )

    def details(self, parsed: Parsed) -> dict[str, Any] | None:
        """What else the model knows of a sentence, if it has a method `describe(parse, row)`."""
        describe = getattr(self._model, "describe", None)
        return describe and describe(parsed.batch.parse, parsed.row)

    def run(
        self,
        rows: Sequence[Group],
        batch_size: int,
        nodes: bool = False,
        progress: Callable[[list[list[int]]], Iterable[list[int]]] = iter,
    ) -> list[Parsed]:
        """The result for each sentence of each row, in order.

        In a host that takes pairs, a tree may depend on the other sentence. It gets a row's pair
        together, and any other sentence paired with itself.
        """
        width = len(self._fields)
        groups = [g for row in rows for g in ([row] if len(row) == width else zip(row))]
        lengths = [max(len(sentence.tokens) for sentence in group) for group in groups]
        batches = batches_for(self.encoder, lengths, batch_size, width)
        device = self._model._get_prediction_device()
        found = map_batches(partial(self._run_batch, device, nodes), groups, progress(batches))
        self._unknown_words.report()
        return [parsed for group in found for parsed in group]

    @torch.no_grad()
    def _run_batch(self, device: int, nodes: bool, groups: list[Group]) -> list[list[Parsed]]:
        columns = [[group[k % len(group)] for group in groups] for k in range(len(self._fields))]
        texts = [self._tensors(column, device) for column in columns]
        if self._host:
            wanted = len(groups) * max(map(len, groups))
            parses = self._host.parse(dict(zip(self._fields, texts, strict=True)), wanted, nodes)
        else:
            parses = [self._model.parse_text(texts[0], columns[0], nodes)]
        places = [(batch, k) for batch in map(_OnHost, parses) for k in range(len(batch.vectors))]
        return [
            [Parsed(sentence, *places[k * len(groups) + row]) for k, sentence in enumerate(group)]
            for row, group in enumerate(groups)
        ]

    def _tensors(self, sentences: Sequence[Sentence], device: int) -> TextFieldTensors:
        text = self._text_tensors(sentences)
        self._unknown_words.count(text)
        return util.move_to_device(text, device)
