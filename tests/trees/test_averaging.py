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
