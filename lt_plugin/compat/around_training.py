"""Running code before AllenNLP touches a run's folder or reads any data.

No callback runs that early, so this wraps `train_model`, which the `train` command calls.
"""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

from allennlp.commands import train
from allennlp.common import Params

Context = Callable[[dict[str, Any], Path], AbstractContextManager]
_contexts: list[Context] = []


def around_training(context: Context) -> Context:
    """A decorator that puts every training run inside `with context(config, folder)`."""
    _contexts.append(context)
    return context


def apply() -> None:
    stock = train.train_model

    @functools.wraps(stock)
    def train_model(params: Params, serialization_dir: Any, *args: Any, **kwargs: Any) -> Any:
        with ExitStack() as stack:
            for context in _contexts:
                stack.enter_context(context(params.as_dict(quiet=True), Path(serialization_dir)))
            return stock(params, serialization_dir, *args, **kwargs)

    train.train_model = train_model  # type: ignore[assignment]
