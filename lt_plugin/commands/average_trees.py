"""`lt-plugin average-trees`"""

import argparse

from lt_plugin.commands.command import Command
from lt_plugin.commands.results import TREE_FORMATS, written_tree
from lt_plugin.files.corpora import locate
from lt_plugin.files.row import INPUT_FORMATS, FileFormat
from lt_plugin.files.tree_alignment import aligned_records
from lt_plugin.trees import average_trees


class AverageTrees(Command):
    """Write the consensus tree of several runs or parsers, for each of their sentences."""

    name = "average-trees"
    requires_plugins = False

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("files", nargs="+", metavar="FILE", help="one run's trees, as for score-trees")
        add("--input-format", choices=INPUT_FORMATS, help="by default it is told from each file")
        add("--format", choices=TREE_FORMATS, default="jsonl", help="as for parse")

    def run(self, args: argparse.Namespace) -> int:
        sources, settings = map(locate, args.files), FileFormat(input_format=args.input_format)
        for records in zip(*aligned_records(list(sources), settings), strict=True):
            tree = average_trees([record.tree for record in records if record.tree])
            print(written_tree(records[0]._replace(tree=tree), args.format))
        return 0
