"""Cutting rows into batches of bounded cost."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cut_by_cost(
    order: Iterable[int], lengths: Sequence[int], size: int, max_cost: float, exponent: float
) -> list[list[int]]:
    """The indices in `order`, shortest first. A batch costs its rows × its longest ^ `exponent`.

    >>> cut_by_cost(range(4), [9, 1, 2, 2], size=3, max_cost=10, exponent=2)
    [[1, 2], [3], [0]]
    """
    batches: list[list[int]] = []
    for index in sorted(order, key=lengths.__getitem__):
        rows = len(batches[-1]) + 1 if batches else float("inf")
        if rows > size or rows * lengths[index] ** exponent > max_cost:
            batches.append([])
        batches[-1].append(index)
    return batches


def map_batches(
    function: Callable[[list[T]], Iterable[R]], items: Sequence[T], batches: Iterable[list[int]]
) -> list[R]:
    """Calls `function` on each batch of the items, and gives its results in the items' order."""

    def results() -> Iterator[tuple[int, R]]:
        for batch in batches:
            yield from zip(batch, function([items[index] for index in batch]), strict=True)

    found = dict(results())
    return [found[index] for index in range(len(items))]
