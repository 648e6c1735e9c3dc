"""Trees, their formats, pictures and F1. Nothing here needs torch or AllenNLP."""

from lt_plugin.trees.agreement import CONVENTIONS, Convention, f1
from lt_plugin.trees.averaging import average_trees
from lt_plugin.trees.baselines import (
    balanced,
    left_branching,
    random_tree,
    right_branching,
    right_branching_with_final_mark,
)
from lt_plugin.trees.brackets import to_brackets, to_ptb
from lt_plugin.trees.ceiling import best_binary_f1
from lt_plugin.trees.drawing import to_latex, to_svg, to_text
from lt_plugin.trees.labelled import LabelledScores, labelled_scores
from lt_plugin.trees.pieces import attach_marks, find_pieces, punctuation_rule
from lt_plugin.trees.punctuation import FINAL_MARKS, is_mark
from lt_plugin.trees.tree import Span, Tree

__all__ = [
    "CONVENTIONS",
    "FINAL_MARKS",
    "Convention",
    "LabelledScores",
    "Span",
    "Tree",
    "attach_marks",
    "average_trees",
    "balanced",
    "best_binary_f1",
    "f1",
    "find_pieces",
    "is_mark",
    "labelled_scores",
    "left_branching",
    "punctuation_rule",
    "random_tree",
    "right_branching",
    "right_branching_with_final_mark",
    "to_brackets",
    "to_latex",
    "to_ptb",
    "to_svg",
    "to_text",
]
