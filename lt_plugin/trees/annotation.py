"""What a treebank says about a tree besides its shape."""

import re
from typing import NamedTuple


class Annotation(NamedTuple):
    """Each word's part-of-speech tag, and the labelled brackets above the tags, outermost first.

    Unlike a tree's `spans`, `brackets` has one `(label, start, end)` for every node, those over
    one word and those of unary chains included. A word with no tag of its own has `None`.
    """

    tags: tuple[str | None, ...]
    brackets: tuple[tuple[str, int, int], ...]


def category(label: str) -> str:
    """A label without its function tags and indices.

    >>> [category(label) for label in ["NP-SBJ-1", "PP=2", "ADVP|PRT", "-LRB-"]]
    ['NP', 'PP', 'ADVP', '-LRB-']
    """
    return re.split(r"[-=|]", label, maxsplit=1)[0] or label
