"""Pictures of trees: for terminals, LaTeX and browsers."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

from lt_plugin.trees.walk import Walkable

_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# The words stand on one line, as close as in a sentence.
_FOREST_STYLE = (
    "for tree={l=0, l sep=1em, s sep=1pt, child anchor=north, "
    "if n children=0{tier=word, inner sep=2pt, text height=1.5ex}{coordinate}}"
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_CELL, _LEVEL = 8, 14  # Pixels in a character's width, and between levels.


class _Node(NamedTuple):
    """A column, in characters, and a level: 0 for a token, and above all its children otherwise."""

    column: int
    level: int
    children: Sequence["_Node"] = ()


def to_text(tree: Walkable) -> str:
    """
    >>> from lt_plugin.trees import Tree
    >>> print(to_text(Tree(["The", "man", "sleeps"], [(0, 2)])))
        ┌───┴───┐
     ┌──┴─┐     │
    The  man  sleeps
    """
    tokens, nodes = _layout(tree)
    height, width = nodes[-1].level, sum(_width(token) + 2 for token in tokens)
    rows = [[" "] * width for _ in range(height)]
    for node in nodes[len(tokens) :]:
        row, first, last = (
            rows[height - node.level],
            node.children[0].column,
            node.children[-1].column,
        )
        row[first:last] = "─" * (last - first)
        for child in node.children:
            row[child.column] = "┬"
            for level in range(child.level + 1, node.level):
                rows[height - level][child.column] = "│"
        row[first], row[last] = "┌", "┐"
        row[node.column] = "┼" if row[node.column] == "┬" else "┴"
    return "\n".join([*("".join(row).rstrip() for row in rows), "  ".join(tokens)])


def to_latex(tree: Walkable) -> str:
    """An environment of the `forest` package."""
    table = str.maketrans(_LATEX)
    leaves = (
        "[ " * opens + "[{" + printable(token).translate(table) + "}]" + " ]" * closes
        for opens, token, closes in tree.walk()
    )
    return f"\\begin{{forest}} {_FOREST_STYLE}\n{' '.join(leaves)}\n\\end{{forest}}"


def to_svg(*trees: Walkable, captions: Sequence[str] | None = None) -> str:
    """One picture, with the trees below one another, each under its caption if there are any."""
    parts, top, width = [], 0, 0
    for tree, caption in zip(trees, captions or [""] * len(trees), strict=True):
        if caption := printable(caption):
            place = f'x="0" y="{top + 22}" text-anchor="start" font-weight="bold"'
            parts.append(f"<text {place}>{html.escape(caption)}</text>")
            top, width = top + 26, max(width, _CELL * _width(caption))
        tokens, nodes = _layout(tree)
        base = top + _LEVEL * nodes[-1].level + 4
        strokes = (
            f"M{_x(child)} {base - _LEVEL * child.level}V{base - _LEVEL * node.level}H{_x(node)}"
            for node in nodes
            for child in node.children
        )
        parts.append(f'<path d="{"".join(strokes)}" fill="none" stroke="currentColor"/>')
        for token, node in zip(tokens, nodes, strict=False):
            parts.append(f'<text x="{_x(node)}" y="{base + 14}">{html.escape(token)}</text>')
        top = base + 24
        width = max(width, _CELL * sum(_width(token) + 2 for token in tokens))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" '
        f'viewBox="0 0 {width} {top}" font-family="monospace" font-size="13" '
        f'text-anchor="middle" fill="currentColor">{"".join(parts)}</svg>'
    )


def _layout(tree: Walkable) -> tuple[list[str], list[_Node]]:
    """The printable tokens, and the nodes: the tokens' first and the root last."""
    tokens = [printable(token) for token in tree.tokens]
    leaves, inner, column = [], [], 0
    path: list[list[_Node]] = [[]]
    for token, (opens, _, closes) in zip(tokens, tree.walk(), strict=True):
        path += [[] for _ in range(opens)]
        leaves.append(_Node(column + (_width(token) - 1) // 2, 0))
        path[-1].append(leaves[-1])
        column += _width(token) + 2
        for _ in range(closes):
            children = path.pop()
            middle = (children[0].column + children[-1].column + 1) // 2
            inner.append(_Node(middle, 1 + max(child.level for child in children), children))
            path[-1].append(inner[-1])
    return tokens, leaves + inner


def _x(node: _Node) -> int:
    return _CELL * (node.column + 1)


def printable(text: str, keep: str = "") -> str:
    r"""Shows control characters as escapes, such as `\x1b`, unless they are in `keep`.

    They would drive a terminal, and XML forbids them. Half of a surrogate pair cannot be written.
    """
    return _CONTROL.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def _width(token: str) -> int:
    """Columns in a terminal."""
    if token.isascii():
        return max(1, len(token))
    from wcwidth import wcswidth  # Trees are made and read without it.

    return max(1, wcswidth(token))
