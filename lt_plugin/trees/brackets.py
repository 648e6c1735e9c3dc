"""Trees as text: SNLI's bare brackets and the Penn Treebank's labelled ones."""

import re
from collections.abc import Mapping
from itertools import accumulate, compress, islice
from typing import Any

from lt_plugin.trees.annotation import Annotation
from lt_plugin.trees.walk import Span, Step, Walkable, labelled_walk

MAX_DEPTH = 10_000

_ESCAPES = {"(": "-LRB-", ")": "-RRB-"}
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_QUOTES = {"``": '"', "''": '"', "`": "'"}
_ESCAPED = re.compile("|".join([*_BRACKETS, r"\\[/*]"]))
# Only ASCII white space separates: a treebank token can hold a no-break space.
_PTB_PART = re.compile(r"\( *[^ \t\r\n()]*|\)|[^ \t\r\n()]+")
_PART = re.compile(r"[()]|[^ \t\r\n()]+")
_SPACE = re.compile(r"[ \t\r\n]|^$")
_LABEL = re.compile(r"\(([^ \t\r\n()]*)")
_TAG = re.compile(r"-?[A-Z0-9$#.,:;!?'`@+_/|^<>*&]+([-=]|$)")
_BRACKET_AS_WORD = re.compile(r"\\[()]|(\([^\sa-z()]+ )[()](?=\))")


def escape(token: str) -> str:
    """
    >>> escape(":-)")
    ':--RRB-'
    """
    return token.replace("(", "-LRB-").replace(")", "-RRB-")


def unescape(token: str) -> str:
    """A treebank's token as its text spelled it.

    >>> [unescape(token) for token in ["-LRB-", "``", "and\\\\/or"]]
    ['(', '"', 'and/or']
    """
    if "-" in token or "\\" in token:
        return _ESCAPED.sub(lambda match: _BRACKETS.get(match[0], match[0][1:]), token)
    return _QUOTES.get(token, token)


def split_tokens(text: str) -> list[str]:
    """The tokens of a line that is already tokenised, spelled as they would be from a treebank."""
    return [unescape(token) for token in re.findall(r"[^ \t\r\n]+", text)]


def to_brackets(tree: Walkable) -> str:
    """`( ( A man ) sleeps )`. A space or line break in a token becomes `_`."""
    words = ((a, _SPACE.sub("_", escape(token)), b) for a, token, b in tree.walk())
    return " ".join("( " * a + word + " )" * b for a, word, b in words)


def to_ptb(tree: Walkable, labels: Mapping[Span, str] | None = None) -> str:
    """`(S (NP (DT A) (NN man)) (VBZ sleeps))`, on one line, as NLTK and EVALB read it.

    A tree without labels gets X for each constituent and T for each tag. If `labels` are given,
    they are written in place of the tree's own. White space in a token becomes `_`.

    >>> from lt_plugin.trees import Tree
    >>> to_ptb(Tree(["Dogs", "bark"]), {(0, 2): "S", (0, 1): "NNS"})
    '(S (NNS Dogs) (T bark))'
    """
    steps = labelled_walk(tree, "X")
    if labels:
        names = (labels.get(span, "X") for span in tree.spans)
        steps = [
            Step([*islice(names, opens)], labels.get((k, k + 1)), token, closes)
            for k, (opens, token, closes) in enumerate(tree.walk())
        ]
    parts = []
    for opening, tag, token, closes in steps:
        parts += [f"({label and _unbroken(label)}" for label in opening]
        parts.append(f"({_unbroken(tag or 'T')} {_unbroken(token)})" + ")" * closes)
    return " ".join(parts)


def _unbroken(text: str) -> str:
    return re.sub(r"\s|^$", "_", escape(text))


def bracket_style(text: str) -> str | None:
    """`ptb` if the tree has labels, `brackets` if it has none, and `None` if it could be either.

    A label touches its bracket, and is spelled as tags are, without small letters.

    >>> trees = ["(S (NP a) (VP b))", "((a b) c)", "(a (b c))", "(I run)"]
    >>> [bracket_style(tree) for tree in trees]
    ['ptb', 'brackets', None, None]
    """
    text = _BRACKET_AS_WORD.sub(_hide_bracket, text)
    if text.count("( ") > 1:
        return "brackets"
    labels = _LABEL.findall(text)
    if len(labels) < 2:
        return "brackets" if labels == [""] else None
    wrapped = labels[0] == ""  # The Penn Treebank wraps each tree in a bracket with no label.
    tagged = 3 * sum(map(bool, map(_TAG.match, labels))) > 2 * (len(labels) - wrapped)
    children = _children_of_root(text) if wrapped else []
    if "" in labels[1:] or "word" in children or (len(children) > 1 and not tagged):
        return "brackets"
    return "ptb" if tagged and len(children) < 2 else None


