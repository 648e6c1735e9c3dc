"""Finding the nodes of a tree that match a TGrep2 pattern.

NLTK's `tgrep` is not used, as it gets relations from a word wrong, and fails on deep trees.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, takewhile

from lt_plugin.trees.annotation import Annotation, Walkable
from lt_plugin.trees.cleaning import plain_label
from lt_plugin.trees.patterns import PRINTED, Condition, Name, read_pattern
from lt_plugin.trees.phrase import Phrase
from lt_plugin.trees.spacing import joined


class Node:
    """A phrase, a tag or a word. `place` is its index among the tree's nodes."""

    def __init__(
        self, name: str, start: int, end: int, is_word: bool = False, is_tag: bool = False
    ) -> None:
        self.name, self.start, self.end = name, start, end
        self.is_word, self.is_tag = is_word, is_tag
        self.place = 0
        self.parent: Node | None = None
        self.children: list[Node] = []

    @property
    def label(self) -> str:
        """Its name or, for a word, that of the node above it."""
        return self.parent.name if self.is_word and self.parent else self.name

    def has_name(self, names: Iterable[Name]) -> bool:
        return any(_is_named(name, self.name, self.is_word) for name in names)


def nodes_of(tree: Walkable) -> list[Node]:
    """The nodes, each before those inside it. Without labels, a phrase is an X and a tag a T."""
    unlabelled = Annotation(("T",) * len(tree.tokens), tuple(("X", *span) for span in tree.spans))
    tags, brackets = tree.annotation or unlabelled
    if len(brackets) > 1 and brackets[0] == ("", *brackets[1][1:]):  # As in ( (S ...) ).
        brackets = brackets[1:]
    nodes = [Node(*bracket) for bracket in brackets]
    nodes += [Node(tag, k, k + 1, is_tag=True) for k, tag in enumerate(tags) if tag]
    nodes += [Node(word, k, k + 1, is_word=True) for k, word in enumerate(tree.tokens)]
    nodes.sort(key=lambda node: (node.start, -node.end))
    path: list[Node] = []
    for place, node in enumerate(nodes):
        while path and path[-1].end <= node.start:
            path.pop()
        node.place = place
        if path:
            node.parent = path[-1]
            node.parent.children.append(node)
        path.append(node)
    return nodes


def find(tree: Walkable, pattern: str) -> list[Phrase]:
    """The matches, each before those inside it. A word has the label of the node above it."""
    phrases = []
    for node in matches(nodes_of(tree), read_pattern(pattern)):
        phrases.append(Phrase((node.start, node.end), joined(tree.tokens[node.start : node.end])))
        phrases[-1].label = node.label
    return phrases


def matches(nodes: Sequence[Node], pattern: Condition) -> list[Node]:
    """The nodes that a pattern marks for printing or, if it marks none, that its first matches."""
    search, found = _Search(nodes), set()
    for one in pattern.parts:
        for node in nodes:
            for named in search.ways(one, node, {}):
                if not one.has_marks:
                    found.add(node)
                    break
                found.update(each for name, each in named.items() if name[0] == PRINTED)
    return sorted(found, key=lambda node: node.place)


_Named = dict[str, Node]


class _Search:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self._known: dict[tuple[Condition, Node], bool] = {}

    def ways(self, condition: Condition, node: Node, named: _Named) -> Iterable[_Named]:
        """The named nodes, for each way in which the node meets the condition."""
        if condition.uses_names:
            return self._ways(condition, node, named)
        # Without names one way is as good as another, and each node needs testing only once.
        if (condition, node) not in self._known:
            self._known[condition, node] = any(True for _ in self._ways(condition, node, {}))
        return [named] if self._known[condition, node] else []

    def _ways(self, condition: Condition, node: Node, named: _Named) -> Iterator[_Named]:
        value, parts = condition.value, condition.parts
        match condition.kind:
            case "name" if node.has_name(value):
                yield named
            case "link":
                for other in _related(value, node, self.nodes):
                    yield from self.ways(parts[0], other, named)
            case "all":
                yield from self._meeting_all(parts, node, named)
            case "any":
                for part in parts:
                    yield from self.ways(part, node, named)
            case "none" if not any(True for _ in self.ways(parts[0], node, named)):
                yield named
            case "bind" | "same" if named.get(value, node) is node:
                yield named | {value: node}
            case "at":
                yield from self.ways(parts[0], named[value], named)

    def _meeting_all(
        self, parts: Sequence[Condition], node: Node, named: _Named
    ) -> Iterator[_Named]:
        if not parts:
            yield named
            return
        for more in self.ways(parts[0], node, named):
            yield from self._meeting_all(parts[1:], node, more)


def _related(relation: str, a: Node, nodes: Sequence[Node]) -> Iterable[Node]:
    """Each node `b` for which `a RELATION b` holds."""
    sisters = a.parent.children if a.parent else []
    if relation in _BY_POSITION:
        among = sisters if relation[0] == "$" else nodes
        return (b for b in among if _BY_POSITION[relation](a, b))
    if relation in _BY_DESCENT:
        return _BY_DESCENT[relation](a, nodes)
    if relation[0] == "<":
        return _chosen(a.children, relation[1:])
    return [a.parent] if a.parent and a in _chosen(sisters, relation[1:]) else []


def _chosen(children: list[Node], which: str) -> list[Node]:
    """All the children, the only one (`:`), or one by its number, such as `2` or `-1`."""
    if which == ":":
        return children if len(children) == 1 else []
    if not which:
        return children
    number = int(which)
    if abs(number) > len(children):
        return []
    return [children[number - 1 if number > 0 else number]]


def _down(a: Node, which: str) -> Iterator[Node]:
    while children := _chosen(a.children, which):
        a = children[0]
        yield a


def _up(a: Node, which: str) -> Iterator[Node]:
    while a.parent and a in _chosen(a.parent.children, which):
        a = a.parent
        yield a


_BY_DESCENT: dict[str, Callable[[Node, Sequence[Node]], Iterable[Node]]] = {
    "=": lambda a, _: [a],
    "<<": lambda a, nodes: takewhile(lambda b: b.start < a.end, islice(nodes, a.place + 1, None)),
    "<<,": lambda a, _: _down(a, "1"),
    "<<`": lambda a, _: _down(a, "-1"),
    "<<:": lambda a, _: _down(a, ":"),
    ">>": lambda a, _: _up(a, ""),
    ">>,": lambda a, _: _up(a, "1"),
    ">>`": lambda a, _: _up(a, "-1"),
    ">>:": lambda a, _: _up(a, ":"),
}
_BY_POSITION: dict[str, Callable[[Node, Node], bool]] = {
    ".": lambda a, b: a.end == b.start,
    ",": lambda a, b: a.start == b.end,
    "..": lambda a, b: a.end <= b.start,
    ",,": lambda a, b: a.start >= b.end,
}
_BY_POSITION |= {f"${relation}": holds for relation, holds in _BY_POSITION.items()}
_BY_POSITION["$"] = lambda a, b: a is not b


@lru_cache(maxsize=1 << 16)
def _is_named(name: Name, label: str, is_word: bool) -> bool:
    """A label may have more function tags than the name: `NP` and `NP-SBJ` match `NP-SBJ-1`."""
    category = label if is_word or not label else plain_label(label)
    if name.regex:
        return bool(name.regex.search(label) or name.regex.search(category))
    text = name.text
    if name.ignores_case:
        text, label, category = text.casefold(), label.casefold(), category.casefold()
    if text in (label, category):
        return True
    first, *tags = re.split("[-=]", text)
    return not is_word and first == category and set(tags) <= set(re.split("[-=]", label)[1:])
