"""What the subcommands share."""

import argparse
import inspect
import io
import logging
import os
import sys
from typing import TYPE_CHECKING

import lt_plugin
from lt_plugin.files.row import INPUT_FORMATS
from lt_plugin.pipeline.export.finding import is_exported

if TYPE_CHECKING:
    from lt_plugin.pipeline.trained_model import TrainedModel


class Command:
    """A subcommand whose help is its docstring, and whose `run` returns the exit status.

    Its module imports neither torch nor AllenNLP until `run` is called, so `--help` is quick.

    # Attributes

    requires_plugins :
        Whether it runs under AllenNLP, with the plugins loaded and `--include-package`.
    """

    name: str
    requires_plugins = True

    def needs_allennlp(self, args: argparse.Namespace) -> bool:
        """Whether `lt-plugin` must load AllenNLP and the plugins for these arguments."""
        return self.requires_plugins

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Some commands have none."""

    def run(self, args: argparse.Namespace) -> int:
        raise NotImplementedError

    def add_subparser(self, parser: argparse._SubParsersAction) -> argparse.ArgumentParser:
        description = inspect.getdoc(self) or ""
        subparser = parser.add_parser(
            self.name, description=description, help=description.partition("\n")[0]
        )
        self.add_arguments(subparser)
        subparser.set_defaults(func=self._main)
        return subparser

    def _main(self, args: argparse.Namespace) -> None:
        if "ALLENNLP_LOG_LEVEL" not in os.environ:
            logging.getLogger("allennlp").setLevel(logging.WARNING)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
        if status := self.run(args):
            sys.exit(status)


class ModelCommand(Command):
    """A subcommand that runs a trained model. For an exported one, it needs no AllenNLP."""

    def needs_allennlp(self, args: argparse.Namespace) -> bool:
        return bool(args.include_package) or not is_exported(args.archive)

    def load(self, args: argparse.Namespace) -> "TrainedModel":
        return lt_plugin.load(args.archive, getattr(args, "cuda_device", -1), args.overrides)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "archive",
        help="an exported folder or its Hugging Face repository; or a model.tar.gz that you trust, "
        "or the folder that train or induce wrote",
    )
    parser.add_argument(
        "-o",
        "--overrides",
        default="",
        help="changes to the model's settings, such as '{\"model.encoder.beam_size\": 1}'",
    )


def add_archive_arguments(parser: argparse.ArgumentParser, input_help: str) -> None:
    add_model_arguments(parser)
    parser.add_argument("input", help=f"{input_help}; - is standard input")
    parser.add_argument(
        "--input-format",
        choices=INPUT_FORMATS,
        help="by default it is told from the file. text is a sentence a line; tokens is the same, "
        "already split by spaces; trees is a treebank, either ptb or unlabelled brackets",
    )
    parser.add_argument("--cuda-device", type=int, default=-1, help="the GPU, or -1 for the CPU")
    parser.add_argument(
        "--batch-size",
        type=positive,
        default=64,
        help="rows read at a time; long ones are split into smaller batches",
    )
