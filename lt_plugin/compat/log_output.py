"""Keeping AllenNLP's log and progress bars off the terminal, for as long as a command runs.

AllenNLP has one log level for the terminal and for `out.log`, and sets up its handlers again in
each training process. It also takes callbacks from the config alone, which is the user's.
"""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allennlp.common import Tqdm
from allennlp.common import logging as common_logging
from allennlp.common import tqdm as common_tqdm
from allennlp.training import TrainerCallback, gradient_descent_trainer

from lt_plugin.compat import replaced


@contextmanager
def log_shown_by(console: logging.Handler, callback: type[TrainerCallback]) -> Iterator[None]:
    """Makes `console` the terminal's only handler, and adds `callback` to every trainer."""
    root = logging.getLogger()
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

    def bar(*args: object, **options: object) -> object:
        if not common_logging.FILE_FRIENDLY_LOGGING:
            hidden = {} if sys.stderr.isatty() else {"file": _BarInLog(), "mininterval": 10}
            options = {"leave": False, **hidden, **options}
        return stock_bar(*args, **options)

    callbacks = (*gradient_descent_trainer.DEFAULT_CALLBACKS, callback)
    with (
        replaced(common_logging, "prepare_global_logging", prepare_logging),
        replaced(Tqdm, "tqdm", staticmethod(bar)),
        replaced(gradient_descent_trainer, "DEFAULT_CALLBACKS", callbacks),
    ):
        yield


class _BarInLog(io.TextIOBase):
    def write(self, text: str) -> int:
        if line := common_tqdm.replace_cr_with_newline(text).strip():
            common_tqdm.logger.info(line)
        return len(text)
