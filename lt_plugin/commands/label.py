"""`lt-plugin label`"""

import argparse
import sys
from contextlib import suppress
from itertools import count
from typing import Any

from more_itertools import peekable

from lt_plugin.commands.command import Command, add_archive_arguments, open_archive
from lt_plugin.commands.results import check_drawable, with_progress
from lt_plugin.errors import SettingError
from lt_plugin.files.corpora import locate
from lt_plugin.files.kept_columns import KeptColumns
from lt_plugin.files.leaderboard import LeaderboardWriter
from lt_plugin.files.output import json_line, terminal_safe
from lt_plugin.trees import Tree, to_text


class Label(Command):
    """Predict a label or score, and trees, for every row of a file, in order.

    A bad row gets an `error` field instead, and makes the exit status 1.
    """

    name = "label"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_archive_arguments(parser, "sentences or pairs, in any format that training takes")
        parser.add_argument(
            "--format",
            choices=["jsonl", "text", "csv"],
            default="jsonl",
            help="text draws the trees; csv is pairID,gold_label, as MultiNLI's leaderboard takes",
        )
        parser.add_argument(
            "--keep-columns",
            nargs="*",
            metavar="NAME",
            help="input columns to copy to the output; with no names, all of them",
        )

    def run(self, args: argparse.Namespace) -> int:
        from lt_plugin.models import LatentTreePredictor
        from lt_plugin.models.latent_tree_model import LatentTreeModel

        source, archive = locate(args.input), open_archive(args)
        model, reader = archive.model, archive.validation_dataset_reader
        if not isinstance(model, LatentTreeModel):
            raise SettingError(
                f"cannot label with a {type(model).__name__}; use `lt-plugin predict`"
            )
        check = check_drawable if args.format == "text" else None
        predictor = LatentTreePredictor(model, reader, True, args.input_format, check)
        results = peekable(predictor.predict_file(source, args.batch_size))
        kept = _kept_columns(args, results, model)
        table = LeaderboardWriter(sys.stdout, kept.headings) if args.format == "csv" else None
        failed = False
        for row, prediction in with_progress(results, "rows"):
            failed |= "error" in prediction
            extra = dict(zip(kept.headings, kept.values(row), strict=True))
            if table:
                answer = {"label": prediction.get("score")} | prediction
                table.write(row, answer, list(extra.values()))
            elif args.format == "text":
                print(terminal_safe(_drawn(prediction, model.sentence_names, extra)))
            else:
                print(json_line(prediction | extra, ascii=True))
        kept.check_all_found()
        return int(failed)


def _kept_columns(args: argparse.Namespace, results: peekable, model: Any) -> KeptColumns:
    names = [name.strip() for text in args.keep_columns or () for name in text.split(",")]
    first = None
    if args.keep_columns == []:
        with suppress(IndexError):  # No row can be read.
            first = next(results[k][0] for k in count() if not results[k][0].problem)
    if args.format == "csv":
        return KeptColumns(names, first, ["pairID", "gold_label"])
    answers = ["score"] if model.labels == ["score"] else ["label", "probs"]
    trees = [f"{name}_{part}" for name in model.sentence_names for part in ("tokens", "tree")]
    return KeptColumns(names, first, ["id", "error", *answers, *trees])


def _drawn(prediction: dict[str, Any], names: tuple[str, ...], extra: dict[str, Any]) -> str:
    kept = "".join(f"{name}: {value}\n" for name, value in extra.items())
    if "error" in prediction:
        return f"error: {prediction['error']}\n{kept}"
    parts = []
    for name in names:
        tree, tokens = prediction[f"{name}_tree"], prediction[f"{name}_tokens"]
        parts.append(
            to_text(
                Tree.from_brackets(tree, len(tokens)).with_tokens(tokens) if tree else Tree(tokens)
            )
        )
    if label := prediction.get("label"):
        answer = f"{label} ({prediction['probs'][label]:.0%})"
    else:
        answer = f"{prediction['score']:.4g}"
    return "\n\n".join([*parts, f"=> {answer}\n{kept}"])
