"""Files of trees: ours, other parsers', and corpora with parses."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lt_plugin.data.formats.row import FileFormat, Row
from lt_plugin.data.formats.rows import TEXT, PlainText
from lt_plugin.data.readers.nli import PAIR, NliReader
from lt_plugin.data.sources.corpora import Source
from lt_plugin.trees import Tree
from lt_plugin.trees.brackets import is_ptb

FORMAT_VERSION = 1


class TreeRecord(NamedTuple):
    """A sentence's tree, or why it has none, and the row that it came from.

    `part` says which sentence of a pair it is. `labelled` is false if the pair is marked as
    having no label, which leaves it out of F1.
    """

    row: Row
    id: Any
    tree: Tree | None
    part: str | None = None
    labelled: bool = True
    error: str | None = None

    def to_json(self) -> str:
        fields: dict[str, Any] = {"version": FORMAT_VERSION, "id": self.id}
        if self.part:
            fields["sentence"] = self.part
        if self.tree:
            fields |= {"tokens": self.tree.tokens, "tree": str(self.tree)}
        if not self.labelled:
            fields["labelled"] = False
        if self.error:
            fields["error"] = self.error
        return json.dumps(fields, ensure_ascii=False)


def read_trees(source: Source, settings: FileFormat | None = None) -> Iterator[TreeRecord]:
    """The trees of any tree file, prediction file or NLI corpus. A bad one raises `InputError`."""
    reader = NliReader(require_parses=True, file_format=settings)
    rows = reader.rows(source, plain_text=True)
    for row in rows:
        fields = row.checked()
        if isinstance(fields, PlainText):
            yield TreeRecord(row, row.line, _bracketed(row, rows, reader.file_format))
        elif fields.get("error"):
            raise row.error(f"the row has no tree, because of this error: {fields['error']}")
        elif "tree" in fields or "tokens" in fields:
            yield _from_json(row, reader.file_format)
        else:
            labelled = not reader.is_marked_unlabelled(row)
            for part in PAIR:
                predicted = fields.get(f"{part}tree")
                tree = (
                    _tree(row, predicted, reader.file_format)
                    if predicted
                    else reader.sentence(row, part).tree
                )
                yield TreeRecord(row, reader.id(row), tree, part, labelled)


def _from_json(row: Row, settings: FileFormat) -> TreeRecord:
    """A data frame gives its rows back with null for an absent field, and 1.0 for 1."""
    fields = row.fields
    version = str(fields.get("version") or FORMAT_VERSION).removesuffix(".0")
    if not version.isdecimal():
        raise row.error(f"the version, {version}, is not a whole number")
    if int(version) > FORMAT_VERSION:
        raise row.error(f"version {version} is from a later lt_plugin")
    if fields.get("tree") is None:
        raise row.error("the row has no `tree`")
    tree = _tree(row, fields["tree"], settings, fields.get("tokens"))
    labelled = str(fields.get("labelled")).casefold() not in ("false", "0", "0.0")
    return TreeRecord(row, fields.get("id"), tree, fields.get("sentence"), labelled)


def _bracketed(first: Row, rows: Iterator[Row], settings: FileFormat) -> Tree:
    """The tree that starts at `first`. A PTB tree goes on over indented lines."""
    text = re.sub(r"^\d+\t", "", first.fields[TEXT])  # ListOps puts a label first.
    depth = text.count("(") - text.count(")")
    while depth > 0 and len(text) <= settings.max_line_bytes and (row := next(rows, None)):
        more = row.checked()[TEXT]
        if more.startswith("(") and text.strip() != "(":
            break
        text, depth = f"{text} {more}", depth + more.count("(") - more.count(")")
    return _tree(first, text, settings)


def _tree(row: Row, text: Any, settings: FileFormat, tokens: Any = None) -> Tree:
    try:
        if not isinstance(text, str):
            raise ValueError("the tree is not text")
        read = Tree.from_ptb if is_ptb(text) else Tree.from_brackets
        tree = read(text, settings.max_tree_depth)
        return tree.with_tokens(list(map(str, tokens))) if isinstance(tokens, list) else tree
    except ValueError as error:
        raise row.error(str(error)) from error
