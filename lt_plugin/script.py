"""`lt-plugin`: `allennlp` with the plugin loaded, a quiet terminal and tables of results.

Bad input gives one message instead of a traceback. AllenNLP is imported only inside the functions,
so that its absence gives a message too.
"""

import argparse
import multiprocessing
import os
import re
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

# Jsonnet and AllenNLP raise plain errors for these.
_BAD_CONFIG = ("STATIC ERROR", "RUNTIME ERROR", "overrides for ", "overrides dict ")
# Tells the processes that a distributed run spawns to be quiet too.
_QUIET = "LT_PLUGIN_QUIET"
_EVERYDAY_COMMANDS = ("train", "evaluate", "predict")


def main() -> None:
    if find_spec("allennlp") is None:
        sys.exit(
            "lt-plugin needs AllenNLP, without its outdated pins. Install it with:\n\n"
            f"    {shlex.quote(sys.executable)} -m pip install --no-deps allennlp==2.10.1\n"
        )
    from lt_plugin.data.formats.output import terminal_safe

    try:
        with _ending_on_signals(), _logging():
            _run()
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        message = _message(error)
        if message is None or os.environ.get("ALLENNLP_DEBUG"):
            raise
        sys.exit(f"lt-plugin: error: {terminal_safe(message)}")


def _run() -> None:
    from allennlp import commands
    from allennlp.common.util import import_module_and_submodules

    from lt_plugin import summaries

    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        _overview().print_help()
        return
    _, args = commands.parse_args("lt-plugin")
    if "func" not in args:
        _overview().error("name a command")
    for package in getattr(args, "include_package", []):
        import_module_and_submodules(package)
    {"train": summaries.train, "evaluate": summaries.evaluate}.get(sys.argv[1], args.func)(args)


def _overview() -> argparse.ArgumentParser:
    """A parser for `--help` alone, since AllenNLP's lists all commands by the alphabet."""
    from allennlp.commands import Subcommand
    from allennlp.common.plugins import import_plugins

    def rank(name: str) -> tuple[bool, bool, str]:
        ours = Subcommand.by_name(name).__module__.startswith("lt_plugin.")
        return not ours, name not in _EVERYDAY_COMMANDS, name

    import_plugins()
    parser = argparse.ArgumentParser(
        "lt-plugin",
        usage="%(prog)s COMMAND [ARGUMENTS] [--verbose]",
        description="Latent tree learning on AllenNLP. COMMAND --help describes a command.",
    )
    parser.add_argument("--version", action="store_true", help="show AllenNLP's version")
    parser.add_argument(
        "--verbose", action="store_true", help="show the full log, with any command"
    )
    commands = parser.add_subparsers(title="commands, ours and then AllenNLP's", metavar="")
    for name in sorted(Subcommand.list_available(), key=rank):
        Subcommand.by_name(name)().add_subparser(commands)
    return parser


@contextmanager
def _logging() -> Iterator[None]:
    """Takes `--verbose` out of the arguments, and sets up the log to suit."""
    from lt_plugin import terminal

    if "--verbose" in sys.argv:
        sys.argv = [argument for argument in sys.argv if argument != "--verbose"]
        os.environ.setdefault("ALLENNLP_LOG_LEVEL", "INFO")
    level = os.environ.get("ALLENNLP_LOG_LEVEL")
    with ExitStack() as stack:
        if level in ("INFO", "DEBUG") or os.environ.get("ALLENNLP_DEBUG"):
            import allennlp.__main__  # noqa: F401 (it sets up logging)
        else:
            os.environ[_QUIET] = "1"
            stack.callback(os.environ.pop, _QUIET)
            stack.enter_context(terminal.quiet())
        yield


@contextmanager
def _ending_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP end a command as Ctrl-C does, so training archives its best epoch."""
    from allennlp.common.util import SigTermReceived

    def stop(number: int, _: Any) -> None:
        raise SigTermReceived(number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    with ExitStack() as stack:
        for number in numbers:
            if signal.getsignal(number) != signal.SIG_IGN:  # As it is under `nohup`.
                stack.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        except SigTermReceived as received:
            for child in multiprocessing.active_children():  # The ranks of a distributed run.
                child.terminate()
            sys.exit(128 + received.args[0])


def _message(error: Exception) -> str | None:
    """What to tell the user, if their input or machine is at fault and not the code."""
    from allennlp.common.checks import ConfigurationError
    from allennlp.data.data_loaders.multiprocess_data_loader import WorkerError
    from torch.multiprocessing import ProcessRaisedException

    from lt_plugin.training import NotFiniteError

    if isinstance(error, (ConfigurationError, NotFiniteError, OSError)):
        return str(error)
    if str(error).startswith(_BAD_CONFIG):
        return f"bad config or --overrides: {str(error).strip()}"
    if isinstance(error, (WorkerError, ProcessRaisedException)):  # They carry only text.
        found = re.findall(r"\.(?:Input|Configuration|NotFinite)Error: (.*)", str(error))
        return found[-1] if found else None
    return None


if __name__ == "__main__":
    main()
elif multiprocessing.current_process().name != "MainProcess" and os.environ.pop(_QUIET, ""):
    # A spawned process imports this module again, and never calls `main`.
    from lt_plugin.terminal import quiet

    _for_good = ExitStack()
    _for_good.enter_context(quiet())
