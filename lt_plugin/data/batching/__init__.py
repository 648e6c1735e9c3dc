"""Instances to batches."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)
