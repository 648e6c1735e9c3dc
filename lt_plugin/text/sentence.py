"""A sentence as a model takes it, and a row of one or two of them."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, Protocol

from lt_plugin.errors import location
from lt_plugin.files.row import Row
from lt_plugin.trees import Tree
from lt_plugin.trees.annotation import Annotation
from lt_plugin.trees.brackets import unescape
from lt_plugin.trees.written import Written

SINGLE = ("sentence",)
"""The names of a row's sentences, if it is not a pair."""


STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Token(Protocol):
    """A `Word`, or what one of AllenNLP's tokenizers gives."""

    @property
    def text(self) -> Any:
        """The string that a model looks up. AllenNLP declares it optional."""


class Word(NamedTuple):
    """A token: the `text` that a model looks up, and the `spelling` that the user wrote."""

    text: str
    spelling: str


@lru_cache(maxsize=1 << 18)
def word(spelling: str, text: str | None = None) -> Word:
    """The token for a word. Curly quotes are looked up as straight ones, as the corpora have."""
    return Word((text or spelling).translate(STRAIGHT_QUOTES), spelling)


class Sentence(NamedTuple):
    """A sentence's tokens, and its tree if the input has one.

    # Attributes

    spans :
        The tree's starts and ends, in one flat array to save memory. Those of a binary tree are
        in the order of `Tree.spans_by_gap`, which encoders take.
    annotation :
        The tree's labels and tags.
    written :
        Its text, with the place of each token. Training data has none.
    """

    tokens: Sequence[Token]
    spans: array | None = None
    annotation: Annotation | None = None
    written: Written | None = None

    @classmethod
    def from_words(cls, words: Iterable[str]) -> "Sentence":
        """For words that are already split. A treebank's `-LRB-` is looked up as `(`."""
        return cls([word(spelling, unescape(spelling)) for spelling in words])

    @classmethod
    def from_tree(cls, tree: Tree) -> "Sentence":
        spans = tree.spans_by_gap() if tree.is_binary else tree.spans
        flat = array("H" if len(tree) < 2**16 else "I", [*chain(*spans)])
        return cls([*map(word, tree.tokens)], flat, tree.annotation)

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
        return Tree(
            self.words, zip(self.spans[::2], self.spans[1::2], strict=True), self.annotation
        )


def spelling(token: Token) -> str:
    """The token as the user wrote it."""
    return getattr(token, "spelling", token.text)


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
