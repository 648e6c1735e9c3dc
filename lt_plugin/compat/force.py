"""Keeping `--force` from deleting a run's own input, such as the model that it fine-tunes.

AllenNLP empties the run's folder before it reads anything that the config names.
"""

import functools
import os
import re
from pathlib import Path
from typing import Any

from allennlp.commands import find_learning_rate
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.training import util

from lt_plugin.files.sources.corpora import find

_INPUT = re.compile(
    r"(^|\.)(archive(_file)?|parser|model_name|directory|weights_file_path|\w+_data_path"
    r"|pretrained_files?)(\.|$)"
)


def apply() -> None:
    stock = util.create_serialization_dir

    @functools.wraps(stock)
    def create(params: Params, serialization_dir: Any, recover: bool, force: bool) -> None:
        if force:
            _check_inputs(params, Path(serialization_dir))
        stock(params, serialization_dir, recover, force)

    util.create_serialization_dir = create
    find_learning_rate.create_serialization_dir = create


def _check_inputs(params: Params, folder: Path) -> None:
    for key, value in _settings(params.as_dict(quiet=True)):
        source = _INPUT.search(key) and not key.endswith(".type") and find(value)
        for file in source.files() if source else ():
            # A link in the folder would be lost, and so would a file that a link leads to.
            places = Path(file.path).resolve(), Path(os.path.dirname(file.path)).resolve()
            if any(place.is_relative_to(folder.resolve()) for place in places):
                raise ConfigurationError(
                    f"--force would delete {value}, which this run needs as its `{key}`. "
                    f"Train into a folder other than {folder}"
                )


def _settings(value: Any, key: str = "") -> list[tuple[str, str]]:
    """Every text in a config, with its dotted key. The items of a list share the list's key."""
    if isinstance(value, dict):
        return [s for name, v in value.items() for s in _settings(v, f"{key}.{name}".lstrip("."))]
    if isinstance(value, (list, tuple)):
        return [setting for item in value for setting in _settings(item, key)]
    return [(key, os.fspath(value))] if isinstance(value, (str, os.PathLike)) else []
