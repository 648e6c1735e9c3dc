"""What `lt_plugin.load` returns."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from allennlp.common import JsonDict, Tqdm
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import sanitize
from allennlp.data import Instance
from allennlp.data.fields import MetadataField, TextField
from allennlp.models import Archive

from lt_plugin.files.errors import InputError
from lt_plugin.files.row import TEXT, TOKENS, PlainText, Row
from lt_plugin.models.archives import InputReader, token_indexers
from lt_plugin.models.encoding import check_sentence, costliest_encoder
from lt_plugin.models.hosted_encoder import text_fields
from lt_plugin.models.latent_tree_model import NOT_FINITE, LatentTreeModel
from lt_plugin.models.predictor import LatentTreePredictor
from lt_plugin.models.sentence_parser import Parsed, SentenceParser
from lt_plugin.pipeline.batches import batches_for, map_batches
from lt_plugin.pipeline.sentence import Example, Sentence
from lt_plugin.trees import Span, Tree

_SECONDS_BEFORE_PROGRESS = 2


class Phrase(NamedTuple):
    """A constituent. Its `span` is the start and end of its tokens, as in a slice."""

    span: Span
    text: str
    vector: np.ndarray


class LoadedModel:
    """A trained model, for use on sentences in Python.

    A sentence is a string, a list of tokens, or a `Tree`, whose tokens and shape are then given.
    A list of strings is a list of sentences, unless `tokenized` is true. `tokenized` also says
    that strings are to be split at spaces alone. Results keep the input's order.

    # Attributes

    model :
        The AllenNLP model.
    batch_size :
        The most sentences or pairs in a batch. Long ones go in smaller batches.
    """

    def __init__(self, archive: Archive, batch_size: int = 128) -> None:
        self.archive, self.model = archive, archive.model.eval()
        self.batch_size = batch_size
        self._input = InputReader(archive)
        self._encoder = costliest_encoder(self.model)

    def encode(self, sentences: Any, *, tokenized: bool = False) -> np.ndarray:
        """An array with a row for each sentence, or for one sentence its vector."""
        one, items = _as_list(sentences, tokenized)
        found = self._run(items, tokenized)
        if not found:
            width = getattr(self._parser.encoder, "get_output_dim", int)()
            return np.zeros((0, width), np.float32)
        _require_vectors(found)
        vectors = np.stack([parsed.vector for parsed in found])
        return vectors[0] if one else vectors

    def parse(self, sentences: Any, *, tokenized: bool = False) -> Any:
        """The `Tree` over a sentence's words, or for a list of sentences a list of them."""
        self._parser.require_trees()
        one, items = _as_list(sentences, tokenized)
        trees = _trees(self._run(items, tokenized))
        return trees[0] if one else trees

    def phrases(self, sentences: Any, *, tokenized: bool = False, words: bool = False) -> Any:
        """A sentence's `Phrase`s, each before those inside it, or for a list a list of those.

        `words` adds the single words. As those have no phrases, a list of single words is taken
        for one sentence.
        """
        self._parser.require_trees()
        one, items = _as_list(sentences, tokenized)
        if len(items) > 1 and all(map(self._is_word, items)):
            one, items = True, [items]
        found = self._run(items, tokenized, nodes=True)
        _require_vectors(found)
        phrases = [_phrases(*pair, words) for pair in zip(_trees(found), found, strict=True)]
        return phrases[0] if one else phrases

    def predict(self, *inputs: Any, tokenized: bool = False) -> Any:
        """The prediction for a sentence or pair, or for a list of them a list of predictions.

        A pair is two arguments, a tuple, or a dict with `premise` and `hypothesis`. A prediction is
        a dict like a line of `lt-plugin label`. In a list, a bad row gets an `error`; alone, it
        raises.
        """
        given = inputs[0] if len(inputs) == 1 else inputs
        if len(inputs) != 1 or isinstance(given, Mapping):
            one, items = True, [given]
        elif len(self._names) == 1:
            one, items = _as_list(given, tokenized)
            items = [item if isinstance(item, Mapping) else (item,) for item in items]
        else:
            one, items = _as_pairs(given)
        if one:
            (prediction,) = self._predict([self._example(items[0], None, tokenized)])
            if "error" in prediction:
                raise _error(None, NOT_FINITE)
            return prediction
        errors, examples = {}, []
        for k, item in enumerate(items):
            try:
                examples.append(self._example(item, k, tokenized))
            except InputError as error:
                errors[k] = {"error": str(error)}
        predictions = iter(self._predict(examples))
        return [errors.get(k) or next(predictions) for k in range(len(items))]

    @cached_property
    def _parser(self) -> SentenceParser:
        return SentenceParser(self.archive)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        if isinstance(self.model, LatentTreeModel):
            return self.model.sentence_names
        return text_fields(self.model)

    def _run(self, items: list[Any], tokenized: bool, nodes: bool = False) -> list[Parsed]:
        rows = [(self._sentence(item, k, tokenized),) for k, item in enumerate(items)]
        found = self._parser.run(rows, self.batch_size, nodes, _with_progress)
        for k, parsed in enumerate(found):
            if not parsed.is_finite:
                raise _error(k, NOT_FINITE)
        return found

    def _predict(self, examples: list[Example]) -> list[JsonDict]:
        lengths = [max(len(s.tokens) for s in example.sentences) for example in examples]
        batches = batches_for(self._encoder, lengths, self.batch_size, len(self._names))
        if isinstance(self.model, LatentTreeModel):
            predictor = LatentTreePredictor(self.model, self.archive.validation_dataset_reader)
            instances = [predictor.reader.instance(example) for example in examples]
            return predictor.predict_in_batches(instances, _with_progress(batches))
        return map_batches(self._predict_with_host, examples, _with_progress(batches))

    def _predict_with_host(self, examples: list[Example]) -> list[JsonDict]:
        indexers = token_indexers(self.archive)
        fields = ([TextField(s.tokens, indexers) for s in each.sentences] for each in examples)
        instances = [Instance(dict(zip(self._names, row, strict=True))) for row in fields]
        takes_metadata = "metadata" in inspect.signature(self.model.forward).parameters
        if takes_metadata and hasattr(self.model, "parse_text"):  # Other models mean another kind.
            for instance, example in zip(instances, examples, strict=True):
                instance.add_field("metadata", MetadataField(example))
        outputs = sanitize(self.model.forward_on_instances(instances))
        return [
            output if _is_finite(output) else {"error": f"{example.location}: {NOT_FINITE}"}
            for output, example in zip(outputs, examples, strict=True)
        ]

    def _example(self, item: Any, number: int | None, tokenized: bool) -> Example:
        if isinstance(item, Mapping):
            item = [item.get(name) for name in self._names]
        if isinstance(item, str) or not isinstance(item, Sequence) or len(item) != len(self._names):
            wanted = "a pair of sentences" if len(self._names) > 1 else "one sentence"
            raise _error(number, f"the model takes {wanted}")
        sentences = tuple(self._sentence(each, number, tokenized) for each in item)
        return Example(Row(_place(number), None, {}), None, self._names, sentences)  # type: ignore

    def _sentence(self, item: Any, number: int | None, tokenized: bool) -> Sentence:
        if isinstance(item, Tree):
            sentence = Sentence.from_tree(item)
        else:
            fields: Any
            if isinstance(item, str):
                fields = {TEXT: item, TOKENS: item.split()} if tokenized else {TEXT: item}
            elif isinstance(item, Sequence) and all(isinstance(w, str) and w.strip() for w in item):
                fields = {TEXT: " ".join(item), TOKENS: item}
            else:
                raise _error(number, f"{item!r:.60} is not a string, a list of tokens or a Tree")
            row = Row(_place(number), None, PlainText(fields))  # type: ignore[arg-type]
            sentence = self._input.sentence(row, "sentence")
        check_sentence(self._encoder, sentence, "sentence", _place(number), None)
        return sentence

    def _is_word(self, item: Any) -> bool:
        if not isinstance(item, str) or len(item.split()) != 1:
            return False
        return item.isascii() or len(self._input.tokenizer.tokenize(item)) <= 2


