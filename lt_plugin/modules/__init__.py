"""The registered encoders, cells and GloVe embedder."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)

from lt_plugin.modules.cells import RegisteredGatedCell, RegisteredTreeLstmCell
from lt_plugin.modules.encoders import (
    BeamTreeEncoder,
    BssrEncoder,
    CkyEncoder,
    ForestEncoder,
    LatentTreeEncoder,
    RaeEncoder,
    RlSpinnEncoder,
    SpinnEncoder,
    StGumbelEncoder,
    TreeLstmEncoder,
)
from lt_plugin.modules.glove import GloveEmbedding
from lt_plugin.modules.registering import RegisteredCell, register_encoder

__all__ = [
    "BeamTreeEncoder",
    "BssrEncoder",
    "CkyEncoder",
    "ForestEncoder",
    "GloveEmbedding",
    "LatentTreeEncoder",
    "RaeEncoder",
    "RegisteredCell",
    "RegisteredGatedCell",
    "RegisteredTreeLstmCell",
    "RlSpinnEncoder",
    "SpinnEncoder",
    "StGumbelEncoder",
    "TreeLstmEncoder",
    "register_encoder",
]
