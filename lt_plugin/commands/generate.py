"""`lt-plugin generate`"""

import argparse

from allennlp.commands import Subcommand

from lt_plugin.commands.command import Command, positive
from lt_plugin.data.readers.listops import ListOpsReader
from lt_plugin.data.sources.corpora import data_folder, find
from lt_plugin.data.synthetic.generate import write_listops, write_toy


@Subcommand.register("generate")
class Generate(Command):
    """Generate a corpus, with labels computed by rule, in the folder LT_DATA (by default, data/).

    `toy` is a small NLI corpus. `listops` leaves out the expressions of listops/test_d20s, if that
    file is there.
    """

    requires_plugins = False

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("corpus", choices=["toy", "listops"])
        parser.add_argument(
            "--rows", type=positive, help="training rows (toy 20000, listops 90000)"
        )
        parser.add_argument("--max-length", type=positive, help="tokens in a ListOps expression")
        parser.add_argument("--seed", type=int, default=1, help="the random seed")

    def run(self, args: argparse.Namespace) -> int:
        folder = data_folder() / args.corpus
        if args.corpus == "toy":
            paths = write_toy(folder, args.rows or 20_000, args.seed)
        else:
            reader, test = ListOpsReader(), find("listops/test_d20s")
            examples = map(reader.example, reader.rows(test) if test else ())
            exclude = {" ".join(example["sentence_tokens"]) for example in examples}
            paths = write_listops(folder, args.rows or 90_000, args.seed, args.max_length, exclude)
        for path in paths:
            print(f"{path}: generated from a grammar, with labels computed by rule")
        return 0
