"""The encoders as plain PyTorch modules. Nothing here needs AllenNLP."""

from lt_plugin.nn.bssr import Bssr, ScoredTree
from lt_plugin.nn.cell import TreeLstmCell
from lt_plugin.nn.cky import Cky
from lt_plugin.nn.encoder import TreeEncoder
from lt_plugin.nn.parse import Parse
from lt_plugin.nn.spinn import RlSpinn, Spinn
from lt_plugin.nn.st_gumbel import StGumbel
from lt_plugin.nn.traits import Traits
from lt_plugin.nn.tree_lstm import TreeLstm

__all__ = [
    "Bssr",
    "Cky",
    "Parse",
    "RlSpinn",
    "ScoredTree",
    "Spinn",
    "StGumbel",
    "Traits",
    "TreeEncoder",
    "TreeLstm",
    "TreeLstmCell",
]
