"""The forest network against a recursion over lists of children, and on the meta device."""

import random
from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pytest
import torch

from lt_plugin import nn, trees
from lt_plugin.trees import Tree
from tests.nn.cases import DEVICES, LENGTHS, gold_for, needs_new_torch, randomise, scattered_batch
from tests.nn.test_portable import Calls


def make(**settings):
    torch.manual_seed(0)
    return randomise(nn.Forest(3, 4, **settings))


def flat_tree(length, rng):
    spans = trees.random_tree("x" * length, rng).spans
    return Tree("x" * length, [span for span in spans if rng.random() < 0.6])


def naive(cell, words, tree, spans):
    """A function from a span to its vector, or to `None` if the span cannot be built."""
    weight = torch.cat(cell.convolution.weight.chunk(3), 1)

    def children_in_tree(start, end):
        inside = [(a, b) for a, b in tree.spans if start <= a < b <= end and b - a < end - start]
        inside += [(k, k + 1) for k in range(start, end)]
        return sorted(s for s in inside if sum(a <= s[0] and s[1] <= b for a, b in inside) == 1)

    @cache
    def vector(start, end):
        if end - start == 1:
            return cell.leaf(words[start]).tanh()
        if (start, end) not in {*tree.spans, *spans}:
            return None
        ways = [[(start, k), (k, end)] for k in range(start + 1, end)]
        ways += [children_in_tree(start, end)] if (start, end) in tree.spans else []
        windows = []
        for way in set(map(tuple, ways)):
            row = [cell.padding[0], *(vector(*child) for child in way), cell.padding[1]]
            if all(child is not None for child in row):
                triples = (torch.cat(row[k : k + 3]) for k in range(len(way)))
                windows += [(weight @ triple + cell.bias).tanh() for triple in triples]
        return cell.dense(torch.stack(windows).amax(0)).tanh() if windows else None

    return vector


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("threshold", [0, 0.4, 0.7, 1])
@pytest.mark.parametrize("lengths", [LENGTHS, [1, 1], [9, 9, 3]])
def test_vectors_nodes_and_gradients_match_the_naive_ones(lengths, threshold, device):
    encoder, rng = make(threshold=threshold).double().to(device), random.Random(1)
    tokens, mask = scattered_batch(lengths, 3, torch.float64, device)
    given = [flat_tree(n, rng) if n else None for n in lengths]
    tables = [np.random.default_rng(n).random((n + 1, n + 1)) for n in lengths]
    gold = [tree and encoder.pack(tree, table) for tree, table in zip(given, tables, strict=True)]
    parse = encoder.parse(tokens, mask, gold, nodes=True)

    found, expected = [], []
    for row, (length, tree, table) in enumerate(zip(lengths, given, tables, strict=True)):
        if not length:
            assert parse.trees[row] is None and not parse.vectors[row].any()
            continue
        assert parse.trees[row].spans == tree.spans
        spans = [span for span in combinations(range(length + 1), 2) if table[span] > threshold]
        vector = naive(encoder.cell, tokens[row][mask[row]], tree, spans)
        found += [parse.vectors[row], *parse.nodes[row, : length - 1]]
        by_gap = parse.spans[row, : length - 1].tolist()
        assert all(start < gap < end for gap, (start, end) in enumerate(by_gap, 1))
        expected += [vector(*span) for span in [(0, length), *by_gap]]
    found, expected = torch.stack(found), torch.stack(expected)
    torch.testing.assert_close(found, expected)
    inputs, probe = [tokens, *encoder.parameters()], torch.randn_like(found)
    gradients = [
        torch.autograd.grad(x, inputs, probe, allow_unused=True) for x in (found, expected)
    ]
    for weight, *pair in zip(inputs, *gradients, strict=True):
        torch.testing.assert_close(*(torch.zeros_like(weight) if g is None else g for g in pair))


