"""Cutting rows into batches of bounded cost."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from lt_plugin.nn import Traits

T = TypeVar("T")
R = TypeVar("R")

# Outside training, a batch costs no more than this many sentences of a usual length and beam.
_SENTENCES, _USUAL_BEAM = 128, 5
_USUAL_LENGTH, _USUAL_LENGTH_IN_A_CHART = 100, 40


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


def batches_for(
    encoder: Any, lengths: Sequence[int], size: int, sentences_in_a_row: int = 1
) -> list[list[int]]:
    """Batches that `encoder` can predict in a modest memory, by its traits and its beam.

    An encoder that needs more may lower the limit with an attribute `batch_cost`.
    """
    exponent = getattr(encoder, "traits", Traits()).cost_exponent
    length = _USUAL_LENGTH if exponent < 3 else _USUAL_LENGTH_IN_A_CHART
    beams = max(1, getattr(encoder, "beam_size", 1) / _USUAL_BEAM)
    max_cost = getattr(encoder, "batch_cost", _SENTENCES * length**exponent / beams)
    return cut_by_cost(range(len(lengths)), lengths, size, max_cost / sentences_in_a_row, exponent)


def map_batches(
    function: Callable[[list[T]], Iterable[R]], items: Sequence[T], batches: Iterable[list[int]]
) -> list[R]:
    """Calls `function` on each batch of the items, and gives its results in the items' order."""

    def results() -> Iterator[tuple[int, R]]:
        for batch in batches:
            yield from zip(batch, function([items[index] for index in batch]), strict=True)

    found = dict(results())
    return [found[index] for index in range(len(items))]
