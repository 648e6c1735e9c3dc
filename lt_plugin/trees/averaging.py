"""The consensus of several trees over one sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from lt_plugin.trees.tree import Span, Tree

TIES = ("right", "left")


def average_trees(trees: Sequence[Tree], ties: str = "right") -> Tree:
    """The binary tree whose spans are held by the most `trees` in all (Shayegh et al. 2024).

    It has the first tree's tokens. Among equally good trees, `ties` prefers the one that branches
    to the `right`, as the method's authors do, or to the `left`. Where no tree has a say, it
    branches to the right.

    >>> print(average_trees([Tree("abcd", [(0, 2), (0, 3)]), Tree("abcd", [(0, 2), (2, 4)]),
    ...                      Tree("abcd", [(2, 4), (1, 4)])]))
    ( ( a b ) ( c d ) )
    """
    if len(set(map(len, trees))) != 1:
        raise ValueError("averaging needs one or more trees, all with the same number of tokens")
    if ties not in TIES:
        raise ValueError(f"ties must be right or left, not {ties!r}")
    size = len(trees[0])

    def turned(spans: Iterable[Span]) -> Iterable[Span]:
        return spans if ties == "left" else ((size - end, size - start) for start, end in spans)

    votes = Counter(span for tree in trees for span in turned(tree.spans))
    return Tree(trees[0].tokens, turned(_best_spans(votes, size))).binarised()


def _best_spans(votes: Counter[Span], size: int) -> list[Span]:
    """The spans that do not cross and have the most votes. Ties go to the left.

    Only spans with votes are visited, so long sentences stay quick.
    """
    totals: dict[int, dict[int, int]] = defaultdict(dict)  # By end, then start.
    parts: dict[Span, list[Span]] = {}
    for start, end in sorted(votes, key=lambda span: (span[1] - span[0], span)):
        total, parts[start, end] = _best_parts(start, end, totals)
        totals[end][start] = total + votes[start, end]
    spans = [(0, size)]
    for span in spans:
        spans += parts.get(span, ())
    return spans


def _best_parts(start: int, end: int, totals: dict[int, dict[int, int]]) -> tuple[int, list[Span]]:
    """The best way to cut a span into words and narrower voted spans, and their total."""
    best = {start: (0, start)}  # Up to each place: the total, and where the last part starts.
    for place in range(start + 1, end + 1):
        options: Iterable[tuple[int, int]] = [(place - 1, 0), *totals[place].items()]
        best[place] = max((best[at][0] + total, at) for at, total in options if at >= start)
    parts, place = [], end
    while place > start:
        parts.append((best[place][1], place))
        place = best[place][1]
    return best[end][0], parts
