"""Latent tree learning for AllenNLP.

Importing this package registers every component with AllenNLP, whichever of the two is imported
first. It imports neither AllenNLP nor torch itself.
"""

import os
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import wrapt

from lt_plugin import moves

if TYPE_CHECKING:
    import torch

    from lt_plugin.models import LoadedModel

__version__ = "0.2.0"

moves.install()
__getattr__ = partial(moves.look_up, __name__)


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


wrapt.register_post_import_hook(lambda _: import_module("lt_plugin.registry"), "allennlp")
