"""A labelled tree as the actions that generate it, top-down and left to right."""

from collections.abc import Iterable, Sequence

GEN, REDUCE, OPEN = 0, 1, 2
"""Make the next word; close the last open node; open a node. Label k is opened by `OPEN + k`."""

Bracket = tuple[int, int, int]
"""A node's label, start and end. A tree is a list of them, each before those inside it."""


def to_actions(brackets: Sequence[Bracket], length: int) -> list[int]:
    """The actions for a tree over `length` words, whose first bracket is its root.

    >>> to_actions([(0, 0, 3), (1, 0, 2)], 3)
    [2, 3, 0, 0, 1, 0, 1]
    """
    if not brackets or tuple(brackets[0][1:]) != (0, length):
        raise ValueError(f"a tree's first bracket must cover all of its {length} words")
    actions: list[int] = []
    ends: list[int] = []
    position = 0

    def generate_up_to(stop: int) -> None:
        nonlocal position
        while position < stop:
            position += 1
            actions.append(GEN)
            while ends and ends[-1] == position:
                ends.pop()
                actions.append(REDUCE)

    for label, start, end in brackets:
        generate_up_to(min(start, length))
        if not position == start < end <= (ends[-1] if ends else length):
            raise ValueError(
                f"the bracket {(start, end)} is empty, out of order or crosses another"
            )
        ends.append(end)
        actions.append(OPEN + label)
    generate_up_to(length)
    return actions


def to_brackets(actions: Iterable[int]) -> list[Bracket]:
    """The inverse of `to_actions`.

    >>> to_brackets([2, 3, 0, 0, 1, 0, 1])
    [(0, 0, 3), (1, 0, 2)]
    """
    brackets: list[Bracket] = []
    unclosed: list[int] = []
    position = 0
    for action in actions:
        if action == GEN:
            position += 1
        elif action == REDUCE:
            node = unclosed.pop()
            label, start, _ = brackets[node]
            brackets[node] = label, start, position
        else:
            unclosed.append(len(brackets))
            brackets.append((action - OPEN, position, position))
    return brackets
