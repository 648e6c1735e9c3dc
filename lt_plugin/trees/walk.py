"""Going through a tree token by token, as writers and pictures do."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from lt_plugin.trees.annotation import Annotation

Span = tuple[int, int]
"""Tokens `start` to `end - 1`."""


class Walkable(Protocol):
    """What `Tree` is to the modules that it imports."""

    @property
    def tokens(self) -> tuple[str, ...]: ...

    @property
    def spans(self) -> tuple[Span, ...]: ...

    @property
    def annotation(self) -> Annotation | None: ...

    @property
    def is_labelled(self) -> bool: ...

    def walk(self) -> Iterator[tuple[int, str, int]]: ...


class Step(NamedTuple):
    """A token and its tag, the labels that open before it, and how many close after it."""

    opens: list[str]
    tag: str | None
    token: str
    closes: int


def labelled_walk(tree: Walkable, label: str = "", tag: str | None = None) -> list[Step]:
    """A `Step` for each token. A tree without labels gets `label` and `tag` throughout."""
    if not (tree.annotation and tree.is_labelled):
        return [Step([label] * opens, tag, token, closes) for opens, token, closes in tree.walk()]
    labels: list[list[str]] = [[] for _ in tree.tokens]
    ends = [0] * len(labels)
    for name, start, end in tree.annotation.brackets:
        labels[start].append(name)
        ends[end - 1] += 1
    return list(map(Step, labels, tree.annotation.tags, tree.tokens, ends))
