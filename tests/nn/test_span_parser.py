"""The span parser's network against its definition, and its loss against brute force."""

from itertools import product

import pytest
import torch

from lt_plugin.nn import SpanParser
from tests.nn.test_chart import all_span_sets, backends, tree_scores

LENGTHS, PLACES = [7, 3, 5], [[0, 2, 3, 4, 6], [1], [0, 1, 2, 3]]


def network(**settings):
    torch.manual_seed(0)
    parser = SpanParser(6, 5, labels=3, tags=2, **settings).eval()
    for weight in parser.parameters():
        torch.nn.init.normal_(weight)
    return parser


def test_a_score_comes_from_the_edges_and_the_width():
    parser, vectors = network(), torch.randn(3, 7, 6)
    words = parser.encode(vectors, LENGTHS, PLACES)
    spans = [(r, a, b) for r, p in enumerate(PLACES) for b in range(len(p) + 1) for a in range(b)]

    def naive(layer, row, start, end):
        first, last = PLACES[row][start], PLACES[row][end - 1]
        hidden = layer.widths[end - start - 1]
        places = first, last, first - 1, last + 1
        for matrix, token in zip(layer.edges.weight.chunk(4), places, strict=True):
            hidden = hidden + (matrix @ vectors[row, token] if 0 <= token < LENGTHS[row] else 0)
        return layer.output(hidden.relu())

    scores, labels = parser(words), parser.label_scores(words, torch.tensor(spans))
    for span, logits in zip(spans, labels, strict=True):
        torch.testing.assert_close(scores[span], naive(parser.to_score, *span)[0])
        torch.testing.assert_close(logits, naive(parser.to_label, *span))


@pytest.mark.parametrize("hidden_dim", [0, 5])
def test_a_span_loses_the_attention_across_its_edges(hidden_dim):
    torch.manual_seed(0)
    parser, attention = SpanParser(6, hidden_dim, heads=2).eval(), torch.rand(3, 7, 7, 2)
    log_weights = torch.nn.init.normal_(parser.cut.log_weights)
    words = parser.encode(torch.randn(3, 7, 6), LENGTHS, PLACES, attention)
    spans = [(r, a, b) for r, p in enumerate(PLACES) for b in range(len(p) + 1) for a in range(b)]

    def naive(row, start, end):
        inside, score = PLACES[row][start:end], torch.tensor(0.0)
        for a, b in product(PLACES[row], repeat=2):
            if (a in inside) != (b in inside):
                kind = 2 * (b in inside) + (b < a)
                score = score - attention[row, a, b].square() @ log_weights[:, kind].exp()
        return score + (parser.to_score.every_span(words)[row, start, end, 0] if hidden_dim else 0)

    found = parser(words)[torch.tensor(spans).unbind(1)]
    expected = torch.stack([naive(*span) for span in spans])
    torch.testing.assert_close(found, expected)
    weights = torch.randn(len(spans))
    gradients = (torch.autograd.grad(each @ weights, log_weights) for each in (found, expected))
    torch.testing.assert_close(*gradients)


def test_a_parser_needs_something_to_score_spans_by():
    with pytest.raises(ValueError, match="hidden_dim"):
        SpanParser(6, hidden_dim=0)
    with pytest.raises(ValueError, match="the attention of 2 heads"):
        SpanParser(6, heads=2).encode(torch.randn(1, 3, 6), [3])


@pytest.mark.parametrize("recurrent_dim", [0, 4])
def test_a_sentence_does_not_depend_on_its_batch(recurrent_dim):
    parser, vectors = network(recurrent_dim=recurrent_dim), torch.randn(3, 7, 6)
    together = parser(parser.encode(vectors, LENGTHS))
    for row, n in enumerate(LENGTHS):
        alone = parser(parser.encode(vectors[row : row + 1, :n], [n]))[0]
        torch.testing.assert_close(together[row, :n, : n + 1].triu(1), alone.triu(1))


@backends
@pytest.mark.parametrize(
    "given", [[], [(1, 3)], [(0, 3), (3, 6)], [(0, 2), (0, 3), (3, 5), (3, 6)]], ids=str
)
def test_the_loss_of_a_partial_flat_or_whole_tree(backend, given):
    parser = network(backend=backend)
    scores = torch.randn(1, 6, 7, requires_grad=True)
    brackets = torch.zeros(1, 6, 7, dtype=torch.bool)
    for span in given:
        brackets[0][span] = True
    trees = all_span_sets(6)
    agree = torch.tensor([set(given) <= set(tree) for tree in trees])
    expected = -tree_scores(scores[0], trees).log_softmax(0)[agree].logsumexp(0)
    found = parser.loss(scores, [6], brackets)[0]
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, scores) for x in (found, expected)))


def test_features_are_standardised_by_the_real_tokens_of_training():
    parser, vectors = SpanParser(2, dropout=0), 5 + 3 * torch.randn(2, 9, 2)
    vectors[0, 4:] = 1e6
    parser.encode(vectors[:1], [4])
    parser.encode(vectors[1:], [9])
    states = parser.eval().encode(vectors, [4, 9]).states
    real = torch.cat([states[0, :4], states[1]])
    torch.testing.assert_close(real.mean(0), torch.zeros(2))
    torch.testing.assert_close(real.square().mean(0), torch.ones(2))
