"""What `find-phrases` finds in one sentence, and how it prints matches and counts."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from lt_plugin.files.formats.tree_files import Origin, TreeRecord, origin_of
from lt_plugin.files.output.escaping import csv_line, json_line, terminal_safe
from lt_plugin.text.unwrapped import on_one_line
from lt_plugin.trees import Span, Tree, is_mark, search
from lt_plugin.trees.written import Written

FORMATS = ("text", "csv", "jsonl")


class Match(NamedTuple):
    file: str
    line: int
    label: str
    text: str
    probability: float | None
    sentence: str


class Searched(NamedTuple):
    """A sentence, and its matches."""

    origin: Origin
    tree: Tree
    matches: list[Match]

    @classmethod
    def of(cls, record: TreeRecord, nodes: Iterable[search.Node]) -> "Searched":
        """`nodes` are those that match."""
        origin, tree, known, matches = origin_of(record), record.tree, _probabilities(record), []
        assert tree is not None
        sentence = origin.text or Written.from_tokens(tree.tokens)
        for node in nodes:
            span = node.start, node.end
            probability = None if node.is_word or node.is_tag else known.get(span)
            text = sentence.text_of(span)
            matches.append(Match(origin.file, origin.line, node.label, text, probability, sentence))
        return cls(origin, tree, matches)

    def on_one_line(self, text: str) -> str:
        return on_one_line(text, self.tree.tokens)


def _probabilities(record: TreeRecord) -> dict[Span, float | None]:
    """Those of the record's `phrases`, or of its row's if `parse` wrote that."""
    listed = (record.details or record.row.fields).get("phrases")
    phrases = (
        [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    )
    return {(each.get("start", 0), each.get("end", 0)): each.get("probability") for each in phrases}


def print_matches(sentences: Iterable[Searched], format: str) -> None:
    if format != "text":
        _print(Match._fields, (match for each in sentences for match in each.matches), format)
        return
    rows = (
        (f"{match.file}:{match.line}", *map(each.on_one_line, (match.text, match.sentence)))
        for each in sentences
        for match in each.matches
    )
    _print((), rows, format)


def print_phrase_counts(sentences: Iterable[Searched], format: str) -> None:
    counts = Counter(each.on_one_line(match.text) for each in sentences for match in each.matches)
    rows = ((count, text) for text, count in counts.most_common())
    _print(() if format == "text" else ("count", "text"), rows, format)


def print_file_counts(sentences: Iterable[Searched], format: str) -> None:
    """Punctuation does not count as words."""
    matches, words = Counter[str](), Counter[str]()
    for each in sentences:
        matches[each.origin.file] += len(each.matches)
        words[each.origin.file] += sum(not is_mark(token) for token in each.tree.tokens)

    def rows() -> Iterator[Sequence[object]]:
        for file, count in matches.items():
            rate = round(1000 * count / words[file], 2) if words[file] else None
            yield file, count, words[file], rate

    _print(("file", "matches", "words", "per_thousand"), rows(), format)


def _print(names: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    write = tqdm.write if sys.stdout.isatty() else print  # The first steps around a progress bar.
    if names and format != "jsonl":
        _print((), [names], format)
    for row in rows:
        if format == "jsonl":
            line = json_line(dict(zip(names, row, strict=True)))
        elif format == "csv":
            line = csv_line(row)
        else:
            line = "\t".join(terminal_safe("" if c is None else str(c), keep="") for c in row)
        write(line)
