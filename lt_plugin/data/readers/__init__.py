"""Rows to instances: the readers, their labels, the tokenizer and the vocabulary."""

import allennlp  # noqa: F401 (see `lt_plugin.registry`)
