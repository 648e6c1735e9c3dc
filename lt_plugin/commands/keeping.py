"""`--keep-columns`, as `parse` and `label` have it."""

import argparse
from collections.abc import Collection, Iterator
from itertools import tee

from lt_plugin.files.kept_columns import KeptColumns
from lt_plugin.files.row import Row


def add_keep_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep-columns",
        nargs="*",
        metavar="NAME",
        help="input columns to copy to the output; with no names, all of them",
    )


def kept_columns(
    args: argparse.Namespace, rows: Iterator[Row], taken: Collection[str]
) -> tuple[KeptColumns, Iterator[Row]]:
    """The columns to keep, and the same rows. All columns are those of the first good row."""
    names = [name.strip() for text in args.keep_columns or () for name in text.split(",")]
    first = None
    if args.keep_columns == []:
        rows, ahead = tee(rows)
        first = next((row for row in ahead if not row.problem), None)
    return KeptColumns(names, first, taken), rows
