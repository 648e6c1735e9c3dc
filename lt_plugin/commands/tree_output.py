"""Printing trees in the format that a command was asked for."""

import logging
import os
import stat
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from tqdm import tqdm

from lt_plugin import trees
from lt_plugin.files.formats.tree_files import TreeRecord, categories
from lt_plugin.files.output.escaping import terminal_safe
from lt_plugin.text.sentence import Sentence

logger = logging.getLogger(__name__)

T = TypeVar("T")

# A drawing has up to a line for each token, and each line is as wide as the sentence.
MOST_TOKENS_DRAWN, MOST_CHARACTERS_DRAWN = 2_000, 20_000

TREE_FORMATS = ("jsonl", "brackets", "ptb", "text", "latex", "svg")


def print_trees(records: Iterable[TreeRecord], format: str) -> int:
    """Prints each record, and logs the errors. Returns the exit status."""
    failed = False
    for record in records:
        try:
            if record.tree and format == "text":
                _check_size(record.tree.tokens, "sentence")
        except ValueError as error:
            record = record._replace(tree=None, error=str(record.row.error(str(error))))
        if record.error:
            logger.error("%s", terminal_safe(record.error))
            failed = True
        print(written_tree(record, format))
    return int(failed)


def written_tree(record: TreeRecord, format: str) -> str:
    """The record in one of `TREE_FORMATS`. Without a tree it is empty, but for JSON."""
    if format == "jsonl":
        return record.to_json()
    if not record.tree:
        return ""
    writers = {
        "brackets": trees.to_brackets,
        "ptb": lambda tree: trees.to_ptb(tree, categories(record.details)),
        "text": lambda tree: trees.to_text(tree) + "\n",
        "latex": lambda tree: trees.to_latex(tree) + "\n",
        "svg": trees.to_svg,
    }
    return terminal_safe(writers[format](record.tree))


def check_drawable(sentence: Sentence, name: str) -> None:
    _check_size(sentence.words, name)


def _check_size(words: Sequence[str], name: str) -> None:
    characters = sum(map(len, words))
    if len(words) > MOST_TOKENS_DRAWN or characters > MOST_CHARACTERS_DRAWN:
        raise ValueError(
            f"the {name} has {len(words)} tokens and {characters} characters, and --format text "
            f"draws up to {MOST_TOKENS_DRAWN} and {MOST_CHARACTERS_DRAWN}; choose another format"
        )


def with_progress(results: Iterable[T], unit: str, cannot_mix: bool = False) -> Iterable[T]:
    """Shows a bar on the terminal, if the output goes to a file or else `cannot_mix` with it.

    From a pipe, output may reach the terminal at any time.
    """
    with suppress(OSError, ValueError):
        if sys.stderr.isatty() and (
            cannot_mix or stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
        ):
            return tqdm(results, unit=f" {unit}", leave=not cannot_mix)
    return results
