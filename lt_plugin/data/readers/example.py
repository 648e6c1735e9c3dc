"""What a reader makes of a row, and what it tells the model about it."""

from array import array
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from allennlp.data import Token

from lt_plugin.data.errors import location
from lt_plugin.data.formats.row import Row
from lt_plugin.data.readers.tokenizer import shared_tokens, spelling
from lt_plugin.trees import Tree

SINGLE = ("sentence",)
"""The names of a row's sentences, if it is not a pair."""


class Sentence(NamedTuple):
    """Tokens and, if the corpus has a tree, its spans, flattened to save memory.

    The spans of a binary tree are in the order of `Tree.spans_by_gap`, which encoders take.
    """

    tokens: list[Token]
    spans: array | None = None

    @classmethod
    def from_tree(cls, tree: Tree) -> "Sentence":
        spans = tree.spans_by_gap() if tree.is_binary else tree.spans
        flat = array("H" if len(tree) < 2**16 else "I", [*chain(*spans)])
        return cls(shared_tokens(tree.tokens), flat)

    @property
    def has_binary_tree(self) -> bool:
        return self.spans is not None and len(self.spans) == 2 * (len(self.tokens) - 1)

    @property
    def words(self) -> list[str]:
        return [spelling(token) for token in self.tokens]

    @property
    def tree(self) -> Tree | None:
        if self.spans is None:
            return None
        return Tree(self.words, zip(self.spans[::2], self.spans[1::2], strict=True))


class Example(Mapping[str, Any]):
    """A row's sentences, by the names of their fields, and where it came from.

    This is an instance's `metadata`. As a mapping it gives `premise_tokens` and the like, which
    allennlp-models' pair classifiers expect. `number` is the row's place in what was read.
    `aligned` says that the reader's indexers give each token one place in the tensors.
    """

    __slots__ = ["aligned", "file", "genre", "id", "line", "names", "number", "sentences"]

    def __init__(
        self, row: Row, id: Any, names: tuple[str, ...], sentences: tuple[Sentence, ...]
    ) -> None:
        self.file, self.line, self.id = row.file, row.line, id
        self.names, self.sentences = names, sentences
        self.number = 0
        self.genre: str | None = None
        self.aligned = False

    @property
    def location(self) -> str:
        return location(self.file, self.line)

    def to_json(self) -> dict[str, list[str]]:
        """For `allennlp evaluate --predictions-output-file`."""
        return dict(self)

    def __getitem__(self, key: str) -> list[str]:
        return dict(zip(self, self.sentences, strict=True))[key].words

    def __iter__(self) -> Iterator[str]:
        return (f"{name}_tokens" for name in self.names)

    def __len__(self) -> int:
        return len(self.names)
