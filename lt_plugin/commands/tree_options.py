"""The options that the commands over tree files share."""

import argparse

from lt_plugin.commands.command import positive
from lt_plugin.files.row import INPUT_FORMATS, FileFormat


def add_file_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input-format",
        choices=INPUT_FORMATS,
        help="of each FILE, if it is unclear; ptb has labels and brackets has none",
    )
    add("--encoding", help="for files that are not UTF-8, UTF-16 or Windows-1252")
    add("--max-line-bytes", type=positive, default=FileFormat.max_line_bytes, help="a limit")
    add("--max-tree-depth", type=positive, default=FileFormat.max_tree_depth, help="a limit")


def add_ignore_words(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore-words",
        action="store_true",
        help="take files that spell words differently, such as N for a number",
    )


def file_format(args: argparse.Namespace) -> FileFormat:
    return FileFormat(
        encoding=args.encoding,
        max_line_bytes=args.max_line_bytes,
        max_tree_depth=args.max_tree_depth,
        input_format=args.input_format,
    )
