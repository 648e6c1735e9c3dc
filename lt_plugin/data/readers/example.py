"""Finding the row that an instance was made from."""

from allennlp.data import Instance

from lt_plugin.text.sentence import Example


def example_of(instance: Instance) -> Example | None:
    """The instance's `Example`, if one of our readers made it."""
    example = getattr(instance.fields.get("metadata"), "metadata", None)
    return example if isinstance(example, Example) else None