def test_on_a_binary_tree_it_is_its_cell_along_that_tree():
    encoder, (tokens, mask) = make(), scattered_batch(LENGTHS, 3)
    along = nn.TreeLstm(3, 4, cell=encoder.cell)
    ours, theirs = (e.parse(tokens, mask, gold_for(LENGTHS), nodes=True) for e in (encoder, along))
    assert ours.spans.equal(theirs.spans)
    torch.testing.assert_close([ours.vectors, ours.nodes], [theirs.vectors, theirs.nodes])


def test_before_training_the_deepest_word_reaches_the_root():
    torch.manual_seed(0)
    tokens = (0.4 * torch.randn(8, 12, 32)).requires_grad_()
    vectors = nn.Forest(32, 32).parse(tokens, gold=[trees.left_branching("x" * 12)] * 8).vectors
    vectors.backward(torch.randn_like(vectors))
    assert tokens.grad[:, 0].norm() > 0.02 * tokens.grad[:, -1].norm()


def test_spans_that_are_in_no_whole_tree_cost_nothing():
    def windows(*spans):
        return len(nn.PackedForest.around(trees.left_branching("abcde"), spans).windows)

    cannot_be_built, has_no_parent = (1, 5), (1, 3)
    assert windows() == windows(cannot_be_built) == 8 and windows((2, 4)) == 12
    assert len(nn.PackedForest.around(Tree("abcde"), [has_no_parent]).windows) == 5


@pytest.mark.parametrize(
    "gold, cause", [(None, "needs a given tree"), ([Tree("ab")], "row 0 has 3"), ([None], "row 0")]
)
def test_a_missing_or_misfit_tree_is_refused(gold, cause):
    with pytest.raises(ValueError, match=cause):
        make().parse(torch.ones(1, 3, 3), gold=gold)


def calls_on_meta(given):
    """A meta tensor has no values, so any read back to the host raises."""
    lengths, encoder = [len(tree) for tree in given], make().to("meta")
    tokens = torch.empty(len(given), max(lengths), 3, device="meta", requires_grad=True)
    with Calls() as mode:
        parse = encoder.parse(tokens, None, given, lengths=lengths, nodes=True)
        (parse.vectors.sum() + parse.nodes.sum()).backward()
    assert parse.vectors.is_meta and parse.spans.is_meta and tokens.grad.is_meta
    return mode.calls


@needs_new_torch
def test_calls_follow_the_height_and_stay_on_the_device():
    short, medium, long = (calls_on_meta([trees.left_branching("x" * n)]) for n in (4, 6, 8))
    assert len(long) - len(medium) == len(medium) - len(short) > 0
    assert len(calls_on_meta([trees.balanced("x" * 8), Tree("xx")] * 4)) == len(short)

    def with_host_tensors(calls):
        return Counter(op for op, xs in calls if any(not x.is_meta and x.dim() for x in xs))

    assert with_host_tensors(long) == with_host_tensors(short)
    assert {op.partition(".")[0] for op in with_host_tensors(long)} <= {"_to_copy", "lift_fresh"}


@needs_new_torch
def test_the_numbers_computed_follow_the_forests_size():
    def numbers(length):
        calls = calls_on_meta([trees.balanced("x" * length)])
        return sum(xs[-1].numel() for op, xs in calls if op.startswith(("sum", "tanh")))

    assert 1.9 < numbers(256) / numbers(128) < 2.1


@needs_new_torch
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast(dtype, device):
    encoder, tokens = make().to(device), torch.randn(4, 5, 3, device=device)
    gold = [encoder.pack(Tree("abcde"), np.ones((6, 6)))] * 4
    with torch.autocast(device, dtype):
        rounded = encoder.parse(tokens, gold=gold).vectors
    rounded.sum().backward()
    exact = encoder.parse(tokens, gold=gold).vectors
    torch.testing.assert_close(rounded.float(), exact, atol=0.05, rtol=0)
    assert rounded.dtype == dtype and all(p.grad.isfinite().all() for p in encoder.parameters())
