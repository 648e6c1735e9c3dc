"""Latent tree learning for AllenNLP.

Importing this package registers every component with AllenNLP, whichever of the two is imported
first. It imports neither AllenNLP nor torch itself.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import wrapt

from lt_plugin import migrations
from lt_plugin.errors import SettingError

if TYPE_CHECKING:
    import torch

    from lt_plugin.pipeline.trained_model import TrainedModel

__version__ = "0.4.0"

migrations.allow_old_pickles()


def load(
    archive: str | os.PathLike,
    device: "str | int | torch.device | None" = None,
    overrides: str | dict[str, Any] = "",
) -> "TrainedModel":
    """A trained model, with `encode`, `parse`, `phrases`, `predict` and `export`.

    # Parameters

    archive :
        An exported folder, or the name of a Hugging Face repository that holds one. Or, with
        AllenNLP, a `model.tar.gz` that you trust, or the folder that `train` or `induce` wrote.
    device :
        The CPU by default. A GPU is `"cuda"`, `"cuda:1"` or its number.
    overrides :
        Changes to the model's settings, such as `{"model.encoder.beam_size": 1}`.
    """
    from lt_plugin.pipeline.export.finding import is_exported

    if is_exported(archive):
        from lt_plugin.pipeline.export.loading import load_exported

        return load_exported(archive, device, overrides)
    if not find_spec("allennlp"):
        raise SettingError(
            f"{archive} is not an exported model, and an archive needs AllenNLP. Export it where "
            "it was trained, or run `pip install --no-deps allennlp==2.10.1`"
        )
    from lt_plugin.models.archive.loaded_model import load_archived

    return load_archived(archive, device, overrides)


wrapt.register_post_import_hook(lambda _: import_module("lt_plugin.registry"), "allennlp")
