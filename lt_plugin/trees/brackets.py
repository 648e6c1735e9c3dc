"""Trees as text: SNLI's bare brackets and the Penn Treebank's labelled ones."""

import re

from lt_plugin.trees.walk import Span, Walkable

MAX_DEPTH = 10_000

_ESCAPES = {"(": "-LRB-", ")": "-RRB-"}
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_QUOTES = {"``": '"', "''": '"', "`": "'"}
_ESCAPED = re.compile("|".join([*_BRACKETS, r"\\[/*]"]))
# Only ASCII white space separates: a treebank token can hold a no-break space.
_PTB_PART = re.compile(r"\( *[^ \t\r\n()]*|\)|[^ \t\r\n()]+")
_EMPTY_ELEMENT = re.compile(r"\(-NONE- [^()]*\)")


def escape(token: str) -> str:
    """
    >>> escape(":-)")
    ':--RRB-'
    """
    return token.translate(str.maketrans(_ESCAPES))


def unescape(token: str) -> str:
    """A treebank's token as its text spelled it.

    >>> [unescape(token) for token in ["-LRB-", "``", "and\\\\/or"]]
    ['(', '"', 'and/or']
    """
    if "-" in token or "\\" in token:
        return _ESCAPED.sub(lambda match: _BRACKETS.get(match[0], match[0][1:]), token)
    return _QUOTES.get(token, token)


def to_brackets(tree: Walkable) -> str:
    """`( ( A man ) sleeps )`"""
    return " ".join("( " * a + escape(token) + " )" * b for a, token, b in tree.walk())


def to_ptb(tree: Walkable) -> str:
    """`(X (X (T A) (T man)) (T sleeps))`. White space in a token becomes `_`, for NLTK's sake."""
    words = ((a, re.sub(r"\s", "_", escape(token)), b) for a, token, b in tree.walk())
    return " ".join("(X " * a + f"(T {word})" + ")" * b for a, word, b in words)


def is_ptb(text: str) -> bool:
    """Whether brackets touch their labels, as they never do in SNLI's format."""
    labelled = r"\([^\s()].*\)"
    if re.search(r"\(\(", text.strip()[1:]):
        return False
    return re.fullmatch(rf"\s*({labelled}|\(\s*{labelled}\s*\))\s*", text, re.DOTALL) is not None


def read_brackets(text: str, max_depth: int = MAX_DEPTH) -> tuple[list[str], list[Span]]:
    """The tokens and spans of a tree in SNLI's format."""
    return _read(re.findall(r"[()]|[^ \t\r\n()]+", text), max_depth)


def read_ptb(text: str, max_depth: int = MAX_DEPTH) -> tuple[list[str], list[Span]]:
    """The tokens and spans of a labelled tree, without its labels and empty elements."""
    parts = _PTB_PART.findall(_EMPTY_ELEMENT.sub("", text))
    # Two more levels for the root's wrapper and the part-of-speech tags.
    return _read(["(" if part[0] == "(" else part for part in parts], max_depth, spare_levels=2)


def _read(parts: list[str], max_depth: int, spare_levels: int = 0) -> tuple[list[str], list[Span]]:
    tokens: list[str] = []
    starts: list[int] = []
    spans = []
    for number, part in enumerate(parts):
        if number and not starts:
            raise ValueError("the tree has text outside its outermost brackets")
        if part == "(":
            starts.append(len(tokens))
            if len(starts) > max_depth + spare_levels:
                raise ValueError(f"the tree is deeper than max_tree_depth, {max_depth}")
        elif part != ")":
            tokens.append(unescape(part))
        elif not starts:
            raise ValueError("the tree closes a bracket that is not open")
        elif (start := starts.pop()) < len(tokens):
            spans.append((start, len(tokens)))
    if starts:
        raise ValueError("the tree leaves a bracket open")
    return tokens, spans
