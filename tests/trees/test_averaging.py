import random
from collections import Counter

import pytest

from lt_plugin.trees import Tree, average_trees, left_branching, random_tree
from tests.nn import naive


@pytest.mark.parametrize("length", range(1, 8))
def test_no_binary_tree_has_more_votes(length):
    rng, tokens = random.Random(length), "abcdefg"[:length]
    every_tree = [Tree.from_brackets(naive.brackets(tree)) for tree in naive.all_trees(0, length)]
    for _ in range(20):
        drawn = (random_tree(tokens, rng) for _ in range(rng.randint(1, 5)))
        trees = [Tree(tokens, [s for s in tree.spans if rng.random() < 0.8]) for tree in drawn]
        votes, average = Counter(s for tree in trees for s in tree.spans), average_trees(trees)
        totals = [sum(votes[span] for span in tree.spans) for tree in (average, *every_tree)]
        assert average.is_binary and totals[0] == max(totals)


def test_a_deep_tree_is_its_own_average():
    deep = left_branching(["w"] * 1200)
    assert average_trees([deep, deep]) == deep


def test_trees_of_different_lengths():
    with pytest.raises(ValueError, match="same number of tokens"):
        average_trees([Tree("ab"), Tree("abc")])


def first_best_split(votes, start, end):
    """The authors' rule: CKY, which keeps the earliest of equally good splits."""
    if end - start == 1:
        return 0, []
    halves = [
        (first_best_split(votes, start, k), first_best_split(votes, k, end))
        for k in range(start + 1, end)
    ]
    left, right = max(halves, key=lambda pair: pair[0][0] + pair[1][0])
    return votes[start, end] + left[0] + right[0], [(start, end), *left[1], *right[1]]


def test_ties_are_broken_as_the_authors_break_them():
    rng = random.Random(0)
    for _ in range(150):
        tokens = "w" * rng.randint(2, 7)
        trees = [random_tree(tokens, rng) for _ in range(rng.randint(2, 4))]
        votes = Counter(span for tree in trees for span in tree.spans)
        assert average_trees(trees) == Tree(tokens, first_best_split(votes, 0, len(tokens))[1])
