"""The reader of trees for a span parser."""

from allennlp.data import DatasetReader
from allennlp.data.fields import MetadataField

from lt_plugin.data.readers.trees import TreesReader
from lt_plugin.text.sentence import Example
from lt_plugin.trees import Tree
from lt_plugin.trees.punctuation import has_tags

LABELS, TAGS = "span_labels", "span_tags"


def is_whole(tree: Tree) -> bool:
    """Whether a span that the tree lacks is no constituent. So it is if every word has a tag."""
    return tree.is_labelled and has_tags(tree) and all(tree.tags)


@DatasetReader.register("span_trees")
class SpanTreesReader(TreesReader):
    """Reads sentences with their trees, and adds the trees' labels and tags to the vocabulary.

    A unary chain is one label. See `TreesReader` for the parameters.
    """

    def metadata(self, example: Example) -> MetadataField:
        return _TreeField(example)


class _TreeField(MetadataField):
    __slots__: list[str] = []

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        tree = self.metadata.sentences[0].tree
        for chain in tree.labels.values() if tree.is_labelled else ():
            counter[LABELS][" ".join(chain)] += 1
        for tag in tree.tags if is_whole(tree) else ():
            counter[TAGS][str(tag)] += 1
