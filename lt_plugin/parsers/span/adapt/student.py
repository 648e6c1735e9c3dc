"""A copy of a span parser that learns from a user's trees.

It has two parts, which share no weight that learns. The structure finds the spans, and the naming
gives them labels and the words tags. So each can learn for as long as it gains.
"""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count, islice

import torch
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.nn import chart
from lt_plugin.nn.span_parser import SpanParser, Words
from lt_plugin.parsers.span.adapt.lessons import Lesson, given_chains, joined_words
from lt_plugin.parsers.span.targets import (
    IGNORED,
    SpanTargets,
    is_tagged,
    is_whole,
)
from lt_plugin.parsers.span.trained import TrainedSpanParser

Weights = dict[str, Tensor]

_STRUCTURE, _NAMING = ("to_score.", "cut.", "to_kind."), ("to_label.", "to_tag.")
_RATES = {"cut.": 0.05, "to_score.": 7e-4, "to_kind.": 7e-4, "to_label.": 2e-3, "to_tag.": 5e-3}
_BATCH_SIZE, _DROPOUT = 8, 0.25
_UNNAMED = "X"


class Student:
    """Starts with the teacher's weights. Its labels and tags come from the lessons in `every`."""

    def __init__(self, teacher: TrainedSpanParser, every: Sequence[Lesson]) -> None:
        self._teacher, old = teacher, teacher.network
        self.has_whole_trees = any(is_whole(lesson.tree) for lesson in every)
        own = {label for lesson in every for label in given_chains(teacher, lesson).values()}
        if self.has_whole_trees:
            labels = ["", *sorted(own)]
        else:  # The spans that the user has not named keep the teacher's labels.
            kept = teacher.labels or (["", _UNNAMED] if own else [])
            labels = [*kept, *sorted(own - set(kept))]
        tags = sorted({str(t) for each in every if is_tagged(each.tree) for t in each.tree.tags})
        tags = tags or list(teacher.tags)
        kinds = (old.kinds or old.labels or 2) if labels else 0
        network = SpanParser(
            old.input_dim,
            old.hidden_dim,
            old.recurrent_dim,
            len(labels),
            len(tags),
            old.dropout,
            old.backend,
            old.heads,
            kinds,
        )
        self.parser = TrainedSpanParser(
            teacher.features,
            network,
            labels,
            tags,
            teacher.skip_marks,
            # A teacher without labels keeps every span of a binary tree.
            teacher.threshold if teacher.labels else 0.0,
            teacher.max_length,
            copy.deepcopy(teacher.calibration),
            teacher.licence,
            segmenter_head=teacher.segmenter_head,
        ).eval()
        self._inherit()
        self._start = self.weights()

    def weights(self) -> Weights:
        named = self.parser.network.state_dict().items()
        return {name: w.clone() for name, w in named if name.startswith(_STRUCTURE + _NAMING)}

    def take(self, structure: Weights, naming: Weights, doubt: float = 0.0) -> None:
        """Takes each part from one result of `weights`.

        `doubt` is added to the log-odds that a single word is no phrase by itself.
        """
        chosen = {
            name: (structure if name.startswith(_STRUCTURE) else naming)[name] for name in naming
        }
        self.parser.network.load_state_dict(chosen, strict=False)
        if self.parser.labels:
            self.parser.network.to_label.output.bias.data[0] += doubt

    def learn(self, lessons: Sequence[Lesson], stops: Sequence[int]) -> dict[int, Weights]:
        """Starts afresh, and gives the weights after each of these numbers of steps."""
        self.take(self._start, self._start)
        self._borrow_names(lessons)
        named = list(self.parser.network.named_parameters())
        groups = [
            {"params": [weight for name, weight in named if name.startswith(part)], "lr": rate}
            for part, rate in _RATES.items()
        ]
        optimizer, found = torch.optim.Adam(groups), {0: self.weights()}
        order = chain.from_iterable(torch.randperm(len(lessons)).tolist() for _ in count())
        for step in range(1, max(stops) + 1):
            optimizer.zero_grad()
            self._loss(
                [lessons[k] for k in islice(order, min(_BATCH_SIZE, len(lessons)))]
            ).backward()
            optimizer.step()
            if step in stops:
                found[step] = self.weights()
        return found

    def _inherit(self) -> None:
        """Copies the teacher's weights, but for the outputs whose names may have changed."""
        old, network = self._teacher.network, self.parser.network
        outputs = ("to_label.output.", "to_tag.")
        state = {name: w for name, w in old.state_dict().items() if not name.startswith(outputs)}
        network.load_state_dict(state, strict=False)
        if old.labels and not old.kinds:
            network.to_kind.load_state_dict(old.to_label.state_dict())

    @torch.no_grad()
    def _borrow_names(self, lessons: Sequence[Lesson]) -> None:
        """Starts each label and tag as the teacher's of that name, or else of the same spans."""
        teacher, network = self._teacher, self.parser.network
        labels: dict[str, Counter[int]] = defaultdict(Counter)
        tags: dict[str, Counter[int]] = defaultdict(Counter)
        for lesson in lessons:
            if teacher.labels and (chains := given_chains(teacher, lesson)):
                spans = torch.tensor([(0, *span) for span in chains])
                guesses = teacher.network.label_scores(lesson.words, spans)[:, 1:].argmax(1) + 1
                for label, guess in zip(chains.values(), guesses.tolist(), strict=True):
                    labels[label][guess] += 1
            if teacher.tags and is_tagged(lesson.tree):
                guesses = teacher.network.tag_scores(lesson.words)[0].argmax(1)
                for tag, guess in zip(lesson.tree.tags, guesses.tolist(), strict=True):
                    tags[str(tag)][guess] += 1
        if teacher.labels:
            old, new = teacher.network.to_label.output, network.to_label.output
            _copy_rows(old, new, teacher.labels, self.parser.labels, labels)
        if teacher.tags:
            _copy_rows(teacher.network.to_tag, network.to_tag, teacher.tags, self.parser.tags, tags)

    def _loss(self, lessons: Sequence[Lesson]) -> Tensor:
        """Where a tree is silent, the target is the teacher's view, given what it does say."""
        network, teacher, clean = self.parser.network, self._teacher.network, joined_words(lessons)
        targets = SpanTargets.of(self.parser, [lesson.sentence for lesson in lessons])
        with torch.no_grad():
            likely = chart.marginals(targets.agreeing(teacher(clean)), clean.lengths)
        words = clean._replace(states=F.dropout(clean.states, _DROPOUT))
        scores = network(words)
        loss = chart.log_partition(scores, words.lengths).sum() - (likely * scores).sum()
        if network.labels:
            spans = (likely > 0.01).nonzero()
            is_whole_row = torch.tensor([is_whole(lesson.tree) for lesson in lessons])[spans[:, 0]]
            shares = likely[spans.unbind(1)]
            loss = loss + shares @ self._keeping_losses(words, clean, spans, targets, is_whole_row)
            loss = loss + shares @ self._label_losses(words, clean, spans, targets, is_whole_row)
        return (loss + targets.tag_loss(network, words) if network.tags else loss) / len(lessons)

    def _keeping_losses(
        self, words: Words, clean: Words, spans: Tensor, targets: SpanTargets, is_sure: Tensor
    ) -> Tensor:
        kept = torch.ones(len(spans))
        if self._teacher.labels:
            with torch.no_grad():
                kept = 1 - self._teacher.network.kind_scores(clean, spans).softmax(1)[:, 0]
        given = targets.brackets[spans.unbind(1)]
        wanted = torch.where(is_sure | given, given.float(), kept)
        logits = self.parser.network.kind_scores(words, spans)
        odds = logits[:, 1:].logsumexp(1) - logits[:, 0]
        losses = F.binary_cross_entropy_with_logits(odds, wanted, reduction="none")
        return losses * (spans[:, 2] - spans[:, 1] > 1)

    def _label_losses(
        self, words: Words, clean: Words, spans: Tensor, targets: SpanTargets, is_sure: Tensor
    ) -> Tensor:
        wanted, is_wide = targets.labels[spans.unbind(1)], spans[:, 2] - spans[:, 1] > 1
        no_phrase = torch.zeros(len(spans), len(self.parser.labels), dtype=torch.bool)
        no_phrase[:, 0] = is_wide  # That is for the structure to say.
        if self.has_whole_trees:
            wanted = wanted.masked_fill((wanted == 0) & (is_wide | ~is_sure), IGNORED)
        elif self._teacher.labels:
            with torch.no_grad():
                logits = self._teacher.network.label_scores(clean, spans)
            guesses = logits.masked_fill(no_phrase[:, : logits.size(1)], -math.inf).argmax(1)
            wanted = torch.where(wanted > 0, wanted, guesses)
        else:
            unnamed = torch.where(is_wide, self.parser.labels.index(_UNNAMED), 0)
            wanted = torch.where(wanted > 0, wanted, unnamed)
        logits = self.parser.network.label_scores(words, spans).masked_fill(no_phrase, -1e9)
        return F.cross_entropy(logits, wanted, reduction="none")


def _copy_rows(
    old: torch.nn.Linear,
    new: torch.nn.Linear,
    old_names: Sequence[str],
    new_names: Sequence[str],
    seen: Mapping[str, Counter[int]],
) -> None:
    """`seen` counts the old outputs for each new name. A rare name starts less likely."""
    totals = sum(seen.values(), Counter[int]())
    for row, name in enumerate(new_names):
        if name in old_names:
            source, share = old_names.index(name), 1.0
        elif name in seen:
            ((source, times),) = seen[name].most_common(1)
            share = times / totals[source]
        else:
            source, share = 0, 1e-3
        new.weight[row], new.bias[row] = old.weight[source], old.bias[source] + math.log(share)
