"""Trees that take no notice of the words."""

import random
from collections.abc import Sequence

from lt_plugin.trees.punctuation import FINAL_MARKS
from lt_plugin.trees.tree import Tree


def left_branching(tokens: Sequence[str]) -> Tree:
    """
    >>> print(left_branching("abcd"))
    ( ( ( a b ) c ) d )
    """
    return Tree(tokens, [(0, end) for end in range(2, len(tokens))])


def right_branching(tokens: Sequence[str]) -> Tree:
    """
    >>> print(right_branching("abcd"))
    ( a ( b ( c d ) ) )
    """
    return Tree(tokens, [(start, len(tokens)) for start in range(1, len(tokens) - 1)])


def right_branching_with_final_mark(tokens: Sequence[str]) -> Tree:
    """Right-branching, but one of the `FINAL_MARKS` at the end joins the rest at the root.

    >>> print(right_branching_with_final_mark("abc."))
    ( ( a ( b c ) ) . )
    """
    end = len(tokens) - (len(tokens) > 1 and tokens[-1] in FINAL_MARKS)
    return Tree(tokens, [(start, end) for start in range(end - 1)])


def balanced(tokens: Sequence[str]) -> Tree:
    """Halves every span. The left half takes the odd token.

    >>> print(balanced("abcde"))
    ( ( ( a b ) c ) ( d e ) )
    """
    spans = [(0, len(tokens))]
    for start, end in spans:
        if end - start > 2:
            middle = (start + end + 1) // 2
            spans += [(start, middle), (middle, end)]
    return Tree(tokens, spans)


def random_tree(tokens: Sequence[str], rng: random.Random) -> Tree:
    """Merges a uniformly chosen adjacent pair until one node is left."""
    boundaries = list(range(len(tokens) + 1))
    spans = []
    while len(boundaries) > 2:
        pair = rng.randrange(len(boundaries) - 2)
        del boundaries[pair + 1]
        spans.append((boundaries[pair], boundaries[pair + 1]))
    return Tree(tokens, spans)