def _as_list(given: Any, tokenized: bool) -> tuple[bool, list[Any]]:
    """Whether `given` is one sentence, and its sentences."""
    if isinstance(given, (str, Tree)):
        return True, [given]
    if isinstance(given, Mapping):
        raise _error(None, "give a sentence or a list of them, not a dict")
    items = [item.tolist() if isinstance(item, np.ndarray) else item for item in given]
    are_tokens = all(isinstance(item, str) and len(item.split()) == 1 for item in items)
    return (True, [items]) if tokenized and items and are_tokens else (False, items)


def _as_pairs(given: Any) -> tuple[bool, list[Any]]:
    """Whether `given` is one pair, and its pairs."""
    if isinstance(given, (str, Tree)):
        return True, [given]
    items = [item.tolist() if isinstance(item, np.ndarray) else item for item in given]
    of_token_lists = isinstance(given, tuple) and [*map(type, items)] == [list, list]
    one = of_token_lists or any(isinstance(item, (str, Tree)) for item in items)
    return one, [items] if one else items


def _trees(found: list[Parsed]) -> list[Tree]:
    trees = [parsed.tree for parsed in found]
    if not all(trees):
        raise _error(trees.index(None), NOT_FINITE)
    return list(filter(None, trees))


def _phrases(tree: Tree, parsed: Parsed, words: bool) -> list[Phrase]:
    vectors = parsed.phrase_vectors
    spans = sorted(vectors, key=lambda span: (span[0], -span[1])) if words else tree.spans
    return [Phrase(span, " ".join(tree.tokens[slice(*span)]), vectors[span]) for span in spans]


def _require_vectors(found: list[Parsed]) -> None:
    if found and not found[0].vector.size:
        raise ConfigurationError("this model gives trees, but no vectors")


def _is_finite(value: Any) -> bool:
    if isinstance(value, (dict, list)):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or bool(np.isfinite(value))


def _with_progress(batches: list[list[int]]) -> Iterator[list[int]]:
    rows = sum(map(len, batches))
    with Tqdm.tqdm(total=rows, delay=_SECONDS_BEFORE_PROGRESS, leave=False) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))


def _place(number: int | None) -> str:
    return "the input" if number is None else f"the input, index {number}"


def _error(number: int | None, cause: str) -> InputError:
    return InputError(_place(number), None, cause)
