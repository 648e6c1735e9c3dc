"""What the subcommands share."""

import argparse
import inspect
import io
import logging
import os
import sys
import tarfile

from allennlp.commands import Subcommand
from allennlp.common.checks import check_for_gpu
from allennlp.models import Archive, load_archive

from lt_plugin.data.errors import InputError
from lt_plugin.data.sources.corpora import locate


class Command(Subcommand):
    """A subcommand whose help is its docstring, and whose `run` returns the exit status."""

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


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_archive_arguments(parser: argparse.ArgumentParser, input_help: str) -> None:
    parser.add_argument("archive", help="a model.tar.gz that you trust, or its training folder")
    parser.add_argument("input", help=f"{input_help}; - is standard input")
    parser.add_argument("--cuda-device", type=int, default=-1, help="the GPU, or -1 for the CPU")
    parser.add_argument("--batch-size", type=positive, default=64, help="rows in a batch")
    parser.add_argument(
        "-o",
        "--overrides",
        default="",
        help="changes to the archive's config, such as '{\"model.encoder.beam_size\": 1}'",
    )


def open_archive(args: argparse.Namespace) -> Archive:
    check_for_gpu(args.cuda_device)
    path = args.archive if os.path.isdir(args.archive) else locate(args.archive).path
    try:
        return load_archive(path, args.cuda_device, args.overrides)
    except (tarfile.TarError, EOFError, FileNotFoundError) as error:
        raise InputError(args.archive, None, f"not a whole model archive ({error})") from error
    except (RuntimeError, ValueError) as error:
        raise InputError(args.archive, None, f"cannot load the model: {error}") from error
