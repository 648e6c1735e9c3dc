"""Word vectors in GloVe's text format."""

import logging
from collections.abc import Container, Iterator

import numpy as np

from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.lines import read_lines
from lt_plugin.data.sources.corpora import Source

logger = logging.getLogger(__name__)


def read_words(source: Source) -> list[str]:
    """The file's words, in its order: most frequent first."""
    return [word for _, word, _ in _entries(source)]


def read_vectors(source: Source, wanted: Container[str], size: int) -> dict[str, np.ndarray]:
    """The vectors of the `wanted` words. The first of a word's entries counts."""
    vectors: dict[str, np.ndarray] = {}
    for index, (line, word, numbers) in enumerate(_entries(source)):
        if index and (word not in wanted or word in vectors):
            continue
        try:
            vector = np.array(numbers.split(), np.float32)
        except ValueError as error:
            raise InputError(str(source), line, f"bad vector for {word!r} ({error})") from error
        if len(vector) != size:
            cause = f"{word!r} has {len(vector)} numbers, and embedding_dim is {size}"
            raise InputError(str(source), line, cause)
        if not np.isfinite(vector).all():
            raise InputError(str(source), line, f"the vector for {word!r} is not finite")
        if word in wanted:
            vectors[word] = vector
    return vectors


def _entries(source: Source) -> Iterator[tuple[int, str, str]]:
    count = 0
    for line in read_lines(source):
        if line.error:
            raise InputError(str(source), line.number, line.error)
        word, _, numbers = line.text.rstrip("\n").replace("\t", " ").partition(" ")
        is_word2vec_header = line.number == 1 and word.isdigit() and numbers.strip().isdigit()
        if line.text.strip() and not is_word2vec_header:
            count += 1
            yield line.number, word, numbers
    if not count:
        raise InputError(str(source), None, "the file has no vectors")
    logger.info("%s: %d vectors", source, count)
