"""Cells: how a word becomes a leaf, and how two nodes make one."""

from lt_plugin.nn.cells.cell import Cell, CellChoice, on_rows
from lt_plugin.nn.cells.gated import GatedCell
from lt_plugin.nn.cells.tree_lstm import TreeLstmCell

__all__ = ["Cell", "CellChoice", "GatedCell", "TreeLstmCell", "on_rows"]
