"""Which tokens an evaluation takes for punctuation."""

import re
import unicodedata
from functools import lru_cache

from lt_plugin.trees.tree import Tree

# What parsers write when they have no tags, and the sentiment treebank's scores.
_NO_PART_OF_SPEECH = re.compile(r"[TX_]|XX|UNK|T?-?\d+|")
_PUNCTUATION_TAG = re.compile(r"-[LR][RSC]B-|PUNCT?|PU|PONCT|HYPH|NFP|(?![$#]$)\W+")
_DELETED_BY_EVALB = (",", ":", "``", "''", ".")


def words_kept(tree: Tree, rules: str) -> list[bool]:
    """For each token, whether it stays when punctuation is left out.

    Kim et al. also leave out currency signs. EVALB keeps those, and brackets.
    """
    tags = tree.annotation.tags if tree.annotation else [None] * len(tree)
    return [_is_kept(token, tag, rules) for token, tag in zip(tree.tokens, tags, strict=True)]


def has_tags(tree: Tree) -> bool:
    """Whether the tree has real parts of speech."""
    return bool(tree.annotation and any(map(_is_part_of_speech, tree.annotation.tags)))


def _is_part_of_speech(tag: str | None) -> bool:
    return not _NO_PART_OF_SPEECH.fullmatch(tag or "")


@lru_cache(maxsize=1 << 16)
def _is_kept(token: str, tag: str | None, rules: str) -> bool:
    if not tag or not _is_part_of_speech(tag):
        tag = _likely_tag(token)
    if rules == "evalb":
        return tag not in _DELETED_BY_EVALB
    return not _PUNCTUATION_TAG.fullmatch(tag) and not (rules == "kim" and tag in ("$", "#"))


def _likely_tag(token: str) -> str:
    """As much of a Penn Treebank tag as the conventions need."""
    categories = {"Po" if mark == "`" else unicodedata.category(mark) for mark in token}
    if categories == {"Sc"}:
        return "$"
    if categories <= {"Ps", "Pe"}:
        return "-LRB-"
    return "." if all(category[0] == "P" for category in categories) else "NN"
