"""What a treebank says about a tree besides its shape."""

import re
from typing import NamedTuple

Bracket = tuple[str, int, int]
"""A constituent's label, start and end."""

WRAPPERS = ("", "TOP", "ROOT", "S1")
"""The labels of a top bracket that only wraps the tree."""


class Annotation(NamedTuple):
    """Each word's part-of-speech tag, and the labelled brackets above the tags, outermost first.

    Unlike a tree's `spans`, `brackets` has one `(label, start, end)` for every node, those over
    one word and those of unary chains included. A word with no tag of its own has `None`.
    """

    tags: tuple[str | None, ...]
    brackets: tuple[Bracket, ...]

    @property
    def unwrapped(self) -> tuple[Bracket, ...]:
        """The brackets, without a top one that only wraps the tree."""
        return self.brackets[bool(self.brackets) and self.brackets[0][0] in WRAPPERS :]


def category(label: str) -> str:
    """A label without its function tags and indices, or the second of two alternatives.

    >>> [category(label) for label in ["NP-SBJ-1", "PP=2", "ADVP|PRT", "-LRB-"]]
    ['NP', 'PP', 'ADVP', '-LRB-']
    """
    return re.split(r"[-=|]", label, maxsplit=1)[0] or label
