"""Reads trees from our output, other parsers' and parsed corpora, and writes them as JSON."""

import logging
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from more_itertools import peekable

from lt_plugin.files.formats.columns import PAIR, Columns
from lt_plugin.files.formats.conll import conllu_tree
from lt_plugin.files.formats.rows import read_rows
from lt_plugin.files.formats.treebank_rows import FAILED_PARSE, treebank_rows
from lt_plugin.files.output.escaping import json_line
from lt_plugin.files.row import (
    HEADS,
    TEXT,
    TOKENS,
    TREE,
    WRITTEN,
    FileFormat,
    PlainText,
    Row,
    column_key,
)
from lt_plugin.files.sources.corpora import Source
from lt_plugin.files.sources.lines import Line
from lt_plugin.trees import Span, Tree, to_ptb
from lt_plugin.trees.annotation import USUAL_PHRASES
from lt_plugin.trees.brackets import is_ptb, read_lists
from lt_plugin.trees.written import Written

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1

_COLUMNS = Columns()
# Where a row has a sentence's tree, best first: a prediction, a binary parse, a labelled one.
_TREE_NAMES = {
    None: "labelled_tree tree sentence_tree sentence_binary_parse binary_parse "
    "sentence_parse parse",
    "premise": "premise_tree sentence1_binary_parse premise_binary_parse "
    "sentence1_parse premise_parse",
    "hypothesis": "hypothesis_tree sentence2_binary_parse hypothesis_binary_parse "
    "sentence2_parse hypothesis_parse",
}
_TREE_KEYS = {part: list(map(column_key, names.split())) for part, names in _TREE_NAMES.items()}
_LOOKAHEAD = 100
_OUR_TREES = ("tree", "sentencetree", "premisetree")


class Origin(NamedTuple):
    """Where a parsed sentence is from and, if it could be read, how it was written."""

    file: str
    line: int
    text: Written | None


class TreeRecord(NamedTuple):
    """A sentence's tree, or why it has none, and the row that it came from.

    `part` says which sentence of a pair it is. `labelled` is false if the pair is marked as
    having no label, which leaves it out of F1. `details` are more fields for the JSON, such as a
    grammar's `log_prob` and `spans`. A tree that a model has just made has an `origin`.
    """

    row: Row
    id: Any
    tree: Tree | None
    part: str | None = None
    labelled: bool = True
    error: str | None = None
    details: dict[str, Any] | None = None
    origin: Origin | None = None

    def to_json(self) -> str:
        fields: dict[str, Any] = {"version": FORMAT_VERSION, "id": self.id}
        if self.part:
            fields["sentence"] = self.part
        if self.origin:
            file, line, text = self.origin
            fields |= {"file": file, "line": line}
            fields |= {"text": text, "offsets": text.offsets} if text else {}
        if self.tree:
            fields |= tree_fields(self.tree)
        if not self.labelled:
            fields["labelled"] = False
        if self.error:
            fields["error"] = self.error
        return json_line(fields | (self.details or {}))


def tree_fields(tree: Tree) -> dict[str, Any]:
    """A tree as the fields of a line of JSON."""
    labelled = {"labelled_tree": to_ptb(tree)} if tree.is_labelled else {}
    return {"tokens": list(tree.tokens), "tree": str(tree), **labelled}


def origin_of(record: TreeRecord) -> Origin:
    """Where the sentence of a record with a tree is from. A row that `parse` wrote says so."""
    row, fields = record.row, record.row.fields
    if record.origin:
        return record.origin
    if not ("version" in fields and fields.get("file")):
        return Origin(row.file, row.line, fields.get(WRITTEN))
    tokens, text = record.tree.tokens if record.tree else (), None
    with suppress(KeyError, TypeError, ValueError):  # Someone may have edited the row.
        offsets = [(int(start), int(end)) for start, end in fields["offsets"]]
        text = Written(fields["text"], tokens, offsets) if len(offsets) == len(tokens) else None
    return Origin(fields["file"], fields.get("line", record.id), text)


def categories(details: dict[str, Any] | None) -> dict[Span, str]:
    """The label of each span that a grammar's `details` give one."""
    spans = (details or {}).get("spans", ())
    return {(span["start"], span["end"]): span["category"] for span in spans if span["category"]}


