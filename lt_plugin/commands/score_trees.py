"""`lt-plugin score-trees`"""

import argparse
import json

from allennlp.commands import Subcommand

from lt_plugin.commands.command import Command, positive
from lt_plugin.data.formats.row import FileFormat
from lt_plugin.data.sources.corpora import locate
from lt_plugin.study.tables import tree_score_table
from lt_plugin.study.tree_scores import aligned_trees, score_trees
from lt_plugin.trees import Convention


@Subcommand.register("score-trees")
class ScoreTrees(Command):
    """Score trees against each other and against left-branching, right-branching and gold trees."""

    requires_plugins = False

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("files", nargs="+", metavar="FILE", help="one run's trees: JSONL, brackets or PTB")
        add(
            "--gold",
            metavar="CORPUS",
            help="a corpus with parses, such as snli/dev, or a tree file",
        )
        add("--json", action="store_true", help="write JSON instead of a table")
        add("--corpus-level", action="store_true", help="pool all spans instead of averaging F1")
        add("--no-whole-sentence", action="store_true", help="leave out the whole-sentence span")
        add("--no-punctuation", action="store_true", help="leave out punctuation")
        add("--max-line-bytes", type=positive, default=FileFormat.max_line_bytes, help="a limit")
        add("--max-tree-depth", type=positive, default=FileFormat.max_tree_depth, help="a limit")

    def run(self, args: argparse.Namespace) -> int:
        names = [*args.files, args.gold] if args.gold else args.files
        limits = FileFormat(max_line_bytes=args.max_line_bytes, max_tree_depth=args.max_tree_depth)
        runs = aligned_trees([locate(name) for name in names], limits)
        gold = runs.pop() if args.gold else None
        convention = Convention(
            args.corpus_level, not args.no_whole_sentence, not args.no_punctuation
        )
        scores = {"files": args.files, **score_trees(runs, gold, convention)}
        print(json.dumps(scores, indent=2) if args.json else tree_score_table(scores).markdown())
        return 0
