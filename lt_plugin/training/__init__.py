"""Schedules, checkpoints, seeding and the checks that guard a run."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)
