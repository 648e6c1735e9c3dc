"""The models, their metrics and predictor, and the use of a trained one."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)

from lt_plugin.models.fine_tune import FineTune
from lt_plugin.models.latent_tree_classifier import LatentTreeClassifier
from lt_plugin.models.latent_tree_nli import LatentTreeNli
from lt_plugin.models.latent_tree_regressor import LatentTreeRegressor
from lt_plugin.models.loaded_model import LoadedModel, Phrase
from lt_plugin.models.pcfg import PcfgModel
from lt_plugin.models.predictor import LatentTreePredictor

__all__ = [
    "FineTune",
    "LatentTreeClassifier",
    "LatentTreeNli",
    "LatentTreePredictor",
    "LatentTreeRegressor",
    "LoadedModel",
    "PcfgModel",
    "Phrase",
]
