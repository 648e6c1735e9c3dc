"""Defines `TrainedModel`, which `lt_plugin.load` returns for use on sentences in Python."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from lt_plugin.errors import InputError, SettingError
from lt_plugin.files.formats.columns import Columns
from lt_plugin.files.formats.tree_files import TreeRecord
from lt_plugin.files.row import TEXT, TOKENS, PlainText, Row, column_key
from lt_plugin.files.sources.corpora import Source, locate
from lt_plugin.pipeline import python_input
from lt_plugin.pipeline.parser import NOT_FINITE, Parsed, Prediction, TrainedParser, phrases_of
from lt_plugin.pipeline.row_runner import RowRunner
from lt_plugin.pipeline.running import parse_rows, predict_examples, setting_aside, with_progress
from lt_plugin.text.inputs import Input, TextInput
from lt_plugin.text.sentence import SINGLE, Example, Sentence
from lt_plugin.text.unwrapped import aligned
from lt_plugin.trees import Tree
from lt_plugin.trees.phrase import Phrase
from lt_plugin.trees.written import Written

if TYPE_CHECKING:
    from lt_plugin.pipeline.explain.explanation import Explanation

# What is surely one sentence. A list of strings is one or many, depending on `tokenized`.
OneSentence = str | Tree


class TrainedModel:
    """A trained model, for use on sentences in Python.

    A sentence is a string, a list of tokens, or a `Tree`, whose tokens and shape are then given.
    Many sentences are a list, generator, array, Series or DataFrame. A list of strings is many
    sentences, unless `tokenized` is true. `tokenized` also says that strings are to be split at
    spaces alone. Results keep the input's order.

    # Attributes

    parser :
        What gives the trees, vectors and predictions.
    input :
        What turns text into the parser's tokens.
    batch_size :
        The most sentences or pairs in a batch. Long ones go in smaller batches.
    """

    def __init__(self, parser: TrainedParser, input: Input, batch_size: int = 128) -> None:
        if isinstance(input, TextInput) and (segmenter := parser.segmenter):
            input = input.with_segmenter(segmenter)
        self.parser, self.input, self.batch_size = parser, input, batch_size

    def split(self, text: str) -> list[Written]:
        """A string's sentences, as `lt-plugin parse` finds them in prose.

        Each is a string with its `tokens` and its `char_span` in `text`. Any other method takes
        them, and their phrases' `char_span` is in `text` too.
        """
        from lt_plugin.text.prose import SentenceSplitter

        if not isinstance(self.input, TextInput):
            raise SettingError("`split` is for prose, and this model reads none")
        if not isinstance(text, str):
            raise python_input.error(None, f"give one string, not a {type(text).__name__}")
        if any("\ud800" <= character <= "\udfff" for character in set(text)):
            raise python_input.error(
                None, "it holds half of a surrogate pair, which is no character"
            )
        return SentenceSplitter(None, self.input).sentences_in(text)

    def encode(self, sentences: Any, *, tokenized: bool = False) -> np.ndarray:
        """An array with a row for each sentence, or for one sentence its vector."""
        one, items = python_input.sentences_in(sentences, tokenized)
        if not items:
            return np.zeros((0, self.parser.vector_dim), np.float32)
        vectors = np.stack(list(map(_vector, self._run(items, tokenized))))
        return vectors[0] if one else vectors

    @overload
    def parse(self, sentences: OneSentence, *, tokenized: bool = False) -> Tree: ...  # type: ignore[overload-overlap]

    @overload
    def parse(
        self, sentences: Iterable[Any], *, tokenized: Literal[False] = False
    ) -> list[Tree]: ...

    @overload
    def parse(self, sentences: Any, *, tokenized: bool) -> Tree | list[Tree]: ...

    def parse(self, sentences: Any, *, tokenized: bool = False) -> Any:
        """The `Tree` over a sentence's words, or for many sentences a list of them."""
        self.parser.require_trees()
        one, items = python_input.sentences_in(sentences, tokenized)
        trees = [parsed.tree for parsed in self._run(items, tokenized)]
        return trees[0] if one else trees

    def best_trees(self, sentences: Any, k: int = 5, *, tokenized: bool = False) -> Any:
        """A sentence's `k` best `ScoredTree`s, best first, or for many sentences a list of those.

        A short sentence has fewer. Under CKY and BSSR, the score is the tree's log-probability.
        """
        if k < 1:
            raise SettingError(f"k must be positive, not {k}")
        self.parser.require_trees()
        one, items = python_input.sentences_in(sentences, tokenized)
        found = [parsed.best_trees(k) for parsed in self._run(items, tokenized)]
        return found[0] if one else found

    def span_probabilities(self, sentences: Any, *, tokenized: bool = False) -> Any:
        """A sentence's array, or a list of them: `[start, end]` is the probability of that span."""
        one, items = python_input.sentences_in(sentences, tokenized)
        tables = [parsed.span_probabilities for parsed in self._run(items, tokenized)]
        if any(table is None for table in tables):
            raise SettingError("this model gives no span probabilities")
        return tables[0] if one else tables

    @overload
    def phrases(
        self,
        sentences: OneSentence,
        *,
        tokenized: bool = False,
        words: bool = False,
        label: str | None = None,
    ) -> list[Phrase]: ...  # type: ignore[overload-overlap]

    @overload
    def phrases(
        self,
        sentences: Iterable[Any],
        *,
        tokenized: Literal[False] = False,
        words: bool = False,
        label: str | None = None,
    ) -> list[list[Phrase]]: ...

    @overload
    def phrases(
        self, sentences: Any, *, tokenized: bool, words: bool = False, label: str | None = None
    ) -> list[Phrase] | list[list[Phrase]]: ...

    def phrases(
        self,
        sentences: Any,
        *,
        tokenized: bool = False,
        words: bool = False,
        label: str | None = None,
    ) -> Any:
        """A sentence's `Phrase`s, each before those inside it, or for many a list of those.

        `label` keeps only the phrases that have it. `words` adds the single words that are no
        phrase by themselves. A list of single words is taken for one sentence.
        """
        self.parser.require_trees()
        one, items = python_input.sentences_in(sentences, tokenized)
        if len(items) > 1 and all(map(self._is_word, items)):
            one, items = True, [items]
        found = self._run(items, tokenized, nodes=self.parser.vector_dim > 0)
        phrases = [_phrases(parsed, words, label) for parsed in found]
        return phrases[0] if one else phrases

    @overload
    def predict(self, *inputs: OneSentence, tokenized: bool = False) -> Prediction: ...  # type: ignore[overload-overlap]

    @overload
    def predict(
        self, rows: list[Any], /, *, tokenized: Literal[False] = False
    ) -> list[Prediction]: ...

    @overload
    def predict(self, *inputs: Any, tokenized: bool = False) -> Prediction | list[Prediction]: ...

    def predict(self, *inputs: Any, tokenized: bool = False) -> Any:
        """The prediction for a sentence or pair, or for many of them a list of predictions.

        A pair is two arguments, a tuple, or a dict with `premise` and `hypothesis`. Many pairs are
        a list of those, a DataFrame, or the premises and the hypotheses as two arguments. A
        prediction is a dict like a line of `lt-plugin label`. Among many, a bad row gets an
        `error`; alone, it raises.
        """

        def read(k: int) -> Example:
            return self._example(rows[k], None if one else k, tokenized)

        def run(examples: list[Example]) -> list[Prediction]:
            return predict_examples(self.parser, examples, self.batch_size, with_progress)

        one, rows = python_input.rows_in(
            inputs, self.parser.sentence_names, tokenized, self._is_word
        )
        if not one:
            found = setting_aside(read, run, range(len(rows)))
            return [{"error": str(f)} if isinstance(f, InputError) else f for f in found]
        (prediction,) = run([read(0)])
        if "error" in prediction:
            raise python_input.error(None, NOT_FINITE)
        return prediction

    def explain(self, sentence: Any, *, tokenized: bool = False) -> "Explanation":
        """A picture of CKY's chart or BSSR's beam for one sentence, which a notebook shows."""
        from lt_plugin.pipeline.explain.explanation import Explainer

        explainer = Explainer(self.parser)
        try:
            explainer.check(self.sentence(sentence, None, tokenized), "sentence")
        except ValueError as error:
            raise python_input.error(None, str(error)) from error
        return explainer.explain(self._run([sentence], tokenized)[0])

    def surprisal(
        self, sentences: Any, *, tokenized: bool = False, split: bool = True, **columns: Any
    ) -> Any:
        """A sentence's `Surprisal`, or for many sentences a list of them. For an rnng or a pcfg.

        Words that you set apart are kept. Unless `split` is false, each is tokenized further and
        gets the sum over its tokens. A `Path`, or a DataFrame or dicts with a row a word, give a
        dict for each word, as `lt-plugin surprisal --format csv` writes them. `columns` are the
        fields of `WordColumns`.
        """
        return _of_the_rnng("surprisal")(self, sentences, tokenized, split, columns)

    def rerank(self, candidates: Iterable[Any]) -> Any:
        """The likeliest of a sentence's `Tree`s under an rnng, or that of each of many lists."""
        return _of_the_rnng("rerank")(self, candidates)

    def sample(self, count: int = 1, seed: int = 0, max_length: int = 100) -> list[Tree]:
        """Sentences with their trees, drawn from an rnng. A longer draw is made again."""
        return _of_the_rnng("sample")(self, count, seed, max_length)

    def parse_file(
        self, file: str | os.PathLike | Source, input_format: str | None = None
    ) -> Iterator[TreeRecord]:
        """A record for each sentence of a file, as `lt-plugin parse` writes them."""
        runner = RowRunner(self.parser, self.reader(None, input_format))
        rows = runner.reader.rows(file if isinstance(file, Source) else locate(os.fspath(file)))
        return (record for record, _ in runner.parsed(rows, self.batch_size))

    def reader(self, names: tuple[str, ...] | None, input_format: str | None = None) -> Input:
        """What reads these sentences from a file's rows or, for `None`, whichever a row has."""
        return self.input.for_input(names, input_format)

    def export(
        self, folder: str | os.PathLike, force: bool = False, with_encoder: bool = True
    ) -> None:
        """Writes a folder that `lt_plugin.load` opens without AllenNLP, and that runs no code.

        `force` replaces an earlier export. Without `with_encoder`, a span parser's frozen encoder
        from the Hub is named by its commit, and not copied.
        """
        from lt_plugin.pipeline.export.folder import write_folder

        write_folder(folder, self.parser, self.input, force, with_encoder=with_encoder)

    def sentence(self, item: Any, number: int | None = None, tokenized: bool = False) -> Sentence:
        """One sentence as the parser takes it. An error gives `number` as its index."""
        if isinstance(item, Mapping):
            sentence = self._named(item, number, SINGLE, tokenized).sentences[0]
        elif isinstance(item, Tree):
            sentence = Sentence.from_tree(item)
        elif isinstance(item, Written):
            sentence = Sentence.from_words(item.tokens)._replace(written=item)
        else:
            fields = PlainText(_text_fields(item, number, tokenized))
            row = Row(python_input.place(number), None, fields)  # type: ignore[arg-type]
            sentence = self.input.plain_sentence(row, fields[TEXT])
            if isinstance(item, str) and not sentence.written:
                sentence = sentence._replace(written=aligned(item, sentence.words))
        self.parser.limits.check(sentence, "sentence", python_input.place(number), None)
        return sentence

    def _run(self, items: list[Any], tokenized: bool, nodes: bool = False) -> list[Parsed]:
        rows = [(self.sentence(item, k, tokenized),) for k, item in enumerate(items)]
        found = parse_rows(self.parser, rows, self.batch_size, nodes, with_progress)
        for k, parsed in enumerate(found):
            if not parsed.is_finite:
                raise python_input.error(k, NOT_FINITE)
        return found

    def _example(self, item: Any, number: int | None, tokenized: bool) -> Example:
        names = self.parser.sentence_names
        if isinstance(item, Mapping):
            return self._named(item, number, names, tokenized)
        if isinstance(item, str) or not isinstance(item, Sequence) or len(item) != len(names):
            wanted = "a pair of sentences" if len(names) > 1 else "one sentence"
            raise python_input.error(number, f"the model takes {wanted}")
        return _example(number, names, [self.sentence(each, number, tokenized) for each in item])

    def _named(
        self, item: Mapping, number: int | None, names: tuple[str, ...], tokenized: bool
    ) -> Example:
        """A row with named columns, which are found as those of a file are."""
        fields = {column_key(str(key)): value for key, value in item.items()}
        columns = self.input.columns if isinstance(self.input, TextInput) else Columns()
        cells = [item[name] if name in item else columns.get(name, fields) for name in names]
        for name, cell in zip(names, cells, strict=True):
            if cell is None:
                raise python_input.error(
                    number, f"the {name} is missing, among {', '.join(map(str, item))}"
                )
        return _example(number, names, [self.sentence(cell, number, tokenized) for cell in cells])

    def _is_word(self, item: Any) -> bool:
        """Whether the item is one token. A language without spaces needs the tokenizer to tell."""
        if not isinstance(item, str) or isinstance(item, Written) or len(item.split()) != 1:
            return False
        return item.isascii() or len(self.sentence(item).tokens) <= 2


