"""All that a writer or a picture needs of a tree."""

from collections.abc import Iterator
from typing import Protocol

Span = tuple[int, int]
"""Tokens `start` to `end - 1`."""


class Walkable(Protocol):
    """What `Tree` is to the modules that it imports."""

    @property
    def tokens(self) -> tuple[str, ...]: ...

    @property
    def spans(self) -> tuple[Span, ...]: ...

    def walk(self) -> Iterator[tuple[int, str, int]]: ...
