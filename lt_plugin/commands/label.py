"""`lt-plugin label`"""

import argparse
import json
import sys

from allennlp.commands import Subcommand
from allennlp.common import JsonDict, Tqdm
from allennlp.common.checks import ConfigurationError

from lt_plugin.commands.command import Command, add_archive_arguments, open_archive
from lt_plugin.data.formats.leaderboard import LeaderboardWriter
from lt_plugin.data.sources.corpora import locate
from lt_plugin.models.latent_tree_model import LatentTreeModel
from lt_plugin.models.predictor import LatentTreePredictor
from lt_plugin.trees import Tree, to_text


@Subcommand.register("label")
class Label(Command):
    """Predict a label and trees for every row of a file, in order.

    A bad row gets an `error` field instead, and makes the exit status 1.
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_archive_arguments(parser, "pairs in any format that training takes")
        parser.add_argument(
            "--format",
            choices=["jsonl", "text", "csv"],
            default="jsonl",
            help="text draws the trees; csv is pairID,gold_label, for MultiNLI's leaderboard",
        )

    def run(self, args: argparse.Namespace) -> int:
        source, archive = locate(args.input), open_archive(args)
        if not isinstance(archive.model, LatentTreeModel):
            raise ConfigurationError(
                f"cannot label with a {type(archive.model).__name__}; use `lt-plugin predict`"
            )
        predictor = LatentTreePredictor(archive.model, archive.validation_dataset_reader)
        table = LeaderboardWriter(sys.stdout) if args.format == "csv" else None
        failed = False
        predictions = predictor.predict_file(source, args.batch_size)
        for row, prediction in Tqdm.tqdm(predictions, unit=" rows", disable=sys.stdout.isatty()):
            failed |= "error" in prediction
            if table:
                table.write(row, prediction)
            elif args.format == "text":
                print(_drawn(prediction, archive.model.sentence_names))
            else:
                print(json.dumps(prediction))
        return int(failed)


def _drawn(prediction: JsonDict, names: tuple[str, ...]) -> str:
    if "error" in prediction:
        return f"error: {prediction['error']}\n"
    parts = []
    for name in names:
        tree, tokens = prediction[f"{name}_tree"], prediction[f"{name}_tokens"]
        parts.append(
            to_text(
                Tree.from_brackets(tree, len(tokens)).with_tokens(tokens) if tree else Tree(tokens)
            )
        )
    label = prediction["label"]
    return "\n\n".join([*parts, f"=> {label} ({prediction['probs'][label]:.0%})\n"])