def read_trees(
    source: Source, settings: FileFormat | None = None, words_only: bool = False
) -> Iterator[TreeRecord]:
    """The trees of a tree file, prediction file or parsed corpus. A bad one raises `InputError`.

    A failed parse, which is `(())` or a row with an `error`, is a record with an `error`. A
    sentence of CoNLL-U comes as its phrases or, with `words_only`, as a flat tree.
    """
    settings = settings or FileFormat()
    yield from tree_records(_rows(source, settings), settings, words_only)


def counting_failures(records: Iterable[TreeRecord], source: Source) -> Iterator[TreeRecord]:
    """The same records, and then a warning that counts those without a tree."""
    count, first = 0, None
    for record in records:
        if not record.tree:
            count, first = count + 1, first or record.error
        yield record
    if count:
        logger.warning(
            "%s: sentences left out, with no tree: %d. The first: %s", source, count, first
        )


def holds_trees(row: Row) -> bool:
    """Whether `tree_records` would find a tree in the row, and not just its text."""
    if isinstance(row.fields, PlainText):
        return TREE in row.fields or HEADS in row.fields or row.problem == FAILED_PARSE
    return _is_failure(row.fields) or any(_has_tree(row.fields, part) for part in _TREE_KEYS)


def tree_records(
    rows: Iterable[Row], settings: FileFormat, words_only: bool = False
) -> Iterator[TreeRecord]:
    """`read_trees`, for some rows."""
    ahead, has_pairs = peekable(rows), None
    for row in ahead:
        if not _is_failure(row.fields):
            has_pairs = _is_pair(row.fields)
        elif has_pairs is None:  # `label` writes one error for a pair, so other rows must tell.
            good = (each.fields for each in ahead[:_LOOKAHEAD] if not _is_failure(each.fields))
            has_pairs = _is_pair(next(good, {}))
        yield from _row_records(row, settings, bool(has_pairs), words_only)


def _is_failure(fields: dict[str, Any]) -> bool:
    """Whether `parse` or `label` wrote an `error` in place of the row's trees."""
    if not fields.get("error") or any(fields.get(k) for keys in _TREE_KEYS.values() for k in keys):
        return False
    return "version" in fields or not _COLUMNS.is_sentence_header(fields)


def _is_pair(fields: dict[str, Any]) -> bool:
    return TREE not in fields and (_COLUMNS.is_header(fields) or _has_tree(fields, "premise"))


def _row_records(
    row: Row, settings: FileFormat, is_pair: bool, words_only: bool
) -> Iterator[TreeRecord]:
    fields = row.fields
    if row.problem == FAILED_PARSE:
        yield TreeRecord(row, row.line, None, error=str(row.error(FAILED_PARSE)))
    elif not isinstance(row.checked(), PlainText):
        for part in PAIR if is_pair else [None]:
            yield _record(row, settings, part)
    elif HEADS in fields and not words_only:
        yield TreeRecord(row, row.line, conllu_tree(row))
    elif TREE in fields or words_only:
        yield TreeRecord(row, row.line, fields.get(TREE) or Tree(fields[TOKENS]))
    else:
        raise row.error(
            "the file has words and neither trees nor heads. It can be given to parse, "
            "or to convert-trees --format sentences"
        )


def trees_to_learn(source: Source, settings: FileFormat | None = None) -> Iterator[TreeRecord]:
    """`read_trees`, with every other sentence of CoNLL-U over its tokens as they were written.

    A parser gets French `du` from prose, and `de le` from CoNLL-U, so it learns both. It takes
    no phrase's label for a tag, so `(NP Dogs)` is a phrase of one word.
    """
    for number, record in enumerate(read_trees(source, settings)):
        tree = record.tree
        if number % 2 == 0 and HEADS in record.row.fields:
            tree = conllu_tree(record.row, as_written=True)
        elif tree and tree.annotation and not USUAL_PHRASES.isdisjoint(tree.tags):
            tree = Tree(tree.tokens, tree.spans, tree.annotation.with_phrases(USUAL_PHRASES))
        yield record._replace(tree=tree)


def _rows(source: Source, settings: FileFormat) -> Iterator[Row]:
    """The rows of each file. What could be prose, such as `(a b)`, is read as trees here."""
    all_rows = read_rows(source, is_tree_header, settings, True, ("answer", "tree"))
    for file, group in groupby(all_rows, lambda row: row.file):
        rows = peekable(group)
        first = rows.peek()
        if not first.problem and isinstance(first.fields, PlainText) and TOKENS not in first.fields:
            lines = (Line(row.line, row.fields[TEXT] + "\n", row.problem) for row in rows)
            yield from treebank_rows(file, lines, settings)
        else:
            yield from rows


