"""The stages of an induction, from `lib/induction.libsonnet`."""

import json
from typing import Any

from allennlp.common.params import parse_overrides, with_overrides

from lt_plugin.errors import SettingError
from lt_plugin.study.experiments import evaluate_jsonnet

Round = dict[str, dict[str, Any]]
"""Stages that can run side by side, by their names."""

_RECIPE = "(import 'lib/induction.libsonnet')"


def settings(overrides: str, **given: Any) -> dict[str, Any]:
    """The recipe's settings, with those that the command has flags for, and then `overrides`."""
    usual = evaluate_jsonnet(f"{_RECIPE} + {json.dumps(given)}")
    try:
        chosen = with_overrides(usual, parse_overrides(overrides))
    except (RuntimeError, ValueError) as error:
        raise SettingError(f"bad --overrides: {error}") from error
    if unknown := chosen.keys() - usual.keys():
        raise SettingError(f"bad --overrides: {min(unknown)} is none of {', '.join(usual)}")
    return chosen


def rounds(chosen: dict[str, Any], tree_files: list[str]) -> list[Round]:
    """The rounds, in order."""
    call = f"rounds({json.dumps(tree_files)})"
    return evaluate_jsonnet(f"({_RECIPE} + {json.dumps(chosen)}).{call}", "the recipe")