def _of_the_rnng(method: str) -> Callable:
    """A method's code, which is with the RNNG's and is imported when it is first called."""
    return resolve_name(f"lt_plugin.parsers.rnng.in_python:{method}")


def _example(number: int | None, names: tuple[str, ...], sentences: list[Sentence]) -> Example:
    row = Row(python_input.place(number), None, {})  # type: ignore[arg-type]
    return Example(row, None, names, tuple(sentences))


def _text_fields(item: Any, number: int | None, tokenized: bool) -> dict[str, Any]:
    if isinstance(item, str):
        return {TEXT: item, TOKENS: item.split()} if tokenized else {TEXT: item}
    if isinstance(item, Sequence) and all(isinstance(word, str) and word.strip() for word in item):
        return {TEXT: " ".join(item), TOKENS: item}
    raise python_input.error(number, f"{item!r:.60} is not a string, a list of tokens or a Tree")


def _vector(parsed: Parsed) -> np.ndarray:
    if parsed.vector is None or not parsed.vector.size:
        raise SettingError("this model gives trees, but no vectors")
    return parsed.vector


def _phrases(parsed: Parsed, words: bool, label: str | None) -> list[Phrase]:
    phrases = phrases_of(parsed, words)
    if label is None:
        return phrases
    if not (parsed.tree and parsed.tree.is_labelled):
        raise SettingError("this model gives trees, but no labels")
    return [phrase for phrase in phrases if label in (phrase.label or "").split()]
