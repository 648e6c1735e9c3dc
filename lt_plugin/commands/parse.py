"""`lt-plugin parse`"""

import argparse
import logging

from lt_plugin.commands.command import Command, add_archive_arguments, open_archive
from lt_plugin.commands.results import TREE_FORMATS, check_drawable, with_progress, written_tree
from lt_plugin.files.corpora import locate
from lt_plugin.files.output import terminal_safe

logger = logging.getLogger(__name__)


class Parse(Command):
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

    def run(self, args: argparse.Namespace) -> int:
        from lt_plugin.models.archive_parser import ArchiveParser

        source = locate(args.input)
        check = check_drawable if args.format == "text" else None
        parser = ArchiveParser(open_archive(args), args.input_format, check)
        failed = False
        for record in with_progress(parser.parse_file(source, args.batch_size), "sentences"):
            if record.error:
                logger.error("%s", terminal_safe(record.error))
                failed = True
            print(written_tree(record, args.format))
        return int(failed)
