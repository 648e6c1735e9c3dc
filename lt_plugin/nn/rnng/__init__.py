"""The recurrent neural network grammar: its training, its beam search and its sampling."""

from lt_plugin.nn.rnng.actions import Bracket
from lt_plugin.nn.rnng.grammar import Rnng
from lt_plugin.nn.rnng.sampling import Sample
from lt_plugin.nn.rnng.search import Derivation, RnngParse

__all__ = ["Bracket", "Derivation", "Rnng", "RnngParse", "Sample"]
