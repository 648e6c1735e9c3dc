"""`lt-plugin find-phrases` searches trees, or prose that it parses, with a TGrep pattern."""

import argparse
import logging
import sys
from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

from more_itertools import peekable

from lt_plugin.commands.command import ModelCommand, add_overrides
from lt_plugin.commands.file_options import add_file_options, file_format, with_file_options
from lt_plugin.commands.matches import (
    FORMATS,
    Searched,
    print_file_counts,
    print_matches,
    print_phrase_counts,
)
from lt_plugin.commands.tree_output import with_progress
from lt_plugin.errors import SettingError
from lt_plugin.files.formats.columns import Columns
from lt_plugin.files.formats.rows import noting_none, read_rows
from lt_plugin.files.formats.tree_files import (
    TreeRecord,
    counting_failures,
    holds_trees,
    is_tree_header,
    tree_records,
)
from lt_plugin.files.output.escaping import terminal_safe
from lt_plugin.files.sources.corpora import Source, locate
from lt_plugin.pipeline.export.finding import DEFAULT_PARSER
from lt_plugin.text.inputs import TextInput
from lt_plugin.text.prose import SentenceSplitter, for_prose
from lt_plugin.trees import search
from lt_plugin.trees.cleaning import plain_label
from lt_plugin.trees.patterns import Condition, read_pattern

logger = logging.getLogger(__name__)


class FindPhrases(ModelCommand):
    """Find the phrases that match a TGrep pattern, in trees or in prose.

    Prose is parsed first. Each match is printed with its file, line and sentence. 'NP < PP' is a
    noun phrase with a prepositional phrase directly in it, and 'VP << /^whale/' is a verb phrase
    with such a word anywhere in it.
    """

    name = "find-phrases"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("pattern", metavar="PATTERN", help="in TGrep2's syntax")
        add("input", metavar="FILE", help="trees, text, a table or a folder; - is standard input")
        parser._actions[-1].required = False  # `--count` may take it; see `_Count`.
        add(
            "--count",
            nargs="?",
            const="phrase",
            action=_Count,
            metavar="phrase|file",
            help="count the matches of each phrase or, with `file`, those in each file",
        )
        add(
            "--format",
            choices=FORMATS,
            default="text",
            help="csv and jsonl have a match's file, line, label, text, probability and sentence",
        )
        add("--model", dest="archive", metavar="MODEL", default=DEFAULT_PARSER, help="for prose")
        add("--language", help="split by spaCy's rules for this language, such as de")
        add_overrides(parser)
        add_file_options(parser, sentences=True)

    def run(self, args: argparse.Namespace) -> int:
        given = [each for each in (args.pattern, args.input) if each is not None]
        if taken := getattr(args, "after_count", None):
            given.insert(*taken)
        if len(given) != 2:
            raise SettingError("give one PATTERN and one FILE; --count takes `phrase` or `file`")
        try:
            pattern = read_pattern(given[0])
        except ValueError as error:
            raise SettingError(str(error)) from error
        source, seen, self._failed = locate(given[1]), _Seen(pattern), False

        def searched() -> Iterator[Searched]:
            for record in counting_failures(self._records(source, args), source):
                if record.tree:
                    seen.add(nodes := search.nodes_of(record.tree))
                    yield Searched.of(record, search.matches(nodes, pattern))

        printers = {None: print_matches, "phrase": print_phrase_counts, "file": print_file_counts}
        sentences = with_progress(
            searched(), "sentences", cannot_mix=bool(args.count) or sys.stdout.isatty()
        )
        printers[args.count](sentences, args.format)
        seen.report()
        return int(self._failed)

    def _records(self, source: Source, args: argparse.Namespace) -> Iterator[TreeRecord]:
        """Each file's own trees or, if it has none, the model's."""
        model = cache(lambda: self.load(args))
        settings, columns = file_format(args), Columns(args.column and {"sentence": args.column})

        def is_header(keys: Container[str]) -> bool:
            return is_tree_header(keys) or columns.is_sentence_header(keys)

        every = read_rows(source, is_header, for_prose(settings), True, function_tags=True)
        for _, of_file in groupby(noting_none(every, source), lambda row: row.file):
            rows = peekable(of_file)
            if holds_trees(rows.peek()):
                yield from tree_records(rows, settings)
                continue
            from lt_plugin.pipeline.parser import phrases_of
            from lt_plugin.pipeline.row_runner import RowRunner

            reader = with_file_options(model().input, args)
            if not isinstance(reader, TextInput):
                raise SettingError(f"{args.archive} reads no prose")
            sentences = SentenceSplitter(args.language, reader).split(reader.checked(rows))
            for record, parsed in RowRunner(model().parser, reader).parsed(sentences):
                if record.error:
                    logger.error("%s", terminal_safe(record.error))
                    self._failed = True
                phrases = [each.to_json() for each in phrases_of(parsed)] if parsed else []
                yield record._replace(details={"phrases": phrases})


class _Count(argparse.Action):
    """`--count` may stand alone before PATTERN or FILE, which argparse then takes for its value."""

    def __call__(self, parser: object, args: argparse.Namespace, value: Any, *_: object) -> None:  # type: ignore[override]
        args.count = value if value in ("phrase", "file") else "phrase"
        if args.count != value:
            args.after_count = int(args.pattern is not None), value


class _Seen:
    """The labels of the trees so far, and the pattern's names that no node has had."""

    def __init__(self, pattern: Condition) -> None:
        self._absent = [each.value for each in pattern.walk() if each.kind == "name"]
        self._labels: set[str] = set()

    def add(self, nodes: Sequence[search.Node]) -> None:
        self._labels.update(node.name for node in nodes if node.name and not node.is_word)
        self._absent = [
            names for names in self._absent if not any(node.has_name(names) for node in nodes)
        ]

    def report(self) -> None:
        if not (self._absent and self._labels):
            return
        absent = dict.fromkeys("|".join(name.written for name in names) for names in self._absent)
        known = f"Their labels are {' '.join(sorted(set(map(plain_label, self._labels))))}"
        if self._labels <= {"X", "T"}:
            known = "No tree has labels, so each phrase is an X and each word a T"
        logger.warning("No tree has the label or word %s. %s", " or ".join(absent), known)
