"""`lt-plugin parse` writes the tree of each sentence of a file."""

import argparse
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from more_itertools import peekable

from lt_plugin.commands.command import ModelCommand, add_archive_arguments
from lt_plugin.commands.file_options import positive, with_file_options
from lt_plugin.commands.keeping import add_keep_columns, kept_columns, whole_row
from lt_plugin.commands.tree_output import (
    TREE_FORMATS,
    check_drawable,
    print_trees,
    with_progress,
)
from lt_plugin.errors import SettingError
from lt_plugin.files.formats.columns import PAIR
from lt_plugin.files.formats.rows import noting_none
from lt_plugin.files.formats.tree_files import TreeRecord
from lt_plugin.files.row import Row
from lt_plugin.files.sources.corpora import Source, locate
from lt_plugin.pipeline.export.finding import DEFAULT_PARSER
from lt_plugin.text.inputs import Input, TextInput
from lt_plugin.text.prose import SentenceSplitter

if TYPE_CHECKING:
    from lt_plugin.pipeline.parser import Parsed

# What a line of output may have, or a reader of tree files looks for.
_FIELDS = """version id sentence file line text offsets tokens tree labelled_tree labelled error
log_prob spans certainty"""


class Parse(ModelCommand):
    """Write the trees of a file's sentences, in order.

    With FILE alone, prose in any language is split into sentences, and gets the labelled trees of
    the parser that ships. A bad sentence gets an `error` field (in other formats, an empty line),
    and makes the exit status 1.
    """

    name = "parse"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.usage = "%(prog)s [MODEL] FILE [OPTIONS]"
        add_archive_arguments(parser, "text, a table, JSON, a treebank or a folder")
        (file,) = (action for action in parser._actions if action.dest == "input")
        file.required = False  # With nargs="?", no option could stand between the two.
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
            help="with a MODEL too, split prose into sentences, and do not take a line for one",
        )
        parser.add_argument(
            "--language",
            help="split by spaCy's rules for this language, such as de, and not as the model does",
        )
        parser.add_argument(
            "--k-best",
            type=positive,
            metavar="K",
            help="add the field best_trees: up to K trees with their scores, best first",
        )
        parser.add_argument(
            "--least-certain-first",
            action="store_true",
            help="sort by the mean probability of a tree's constituents, to see which sentences "
            "to annotate next",
        )

    def needs_allennlp(self, args: argparse.Namespace) -> bool:
        return super().needs_allennlp(args) if args.input else bool(args.include_package)

    def run(self, args: argparse.Namespace) -> int:
        from lt_plugin.pipeline.row_runner import RowRunner

        if args.keep_columns is not None and args.format != "jsonl":
            raise SettingError(f"--format {args.format} has no place for columns; use jsonl")
        if args.k_best and args.format != "jsonl":
            raise SettingError(f"--format {args.format} has no place for more trees; use jsonl")
        is_default = args.input is None
        if is_default:
            args.archive, args.input = DEFAULT_PARSER, args.archive
        split = args.split_sentences or (is_default and not args.input_format)
        if args.language and not split:
            raise SettingError("--language is for --split-sentences")
        source, model = locate(args.input), self.load(args)
        model.parser.require_trees()
        reader = with_file_options(model.input, args)
        runner = RowRunner(model.parser, reader, check_drawable if args.format == "text" else None)
        rows = _split(reader, source, args) if split else reader.rows(source)
        taken = _FIELDS.split()
        if getattr(model.parser, "calibration", None):
            taken.append("phrases")
        if args.k_best:
            taken.append("best_trees")
        kept, rows = kept_columns(args, source, noting_none(rows, source), taken, as_written=True)
        parsed = runner.parsed(rows, args.batch_size)
        results = with_progress(parsed, "sentences", cannot_mix=args.least_certain_first)
        if args.k_best:
            results = (_with_best_trees(*result, args.k_best) for result in results)

        def with_columns(record: TreeRecord) -> TreeRecord:
            extra = dict(zip(kept.headings, kept.values(whole_row(record.row)), strict=True))
            return record._replace(details=(record.details or {}) | extra)

        records = _by_certainty(results) if args.least_certain_first else _records(results)
        status = print_trees(map(with_columns, records), args.format)
        kept.check_all_found()
        return status


def _split(reader: Input, source: Source, args: argparse.Namespace) -> Iterator[Row]:
    """A row for each sentence. Unless that was asked for, a corpus of pairs keeps its own."""
    if not isinstance(reader, TextInput):
        raise SettingError("--split-sentences is for prose, and this model reads none")
    splitter = SentenceSplitter(args.language, reader)
    rows = peekable(splitter.reader.rows(source))
    has_pairs = bool(rows) and reader.parts(rows.peek()) == PAIR
    return rows if has_pairs and not args.split_sentences else splitter.split(rows)


def _with_best_trees(
    record: TreeRecord, parsed: "Parsed | None", k: int
) -> tuple[TreeRecord, "Parsed | None"]:
    if parsed:
        best = [{"tree": str(tree), "score": score} for tree, score in parsed.best_trees(k)]
        record = record._replace(details={**(record.details or {}), "best_trees": best})
    return record, parsed


def _records(results: Iterable[tuple[TreeRecord, "Parsed | None"]]) -> Iterator[TreeRecord]:
    return (record for record, _ in results)


def _by_certainty(results: Iterable[tuple[TreeRecord, "Parsed | None"]]) -> list[TreeRecord]:
    """Each record gains the field `certainty`. Those without a tree come last."""
    from lt_plugin.pipeline.row_runner import certainty

    records = [
        record._replace(details={**(record.details or {}), "certainty": certainty(parsed)})
        if parsed
        else record
        for record, parsed in results
    ]
    return sorted(records, key=lambda record: (record.details or {}).get("certainty", 2))
