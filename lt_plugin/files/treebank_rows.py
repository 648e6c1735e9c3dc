"""Rows from files of bracketed trees, on one line each or over several."""

import logging
import re
from collections.abc import Iterator
from operator import add

from lt_plugin.files.errors import InputError
from lt_plugin.files.lines import SAMPLE, Line, look_ahead
from lt_plugin.files.row import TEXT, TOKENS, TREE, FileFormat, PlainText, Row
from lt_plugin.trees import Tree
from lt_plugin.trees.brackets import bracket_style, open_brackets

logger = logging.getLogger(__name__)

_TREE_START = re.compile(r"\s*\((\s*([^\s()]+\s*)?(\(|$)| .* \)\s*$)")
# One-word sentences, as `to_ptb` and the sentiment treebank write them.
_TAGGED_WORD = re.compile(r"\s*\((T|[A-Z]*-?\d+) [^ ()]+\)\s*$")
_MARKUP = re.compile(r"\s*(</?[A-Za-z][^>]*>\s*$|\*x\*|[#;%])")
_SETTLE = "set --input-format (or --gold-format) to ptb if there are labels, or else to brackets"


def starts_tree(text: str) -> bool:
    return bool(_TREE_START.match(text) or _TAGGED_WORD.match(text))


def fits_treebank(text: str) -> bool:
    """A one-word tree may have no brackets."""
    return bool(re.match(r"\s*([()]|\S+\s*$)|\s.*\)\s*$", text) or _MARKUP.match(text))


def treebank_rows(file: str, lines: Iterator[Line], settings: FileFormat) -> Iterator[Row]:
    """The first trees decide whether the file's brackets have labels."""
    sample, texts = look_ahead(_whole_trees(lines, settings.max_line_bytes), SAMPLE)
    given = settings.input_format if settings.input_format in ("ptb", "brackets") else None
    style = given or _agreed_style(file, [t for t in sample if not _MARKUP.match(t.text)])
    read, markup = Tree.from_ptb if style == "ptb" else Tree.from_brackets, 0
    for number, text, error in texts:
        if style == "ptb" and _MARKUP.match(text):
            markup += 1
            continue
        try:
            if error or re.fullmatch(r"</\w+>\s*", text):
                raise ValueError(error or "this is markup, not a tree; remove it")
            if not given and bracket_style(text) not in (style, None):
                raise ValueError(f"the trees above are {style}, and this one is not; {_SETTLE}")
            tree = read(text, settings.max_tree_depth)
            fields = {TEXT: " ".join(tree.tokens), TOKENS: list(tree.tokens), TREE: tree}
            yield Row(file, number, PlainText(fields))
        except ValueError as problem:
            yield Row(file, number, PlainText({TEXT: text}), str(problem))
    if markup:
        logger.warning("%s: lines of markup or comment left out: %d", file, markup)


def _agreed_style(file: str, sample: list[Line]) -> str:
    bracketed = [tree for tree in sample if "(" in tree.text]
    votes = {bracket_style(tree.text): tree.number for tree in reversed(bracketed)}
    if styles := [style for style in votes if style]:
        if len(styles) == 1:
            return styles[0]
        cause = f"this tree has no labels, but the one on line {votes['ptb']} has; {_SETTLE}"
        raise InputError(file, votes["brackets"], cause)
    if not bracketed:
        return "brackets"
    if all(_TAGGED_WORD.match(tree.text) for tree in bracketed):
        return "ptb"
    cause = f"the word after each bracket could be a label or a word of the sentence; {_SETTLE}"
    raise InputError(file, bracketed[0].number, cause)


def _whole_trees(lines: Iterator[Line], max_bytes: int) -> Iterator[Line]:
    """An open tree goes on until a line starts another, with a bracket that is not indented."""
    texts: list[str] = []
    number = size = 0
    depths = [0, 0]
    for line in (line for line in lines if not line.is_blank):
        if texts and line.text.startswith("(") and (len(texts) > 1 or texts[0].strip() != "("):
            yield Line(number, "".join(texts))
            texts = []
        if not texts:
            number, size, depths = line.number, 0, [0, 0]
        texts.append(line.text)
        size, depths = size + len(line.text), list(map(add, depths, open_brackets(line.text)))
        if line.error or size > max_bytes or max(depths) <= 0 or _MARKUP.match(texts[0]):
            yield Line(number, "".join(texts), line.error)
            texts = []
    if texts:
        yield Line(number, "".join(texts))
