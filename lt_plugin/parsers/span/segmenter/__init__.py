"""Finds the words and sentences of raw text, with the span parser's own encoder."""
