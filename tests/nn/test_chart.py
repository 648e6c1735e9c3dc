"""The chart over span scores against brute force over all trees."""

import math

import pytest
import torch

from lt_plugin.nn.chart import best_tree, crossing, log_partition, marginals
from tests.nn import naive
from tests.nn.cases import needs_new_torch, needs_numba

LENGTHS = [3, 6, 1, 2, 5]
backends = pytest.mark.parametrize(
    "backend", ["portable", pytest.param("fused", marks=needs_numba)]
)


def all_span_sets(length):
    """Each binary tree as its spans, those of single words included."""

    def spans(tree):
        if isinstance(tree, int):
            return [(tree, tree + 1)]
        left, right = map(spans, tree)
        return [(left[0][0], right[0][1]), *left, *right]

    return [spans(tree) for tree in naive.all_trees(0, length)]


def tree_scores(scores, trees):
    return torch.stack([sum(scores[span] for span in tree) for tree in trees])


def random_scores(forbid):
    torch.manual_seed(0)
    scores = 3 * torch.randn(len(LENGTHS), 7, 8)
    if forbid:  # These leave the span (0, 3) of the second row no split.
        scores[1, 0, 2] = scores[1, 1, 3] = scores[4, 2, 5] = -math.inf
    scores[0, 2:, 4:] = scores[:, 3, 1] = math.nan
    return scores


@backends
@pytest.mark.parametrize("forbid", [False, True])
def test_log_partition_and_marginals(backend, forbid):
    scores = random_scores(forbid).requires_grad_()
    rows = zip(scores, LENGTHS, strict=True)
    expected = torch.stack([tree_scores(s, all_span_sets(n)).logsumexp(0) for s, n in rows])
    found, weights = log_partition(scores, LENGTHS, backend), torch.randn(len(LENGTHS))
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(x, scores, weights, True) for x in (found, expected))
    torch.testing.assert_close(*gradients)
    with torch.inference_mode():
        probabilities = marginals(scores, LENGTHS, backend)
    torch.testing.assert_close(probabilities, torch.autograd.grad(expected.sum(), scores)[0])


@backends
@pytest.mark.parametrize("forbid", [False, True])
def test_best_tree(backend, forbid):
    scores = random_scores(forbid)
    found = best_tree(scores, LENGTHS, backend).tolist()
    for row, spans, length in zip(scores, found, LENGTHS, strict=True):
        trees = all_span_sets(length)
        best = trees[tree_scores(row, trees).argmax()]
        assert sorted(spans[: length - 1]) == sorted([a, b] for a, b in best if b - a > 1)
        assert all(a <= gap < b - 1 for gap, (a, b) in enumerate(spans[: length - 1]))
        assert spans[length - 1 :] == [[-1, -1]] * (7 - length)


@backends
def test_ties_branch_to_the_right(backend):
    assert best_tree(torch.zeros(1, 4, 5), [4], backend).tolist() == [[[0, 4], [1, 4], [2, 4]]]
    assert best_tree(torch.zeros(2, 1, 2), [1, 1], backend).shape == (2, 0, 2)


def test_crossing():
    torch.manual_seed(0)
    brackets = (torch.rand(40, 7, 8) < 0.06).triu(1)
    for given, found in zip(brackets, crossing(brackets), strict=True):
        assert found.nonzero().tolist() == [
            [a, b]
            for a in range(7)
            for b in range(a + 1, 8)
            if any(a < c < b < d or c < a < d < b for c, d in given.nonzero().tolist())
        ]


@needs_new_torch
def test_the_portable_path_reads_nothing_from_the_device():
    scores = torch.empty(len(LENGTHS), 6, 7, device="meta", requires_grad=True)
    log_partition(scores, LENGTHS).sum().backward()
    assert scores.grad.shape == scores.shape
    assert best_tree(scores, LENGTHS).shape == (len(LENGTHS), 5, 2)


@pytest.mark.parametrize("lengths", [[4], [0], [2, 2]])
def test_wrong_lengths_are_refused(lengths):
    with pytest.raises(ValueError, match="lengths must be 1 integers from 1 to 3"):
        marginals(torch.zeros(1, 3, 4), lengths)
