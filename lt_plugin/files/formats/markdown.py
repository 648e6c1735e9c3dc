"""Reads the prose of a Markdown file."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lt_plugin.files.row import MARKDOWN, TEXT, PlainText, Row
from lt_plugin.files.sources.lines import Line
from lt_plugin.trees import Span

logger = logging.getLogger(__name__)

_LEFT_OUT = {
    "fence": "blocks of code",
    "code_block": "blocks of code",
    "table_open": "tables",
    "html_block": "blocks of HTML",
    "math_block": "formulas",
    "math_block_label": "formulas",
    "front_matter": "front matter",
    "image": "images",
}


class Markup(NamedTuple):
    """Whether the next line continues this one, and the spans of its inline code and formulas."""

    wraps: bool
    words: list[Span]


def markdown_rows(file: str, lines: Iterable[Line]) -> Iterator[Row]:
    """Each line of a paragraph, heading or list item, without its markup. The rest is counted."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.footnote import footnote_plugin
    from mdit_py_plugins.front_matter import front_matter_plugin
    from mdit_py_plugins.tasklists import tasklists_plugin

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(front_matter_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False).use(tasklists_plugin)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)
    lines = list(lines)
    rows = [
        Row(file, line.number, PlainText({TEXT: ""}), line.error) for line in lines if line.error
    ]
    left_out: Counter[str] = Counter()
    in_table = False
    for token in parser.parse("".join("\n" if line.error else line.text for line in lines)):
        in_table = token.type == "table_open" or (in_table and token.type != "table_close")
        left_out.update(
            _LEFT_OUT[t.type] for t in (token, *(token.children or ())) if t.type in _LEFT_OUT
        )
        if token.type == "inline" and token.map and not in_table:
            for number, fields in enumerate(_lines(token.children or ()), token.map[0]):
                if fields[TEXT].strip():
                    rows.append(Row(file, lines[number].number, fields))
    if left_out:
        listed = ", ".join(f"{kind} ({count})" for kind, count in left_out.items())
        logger.info("%s: only the prose is read. Left out: %s", file, listed)
    return iter(sorted(rows, key=lambda row: row.line))


def _lines(tokens: Iterable[Any]) -> Iterator[PlainText]:
    text = ""
    words: list[Span] = []
    for token in tokens:
        if token.type in ("softbreak", "hardbreak"):
            yield PlainText({TEXT: text, MARKDOWN: Markup(token.type == "softbreak", words)})
            text, words = "", []
        elif token.type in ("code_inline", "math_inline") and (word := token.content.strip()):
            words.append((len(text), len(text) + len(word)))
            text += word
        elif token.type == "text":
            text += token.content
        elif token.type == "html_inline" and token.content.lower().startswith("<br"):
            text += " "
    yield PlainText({TEXT: text, MARKDOWN: Markup(False, words)})
