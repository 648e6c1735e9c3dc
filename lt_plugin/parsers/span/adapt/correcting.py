"""Corrects a span parser's mistakes on a user's trees, and leaves its network as it is."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from lt_plugin.nn import chart
from lt_plugin.parsers.span.adapt.lessons import Lesson, given_chains, is_right
from lt_plugin.parsers.span.corrections import Corrections
from lt_plugin.parsers.span.targets import SpanTargets, is_tagged, is_whole
from lt_plugin.parsers.span.trained import TrainedSpanParser, every_span

# Between two typical examples, a correction fades by e to this power.
_FADING_OF_SPANS, _FADING_OF_WORDS = 6.5, 12.0
_FEW_MISTAKES, _USUAL_TREES = 50, 50
_FEW_WRONG_BRACKETS = 1.5  # In a tree. With more, it follows another convention than the parser.
_SPANS_FOR_A_WORD = 4


@torch.no_grad()
def corrected(
    teacher: TrainedSpanParser, lessons: Sequence[Lesson], with_tags: bool = True
) -> TrainedSpanParser:
    """A parser that shares the teacher's network, and has all its labels and tags, and the new."""
    parser = teacher.shallow_copy()
    chains = {chain for lesson in lessons for chain in given_chains(teacher, lesson).values()}
    parser.labels = [*teacher.labels, *sorted(chains - set(teacher.labels))]
    vectors, errors = zip(*(_of_spans(parser, each) for each in lessons), strict=True)
    parser.span_corrections = _fitted(
        vectors, errors, _FADING_OF_SPANS, teacher.span_corrections, _FEW_WRONG_BRACKETS
    )
    if tagged := [lesson for lesson in lessons if with_tags and is_tagged(lesson.tree)]:
        tags = {str(tag) for lesson in tagged for tag in lesson.tree.tags}
        parser.tags = [*teacher.tags, *sorted(tags - set(teacher.tags))]
        vectors, errors = zip(*(_of_words(parser, each) for each in tagged), strict=True)
        parser.tag_corrections = _fitted(vectors, errors, _FADING_OF_WORDS, teacher.tag_corrections)
    return parser


def _fitted(
    vectors: Sequence[Tensor],
    errors: Sequence[Tensor],
    fading: float,
    earlier: Corrections | None,
    few_in_a_tree: float = math.inf,
) -> Corrections | None:
    """Fits corrections whose reach suits these vectors, as each network spreads its own otherwise.

    The more mistakes there are, the less far each reaches, so that other text still changes little.
    Beyond fifty trees the reach shrinks no further, so more evidence changes more. It also shrinks
    if each tree has more than a `few_in_a_tree` in the first probability, which is a bracket's.
    """
    mean_distance = 1 - torch.cat(list(vectors)).mean(0).square().sum().item()
    mistakes = sum(int((each.abs().amax(1) > 0.5).sum()) for each in errors)
    in_usual_trees = mistakes * min(1, _USUAL_TREES / len(errors))
    in_a_tree = sum(int((each[:, 0].abs() > 0.5).sum()) for each in errors) / len(errors)
    fading *= max(1, in_usual_trees / _FEW_MISTAKES, in_a_tree / few_in_a_tree) ** 0.5
    sharpness = earlier.sharpness if earlier else fading / max(0.05, mean_distance)
    corrections = Corrections.fitted(vectors, errors, sharpness, earlier)
    return corrections if corrections.count else None


def _of_spans(parser: TrainedSpanParser, lesson: Lesson) -> tuple[Tensor, Tensor]:
    """The vectors of a sentence's likeliest spans, and the errors in the parser's `beliefs`.

    Where a partial tree is silent, the right probability is the parser's own, given the brackets.
    A sentence that is already parsed right has no errors, and only keeps others' changes away.
    """
    words, targets = lesson.words, SpanTargets.of(parser, [lesson.sentence])
    spans, scores = every_span(words), parser.network(words)
    (parsed,) = parser.decode([lesson.sentence], words, scores)
    scores = parser.with_pairs([lesson.sentence], scores)
    places = spans.unbind(1)
    found = parser.beliefs(words, spans, chart.marginals(scores, words.lengths))
    wanted = parser.beliefs(words, spans, chart.marginals(targets.agreeing(scores), words.lengths))
    wanted[chart.crossing(targets.brackets)[places] | is_whole(lesson.tree), 0] = 0
    labels = targets.labels[places]
    wanted[labels > 0] = one_hot(labels[labels > 0], wanted.size(1)).float()
    is_wide = spans[:, 2] - spans[:, 1] > 1
    wanted[(labels > 0) | (targets.brackets[places] & is_wide), 0] = 1
    chances = torch.maximum(found[:, 0], wanted[:, 0])
    rows = chances.topk(min(len(spans), _SPANS_FOR_A_WORD * words.lengths[0])).indices
    errors = torch.zeros_like(found) if is_right(parsed) else wanted - found
    return parser.network.span_vectors(words, spans[rows]), errors[rows]


def _of_words(parser: TrainedSpanParser, lesson: Lesson) -> tuple[Tensor, Tensor]:
    """Every token's vector, and the errors in its tags' probabilities if its tag is wrong."""
    tags = SpanTargets.of(parser, [lesson.sentence]).tags[0]
    found = parser.tag_probabilities(lesson.words)[0]
    errors = one_hot(tags, len(parser.tags)) - found
    errors[found.argmax(1) == tags] = 0
    return normalize(lesson.words.states[0]), errors
