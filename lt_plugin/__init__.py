"""Latent tree learning for AllenNLP.

Importing this package registers every component. Without AllenNLP, `lt_plugin.nn` and
`lt_plugin.trees` still work.
"""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from lt_plugin import moves

if TYPE_CHECKING:
    import torch

    from lt_plugin.models import LoadedModel

__version__ = "0.2.0"

sys.meta_path.insert(0, moves.MovedModules())

if find_spec("allennlp") is not None:
    from lt_plugin import commands, compat, data, models, modules, training  # noqa: F401

    compat.apply()
    for _old_path in moves.MOVES:  # So that they are attributes of their packages, too.
        import_module(_old_path)


def load(
    archive: str | os.PathLike,
    device: "str | int | torch.device | None" = None,
    overrides: str | dict[str, Any] = "",
) -> "LoadedModel":
    """A trained model, with `encode`, `parse`, `phrases` and `predict`.

    # Parameters

    archive :
        A `model.tar.gz` that you trust, or its training folder.
    device :
        The CPU by default. A GPU is `"cuda"`, `"cuda:1"` or its number.
    overrides :
        Changes to the archive's config, such as `{"model.encoder.beam_size": 1}`.
    """
    from lt_plugin.models import LoadedModel
    from lt_plugin.models.archives import cuda_number, read_archive

    return LoadedModel(read_archive(archive, cuda_number(device), overrides))
