"""Rows to instances: the readers, their labels, the tokenizer and the vocabulary."""
