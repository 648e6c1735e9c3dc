"""Keeping the best few of a stream of scores."""

from typing import NamedTuple

from lt_plugin.nn._kernels.cpu.runtime.jit import helper
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers


class Ranking(NamedTuple):
    """The best scores so far, best first, and what each belongs to."""

    scores: Floats
    items: Integers


@helper
def rank(ranking: Ranking, count: int, score: float, item: int) -> int:
    """Inserts an item after those that are no worse, among `count`. Returns the new count."""
    place = count
    while place > 0 and ranking.scores[place - 1] < score:
        if place < len(ranking.scores):
            ranking.scores[place] = ranking.scores[place - 1]
            ranking.items[place] = ranking.items[place - 1]
        place -= 1
    if place < len(ranking.scores):
        ranking.scores[place], ranking.items[place] = score, item
    return min(count + 1, len(ranking.scores))
