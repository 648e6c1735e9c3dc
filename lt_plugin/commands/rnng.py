"""`lt-plugin rerank` and `lt-plugin sample`"""

import argparse
import logging
from collections.abc import Iterable, Sequence

from lt_plugin.commands.command import ModelCommand, add_model_arguments, positive
from lt_plugin.commands.tree_output import TREE_FORMATS, written_tree
from lt_plugin.files.formats.tree_files import TreeRecord, read_trees
from lt_plugin.files.output.escaping import terminal_safe
from lt_plugin.files.row import INPUT_FORMATS, FileFormat, Row
from lt_plugin.files.sources.corpora import locate

logger = logging.getLogger(__name__)


class Rerank(ModelCommand):
    """Write the tree that a trained rnng finds likeliest, among other parsers' for each sentence.

    Several files each have a tree for every sentence. In a single file, neighbouring trees over
    the same words are one sentence's candidates.
    """

    name = "rerank"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_model_arguments(parser)
        add = parser.add_argument
        add("files", nargs="+", metavar="FILE", help="trees, as for score-trees")
        add("--input-format", choices=INPUT_FORMATS, help="by default it is told from each file")
        add("--format", choices=TREE_FORMATS, default="jsonl", help="as for parse")
        add("--cuda-device", type=int, default=-1, help="the GPU, or -1 for the CPU")

    def run(self, args: argparse.Namespace) -> int:
        from more_itertools import chunked, split_when

        from lt_plugin.files.formats.tree_alignment import aligned_records
        from lt_plugin.pipeline.surprisal.rnng_parser import rnng_of

        sources, settings = (
            list(map(locate, args.files)),
            FileFormat(input_format=args.input_format),
        )
        parser = rnng_of(self.load(args).parser, "rerank")
        sentences: Iterable[Sequence[TreeRecord]]
        if len(sources) > 1:
            sentences = zip(*aligned_records(sources, settings), strict=True)
        else:
            sentences = split_when(read_trees(sources[0], settings), _are_of_other_sentences)
        failed = False
        for batch in chunked(sentences, 64):
            choices = parser.rerank([[record.tree for record in records] for records in batch])
            for records, choice in zip(batch, choices, strict=True):
                record = records[choice.place]
                if choice.error:
                    failed, error = True, str(record.row.error(choice.error))
                    logger.error("%s", terminal_safe(error))
                    record = record._replace(tree=None, error=error)
                else:
                    details = {"chosen": choice.place, "log_probs": choice.log_probs}
                    record = record._replace(details=details)
                print(written_tree(record, args.format))
        return int(failed)


def _are_of_other_sentences(first: TreeRecord, second: TreeRecord) -> bool:
    return not (first.tree and second.tree and first.tree.tokens == second.tree.tokens)


class Sample(ModelCommand):
    """Write sentences with their trees, drawn from a trained rnng."""

    name = "sample"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_model_arguments(parser)
        add = parser.add_argument
        add("--count", type=positive, default=10, help="how many sentences")
        add("--seed", type=int, default=0, help="the same seed and count give the same sentences")
        add("--max-length", type=positive, default=100, help="a longer draw is made again")
        add("--format", choices=TREE_FORMATS, default="jsonl", help="as for parse")

    def run(self, args: argparse.Namespace) -> int:
        trees = self.load(args).sample(args.count, args.seed, args.max_length)
        for number, tree in enumerate(trees, 1):
            print(written_tree(TreeRecord(Row("sample", number, {}), number, tree), args.format))
        return 0
