"""The subcommands. They parse arguments and print; the work is done in the other layers."""

from lt_plugin.commands import (
    average_trees,
    configs,
    doctor,
    download,
    generate,
    label,
    parse,
    reproduce,
    score_trees,
)

__all__ = [
    "average_trees",
    "configs",
    "doctor",
    "download",
    "generate",
    "label",
    "parse",
    "reproduce",
    "score_trees",
]
