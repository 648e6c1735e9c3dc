"""Lets a class work without AllenNLP, and be one of AllenNLP's kind once that is imported."""


class AllenNlpBase:
    """A placeholder among a class's bases, which `lt_plugin.registry` swaps for AllenNLP's."""
