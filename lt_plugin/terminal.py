"""What `lt-plugin` shows of the log, of warnings and of progress, unless it is `--verbose`.

AllenNLP has one log level for the terminal and for `out.log`, and sets up its handlers again in
each training process. So `quiet` stands in for those parts of it, for as long as a command runs.
"""

import io
import logging
import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from allennlp.common import Tqdm
from allennlp.common import logging as common_logging
from allennlp.common import tqdm as common_tqdm
from allennlp.training import GradientDescentTrainer, TrainerCallback, gradient_descent_trainer

from lt_plugin.data.formats.output import terminal_safe
from lt_plugin.study.scores import format_metric

logger = logging.getLogger(__name__)

# AllenNLP gives these as warnings, though nothing is wrong.
_ROUTINE = (
    "completed its entire epoch",
    "patience was set to None",
    "Parameter local_rank for class",
    "vocabulary serialization directory",
)


@contextmanager
def quiet() -> Iterator[None]:
    """Shows our own notes and anyone's warnings, on standard error. `out.log` still gets it all."""
    console = _Console(sys.stderr)
    root, ours = logging.getLogger(), logging.getLogger("lt_plugin")
    stock_logging, stock_bar = common_logging.prepare_global_logging, Tqdm.tqdm

    def prepare_logging(serialization_dir: Any, rank: int = 0, world_size: int = 1) -> None:
        stock_logging(serialization_dir, rank, world_size)
        files = [handler for handler in root.handlers if isinstance(handler, logging.FileHandler)]
        root.handlers[:] = [*files, console] if rank == 0 else files
        to_log = sys.excepthook

        def to_log_and_terminal(*error: Any) -> None:
            to_log(*error)
            sys.__excepthook__(*error)

        sys.excepthook = to_log_and_terminal

    def bar(*args: Any, **options: Any) -> Any:
        if not common_logging.FILE_FRIENDLY_LOGGING:
            hidden = {} if sys.stderr.isatty() else {"file": _BarInLog(), "mininterval": 10}
            options = {"leave": False, **hidden, **options}
        return stock_bar(*args, **options)

    callbacks = (*gradient_descent_trainer.DEFAULT_CALLBACKS, _EpochLine)
    with ExitStack() as stack:
        for owner, name, value in (
            (common_logging, "prepare_global_logging", prepare_logging),
            (Tqdm, "tqdm", staticmethod(bar)),
            (gradient_descent_trainer, "DEFAULT_CALLBACKS", callbacks),
            (warnings, "showwarning", _log_warning),
        ):
            stack.enter_context(replaced(owner, name, value))
        stack.callback(ours.setLevel, ours.level)
        stack.callback(root.removeHandler, console)
        ours.setLevel(getattr(logging, os.environ.get("ALLENNLP_LOG_LEVEL", ""), logging.INFO))
        root.addHandler(console)
        yield


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Gives a module's or a class's attribute another value, for a while."""
    before = vars(owner)[name]
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


class _Console(logging.StreamHandler):
    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return record.name.startswith("lt_plugin")
        return not any(words in record.getMessage() for words in _ROUTINE)

    def format(self, record: logging.LogRecord) -> str:
        kind = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # On a terminal, a progress bar may be on this line.
        wipe = "\r\x1b[K" if self.stream.isatty() else ""
        return wipe + terminal_safe(kind + super().format(record))


class _BarInLog(io.TextIOBase):
    def write(self, text: str) -> int:
        if line := common_tqdm.replace_cr_with_newline(text).strip():
            common_tqdm.logger.info(line)
        return len(text)


class _EpochLine(TrainerCallback):
    """One line for each epoch."""

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **_: Any) -> None:
        self._since = time.monotonic()

    def on_epoch(  # type: ignore[override]
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any],
        epoch: int,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        scores = [name for _, name in trainer._metric_tracker.tracked_metrics]
        shown = [("training", "loss"), *(("validation", name) for name in scores)]
        figures = [
            f"{split} {name} {format_metric(name, metrics[f'{split}_{name}'])}"
            for split, name in shown
            if f"{split}_{name}" in metrics
        ]
        seconds, self._since = time.monotonic() - self._since, time.monotonic()
        if is_primary:
            line = f"Epoch {epoch + 1} of {trainer._num_epochs}: {', '.join(figures)}"
            logger.info("%s (%.0f s)", line, seconds)


def _log_warning(message: Any, category: type, filename: str, lineno: int, *_: Any) -> None:
    """A user can do nothing about one library's use of another, so that goes only to `out.log`."""
    log = logging.getLogger("py.warnings")
    if issubclass(category, (DeprecationWarning, PendingDeprecationWarning, FutureWarning)):
        log.info("%s:%d: %s: %s", filename, lineno, category.__name__, message)
    else:
        log.warning("%s", message)