def _children_of_root(text: str) -> list[str]:
    children, depth = [], 0
    for part in _PART.findall(text):
        if depth == 1 and part != ")":
            children.append("tree" if part == "(" else "word")
        depth += (part == "(") - (part == ")")
    return children


def is_ptb(text: str) -> bool:
    """Whether one tree, with no others to go by, is to be read as labelled."""
    return "(" in text and bracket_style(text) != "brackets"


def open_brackets(text: str) -> list[int]:
    """How many brackets the text leaves open: as it stands, and if those like words are words."""
    readings = (text, _BRACKET_AS_WORD.sub(_hide_bracket, text))
    return [reading.count("(") - reading.count(")") for reading in readings]


def read_brackets(text: str, max_depth: int = MAX_DEPTH) -> tuple[list[str], list[Span]]:
    """The tokens and spans of a tree in SNLI's format."""
    tokens, nodes = _read(_PART.findall(text), max_depth)
    return list(map(unescape, tokens)), [(start, end) for _, start, end in nodes]


def read_lists(tree: list, max_depth: int = MAX_DEPTH) -> tuple[list[str], list[Span]]:
    """The tokens and spans of nested lists, such as `[["A", "man"], "sleeps"]`."""
    parts: list[str] = []
    todo: list[Any] = [tree]
    while todo:
        if isinstance(item := todo.pop(), list):
            parts.append("(")
            todo += [..., *reversed(item)]
        elif isinstance(item, (str, int)) or item is ...:
            parts.append(")" if item is ... else escape(str(item)))
        else:
            raise ValueError(f"the tree has a leaf that is not a word, {item}")
    tokens, nodes = _read(parts, max_depth)
    return list(map(unescape, tokens)), [(start, end) for _, start, end in nodes]


def read_ptb(text: str, max_depth: int = MAX_DEPTH) -> tuple[list[str], list[Span]]:
    """The tokens and spans of a labelled tree, without its labels and empty elements."""
    return read_labelled(text, max_depth)[:2]


def read_labelled(
    text: str, max_depth: int = MAX_DEPTH
) -> tuple[list[str], list[Span], Annotation]:
    r"""As `read_ptb`, with the labels. A bracket that is a word may be bare, or written `\(`."""
    try:
        return _read_labelled(text, max_depth)
    except ValueError:
        if not _BRACKET_AS_WORD.search(text):
            raise
        return _read_labelled(_BRACKET_AS_WORD.sub(_hide_bracket, text), max_depth)


def _read_labelled(text: str, max_depth: int) -> tuple[list[str], list[Span], Annotation]:
    if "(" not in text:
        raise ValueError("the line has no brackets, so it is not a labelled tree")
    parts = _PTB_PART.findall(text)
    leaves: list[str | None] = []  # The tag of each leaf, empty elements included.
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if part[0] == "(" and after == ")":
            raise ValueError(f"the bracket {part}) has a label and no word")
        if part[0] not in "()":
            leaves.append(before[1:].strip() if before[:1] == "(" and after == ")" else None)
    # Two more levels for the root's wrapper and the part-of-speech tags.
    words, nodes = _read(parts, max_depth, spare_levels=2)
    kept = [tag != "-NONE-" for tag in leaves]
    place = list(accumulate(kept, initial=0))
    brackets, tagged = [], set()
    for label, start, end in nodes:  # Innermost first.
        if end - start == 1 and leaves[start] is not None and start not in tagged:
            tagged.add(start)
        elif place[start] < place[end]:
            brackets.append((label, place[start], place[end]))
    brackets.reverse()  # The sort is stable, so unary chains come from the top down.
    brackets.sort(key=lambda bracket: (bracket[1], -bracket[2]))
    annotation = Annotation(tuple(compress(leaves, kept)), tuple(brackets))
    return list(map(unescape, compress(words, kept))), [b[1:] for b in brackets], annotation


def _hide_bracket(match: re.Match) -> str:
    return (match[1] or "") + _ESCAPES[match[0][-1]]


def _read(
    parts: list[str], max_depth: int, spare_levels: int = 0
) -> tuple[list[str], list[tuple[str, int, int]]]:
    """The words, and each bracket's label and span in the order in which they close."""
    words: list[str] = []
    opened: list[tuple[str, int]] = []
    nodes = []
    for number, part in enumerate(parts):
        if number and not opened:
            raise ValueError("the tree has text outside its outermost brackets")
        if part[:1] == "(":
            opened.append((part[1:].strip(), len(words)))
            if len(opened) > max_depth + spare_levels:
                raise ValueError(f"the tree is deeper than max_tree_depth, {max_depth}")
        elif part != ")":
            words.append(part)
        elif not opened:
            raise ValueError("the tree closes a bracket that is not open")
        elif (node := (*opened.pop(), len(words)))[1] < len(words):
            nodes.append(node)
    if opened:
        raise ValueError("the tree leaves a bracket open")
    return words, nodes
