"""Schedules, checkpoints, seeding and the checks that guard a run."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)

from lt_plugin.training import launch
from lt_plugin.training.bfloat16 import Bfloat16
from lt_plugin.training.checkpointer import AtomicCheckpointer
from lt_plugin.training.exact_recovery import ExactRecovery
from lt_plugin.training.fused_adam import FusedAdam
from lt_plugin.training.guard import Guard, NotFiniteError
from lt_plugin.training.schedules import BeamSchedule, TemperatureSchedule

__all__ = [
    "AtomicCheckpointer",
    "BeamSchedule",
    "Bfloat16",
    "ExactRecovery",
    "FusedAdam",
    "Guard",
    "NotFiniteError",
    "TemperatureSchedule",
]

launch.apply()
