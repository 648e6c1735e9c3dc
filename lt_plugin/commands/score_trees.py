"""`lt-plugin score-trees`"""

import argparse
import json
from dataclasses import replace

from lt_plugin.commands.command import Command, positive
from lt_plugin.commands.tables.tree_scores import tree_score_tables
from lt_plugin.files.corpora import locate
from lt_plugin.files.row import FileFormat
from lt_plugin.files.tree_alignment import aligned_trees
from lt_plugin.trees import CONVENTIONS
from lt_plugin.trees.scoring import BREAKDOWNS, score_trees


class ScoreTrees(Command):
    """Score trees against each other and against left-branching, right-branching and gold trees."""

    name = "score-trees"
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
        add(
            "--convention",
            choices=CONVENTIONS,
            default="paper",
            help="the paper's (the default), Kim et al. 2019's, or EVALB's unlabelled one",
        )
        add("--by", choices=BREAKDOWNS, action="append", help="also break the gold score down")
        add("--max-length", type=positive, help="score only sentences of up to this many words")
        add("--corpus-level", action="store_true", help="pool all spans instead of averaging F1")
        add("--no-whole-sentence", action="store_true", help="leave out the whole-sentence span")
        add("--no-punctuation", action="store_true", help="leave out punctuation")
        add(
            "--input-format",
            choices=["trees", "ptb", "brackets", "table", "json"],
            help="of each FILE, if it is unclear; ptb has labels and brackets has none",
        )
        add(
            "--gold-format",
            choices=["ptb", "brackets", "table", "json"],
            help="the same for --gold",
        )
        add("--encoding", help="for files that are not UTF-8, UTF-16 or Windows-1252")
        add("--max-line-bytes", type=positive, default=FileFormat.max_line_bytes, help="a limit")
        add("--max-tree-depth", type=positive, default=FileFormat.max_tree_depth, help="a limit")

    def run(self, args: argparse.Namespace) -> int:
        names = [*args.files, args.gold] if args.gold else args.files
        settings = FileFormat(
            encoding=args.encoding,
            max_line_bytes=args.max_line_bytes,
            max_tree_depth=args.max_tree_depth,
        )
        formats = [args.input_format] * len(args.files) + [args.gold_format] * bool(args.gold)
        runs = aligned_trees([locate(name) for name in names], settings, formats)
        gold = runs.pop() if args.gold else None
        published = CONVENTIONS[args.convention]
        convention = replace(
            published,
            corpus_level=published.corpus_level or args.corpus_level,
            whole_sentence=published.whole_sentence and not args.no_whole_sentence,
            punctuation=published.punctuation and not args.no_punctuation,
            max_length=args.max_length,
        )
        scores = {"files": args.files, **score_trees(runs, gold, convention, args.by or ())}
        tables = (table.markdown() for table in tree_score_tables(scores))
        print(json.dumps(scores, indent=2) if args.json else "\n\n".join(tables))
        return 0
