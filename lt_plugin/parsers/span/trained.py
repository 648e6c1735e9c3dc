"""Turns tokens into trees, with a trained span parser and its word features."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from lt_plugin.nn import chart
from lt_plugin.nn.calibration import Calibration
from lt_plugin.nn.span_parser import Features, SpanParser, Words
from lt_plugin.parsers.shared.guides import guide_table, padded_tables
from lt_plugin.parsers.shared.marks import Unmarked
from lt_plugin.parsers.span.corrections import Corrections
from lt_plugin.parsers.span.encoder.features import PretrainedFeatures
from lt_plugin.parsers.span.segmenter.learnt import LearntSegmenter, SegmenterHead
from lt_plugin.parsers.span.spelling_features import SpellingFeatures
from lt_plugin.parsers.span.unread_words import UnreadWords
from lt_plugin.pipeline.limits import Limits
from lt_plugin.pipeline.parser import Parsed, TrainedParser, phrases_of
from lt_plugin.text.sentence import Sentence
from lt_plugin.trees import Span, Tree, find_pieces

MAX_LENGTH = 512

_LIKELY = 0.01  # Only a span with at least this probability is given a label.
_BREAKS_PAIR = -5.0
_CELLS_IN_A_BATCH, _SPANS_AT_A_TIME = 16 * 40**2, 8192


class _Found(NamedTuple):
    """A sentence's analysis. Its spans count words, which may not be all of the tokens."""

    probabilities: np.ndarray
    calibrated: np.ndarray
    binary_tree: list[Span]
    labels: dict[Span, str]


