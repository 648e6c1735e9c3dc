"""The registered models, their metrics and predictor, and the opening of an archive."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)
