"""`lt-plugin parse`"""

import argparse
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from lt_plugin.commands.command import ModelCommand, add_archive_arguments
from lt_plugin.commands.keeping import add_keep_columns, kept_columns, whole_row
from lt_plugin.commands.tree_output import TREE_FORMATS, check_drawable, with_progress, written_tree
from lt_plugin.errors import SettingError
from lt_plugin.files.formats.tree_files import TreeRecord
from lt_plugin.files.output.escaping import terminal_safe
from lt_plugin.files.sources.corpora import locate
from lt_plugin.text.inputs import Input
from lt_plugin.text.prose import SentenceSplitter
from lt_plugin.text.text_input import TextInput

logger = logging.getLogger(__name__)

# What a line of output may have, or a reader of tree files looks for.
_FIELDS = "version id sentence tokens tree labelled_tree labelled error log_prob spans certainty"


class Parse(ModelCommand):
    """Write the trees that a trained model gives to the sentences of a file, in order.

    A bad sentence gets an `error` field (in other formats, an empty line), and makes the exit
    status 1.
    """

    name = "parse"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_archive_arguments(
            parser, "a table or JSON, plain text with a sentence a line, or a treebank"
        )
        parser.add_argument(
            "--format",
            choices=TREE_FORMATS,
            default="jsonl",
            help="text is drawn; svg is one whole picture a line",
        )
        add_keep_columns(parser)
        parser.add_argument(
            "--split-sentences",
            action="store_true",
            help="split prose in paragraphs, hard-wrapped or not, into sentences",
        )
        parser.add_argument(
            "--language",
            help="spaCy's code for the language to split; by default the model's own",
        )
        parser.add_argument(
            "--least-certain-first",
            action="store_true",
            help="sort by the mean probability of a tree's constituents, to see which sentences "
            "to annotate next",
        )

    def run(self, args: argparse.Namespace) -> int:
        from lt_plugin.pipeline.row_runner import RowRunner

        if args.keep_columns is not None and args.format != "jsonl":
            raise SettingError(f"--format {args.format} has no place for columns; use jsonl")
        if args.language and not args.split_sentences:
            raise SettingError("--language is for --split-sentences")
        source, model = locate(args.input), self.load(args)
        model.parser.require_trees()
        reader = model.reader(None, args.input_format)
        runner = RowRunner(model.parser, reader, check_drawable if args.format == "text" else None)
        rows = (_splitter(reader, args.language) if args.split_sentences else reader).rows(source)
        kept, rows = kept_columns(args, rows, _FIELDS.split(), as_written=True)
        results = with_progress(runner.parsed(rows, args.batch_size), "sentences")
        failed = False
        for record in _by_certainty(results) if args.least_certain_first else _records(results):
            if record.error:
                logger.error("%s", terminal_safe(record.error))
                failed = True
            if extra := dict(zip(kept.headings, kept.values(whole_row(record.row)), strict=True)):
                record = record._replace(details=(record.details or {}) | extra)
            print(written_tree(record, args.format))
        kept.check_all_found()
        return int(failed)


def _splitter(reader: Input, language: str | None) -> SentenceSplitter:
    if not isinstance(reader, TextInput):
        raise SettingError("--split-sentences is for prose, and this model reads none")
    return SentenceSplitter(language, reader)


def _records(results: Iterable[tuple[TreeRecord, Any]]) -> Iterator[TreeRecord]:
    return (record for record, _ in results)


def _by_certainty(results: Iterable[tuple[TreeRecord, Any]]) -> list[TreeRecord]:
    """Each record gains the field `certainty`. Those without a tree come last."""
    from lt_plugin.pipeline.row_runner import certainty

    records = [
        record._replace(details={**(record.details or {}), "certainty": certainty(parsed)})
        if parsed
        else record
        for record, parsed in results
    ]
    return sorted(records, key=lambda record: (record.details or {}).get("certainty", 2))
