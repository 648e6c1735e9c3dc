"""The registered encoders, cells and GloVe embedder."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)

from lt_plugin.modules.registering import RegisteredCell, register_encoder

__all__ = ["RegisteredCell", "register_encoder"]
