"""Dataset readers, the vocabulary, batching and the generated languages."""

from lt_plugin.files.errors import InputError

__all__ = ["InputError"]