def is_tree_header(keys: Container[str]) -> bool:
    return _COLUMNS.is_header(keys) or any(_has_tree(keys, part) for part in _TREE_KEYS)


def _has_tree(keys: Container[str], part: str | None) -> bool:
    return any(key in keys for key in _TREE_KEYS[part])


def _record(row: Row, settings: FileFormat, part: str | None = None) -> TreeRecord:
    """The sentence of a row with columns. One that went through a data frame has 1.0 for 1."""
    fields = row.fields
    # Beside a corpus's parses, columns with the names of our fields are the user's own.
    is_corpus = _has_tree(fields, part) and not any(key in fields for key in _OUR_TREES)
    ours = {} if is_corpus else fields
    version = str((not part and ours.get("version")) or FORMAT_VERSION).removesuffix(".0")
    if not version.isdecimal():
        raise row.error(f"the version, {version}, is not a whole number")
    if int(version) > FORMAT_VERSION:
        raise row.error(f"version {version} is from a later lt_plugin")
    labelled = str(ours.get("labelled")).casefold() not in ("false", "0", "0.0")
    labelled &= not _COLUMNS.marks_unlabelled(fields)
    name = part or (fields["sentence"] if fields.get("sentence") in PAIR else None)
    record = TreeRecord(row, _COLUMNS.get("id", fields), None, name, labelled)
    if _is_failure(fields):
        return record._replace(error=str(row.error(f"the row has an error: {fields['error']}")))
    return record._replace(tree=_tree(row, part, settings))


def _tree(row: Row, part: str | None, settings: FileFormat) -> Tree:
    """The best of the sentence's trees, with the labels of its labelled parse if it has one."""
    keys = [key for key in _TREE_KEYS[part] if row.fields.get(key)]
    if not keys:
        raise row.error(f"the row has no parse of the {part}" if part else "the row has no `tree`")
    tokens = row.fields.get(f"{part}tokens" if part else "tokens", row.fields.get("sentencetokens"))
    try:
        tree = _read(row.fields[keys[0]], settings, keys[0] == "labelledtree")
        if isinstance(tokens, list):
            tree = _with_tokens(tree, row.fields[keys[0]], list(map(str, tokens)), settings)
        if keys[:2] == ["labelledtree", "tree"]:
            _check_agreement(tree, row.fields["tree"], settings)
    except ValueError as error:
        raise row.error(f"bad parse of the {part}: {error}" if part else str(error)) from error
    if len(keys) > 1 and keys[0].endswith("binaryparse"):
        with suppress(ValueError):  # The scores say how many gold trees have labels.
            labelled = _read(row.fields[keys[-1]], settings)
            if len(labelled) == len(tree):
                return Tree(tree.tokens, tree.spans, labelled.annotation)
    return tree


def _check_agreement(labelled: Tree, text: object, settings: FileFormat) -> None:
    """Refuses a row in which someone corrected one of the two trees, and not the other."""
    plain = _read(text, settings)
    if plain.annotation and len(plain) < len(labelled):  # Its capitals were taken for labels.
        plain = Tree.from_brackets(str(text), settings.max_tree_depth)
    if plain.spans != labelled.spans or (plain.labels and plain.labels != labelled.labels):
        raise ValueError(
            "`tree` and `labelled_tree` disagree. Correct both, or remove the one that is wrong"
        )


def _with_tokens(tree: Tree, text: Any, tokens: list[str], settings: FileFormat) -> Tree:
    """A row's tokens settle whether `( DNA ( of mice ) ( is long ) )` has labels."""
    if tree.annotation and len(tree) < len(tokens):
        bare = Tree.from_brackets(text, settings.max_tree_depth)
        tree = bare if len(bare) == len(tokens) else tree
    return tree.with_tokens(tokens)


def _read(value: object, settings: FileFormat, labelled: bool = False) -> Tree:
    if isinstance(value, list):
        return Tree(*read_lists(value, settings.max_tree_depth))
    if not isinstance(value, str):
        raise ValueError("the tree is neither text nor nested lists")
    read = Tree.from_ptb if labelled or is_ptb(value) else Tree.from_brackets
    return read(value, settings.max_tree_depth)