class TrainedSpanParser(torch.nn.Module, TrainedParser):
    """Gives the tree whose spans have the largest sum of probabilities.

    Without labels the tree is binary. With them, it keeps only the spans whose probability of
    being a constituent is over `threshold`.

    # Parameters

    labels, tags :
        The names of the network's outputs. A label is a unary chain, joined by spaces. The first
        is empty, and stands for no constituent.
    skip_marks :
        Parses only the words, and puts the punctuation back by `attach_marks`. A span that
        crosses a pair of brackets or quotes is then made unlikely.
    max_length :
        A sentence with more tokens is refused.
    calibration :
        Corrects the probabilities that it gives. With one, its JSON lists the `phrases`.
    licence :
        That of its weights, for the card of its export and of any parser that is adapted from it.
    span_corrections, tag_corrections :
        What `adapt` learnt in the parser's own scheme. They may add names to `labels` and `tags`.
    segmenter_head :
        What finds the words and sentences of raw text, with the same encoder.
    """

    def __init__(
        self,
        features: PretrainedFeatures | SpellingFeatures,
        network: SpanParser,
        labels: Sequence[str] = (),
        tags: Sequence[str] = (),
        skip_marks: bool = False,
        threshold: float = 0.4,
        max_length: int = MAX_LENGTH,
        calibration: Calibration | None = None,
        licence: str | None = None,
        span_corrections: Corrections | None = None,
        tag_corrections: Corrections | None = None,
        segmenter_head: SegmenterHead | None = None,
    ) -> None:
        super().__init__()
        self.features, self.network, self.labels, self.tags = features, network, labels, tags
        self.skip_marks, self.threshold, self.max_length = skip_marks, threshold, max_length
        self.calibration, self.licence = calibration, licence
        self.span_corrections, self.tag_corrections = span_corrections, tag_corrections
        self.segmenter_head = segmenter_head
        self._unread = UnreadWords()

    @property
    def limits(self) -> Limits:
        return Limits(self.max_length, cost_exponent=2, batch_cost=_CELLS_IN_A_BATCH)

    @property
    def segmenter(self) -> LearntSegmenter | None:
        if self.segmenter_head and isinstance(self.features, PretrainedFeatures):
            return LearntSegmenter(self.features, self.segmenter_head)
        return None

    def parse_batch(self, sentences: Sequence[Sentence], nodes: bool = False) -> list[Parsed]:
        words = self.encode(sentences, self.features([each.words for each in sentences]))
        parses = self.decode(sentences, words, self.network(words))
        for parsed in parses:
            tokens = parsed.sentence.words
            places = Unmarked(tokens).places or range(len(tokens))
            unread = self.features.unread(tokens).intersection(places)
            parsed.share_read = 1 - len(unread) / len(places)
            self._unread.add((tokens[k] for k in unread), len(places))
        return parses

    def report(self) -> None:
        self._unread.report()

    def shallow_copy(self) -> "TrainedSpanParser":
        """A parser with the same parts, any of which can be replaced without changing this one."""
        parser = copy.copy(self)
        parser._modules = copy.copy(self._modules)
        return parser

    def uncorrected(self) -> "TrainedSpanParser":
        """The parser without its corrections, and without the labels and tags that they added."""
        parser = self.shallow_copy()
        parser.labels = self.labels[: self.network.labels]
        parser.tags = self.tags[: self.network.tags]
        parser.span_corrections = parser.tag_corrections = None
        return parser

    def unmarked(self, sentence: Sentence) -> Unmarked:
        """The tokens that the chart covers. A sentence of marks alone keeps them."""
        tokens = sentence.words
        words = Unmarked(tokens) if self.skip_marks else None
        return words or Unmarked(tokens, range(len(tokens)))

    def encode(self, sentences: Sequence[Sentence], features: Features) -> Words:
        lengths = [len(sentence.tokens) for sentence in sentences]
        places = [self.unmarked(sentence).places for sentence in sentences]
        return self.network.encode(features.vectors, lengths, places, features.attention)

    def with_pairs(self, sentences: Sequence[Sentence], scores: Tensor) -> Tensor:
        """The network's scores, with the penalty that `skip_marks` gives for crossing a pair."""
        if not self.skip_marks:
            return scores
        return scores + padded_tables([_pairs(each.words) for each in sentences]).to(scores)

    def beliefs(self, words: Words, spans: Tensor, marginals: Tensor) -> Tensor:
        """For each of `spans`, the probability that it is a constituent, and then each label's.

        `marginals` has the probability that a span is in the binary tree. A label's probability
        assumes that the span is a constituent.
        """
        found = marginals[spans.unbind(1)][:, None]
        if self.labels:
            logits = self.network.label_scores(words, spans).float()
            none = logits.softmax(-1)[:, 0]
            if self.network.kinds:  # The labels still say whether a single word is a phrase.
                of_brackets = self.network.kind_scores(words, spans).float().softmax(-1)[:, 0]
                none = torch.where(spans[:, 2] - spans[:, 1] > 1, of_brackets, none)
            found = torch.cat([found * (1 - none[:, None]), logits[:, 1:].softmax(-1)], 1)
            found = pad(found, (0, len(self.labels) - found.size(1)))
        if self.span_corrections:
            changes = self.span_corrections(self.network.span_vectors(words, spans))
            found[:, : changes.size(1)] += changes
        return found

    def tag_probabilities(self, words: Words) -> Tensor:
        """Every token's, (batch, tokens, tags). With corrections they may stray below 0."""
        found = self.network.tag_scores(words).float().softmax(-1)
        found = pad(found, (0, len(self.tags) - found.size(2)))
        if self.tag_corrections:
            changes = self.tag_corrections(normalize(words.states, dim=2))
            found[..., : changes.size(2)] += changes
        return found

    @torch.no_grad()
    def decode(self, sentences: Sequence[Sentence], words: Words, scores: Tensor) -> list[Parsed]:
        """The trees, given the network's `scores` for `words`."""
        finite = scores.isfinite().flatten(1).all(1).tolist()
        scores = self.with_pairs(sentences, scores).nan_to_num(0, 0, 0)
        table = chart.marginals(scores, words.lengths, self.network.backend)
        spans = self._candidates(words, table)
        beliefs = self.beliefs(words, spans, table)
        table[spans.unbind(1)] = beliefs[:, 0].to(table)
        names: list[dict[Span, str]] = [{} for _ in sentences]
        if self.labels:
            best = beliefs[:, 1:].argmax(-1) + 1
            for (row, start, end), label in zip(spans.tolist(), best.tolist(), strict=True):
                names[row][start, end] = self.labels[label]
        trees = chart.best_tree(table, words.lengths, self.network.backend).tolist()
        tags = self.tag_probabilities(words).argmax(-1).tolist() if self.tags else None
        table = table.clamp(0, 1)
        said = self.calibration(table) * (table > 0) if self.calibration else table
        raw, calibrated, parsed = table.cpu().numpy(), said.cpu().numpy(), []
        for row, (sentence, n) in enumerate(zip(sentences, words.lengths, strict=True)):
            binary = [(start, end) for start, end in trees[row][: n - 1]]
            found = _Found(raw[row], calibrated[row], binary, names[row])
            own_tags = [self.tags[k] for k in tags[row][: len(sentence.tokens)]] if tags else None
            parsed.append(self._parsed(sentence, found, own_tags))
            parsed[-1].is_finite = finite[row]
        return parsed

    def _candidates(self, words: Words, marginals: Tensor) -> Tensor:
        """The spans that are likely, or that a correction may make so."""
        chosen = marginals >= _LIKELY
        if self.span_corrections:
            for spans in every_span(words).split(_SPANS_AT_A_TIME):
                raised = self.span_corrections.may_raise(self.network.span_vectors(words, spans))
                chosen[spans[raised].unbind(1)] = True
        return chosen.nonzero()

    def _parsed(self, sentence: Sentence, found: _Found, tags: Sequence[str] | None) -> Parsed:
        words = self.unmarked(sentence)
        tree = words.tree(found.binary_tree)
        # Each span of words becomes the narrowest of the tree's spans that has just those words.
        widened = {(a, b): s for s in tree.spans for a, b in [words.of_words(s)] if a < b}
        widened |= {(k, k + 1): (place, place + 1) for k, place in enumerate(words.places)}
        widened[whole := (0, len(words))] = 0, len(tree)
        if self.labels:
            # A threshold that was chosen for brackets says nothing about single words.
            of_a_word = 0.5 if self.network.kinds else self.threshold
            least = {
                span: of_a_word if span[1] - span[0] == 1 else self.threshold for span in widened
            }
            kept = [span for span in widened if found.probabilities[span] > least[span]]
            chains = {widened[s]: found.labels.get(s, "").split() for s in (*kept, whole)}
            tree = Tree.from_labels(tree.tokens, chains, tags)
        table = words.probabilities(found.calibrated, tree, moved=widened)
        if self.labels and self.calibration:  # Not every word is a phrase.
            for k in range(len(words)):
                table[words.of_tokens((k, k + 1))] = found.calibrated[k, k + 1]
        table[0, -1] = 1
        parsed = Parsed(sentence, tree, table, {})
        if self.calibration:
            phrases = [phrase.to_json() for phrase in phrases_of(parsed)]
            parsed.details = {"phrases": phrases}
        return parsed


def every_span(words: Words) -> Tensor:
    """The row, start and end of all the spans of a batch, (spans, 3)."""
    place = torch.arange(words.places.size(1) + 1, device=words.places.device)
    lengths = place.new_tensor(words.lengths)[:, None, None]
    return ((place[:-1, None] < place) & (place <= lengths)).nonzero()


def _pairs(tokens: Sequence[str]) -> np.ndarray:
    """A penalty for each span of words that crosses a pair of brackets or quotes, or a hyphen."""
    found = find_pieces(tokens, pairs=True)
    if not found.words:
        return np.zeros((len(tokens), len(tokens) + 1))
    return guide_table(found, {"breaks_pair": _BREAKS_PAIR}, "right")
