"""What a reader makes of a row, and what it tells the model about it."""

from allennlp.data import Instance

from lt_plugin.data.readers.tokenizer import Sentence
from lt_plugin.pipeline.sentence import SINGLE, Example

__all__ = ["SINGLE", "Example", "Sentence", "example_of"]


def example_of(instance: Instance) -> Example | None:
    """The instance's `Example`, if one of our readers made it."""
    example = getattr(instance.fields.get("metadata"), "metadata", None)
    return example if isinstance(example, Example) else None
